"""The papers' models in the job: each redoes its own part of an analysis."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from khgcn_models.decoding import attention_over, decode_categories, verdict
from khgcn_models.findings import NONE, Analysis, Category, Term
from khgcn_models.frontend import Frontend, locate
from khgcn_models.inference import Backend, infer
from khgcn_models.pairs import with_aspect, with_category

_OUTPUTS = ("logits", "attention")


class Reviser(Protocol):
    def revise(self, analyses: Sequence[Analysis], *, explain: bool = False) -> None: ...


class TermReviser:
    """KHGCN judges each term again."""

    def __init__(self, frontend: Frontend, backend: Backend) -> None:
        self._frontend, self._backend = frontend, backend

    def revise(self, analyses: Sequence[Analysis], *, explain: bool = False) -> None:
        analyses = [analysis for analysis in analyses if analysis.terms]
        graphs = self._frontend.graphs([analysis.text for analysis in analyses])
        places = [
            (analysis.terms, i, *locate(analysis.text, own, (term.start, term.end)))
            for analysis, own in zip(analyses, graphs, strict=True)
            for i, term in enumerate(analysis.terms)
        ]
        pairs = [with_aspect(graph, words) for *_, graph, words in places]
        for position, answer in infer(self._backend, pairs, _OUTPUTS):
            terms, i, graph, _ = places[position]
            polarity, confidence = verdict(_softmax(answer["logits"]))
            attention = attention_over(graph, answer["attention"]) if explain else ()
            terms[i] = replace(
                terms[i], polarity=polarity, confidence=confidence, attention=attention
            )


class CategoryReviser:
    """ETESA pairs each sentence with each of its own categories."""

    def __init__(
        self, frontend: Frontend, backend: Backend, names: Sequence[str], threshold: float
    ) -> None:
        self._frontend, self._backend, self._threshold = frontend, backend, threshold
        self._names, self._phrases = names, frontend.phrases(names)

    def revise(self, analyses: Sequence[Analysis], *, explain: bool = False) -> None:
        graphs = self._frontend.graphs([analysis.text for analysis in analyses])
        sentences = [(a, graph) for a, own in zip(analyses, graphs, strict=True) for graph in own]
        pairs = [with_category(graph, name) for _, graph in sentences for name in self._phrases]
        scores = np.zeros((len(sentences), len(self._names), 4), np.float32)
        attention: defaultdict[int, dict[int, NDArray[np.float32]]] = defaultdict(dict)
        for position, answer in infer(self._backend, pairs, _OUTPUTS):
            s, c = divmod(position, len(self._names))
            scores[s, c] = _softmax(answer["logits"])
            if explain:
                attention[s][c] = answer["attention"][len(self._phrases[c].words) :]

        for analysis in analyses:
            analysis.categories = []
        for s, (analysis, graph) in enumerate(sentences):
            # Focal loss spreads a pair's odds over the polarities, so they are counted together.
            judged = 1 - scores[s, :, NONE] > self._threshold
            found = decode_categories(
                analysis.text, graph, scores[s], attention.get(s), self._names, judged
            )
            analysis.categories += found.values()
        for analysis in analyses:
            analysis.terms = [_placed(term, analysis.categories) for term in analysis.terms]


def _placed(term: Term, categories: list[Category]) -> Term:
    """ETESA ties no category to a term. The surest one with the term's polarity stands in."""
    own = [c for c in categories if c.sentence_start <= term.start < c.sentence_end]
    best = max(own, key=lambda c: (c.polarity == term.polarity, c.confidence), default=None)
    return replace(term, category=best.category if best else None)


def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    odds: NDArray[np.float32] = np.exp(logits - logits.max())
    odds /= odds.sum()
    return odds
