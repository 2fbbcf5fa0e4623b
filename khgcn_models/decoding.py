"""The one decoder: a network's outputs for a sentence, as findings."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from khgcn_models.aspects import normalize
from khgcn_models.findings import NONE, POLARITIES, Analysis, Attention, Category, Term
from khgcn_models.graphs import Arrays, Graph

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
    start, end = graph.span
    sentence = text[start:end]
    analysis = Analysis(text)

    category_scores = answer["category_scores"][:, :NONE]
    judged = np.flatnonzero(category_scores.max(1) > category_threshold)
    for c in judged.tolist():
        polarity, confidence = _verdict(category_scores[c])
        attention = _attention(graph, answer.get("category_attention"), c)
        analysis.categories.append(
            Category(names[c], polarity, confidence, sentence, start, end, attention)
        )

    for first in np.flatnonzero(answer["term_spans"][:, 0]).tolist():
        if first not in graph.owned:
            continue
        stop, opinion_first, opinion_stop = answer["term_spans"][first].tolist()
        words = range(first, stop)
        # The tagger can let a neighbouring symbol into a term: "decor/".
        if not (named := words if given else [i for i in words if _NAMED.search(graph.words[i])]):
            continue
        term_start, term_end = graph.starts[named[0]], graph.ends[named[-1]]
        term = text[term_start:term_end]
        opinion = (graph.starts[opinion_first], graph.ends[opinion_stop - 1])
        scores = answer["term_scores"][first]
        polarity, confidence = _verdict(scores[:-1] * (1 if given else scores[-1]))
        affinity = answer["term_affinity"][first, judged]
        analysis.terms.append(
            Term(
                term=term,
                start=term_start,
                end=term_end,
                aspect=normalize(term),
                category=names[judged[affinity.argmax()]] if len(judged) else None,
                opinion=text[slice(*opinion)] if opinion_stop else None,
                opinion_span=opinion if opinion_stop else None,
                polarity=polarity,
                confidence=confidence,
                sentence=sentence,
                attention=_attention(graph, answer.get("term_attention"), first),
            )
        )
    return analysis


def _verdict(probabilities: NDArray[np.float32]) -> tuple[str, float]:
    best = int(probabilities.argmax())
    return POLARITIES[best], round(float(probabilities[best]), _DIGITS)


def _attention(graph: Graph, table: NDArray[np.float32] | None, row: int) -> Attention:
    if table is None:
        return ()
    weights = zip(graph.words, table[row].tolist(), strict=False)  # the row is padded
    return tuple((word, round(weight, _DIGITS)) for word, weight in weights)
