"""The one decoder: a network's outputs for a sentence, as findings."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from khgcn_models.aspects import normalize
from khgcn_models.findings import NONE, POLARITIES, Analysis, Attention, Category, Term
from khgcn_models.graphs import Arrays, Graph

Floats = NDArray[np.float32]

OUTPUTS = ("term_spans", "term_scores", "term_affinity", "category_scores")
ATTENTION_OUTPUTS = ("term_attention", "category_attention")
_DIGITS = 3
_NAMED = re.compile(r"[^\W_]")


def decode(
    text: str,
    graph: Graph,
    answer: Arrays,
    names: Sequence[str],
    category_threshold: float,
    *,
    given: bool = False,
) -> Analysis:
    scores, attention = answer["category_scores"], answer.get("category_attention")
    categories = decode_categories(text, graph, scores, attention, names, category_threshold)
    analysis = Analysis(text, [], list(categories.values()))
    sentence = text[slice(*graph.span)]
    for first in np.flatnonzero(answer["term_spans"][:, 0]).tolist():
        stop, opinion_first, opinion_stop = answer["term_spans"][first].tolist()
        words: Sequence[int] = range(first, stop)
        if not given:
            # The tagger can let a neighbouring symbol into a term: "decor/".
            words = [i for i in words if _NAMED.search(graph.words[i])]
            if not words or words[0] not in graph.owned:
                continue
        start, end = graph.starts[words[0]], graph.ends[words[-1]]
        opinion = (graph.starts[opinion_first], graph.ends[opinion_stop - 1])
        scores = answer["term_scores"][first]
        polarity, confidence = verdict(scores[:-1] * (1 if given else scores[-1]))
        nearest = max(categories, key=answer["term_affinity"][first].__getitem__, default=None)
        attention = answer.get("term_attention")
        analysis.terms.append(
            Term(
                term=text[start:end],
                start=start,
                end=end,
                aspect=normalize(text[start:end]),
                category=None if nearest is None else names[nearest],
                opinion=text[slice(*opinion)] if opinion_stop else None,
                opinion_span=opinion if opinion_stop else None,
                polarity=polarity,
                confidence=confidence,
                sentence=sentence,
                attention=() if attention is None else attention_over(graph, attention[first]),
            )
        )
    return analysis


def decode_categories(
    text: str,
    graph: Graph,
    scores: Floats,
    attention: Floats | Mapping[int, Floats] | None,
    names: Sequence[str],
    threshold: float,
) -> dict[int, Category]:
    """The categories that the sentence judges, by their place in `names`."""
    start, end = graph.span
    return {
        c: Category(
            names[c],
            *verdict(scores[c, :NONE]),
            sentence=text[start:end],
            sentence_start=start,
            sentence_end=end,
            attention=() if attention is None else attention_over(graph, attention[c]),
        )
        for c in np.flatnonzero(scores[:, :NONE].max(1) > threshold).tolist()
    }


def verdict(probabilities: Floats) -> tuple[str, float]:
    best = int(probabilities.argmax())
    return POLARITIES[best], round(float(probabilities[best]), _DIGITS)


def attention_over(graph: Graph, weights: Floats) -> Attention:
    pairs = zip(graph.words, weights.tolist(), strict=False)  # the weights are padded
    return tuple((word, round(weight, _DIGITS)) for word, weight in pairs)
