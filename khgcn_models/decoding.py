"""The one decoder: a network's outputs for a sentence, as findings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from khgcn_models.aspects import normalize
from khgcn_models.bundle import Curve, Settings
from khgcn_models.calibration import calibrated
from khgcn_models.findings import NONE, POLARITIES, Analysis, Attention, Category, Term
from khgcn_models.graphs import Arrays, Graph

Floats = NDArray[np.float32]

OUTPUTS = ("term_spans", "term_scores", "term_affinity", "category_scores")
ATTENTION_OUTPUTS = ("term_attention", "category_attention")
_DIGITS = 3
_AS_IS = Curve()
_NOT_NAMES = frozenset(("men", "women", "children", "kid", "boy", "girl"))
_POSSESSIVES = ("'s", "’s")
_NAMED = re.compile(r"[^\W_]")


def decode(
    text: str,
    graph: Graph,
    answer: Arrays,
    names: tuple[str, ...],
    settings: Settings,
    *,
    given: bool = False,
) -> Analysis:
    # A given term's confidence is that of its polarity alone, which the curve was not fitted to.
    terms = dict(_terms(text, graph, answer, given, _AS_IS if given else settings.term_curve))
    scores, threshold = answer["category_scores"].copy(), settings.thresholds.category
    for term in terms.values():
        # A term that spells a category's name judges it, even if the model never met that name.
        if (c := _by_aspect(names).get(term.aspect)) is not None:
            polarity = POLARITIES.index(term.polarity)
            if scores[c, :NONE].max() <= threshold:
                scores[c, polarity] = max(scores[c, polarity], term.confidence)
    strength = scores[:, :NONE].max(1)
    judged = strength > threshold
    if terms and strength.max() > threshold / 2:
        # A judged term is a verdict on something, so its sentence's likeliest category needs less.
        judged[strength.argmax()] = True
    attention, curve = answer.get("category_attention"), settings.category_curve
    categories = decode_categories(text, graph, scores, attention, names, judged, curve)

    def placed(first: int, term: Term) -> Term:
        agreement = np.log(scores[:, POLARITIES.index(term.polarity)] + 1e-9)
        fit = answer["term_affinity"][first] + agreement
        nearest = max(categories, key=fit.__getitem__, default=None)
        return term if nearest is None else replace(term, category=names[nearest])

    return Analysis(text, [placed(*item) for item in terms.items()], list(categories.values()))


def _terms(
    text: str, graph: Graph, answer: Arrays, given: bool, curve: Curve
) -> Iterator[tuple[int, Term]]:
    """Each term, with the word at which the network's outputs for it stand."""
    attention = answer.get("term_attention")
    firsts = np.flatnonzero(answer["term_spans"][:, 0]).tolist()
    for first in firsts:
        stop, opinion_first, opinion_stop = answer["term_spans"][first].tolist()
        words = range(first, stop) if given else _trimmed(graph.words, range(first, stop))
        only_owns = graph.words[stop - 1] in _POSSESSIVES and stop in firsts  # the next term
        if not (given or (words and words[0] in graph.owned and not only_owns)):
            continue
        start, end = graph.starts[words[0]], graph.ends[words[-1]]
        opinion = (graph.starts[opinion_first], graph.ends[opinion_stop - 1])
        scores = answer["term_scores"][first]
        polarity, confidence = verdict(scores[:-1] * (1 if given else scores[-1]), curve)
        term = Term(
            term=text[start:end],
            start=start,
            end=end,
            aspect=normalize(text[start:end]),
            category=None,
            opinion=text[slice(*opinion)] if opinion_stop else None,
            opinion_span=opinion if opinion_stop else None,
            polarity=polarity,
            confidence=confidence,
            sentence=text[slice(*graph.span)],
            attention=() if attention is None else attention_over(graph, attention[first]),
        )
        yield first, term


@lru_cache(maxsize=8)
def _by_aspect(names: tuple[str, ...]) -> dict[str, int]:
    return {normalize(name): c for c, name in enumerate(names)}


def _trimmed(words: list[str], term: Sequence[int]) -> list[int]:
    """Without a neighbouring symbol ("decor/") or a named owner ("Gino's pizza").

    "Reader's Digest" and "children's book" are names of things, and stay whole.
    """
    kept = [i for i in term if _NAMED.search(words[i])]
    if len(kept) > 2:
        owner, ending, thing = (words[i] for i in kept[:3])
        is_name = owner[0].isupper() and owner.lower() not in _NOT_NAMES
        if is_name and ending in _POSSESSIVES and thing.islower():
            return kept[2:]
    return kept


def decode_categories(
    text: str,
    graph: Graph,
    scores: Floats,
    attention: Floats | Mapping[int, Floats] | None,
    names: Sequence[str],
    judged: NDArray[np.bool_],
    curve: Curve = _AS_IS,
) -> dict[int, Category]:
    """The `judged` categories with their verdicts, by their place in `names`."""
    start, end = graph.span
    return {
        c: Category(
            names[c],
            *verdict(scores[c, :NONE], curve),
            sentence=text[start:end],
            sentence_start=start,
            sentence_end=end,
            attention=() if attention is None else attention_over(graph, attention[c]),
        )
        for c in np.flatnonzero(judged).tolist()
    }


def verdict(probabilities: Floats, curve: Curve = _AS_IS) -> tuple[str, float]:
    best = int(probabilities.argmax())
    return POLARITIES[best], round(calibrated(float(probabilities[best]), curve), _DIGITS)


def attention_over(graph: Graph, weights: Floats) -> Attention:
    pairs = zip(graph.words, weights.tolist(), strict=False)  # the weights are padded
    return tuple((word, round(weight, _DIGITS)) for word, weight in pairs)
