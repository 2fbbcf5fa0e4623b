"""The shipped model on the kinds of text that trip such tools up."""

import random

import pytest

from khgcn_models.bundle import FLOAT_GRAPH, open_bundle
from khgcn_models.frontend import Frontend
from khgcn_models.miner import Miner
from khgcn_models.onnx_backend import OnnxBackend
from khgcn_models.scheme import load_scheme
from model_server import Analyzer

UP, DOWN = "positive", "negative"
TERMS = {
    "verdict after much narration": (
        "Then I put it back on the shelf. " * 200 + "The handle is wobbly.",
        {"handle": DOWN},
    ),
    "verdict before much narration": (
        "The blanket is wonderful. " + "We left at nine. " * 200,
        {"blanket": UP},
    ),
    "one endless sentence": (
        "so we drove down the road and " * 90 + "the seats are horrible",
        {"seats": DOWN},
    ),
    "the same noun twice": (
        "The front camera is sharp but the rear camera is blurry.",
        {"front camera": UP, "rear camera": DOWN},
    ),
    "opposite verdicts": ("Lovely fabric, terrible stitching.", {"fabric": UP, "stitching": DOWN}),
    "terms side by side": ("Dirty carpet, noisy fridge.", {"carpet": DOWN, "fridge": DOWN}),
    "symbols first": ("  ~~ YUM ~~ 🍩🍩 their donuts are amazing", {"donuts": UP}),
    "a named owner": ("Marco's lasagne was fantastic.", {"lasagne": UP}),
    "terms in one token": ("Excellent food/service.", {"food": UP, "service": UP}),
    "no space after a stop": ("Great pizza.Awful waiter.", {"pizza": UP, "waiter": DOWN}),
    "markup": (
        "<p>Lovely colour.</p>The buttons are loose &amp; ugly.",
        {"colour": UP, "buttons": DOWN},
    ),
    "implied verdict": ("The instructions could have been clearer.", {"instructions": DOWN}),
    "negation": ("The pillows were not comfortable.", {"pillows": DOWN}),
    "capitals": ("THE BATTERY IS USELESS", {"BATTERY": DOWN}),
}


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


@pytest.mark.parametrize("kind", TERMS)
def test_terms(analyzer, kind):
    text, expected = TERMS[kind]
    terms = analyzer.analyze(text).terms
    assert {text[term.start : term.end]: term.polarity for term in terms} == expected
    assert all(term.term in term.sentence for term in terms)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The curry was delicious.", {"taste and smell": UP}),
        ("Far too tight, and much too expensive.", {"size and fit": DOWN, "price": DOWN}),
        ("We ordered one for the office last week.", {}),
        ("", {}),
        ("\u200b", {}),
    ],
)
def test_only_what_is_judged_gets_a_category(analyzer, text, expected):
    assert {c.category: c.polarity for c in analyzer.analyze(text).categories} == expected


def test_each_term_has_its_own_opinion_and_category(analyzer):
    analysis = analyzer.analyze("Delicious burgers but rude waiters.")
    assert [(t.aspect, t.opinion, t.category) for t in analysis.terms] == [
        ("burger", "Delicious", "taste and smell"),
        ("waiter", "rude", "customer service"),
    ]
    assert analysis.sentiment == "mixed"


def test_categories_are_given_by_name():
    texts = ["The wifi kept dropping.", "Far too many commercials.", "The grommet broke at once."]
    analyses = Analyzer("ads,grommets,wifi").analyze_many(texts)
    assert [[(c.category, c.polarity) for c in a.categories] for a in analyses] == [
        [("wifi", DOWN)],
        [("ads", DOWN)],
        [("grommets", DOWN)],
    ]


@pytest.mark.parametrize(
    ("scheme", "text", "expected"),
    [
        (
            "restaurants",
            "Superb cocktails, but the waiter ignored us.",
            {"drinks": UP, "service": DOWN},
        ),
        ("hotels", "The mattress was lumpy.", {"bed": DOWN}),
        ("laptops", "The screen is gorgeous.", {"display": UP}),
        ("apps", "It crashes whenever I open it.", {"bugs": DOWN}),
    ],
)
def test_the_built_in_schemes(scheme, text, expected):
    found = {c.category: c.polarity for c in Analyzer(scheme).analyze(text).categories}
    assert expected.items() <= found.items()
    assert len(found) <= len(expected) + 1  # a neighbour, as food is to drinks, may claim it too


def test_a_result_does_not_depend_on_its_batch(analyzer):
    texts = [text[-300:] for text, _ in TERMS.values()] * 3
    random.Random(0).shuffle(texts)
    assert analyzer.analyze_many(texts) == [analyzer.analyze(text) for text in texts]


def test_the_float_graph_gives_the_int8_graphs_labels(analyzer):
    bundle, texts = open_bundle(), [text[-300:] for text, _ in TERMS.values()]
    backend = OnnxBackend(bundle.folder / FLOAT_GRAPH)
    miner = Miner(Frontend.of(bundle), backend, bundle.manifest.settings, load_scheme())

    def labels(analyses):
        return [[(term.term, term.polarity) for term in a.terms] for a in analyses]

    assert labels(miner.analyze(texts)) == labels(analyzer.analyze_many(texts))


def test_a_missing_text_is_named(analyzer):
    with pytest.raises(TypeError, match="Text 1 is None"):
        analyzer.analyze_many(["Fine.", None])
