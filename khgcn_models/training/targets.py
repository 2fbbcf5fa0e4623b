"""A batch of labelled examples as the tensors that the losses compare with."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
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
    states: Tensor | None = None  # see `Teacher.states`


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
    for row, example in enumerate(batch):
        if example.all_terms:
            own = np.full(len(example.graph.words), OUTSIDE)
            for term in example.terms:
                own[term.words] = INSIDE
            own[[term.words.start for term in example.terms]] = BEGIN
            tags[row, np.arange(len(own)), own] = 1
    verdicts = _verdicts(batch, categories, topics, kinship)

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


def _verdicts(
    batch: Sequence[Example], categories: list[str], topics: list[str], kinship: Kinship
) -> NDArray[np.float32]:
    """(batch, names, 4). A name that a row does not list is `none`, where its labels can tell."""
    known = len(categories)
    verdicts = np.zeros((len(batch), known + len(topics), NONE + 1), np.float32)
    doubtful = kinship.doubtful([example.topics or () for example in batch], topics)
    within = functools.cache(lambda scheme: np.array([name in scheme for name in topics]))
    columns = [{name: c for c, name in enumerate(categories)}]
    columns.append({name: c for c, name in enumerate(topics, known)})
    for row, example, doubt in zip(verdicts, batch, doubtful, strict=True):
        row[:known, NONE] = example.categories is not None
        if example.topics is not None:
            row[known:, NONE] = within(example.scheme) if example.scheme else ~doubt
        for column, labels in zip(columns, (example.categories, example.topics), strict=True):
            for name, classes in (labels or {}).items():
                if name in column:
                    row[column[name]] = 0
                    row[column[name], list(classes)] = 1 / (len(classes) or 1)
    return verdicts
