"""What training is shown: hard copies, batches and the labels of free names."""

import itertools
import json
import random

import numpy as np
import pytest
import torch

from khgcn_models.findings import NONE
from khgcn_models.labelled import Row, read_rows
from khgcn_models.training.batches import epoch_batches
from khgcn_models.training.dropout import use_byte_dropout
from khgcn_models.training.examples import make_examples
from khgcn_models.training.names import Kinship, familiar, widened
from khgcn_models.training.near_misses import plausibility
from khgcn_models.training.recipe import Source, load_recipe
from khgcn_models.training.rewriting import rewritten
from khgcn_models.training.sources import read_sources
from khgcn_models.training.targets import make_targets

GOOD, THINGS = ("lovely", "superb"), ("soup", "bread", "pasta", "waiter")


@pytest.mark.parametrize("seed", range(5))
def test_a_hard_copy_keeps_its_labels_true(toy_data, seed):
    copies = rewritten(list(read_rows(toy_data / "train.jsonl")), 90, seed)
    opinions = []
    for row in copies:
        for term in row.terms:
            assert row.text[term.start : term.end].lower() in THINGS
            opinions.append(row.text[slice(*term.opinions[0])].lower())
            praises = opinions[-1].endswith(GOOD) != opinions[-1].startswith("not ")
            assert term.polarity == ("positive" if praises else "negative")
        verdicts = {(term.category, term.polarity) for term in row.terms}
        assert {(label.category, label.polarity) for label in row.categories} == verdicts
    assert any(opinion.startswith("not ") for opinion in opinions)
    assert any(row.text.isupper() for row in copies)
    assert any(len({term.polarity for term in row.terms}) == 2 for row in copies)


def test_epochs_take_turns_through_a_pool_and_kinds_share_no_batch():
    recipe = load_recipe("draft", ["optimizer = { epochs = 3, batch_size = 4 }"])
    kinds = [[(list(range(30)), 10)], [(list(range(100, 106)), 6)]]
    batches = list(itertools.chain(*epoch_batches(kinds, lambda example: 1, recipe)))
    assert all(len({example < 100 for example in batch}) == 1 for batch in batches)
    assert sorted(itertools.chain(*batches)) == sorted(
        [*range(30), *range(100, 106)] + [*range(100, 106)] * 2
    )


def topical(text, topic, **rest):
    return Row(text=text, topics=[{"category": topic, "polarity": "negative"}], **rest)


def test_a_topic_implies_its_common_words_and_its_terms():
    term = {"start": 0, "end": 5, "polarity": "negative"}
    rows = [topical("Cells die.", "battery life", terms=[term])]
    rows += [topical("Bad.", "battery") for _ in range(3)]
    widened(rows)
    assert [topic.category for topic in rows[0].topics] == ["battery life", "battery", "cell"]


def test_a_name_is_familiar_if_it_is_in_the_scheme_or_often_a_topic():
    rows = [topical("Bad.", name) for name in ["Zippers"] * 5 + ["zipper"] * 5 + ["hem"] * 9]
    assert familiar(rows, ["FOOD#PRICES"]) == ("food price", "zipper")


def test_an_unlisted_name_is_a_negative_only_where_the_labels_can_tell(frontend):
    rows = [
        topical("It dies.", "battery life"),
        topical("Cold.", "food", scheme=frozenset(("food", "ads"))),
    ]
    source, names = (
        Source(files=[], teaches=["topics"]),
        ["ads", "batteries", "battery life", "food"],
    )
    parses = frontend.parser.parse([row.text for row in rows])
    batch = list(make_examples(rows, parses, source, frontend.builder))
    verdicts = make_targets(batch, [], names, Kinship(names, None), torch.device("cpu")).verdicts
    classes = verdicts.argmax(-1).masked_fill(verdicts.sum(-1) == 0, -1)
    assert classes.tolist() == [[NONE, -1, 0, NONE], [NONE, -1, -1, 0]]


def test_corrected_rows_teach_what_they_say(frontend, tmp_path):
    term = {"start": 0, "end": 3, "polarity": "negative", "category": "Zipper"}
    row = {"terms": [term], "categories": [{"category": "price"}]}
    texts = {"dev": "Zip died.", "train": "Zip broke. " + "We went home. " * 30}
    for name, text in texts.items():
        (tmp_path / name).write_text(json.dumps(row | {"text": text}))
    recipe = load_recipe("fine-tune", ['dev = ["dev"]', 'sources = [{ files = ["train"] }]'])
    [rows], [dev] = read_sources(recipe, tmp_path, ["zipper", "price"])
    assert dev.terms[0].category == "zipper"
    parses = frontend.parser.parse([rows[0].text])
    first, second, *_ = make_examples(rows, parses, recipe.sources[0], frontend.builder)
    assert first.categories == {"zipper": {0}, "price": set()}
    assert second.categories == {"zipper": set(), "price": set()}


def test_byte_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    rate, ones = random.Random(0).uniform(0.1, 0.5), torch.ones(301, 333)
    network = torch.nn.Sequential(torch.nn.Dropout(rate))
    use_byte_dropout(network)
    assert (network(ones) == 0).float().mean() == pytest.approx(rate, abs=0.01)
    assert network(ones).mean() == pytest.approx(1, abs=0.01)
    assert network.eval()(ones).equal(ones)


def test_near_misses_are_scored_without_the_sentence_itself():
    sentences = [["tasty", "soup"], ["tasty", "bread"], ["tasty", "rent"], ["slow", "waiter"]]
    sentences += [["rude", "waiter"], ["zebra"]]
    food = np.array([[True], [True], [False], [False], [False], [True]])
    seeming = plausibility(sentences, food)[:, 0]
    assert seeming[2] > max(seeming[3], seeming[4])
    food[5] = False
    assert plausibility(sentences, food)[5, 0] == pytest.approx(seeming[5])
