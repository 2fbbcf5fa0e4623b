"""The report in a real browser."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.rollups.folders import commit, month, review, said, shop


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    left_out = [review(said("price"), is_repost=True), review(status="not_english")]
    return commit(tmp_path_factory.mktemp("shop"), shop() + left_out, keep=("country",))


@pytest.fixture(scope="module")
def page(show, folder):
    return show(folder)


def sections(page):
    return page.eval_on_selector_all("section", "all => all.map(one => one.id)")


def quotes_behind(page, figure):
    figure.click()
    panel = page.locator(":popover-open")
    quotes = panel.locator("blockquote").all_inner_texts()
    marks = set(panel.locator("mark").all_inner_texts())
    panel.get_by_text("Close").click()
    assert quotes
    return quotes, marks


def fits_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth") <= 340


def test_it_opens_with_the_planted_findings(page):
    summary = page.inner_text("#summary")
    price = sum(any(s["category"] == "price" for s in row["sentences"]) for row in shop())
    for finding in (
        f"commonest complaint is about price, in {price} of 960 reviews",
        "most praise goes to appearance",
        "reliability costs the most: such a review rates 2.0 stars lower",
        "reliability for Travel Mug rose in October 2025",
        "Travel Mug stands out for complaints about reliability",
        "960 of 962 reviews",
        "Left out: 1 reposted, 1 not in English.",
    ):
        assert finding in " ".join(summary.split())
    assert " ".join(sections(page)) == "summary categories terms trends stars groups method"
    assert page.get_attribute("meta[name=generator]", "content") == "aspectmill"
    assert page.locator(".moves figure").count() == 1  # not again for all products together


def test_figures_lead_to_their_own_quotes(page):
    quotes, marks = quotes_behind(page, page.locator(".moves button").first)
    assert marks == {"lid", "leaky"}
    assert all("Travel Mug" in quote and "Oct 2025" in quote for quote in quotes)
    cell = page.locator(".matrix tr", has_text="Burr Grinder").locator("button").first
    quotes, marks = quotes_behind(page, cell)
    assert marks == {"price", "awful"}
    assert all("Burr Grinder" in quote for quote in quotes)
    without = page.locator("td.figure:not(:has(button)), .matrix td:not(:has(button))")
    assert all(re.fullmatch(r"0%|0\.\d\d", text) for text in without.all_inner_texts())


def test_bars_are_to_scale(page):
    row = page.locator("#groups .bars tr", has_text="Travel Mug")
    complain, praise = (int(text[:-1]) for text in row.locator(".figure").all_inner_texts())
    bars = row.locator("path[style^='fill: #']").evaluate_all(
        "all => all.map(b => b.getBBox().width)"
    )
    assert bars[0] / bars[1] == pytest.approx(complain / praise, rel=0.03)


def test_phone_and_print(show, folder):
    page = show(folder, "--by", "COUNTRY")
    assert page.locator(".matrix tbody th").all_inner_texts() == ["(none)", "FR", "UK"]
    assert fits_a_phone(page)
    page.emulate_media(media="print")
    assert page.locator("#terms blockquote").first.is_visible()
    assert not page.locator("nav").is_visible()
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf())) <= 5


def test_a_narrowed_report_still_judges_change_against_the_past(show, folder):
    page = show(folder, "--product", "Travel Mug", "--since", "2025-10")
    assert "of 120 reviews" in page.inner_text("#summary")
    assert "rose in October 2025" in page.inner_text("#summary")
    assert "Burr Grinder" not in page.content()
    assert "groups" not in sections(page)


def test_a_change_across_many_small_products_is_found(show, tmp_path):
    reviews = [
        review(
            *[said("delivery")] * (i % 10 < (6 if n == 6 else 1)),
            product=f"p{i}",
            created_at=month(n),
        )
        for n in range(1, 7)
        for i in range(100)
    ]
    page = show(commit(tmp_path, reviews))
    assert "delivery across all products rose in June 2025" in page.inner_text("#summary")
    assert "the 12 with the most reviews, of 100" in page.inner_text("#groups")


def test_bare_and_thin_reviews_give_a_short_report(show, tmp_path):
    page = show(commit(tmp_path, [review(said("price")), review(said("comfort", "positive"))]))
    assert sections(page) == ["summary", "categories", "terms", "method"]
    assert "This is thin evidence" in page.inner_text("#summary")
    assert page.locator("#categories .thin").count() == 2
    assert not re.search(r"\b(None|nan|stars)\b", page.inner_text("body"))


@pytest.mark.parametrize("reviews", [[], [review(said("price", "neutral"), created_at=month(1))]])
def test_nothing_to_report(show, tmp_path, reviews):
    page = show(commit(tmp_path, reviews))
    assert sections(page) == ["summary"]
    assert "No review praises or faults" in page.inner_text("#summary")


def test_a_stray_date_does_not_flatten_a_short_trend(show, tmp_path):
    times = [month(3) + timedelta(hours=i) for i in range(200)] + [datetime(1970, 1, 1, tzinfo=UTC)]
    page = show(commit(tmp_path, [review(said("price"), created_at=time) for time in times]))
    assert "by day" in page.inner_text("#trends")


def test_a_hundred_categories(show, tmp_path):
    reviews = [review(said(f"topic {i % 100}"), stars=i % 3 + 1) for i in range(1000)]
    page = show(commit(tmp_path, [*reviews, *(review(stars=5) for _ in range(50))]))
    assert "tied with 97 more" in page.inner_text("#summary")
    assert "Not shown: 70" in page.inner_text("#categories")
    assert page.locator("#stars tbody tr").count() == 15


def test_text_stays_text(show, tmp_path):
    markup = "</title></style><img src=x onerror=alert(1)>\"'&amp; {{7*7}} $x^$ 😀"
    names = [markup, "W" * 300]
    sentence = said(markup, "negative", markup, f"<b>{markup}", " " + "a" * 5000)
    reviews = [review(sentence, product=name, source=name, **{"<i>": name}) for name in names]
    commit(tmp_path, reviews, keep=("<i>",))
    for options in ("--by", "<i>"), ("--product", markup):
        page = show(tmp_path, *options)
        assert page.locator("img, script, b, i").count() == 0
        assert page.locator("blockquote mark.term").first.inner_text() == markup
        assert fits_a_phone(page)
    assert markup in page.title()
