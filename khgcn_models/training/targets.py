"""A batch of labelled examples as the tensors that the losses compare with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from khgcn_models.findings import NONE
from khgcn_models.networks.khgcn import Aspects
from khgcn_models.networks.tagger import BEGIN, INSIDE, OUTSIDE
from khgcn_models.training.examples import Example, TermLabel
from khgcn_models.training.names import Kinship


class Targets(NamedTuple):
    """Each last axis is a distribution, or zeros where nothing is taught."""

    aspects: Aspects
    tags: Tensor  # (batch, words, 3)
    polarity: Tensor  # (terms, 3)
    opinion_ends: Tensor  # (terms, 2, words + 1): the first and last word; the last is none
    verdicts: Tensor  # (batch, names, 4)
    term_category: Tensor  # (terms, names)
    # These two are masks of the words that attention is drawn to.
    opinion_words: Tensor  # (terms, words)
    evidence: Tensor  # (batch, names, words): the terms and opinion words of each category


def make_targets(
    batch: Sequence[Example],
    categories: list[str],
    topics: list[str],
    kinship: Kinship,
    device: torch.device,
) -> Targets:
    length, names = max(len(e.graph.words) for e in batch), len(categories) + len(topics)
    column = {name: c for c, name in enumerate(categories)}
    # The recurrent layers refuse an empty batch, so one unlabelled span always goes along.
    terms = [(row, term) for row, example in enumerate(batch) for term in example.terms]
    terms.append((0, TermLabel(range(1), None, None, None)))

    tags = np.zeros((len(batch), length, 3), np.float32)
    verdicts = np.zeros((len(batch), names, NONE + 1), np.float32)
    for row, example in enumerate(batch):
        if example.all_terms:
            own = np.full(len(example.graph.words), OUTSIDE)
            for term in example.terms:
                own[term.words] = INSIDE
            own[[term.words.start for term in example.terms]] = BEGIN
            tags[row, np.arange(len(own)), own] = 1
        for c, classes in enumerate(_classes(example, categories, topics, kinship)):
            for verdict in classes:
                verdicts[row, c, verdict] = 1 / len(classes)

    polarity = np.zeros((len(terms), NONE), np.float32)
    opinion_ends = np.zeros((len(terms), 2, length + 1), np.float32)
    term_category = np.zeros((len(terms), names), np.float32)
    opinion_words = np.zeros((len(terms), length), bool)
    evidence = np.zeros((len(batch), names, length), bool)
    for t, (row, term) in enumerate(terms):
        if term.polarity is not None:
            polarity[t, term.polarity] = 1
        if term.opinion is not None:
            ends = (term.opinion[0], term.opinion[-1]) if term.opinion else (length, length)
            opinion_ends[t, (0, 1), ends] = 1
            opinion_words[t, term.opinion] = True
        if term.category in column and (batch[row].categories or {}).get(term.category):
            term_category[t, column[term.category]] = 1
            evidence[row, column[term.category], [*term.words, *(term.opinion or ())]] = True

    spans = [(row, term.words.start, term.words.stop) for row, term in terms]
    arrays = tags, polarity, opinion_ends, verdicts, term_category, opinion_words, evidence
    return Targets(
        Aspects(*torch.tensor(spans, device=device).T),
        *(torch.from_numpy(array).to(device) for array in arrays),
    )


def _classes(
    example: Example, categories: list[str], topics: list[str], kinship: Kinship
) -> list[set[int]]:
    """The right classes for each name. None are right where the labels cannot tell."""
    listed, named = example.categories, example.topics
    classes = [set() if listed is None else listed.get(name, {NONE}) for name in categories]
    if named is None:
        return classes
    if example.scheme:
        unknown = [name not in example.scheme for name in topics]
    else:
        unknown = kinship.doubtful(named, topics)
    pairs = zip(topics, unknown, strict=True)
    return classes + [named.get(name, set() if doubt else {NONE}) for name, doubt in pairs]
