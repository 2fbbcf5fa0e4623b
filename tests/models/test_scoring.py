import gzip
import random

import pytest

from khgcn_models.bundle import Curve
from khgcn_models.calibration import calibrated, calibration_error, fit_curve
from khgcn_models.errors import AspectmillError
from khgcn_models.labelled import Row, read_rows
from khgcn_models.scoring import (
    category_pairings,
    category_scores,
    confusion,
    given_term_scores,
    term_pairings,
    term_scores,
    triplet_scores,
)

POLARITY = {"+": "positive", "-": "negative", "0": "neutral"}


def row(*terms, categories=(), **rest):
    return Row(
        text="x" * 40,
        terms=[{"start": a, "end": b, "polarity": POLARITY[p]} for a, b, p in terms],
        categories=[{"category": c, "polarity": POLARITY[p]} for c, p in categories],
        **rest,
    )


def test_terms_match_once_with_their_polarity_and_neutral_ones_do_not_count():
    gold = [row((0, 10, "+"), (0, 10, "+"), (12, 15, "-"), (20, 25, "-"), (30, 35, "0"))]
    found = [row((0, 4, "+"), (5, 10, "+"), (12, 15, "-"), (20, 25, "+"), (36, 38, "0"))]
    assert term_scores(gold, found) == {"precision": 50, "recall": 66.67, "f1": 57.14, "count": 3}
    assert term_scores(gold, found, exact=True)["f1"] == 28.57


def test_partly_labelled_rows_do_not_score_the_tagger():
    assert term_scores([row((0, 2, "+"), terms_complete=False)], [row()])["count"] == 0


def test_categories_with_and_without_polarity():
    gold = [row(categories=[("food", "+"), ("price", "-")]), row()]
    found = [row(categories=[("food", "-"), ("price", "-")]), row(categories=[("food", "+")])]
    assert category_scores(gold, found)["f1"] == 40
    assert category_scores(gold, found, polarity=False)["f1"] == 80


def test_the_confusion_tables_count_each_label_and_finding_once():
    gold = [
        row(
            (0, 5, "+"), (6, 9, "-"), (10, 12, "0"), categories=[("a", "+"), ("a", "-"), ("b", "-")]
        )
    ]
    found = [
        row(
            (0, 7, "-"),
            (11, 12, "+"),
            (20, 22, "+"),
            categories=[("a", "-"), ("b", "+"), ("c", "0")],
        )
    ]

    def cells(pairings):
        return {
            (a, b): n for a, counts in confusion(pairings).items() for b, n in counts.items() if n
        }

    up, down, flat = POLARITY.values()
    assert cells(term_pairings(gold, found)) == dict.fromkeys(
        [(down, down), (flat, up), (up, "none"), ("none", up)], 1
    )
    assert cells(category_pairings(gold, found)) == dict.fromkeys(
        [(down, down), (down, up), (up, "none"), ("none", flat)], 1
    )


def test_a_triplet_needs_the_exact_opinion():
    gold, found = row((0, 2, "+"), (5, 7, "-")), row((0, 2, "+"), (5, 7, "-"))
    assert triplet_scores([gold], [found])["count"] == 0
    spans = [[(3, 4), (9, 10)], [(10, 14)], [(3, 4)], [(10, 13)]]
    for term, opinions in zip(gold.terms + found.terms, spans, strict=True):
        term.opinions = opinions
    assert triplet_scores([gold], [found])["f1"] == 40


@pytest.mark.parametrize("seed", range(5))
def test_calibration_recovers_the_true_odds(seed):
    rng = random.Random(seed)
    truth = Curve(slope=rng.uniform(0.3, 0.6), shift=rng.uniform(-1, 0))
    claims = [rng.betavariate(4, 0.6) for _ in range(5000)]
    outcomes = [(claim, rng.random() < calibrated(claim, truth)) for claim in claims]
    curve = fit_curve(outcomes)
    assert curve.model_dump() == pytest.approx(truth.model_dump(), abs=0.12)
    assert calibration_error(outcomes) > 0.08
    assert calibration_error([(calibrated(p, curve), right) for p, right in outcomes]) < 0.03


def test_calibration_without_evidence_changes_nothing():
    assert fit_curve([]) == Curve()


def test_given_terms():
    gold = [row((0, 1, "+"), (1, 2, "+"), (2, 3, "-"), (3, 4, "0"))]
    judged = [row((0, 1, "+"), (1, 2, "-"), (2, 3, "-"), (3, 4, "+"))]
    scores = given_term_scores(gold, judged)
    assert (scores["accuracy"], scores["macro_f1"]) == (50, round(100 * (1 / 2 + 2 / 3) / 3, 2))


def test_semeval_files(tmp_path):
    (tmp_path / "14.xml").write_text(
        '<sentences><sentence id="1"><text>Hot tea</text><aspectTerms>'
        '<aspectTerm term="tea" polarity="conflict" from="4" to="7"/></aspectTerms></sentence>'
        '<sentence id="2"><text>Hello</text></sentence></sentences>'
    )
    first, second = read_rows(tmp_path / "14.xml")
    assert (first.spans, first.terms[0].polarity, first.categories) == ([(4, 7)], None, None)
    assert second.terms == []

    (tmp_path / "16.xml.gold").write_text(
        '<Reviews><sentence id="1"><text>Too dear</text><Opinions><Opinion target="NULL" '
        'category="FOOD#PRICES" polarity="negative" from="0" to="0"/></Opinions></sentence>'
        '<sentence id="2" OutOfScope="TRUE"><text>Hello</text></sentence></Reviews>'
    )
    [only] = read_rows(tmp_path / "16.xml.gold")
    assert (only.terms, only.categories[0].category) == ([], "FOOD#PRICES")

    (tmp_path / "a.raw").write_text("tea , more $T$ !\ntea\n-1\n")
    [only] = read_rows(tmp_path / "a.raw")
    assert (only.text, only.spans, only.terms[0].polarity) == (
        "tea , more tea !",
        [(11, 14)],
        "negative",
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "ok"}\n{"body": "no"}', "line 2"),
        ("a.jsonl", b'{"text": "ok", "terms": [{"start": 1, "end": 9}]}', "not inside the text"),
        ("a.jsonl", b"text,stars\nok,5", "line 1"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "ok"}\n' * 99)[:-12], "cannot be read"),
        ("a.xml", b"<sentences><sentence>", "cannot be read"),
        ("a.raw", b"no slot\ntea\n1\n", "cannot be read"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AspectmillError, match=message):
        list(read_rows(tmp_path / name))
