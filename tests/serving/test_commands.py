"""`analyze`, `predict` and `evaluate`."""

import json

import pytest

TEXT = "The screen is gorgeous but the batteries are awful."
ROW = {
    "id": "a",
    "shop": "north",
    "text": TEXT,
    "terms": [
        {"start": 31, "end": 40, "polarity": "negative"},
        {"start": 4, "end": 10, "polarity": "negative"},
        {"start": 4, "end": 7, "polarity": "positive"},
    ],
}


@pytest.fixture
def rows(tmp_path):
    def write(*objects):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, objects)))
        return tmp_path / "rows.jsonl"

    return write


def test_analyze_prints_a_table(cli):
    lines = [line.split() for line in cli("analyze", TEXT).stdout.splitlines()]
    assert ["Sentiment:", "mixed"] in lines
    assert [x[:2] for x in lines[5:7]] == [["screen", "positive"], ["batteries", "negative"]]


def test_analyze_judges_a_named_term_and_explains_it(cli):
    options = ["--aspect", "Battery", "--explain", "--json"]
    [analysis] = json.loads(cli("analyze", "-", *options, stdin=TEXT).stdout)
    [term] = analysis["terms"]
    assert (term["term"], term["polarity"], term["opinion"]) == ("batteries", "negative", "awful")
    attention = dict(term["attention"])
    assert attention["awful"] > attention["gorgeous"]
    assert sum(weight for _, weight in term["attention"]) == pytest.approx(1, abs=0.01)
    assert "attended to" in cli("analyze", TEXT, "--explain").stdout


def test_an_aspect_that_is_not_in_the_text(cli):
    assert "--categories 'price'" in cli("analyze", TEXT, "--aspect", "price", status=1).stderr


def test_text_cannot_drive_the_terminal(cli):
    printed = cli("analyze", "\x1b]0;title\x07Nice lamp").stdout
    assert "Nice lamp" in printed
    assert not {"\x1b", "\x07"} & set(printed)


def test_predict_keeps_the_order_and_the_other_fields(cli, rows):
    file = rows(ROW, {"text": ""}, {"id": 3, "text": "<b>Tasty</b> soup."})
    first, empty, last = map(json.loads, cli("predict", file).stdout.splitlines())
    assert (first["id"], first["shop"], first["text"]) == ("a", "north", TEXT)
    assert [(t["start"], t["polarity"]) for t in first["terms"]] == [
        (4, "positive"),
        (31, "negative"),
    ]
    assert empty == {"text": "", "terms": [], "categories": []}
    assert [(t["start"], t["end"], t["opinions"]) for t in last["terms"]] == [(13, 17, [[3, 8]])]


def test_given_terms_are_judged_as_they_stand(cli, rows):
    terms = json.loads(cli("predict", rows(ROW), "--given-terms").stdout)["terms"]
    assert [(t["start"], t["end"], t["polarity"]) for t in terms] == [
        (31, 40, "negative"),
        (4, 10, "positive"),
        (4, 7, "positive"),
    ]


def test_predict_ignores_placeholder_polarities_and_evaluate_does_not(cli, rows):
    file = rows(ROW | {"terms": [{"start": 4, "end": 10, "polarity": "?"}]})
    assert '"polarity": "positive"' in cli("predict", file, "--given-terms").stdout
    assert "terms.0.polarity" in cli("evaluate", file, status=1).stderr


def test_a_text_past_the_limit_is_refused(cli):
    assert "over 100,000 characters" in cli("analyze", "so " * 40_000, status=1).stderr


def test_evaluate(cli, rows):
    file = rows(ROW)
    scores = json.loads(cli("evaluate", file, "--json").stdout)[str(file)]
    assert scores["given_term"]["accuracy"] == 66.67
    assert (scores["term_polarity"]["f1"], scores["term_polarity_exact"]["f1"]) == (80, 40)
    assert "66.7" in cli("evaluate", file).stdout


def test_evaluate_breaks_the_scores_down(cli, rows):
    def labelled(text, category, domain):
        return {
            "text": text,
            "domain": domain,
            "categories": [{"category": category, "polarity": "negative"}],
        }

    file = rows(
        labelled("Far too expensive.", "price", "a"), labelled("Rude staff.", "quality", "b")
    )
    result = json.loads(cli("evaluate", file, "--json").stdout)[str(file)]
    assert {name: s["f1"] for name, s in result["by_category"].items()} == {
        "price": 100,
        "quality": 0,
    }
    assert result["mistaken_for"] == {"quality": "customer service"}
    assert result["confusion"]["categories"]["negative"] == {
        "negative": 1,
        "neutral": 0,
        "positive": 0,
        "none": 1,
    }
    assert result["by_domain"]["a"]["category"]["f1"] == 100
    assert "found negative" in cli("evaluate", file).stdout


def test_evaluate_says_how_to_score_another_scheme(cli, rows):
    file = rows(ROW | {"categories": [{"category": "DISPLAY#QUALITY", "polarity": "positive"}]})
    assert "--categories 'DISPLAY#QUALITY'" in cli("evaluate", file).stderr
    assert "category_polarity" in cli("evaluate", file, "--categories=DISPLAY#QUALITY").stdout


def test_files_that_cannot_be_scored(cli, rows, tmp_path):
    assert "no labelled terms" in cli("evaluate", rows({"text": "Hi"}), status=1).stderr
    assert "does not exist" in cli("predict", tmp_path / "none.jsonl", status=1).stderr
