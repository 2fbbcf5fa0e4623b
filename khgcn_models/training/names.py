"""The free names with which a network learns to read a category that it never met."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from khgcn_models.aspects import normalize
from khgcn_models.frontend import name_key
from khgcn_models.labelled import LabelledCategory, Row
from khgcn_models.training.trainer import training_device

_AKIN = 0.55  # the cosine above which two names may mean the same
_COMMON = 3  # uses that make a word a name in its own right
_FAMILIAR = 10  # rows


def widened(rows: Sequence[Row]) -> None:
    """Add the names that a row's topics imply: its terms, and "battery" for "battery life"."""
    uses = Counter(topic.category for row in rows for topic in row.topics or ())
    for row in rows:
        if row.topics:
            words = [
                (w, t.polarity)
                for t in row.topics
                for w in t.category.split()
                if uses[w] >= _COMMON
            ]
            terms = [(normalize(row.text[t.start : t.end]), t.polarity) for t in row.terms or ()]
            row.topics += [
                LabelledCategory(category=name, polarity=polarity)
                for name, polarity in words + terms
                if name.replace(" ", "", 1).isalpha()
            ]


def familiar(rows: Iterable[Row], known: Iterable[str]) -> tuple[str, ...]:
    """The `known` names, and the topics that these rows teach often enough."""
    uses = Counter(key for row in rows for key in {name_key(t.category) for t in row.topics or ()})
    return tuple(sorted({*map(name_key, known), *(key for key in uses if uses[key] >= _FAMILIAR)}))


class Kinship:
    """A sentence on "flavor" is no evidence against "taste", though its labels omit that name."""

    def __init__(self, names: Iterable[str], sentence_encoder: str | None) -> None:
        ordered = sorted(names, key=len)
        self._places = {name: place for place, name in enumerate(ordered)}
        self._vectors = _embed(ordered, sentence_encoder).numpy()

    def doubtful(
        self, sentences: Sequence[Collection[str]], candidates: Sequence[str]
    ) -> NDArray[np.bool_]:
        """(sentences, candidates): whether each may be another name for one of a sentence's own."""
        own = sorted(set().union(*sentences))
        akin = self._stack(own) @ self._stack(candidates).T > _AKIN
        doubt = np.zeros((len(sentences), len(candidates)), bool)
        places, by_word = {name: i for i, name in enumerate(own)}, defaultdict(list)
        for c, name in enumerate(candidates):
            by_word[min(_words(name), default="")].append(c)
        for row, names in zip(doubt, sentences, strict=True):
            row |= akin[[places[name] for name in names]].any(0)
            words = set().union(*map(_words, names))
            row[[c for w in words for c in by_word[w] if _words(candidates[c]) <= words]] = True
        return doubt

    def _stack(self, names: Iterable[str]) -> NDArray[np.float32]:
        return self._vectors[[self._places[name] for name in names]]


@functools.cache
def _words(name: str) -> frozenset[str]:
    return frozenset(map(normalize, name.split()))


@torch.no_grad()
def _embed(names: list[str], sentence_encoder: str | None) -> Tensor:
    if not (sentence_encoder and names):
        return torch.zeros(len(names), 1)
    tokenizer = AutoTokenizer.from_pretrained(sentence_encoder)
    model = AutoModel.from_pretrained(sentence_encoder).to(training_device(), torch.float32)
    vectors = []
    for batch in itertools.batched(names, 256, strict=False):
        pieces = tokenizer(list(batch), padding=True, return_tensors="pt").to(model.device)
        vectors.append((model(**pieces)[0] * pieces["attention_mask"][..., None]).sum(1))
    return functional.normalize(torch.cat(vectors)).cpu()
