import json

import pytest


@pytest.fixture
def review(read):
    return lambda **fields: read(json.dumps(fields), "a.jsonl")[0]


@pytest.mark.parametrize(
    ("title", "body", "text"),
    [
        ("Leaks", "Hot<br>&amp; cafe\u0301", "Leaks\nHot\n& café"),
        ("Five Stars", "Hot", "Hot"),
        ("The lid is lo...", "The lid is loose", "The lid is loose"),
        ("Hot", "Hotel was fine", "Hot\nHotel was fine"),
        (None, "[h1]Pot[/h1][b]Hot[/b] [url=http://a.b]lid[/url] [sic]", "Pot\nHot lid [sic]"),
        (None, "[i] agree", "[i] agree"),
        ("Acme Air customer review", "Hot", "Hot"),
        ("They hid my customer review", "Hot", "They hid my customer review\nHot"),
        ("Leaks", None, "Leaks"),
        ("One Star", "[deleted]", ""),
        (None, "N/A", ""),
    ],
)
def test_title_and_body(review, title, body, text):
    record = review(title=title, text=body)
    assert (record.text, record.status) == (text, "analyzed" if text else "no_text")


@pytest.mark.parametrize(
    ("cons", "kept", "faulted"),
    [
        ("No parking", "No parking", True),
        ("Nothing worked", "Nothing worked", True),
        ("Nothing, except the noise", "Nothing, except the noise", True),
        ("Nothing - lovely staff", "Nothing - lovely staff", False),
        ("Nothing. No complaints!", "", False),
        *(
            (cons, cons, True)
            for cons in (
                "No. of towels was low",
                "No.2 lift was broken",
                "Not much, if any, hot water",
                "They ignore any complaints",
                "It was good at first. Then it broke",
            )
        ),
        ("It was lovely no complaints", "It was lovely no complaints", False),
        ("We liked everything", "We liked everything", False),
        *((cons, "", False) for cons in ("N/A", "Nothing to complain about!", "No Negative")),
    ],
)
def test_pros_and_cons(review, cons, kept, faulted):
    record = review(title="A stay", pros="Pool", cons=cons)
    assert record.text == f"A stay\nPool\n{kept}".strip()
    assert record.text[slice(*record.pros)] == "Pool"
    assert (record.cons and record.text[slice(*record.cons)]) == (kept if faulted else None)


def test_reposts_are_whole_and_marked(review):
    cut = {"text": "RT @ann: The lid is…"}
    link = {"referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    original = {"id": "1", "text": "The lid is loose"}
    for record in (
        review(**cut, retweeted_status=original),
        review(data=[cut | link], includes={"tweets": [original]}),
    ):
        assert (record.text, record.is_repost) == ("RT @ann: The lid is loose", True)
    boost = review(content="", reblog={"content": "<p>Hot</p>"})
    assert (boost.text, boost.is_repost) == ("Hot", True)
    long = review(text="The lid…", extended_tweet={"full_text": "The lid is loose"})
    assert (long.text, long.is_repost) == ("The lid is loose", False)


@pytest.mark.parametrize(
    "text",
    ["Die Lieferung war schnell und der Deckel passt", "Llegó rápido, muy bonita", "Плохо", "很好"],
)
def test_foreign_text_is_kept_and_marked(review, text):
    record = review(title="Excellent!", text=text)
    assert (record.status, record.text) == ("not_english", f"Excellent!\n{text}")


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "👍",
        "Bon appetit",
        "I ordered aloo tikki papdi",
        "I have a petite figure",
        "Paneer tikka masala was bland",
        "ｇｏｏｄ",
    ],
)
def test_short_english_is_analyzed(review, text):
    assert review(text=text).status == "analyzed"
