"""From characters to graphs: nothing is dropped, and every offset is right."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from khgcn_models.aspects import normalize
from khgcn_models.frontend import locate
from khgcn_models.labelled import Row
from khgcn_models.markup import blank_markup, strip_markup
from khgcn_models.pairs import with_aspect, with_category
from khgcn_models.training.rewriting import rewritten

PIECES = ["good", "Battery", "n't", " ", " ", "\n", ".", "!!!", "<br/>", "&amp;", "🌮", "\u200b"]
PIECES += ["é", "\ud83d", "\x00", "x" * 90, "好吃", "and then ", "so we went on and on " * 12]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)


def sentences(frontend, text):
    return [text[slice(*graph.span)] for graph in frontend.graphs([text])[0]]


@settings(max_examples=150)
@given(texts)
def test_every_word_is_owned_by_one_window_that_fits(frontend, text):
    [parse] = frontend.parser.parse([text])
    graphs = frontend.builder.build(parse)
    assert [graph.starts[i] for graph in graphs for i in graph.owned] == parse.starts
    visible = blank_markup(text)
    assert [visible[a:b] for a, b in zip(parse.starts, parse.ends, strict=True)] == parse.words
    assert [c for c in visible if c.isalnum()] == [c for c in "".join(parse.words) if c.isalnum()]
    for graph in graphs:
        assert len(graph.arrays["pieces"]) <= 96
        assert set(graph.arrays["piece_words"]) == {-1, *range(len(graph.words))}
        assert set(graph.arrays["heads"]) <= set(range(len(graph.words)))


@given(texts)
def test_cleaned_text_can_be_stored_and_blanking_moves_nothing(text):
    assert strip_markup(text).encode().decode() == strip_markup(text)
    assert len(blank_markup(text)) == len(text)


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("Warm.<BR><br />Dry &amp; light", "Warm.\n\nDry & light"),
        ('<p>See <a href="x">this</a></p>', "See this"),
        ("It&amp;#39;s fine&lt;br&gt;Really", "It's fine\nReally"),
        ("I <3 it <a bit small> 3<5 cut&copy R&D;", "I <3 it <a bit small> 3<5 cut&copy R&D;"),
    ],
)
def test_markup_is_removed_and_what_only_resembles_it_is_kept(raw, clean):
    assert strip_markup(raw) == clean


@pytest.mark.parametrize(
    "expected",
    [
        ["The bed was soft.", "Dr. Martens are stiff!!!", "Why?"],
        ['They said "never again."', "We agree."],
        ["The view", "the noise"],
        ["I ordered pens, ink, etc. from shop.ca today!! 😀😀"],
        ["Thanks a lot, @airline! Lost my bag again."],
        ["Room #4 was cold.", "Mail a@b.org for more."],
        ["It costs $4.50 for 1.5 kg, which is fair"],
    ],
)
def test_sentences(frontend, expected):
    joint = "\n" if expected[0][-1].isalpha() else " "
    assert sentences(frontend, joint.join(expected)) == expected


def test_words_are_split_where_a_space_was_left_out(frontend):
    [parse] = frontend.parser.parse(["tasty.service,price/size(small)ok!Fine"])
    words = [word for word in parse.words if word.isalpha()]
    assert words == ["tasty", "service", "price", "size", "small", "ok", "Fine"]


def test_a_window_cut_inside_a_clause_reads_past_its_edges(frontend):
    first, second, *_ = frontend.graphs(["very " * 200])[0]
    assert len(first.words) > first.owned.stop
    assert second.owned.start > 0


def test_graphs_carry_affect_and_tfidf(frontend):
    arrays = frontend.graphs(["The horrible lid"])[0][0].arrays
    assert arrays["affect"][1] < -0.5 < arrays["affect"][2] == arrays["concepts"][2] == 0
    assert arrays["tfidf"][0] < arrays["tfidf"][2]


def test_the_papers_pairs(frontend):
    text = "The touchpad lags"
    [graphs], [name] = frontend.graphs([text]), frontend.phrases(["FOOD#PRICES"])
    opener, the, touch, pad, lag, s, closer = graphs[0].arrays["pieces"]
    pair = with_aspect(*locate(text, graphs, (4, 12)))
    assert pair["pieces"].tolist() == [opener, the, touch, pad, lag, s, closer, touch, pad, closer]
    assert pair["segments"].tolist() == [0] * 7 + [1] * 3
    assert pair["piece_words"].tolist() == [-1, 0, 1, 1, 2, 2, -1, -1, -1, -1]
    assert pair["aspect"].tolist() == [0, 1, 0]

    pair = with_category(graphs[0], name)
    assert pair["pieces"].tolist() == [*name.arrays["pieces"], the, touch, pad, lag, s, closer]
    assert pair["segments"].tolist() == [0] * 4 + [1] * 6
    assert pair["piece_words"].tolist() == [-1, 0, 1, -1, 2, 3, -1, 4, -1, -1]
    assert pair["aspect"].tolist() == [1, 1, 0, 0, 0]
    assert pair["heads"][2:].tolist() == (graphs[0].arrays["heads"] + 2).tolist()


@pytest.mark.parametrize(
    ("term", "aspect"),
    [
        ("Batteries", "battery"),
        ("the  Sales Staff", "sales staff"),
        ("priced", "price"),
        ("shipping", "shipping"),
        ("bass", "bass"),
        ("@United", "united"),
        ("lenses", "lens"),
        ("shelves", "shelf"),
        ("C++", "c++"),
    ],
)
def test_aspects_are_normalised(term, aspect):
    assert normalize(term) == aspect


@given(st.integers(0, 1000))
def test_rewritten_rows_keep_their_terms(seed):
    text = "Well, nice decor and music, but slow service!"
    terms = [
        {"start": (at := text.index(word)), "end": at + len(word), "opinions": [[6, 10]]}
        for word in ("decor", "music", "service")
    ]
    for row in rewritten([Row(text=text, terms=terms, categories=[])], 4, seed):
        assert row.text != text
        assert {row.text[a:b].lower() for a, b in row.spans} == {"decor", "music", "service"}
        assert {row.text[slice(*term.opinions[0])].lower() for term in row.terms} == {"nice"}
