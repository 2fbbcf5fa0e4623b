"""A batch of examples as the tensors that the losses compare with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from khgcn_models.findings import NONE
from khgcn_models.networks.khgcn import Aspects
from khgcn_models.networks.tagger import BEGIN, INSIDE, OUTSIDE
from khgcn_models.training.examples import Example, TermLabel

IGNORED = -100  # cross_entropy's default ignore_index


class Targets(NamedTuple):
    tags: Tensor  # (batch, words)
    aspects: Aspects
    polarity: Tensor  # (terms,)
    opinion_ends: Tensor  # (terms, 2): the first and last word, or `words` for none
    opinion_words: Tensor  # (terms, words)
    term_category: Tensor  # (terms,)
    verdicts: Tensor  # (batch, names, 4): a distribution, or zeros where nothing is taught
    evidence: Tensor  # (batch, names, words): the terms and opinion words of each category


def make_targets(
    batch: Sequence[Example], categories: list[str], topics: list[str], device: torch.device
) -> Targets:
    length = max(len(example.graph.words) for example in batch)
    column = {name: c for c, name in enumerate(categories)}
    # The recurrent layers refuse an empty batch, so one unlabelled span always goes along.
    terms = [(row, term) for row, example in enumerate(batch) for term in example.terms]
    terms.append((0, TermLabel(range(1), None, None, None)))

    tags = np.full((len(batch), length), IGNORED)
    verdicts = np.zeros((len(batch), len(categories) + len(topics), NONE + 1), np.float32)
    for row, example in enumerate(batch):
        if example.all_terms:
            tags[row, : len(example.graph.words)] = OUTSIDE
            for term in example.terms:
                tags[row, term.words] = INSIDE
            tags[row, [term.words.start for term in example.terms]] = BEGIN
        layers = [(name, example.categories) for name in categories]
        layers += [(name, example.topics) for name in topics]
        for c, (name, layer) in enumerate(layers):
            if layer is not None:
                classes = layer.get(name, {NONE})
                verdicts[row, c, list(classes)] = 1 / len(classes)

    opinion_ends = np.full((len(terms), 2), IGNORED)
    opinion_words = np.zeros((len(terms), length), bool)
    term_category = np.full(len(terms), IGNORED)
    evidence = np.zeros((*verdicts.shape[:2], length), bool)
    for t, (row, term) in enumerate(terms):
        if term.opinion is not None:
            opinion_ends[t] = (term.opinion[0], term.opinion[-1]) if term.opinion else length
            opinion_words[t, term.opinion] = True
        if term.category in column and term.category in (batch[row].categories or ()):
            term_category[t] = column[term.category]
            evidence[row, term_category[t], [*term.words, *(term.opinion or ())]] = True

    def tensor(values: object) -> Tensor:
        return torch.as_tensor(values, device=device)

    spans = tensor([(row, term.words.start, term.words.stop) for row, term in terms])
    return Targets(
        tags=tensor(tags),
        aspects=Aspects(*spans.T),
        polarity=tensor([IGNORED if t.polarity is None else t.polarity for _, t in terms]),
        opinion_ends=tensor(opinion_ends),
        opinion_words=tensor(opinion_words),
        term_category=tensor(term_category),
        verdicts=tensor(verdicts),
        evidence=tensor(evidence),
    )
