from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_pipeline.report.quotes import highlight
from beam_pipeline.report.shares import interval, percent
from tests.rollups.folders import commit, contents, month, review, said


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    reviews = [review(said("price"), product="Mug", created_at=month(3)), review(product="Pot")]
    return commit(tmp_path_factory.mktemp("out"), reviews, keep=("country",))


@pytest.mark.parametrize(
    ("options", "status", "remedy"),
    [
        (["--by", "colour"], 1, "country"),
        (["--by", "text"], 1, "--keep"),
        (["--product", "mugs"], 1, "nearest are: 'Mug'"),
        (["--product", "\udcff"], 1, "nearest are"),
        (["--since", "last week"], 2, "%Y-%m-%d"),
        (["--since", "2026"], 1, "up to 2025-03-15"),
        (["--since", "2025", "--product", "Pot"], 1, "omit --since"),
    ],
)
def test_bad_options_get_a_remedy(cli, folder, options, status, remedy):
    before = contents(folder)
    assert remedy in cli("report", folder, *options, status=status).stderr
    assert contents(folder) == before


def test_only_a_page_is_written(cli, folder):
    table = next((folder / "reviews").iterdir())
    before = contents(folder)
    for target in (table, table.with_name("new.parquet")):
        assert ".html" in cli("report", folder, "-o", target, status=1).stderr
    assert contents(folder) == before


def test_the_example_from_file_to_finding(cli, tmp_path):
    example = Path(__file__).parents[2] / "examples/reviews.csv"
    cli("run", example, "-o", tmp_path, "--workers", 1)
    page = Path(cli("report", tmp_path).stdout.strip())
    assert page == tmp_path / "report.html"
    first = page.read_text()
    assert "rose in October 2025" in first
    cli("report", tmp_path)
    assert page.read_text() == first


def test_the_nearest_whole_opinion_is_highlighted():
    sentence = "Bad box, a badge, and the lid is bad"
    parts = highlight(sentence, [{"start": 18, "end": 21, "opinion": "bad"}])
    assert parts[-3:] == [("term", "and"), (None, " the lid is "), ("opinion", "bad")]


@given(st.text("ab (*😀", min_size=1, max_size=40), st.integers(1, 30), st.data())
def test_highlighting_keeps_the_words(words, repeats, data):
    sentence = words * repeats
    start = data.draw(st.integers(0, len(sentence) - 1))
    term = {"start": start, "end": start + 1, "opinion": data.draw(st.text("ab (*", max_size=2))}
    parts = highlight(sentence, [term])
    shown = "".join(text for _, text in parts)
    assert shown == sentence or (shown.strip("…") in sentence and len(shown) < 330)
    assert ("term", sentence[start]) in parts


@given(st.integers(0, 10**6), st.integers(1, 10**6))
def test_a_share_is_never_rounded_to_none_or_all(count, others):
    total = count + others
    low, high = interval(count, total)
    assert low - 1e-12 <= count / total <= high
    assert (percent(count / total) == "0%") == (count == 0)
    assert percent(count / total) != "100%"
