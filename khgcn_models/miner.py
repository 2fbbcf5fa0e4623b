"""Texts in, findings out. Training's dev scores, `predict` and the pipeline all use this."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from khgcn_models.aspects import normalize
from khgcn_models.bundle import Settings
from khgcn_models.decoding import ATTENTION_OUTPUTS, OUTPUTS, decode
from khgcn_models.findings import NONE, Analysis, Span, Term
from khgcn_models.frontend import Frontend, locate, name_key
from khgcn_models.graphs import Arrays, Graph
from khgcn_models.inference import Backend, infer
from khgcn_models.revisers import Reviser
from khgcn_models.scheme import Scheme

_DESCRIPTION_SHARE = 0.3  # of a category's vector; its name gives the rest
# Training never set an unfamiliar name apart from its neighbours, so "warranty" claims refunds too.
_UNFAMILIAR_ODDS = 0.25


def question(
    given: Sequence[range], term_threshold: float, categories: NDArray[np.float32]
) -> Arrays:
    """What a one-pass network is asked about each sentence of a batch."""
    return {
        "given": np.array([(span.start, span.stop) for span in given], np.int32),
        "term_threshold": np.full((len(given), 1), term_threshold, np.float32),
        "categories": np.repeat(categories[None], len(given), 0),
    }


class Miner:
    """Runs a one-pass network, and then any revisers."""

    def __init__(
        self,
        frontend: Frontend,
        backend: Backend,
        settings: Settings,
        scheme: Scheme,
        revisers: Sequence[Reviser] = (),
    ) -> None:
        self.parser, self.builder = frontend
        self.names = tuple(scheme)
        self._frontend, self._backend, self._revisers = frontend, backend, revisers
        self._settings = settings
        self._categories = self._encode(self.names)
        self._odds = np.ones((len(self.names), NONE + 1), np.float32)
        familiar = set(settings.familiar)
        self._odds[[name_key(name) not in familiar for name in self.names], :NONE] = (
            _UNFAMILIAR_ODDS
        )
        described = {i: text for i, text in enumerate(scheme.values()) if text.strip()}
        shift = self._encode(list(described.values())) - self._categories[list(described)]
        self._categories[list(described)] += _DESCRIPTION_SHARE * shift

    def analyze(self, texts: Sequence[str], *, explain: bool = False) -> list[Analysis]:
        return self.judge(texts, self._frontend.graphs(texts), explain=explain)

    def judge(
        self, texts: Sequence[str], graphs: Sequence[Sequence[Graph]], *, explain: bool = False
    ) -> list[Analysis]:
        """Find the terms and categories of texts whose graphs are already built."""
        return self._revised(self._find(texts, graphs, explain), explain)

    def analyze_given(
        self, texts: Sequence[str], spans: Sequence[Sequence[Span]], *, explain: bool = False
    ) -> list[Analysis]:
        """Judge each text's spans as they stand and in order, in place of the tagger's terms."""
        graphs = self._frontend.graphs(texts)
        questions = [
            (text, *locate(text, own_graphs, span))
            for text, own_graphs, own_spans in zip(texts, graphs, spans, strict=True)
            for span in own_spans
        ]
        judged = iter(self._run(questions, explain))
        analyses = self._find(texts, graphs, explain)
        for analysis, own_spans in zip(analyses, spans, strict=True):
            analysis.terms = [_at(next(judged).terms[0], analysis, s) for s in own_spans]
        return self._revised(analyses, explain)

    def _find(
        self, texts: Sequence[str], graphs: Sequence[Sequence[Graph]], explain: bool
    ) -> list[Analysis]:
        sentences = [(t, g, range(0)) for t, own in zip(texts, graphs, strict=True) for g in own]
        found = iter(self._run(sentences, explain))
        analyses = [Analysis(text) for text in texts]
        for analysis, own in zip(analyses, graphs, strict=True):
            for _, sentence in zip(own, found, strict=False):
                analysis.terms += sentence.terms
                analysis.categories += sentence.categories
        return analyses

    def _revised(self, analyses: list[Analysis], explain: bool) -> list[Analysis]:
        for reviser in self._revisers:
            reviser.revise(analyses, explain=explain)
        return analyses

    def _run(self, sentences: list[tuple[str, Graph, range]], explain: bool) -> list[Analysis]:
        """Each sentence comes with its text, and with the words of a given term or none."""
        thresholds, found = self._settings.thresholds, {}
        for i, answer in infer(
            self._backend,
            [graph.arrays for _, graph, _ in sentences],
            OUTPUTS + ATTENTION_OUTPUTS if explain else OUTPUTS,
            lambda batch: question(
                [sentences[i][2] for i in batch], thresholds.term, self._categories
            ),
        ):
            text, graph, given = sentences[i]
            scores = answer["category_scores"] * self._odds
            answer["category_scores"] = scores / scores.sum(1, keepdims=True)
            found[i] = decode(text, graph, answer, self.names, self._settings, given=bool(given))
        return [found[i] for i in range(len(sentences))]

    def _encode(self, phrases: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.zeros((len(phrases), self._settings.category_width), np.float32)
        unused = np.zeros_like(vectors[:1])
        for i, answer in infer(
            self._backend,
            [graph.arrays for graph in self._frontend.phrases(phrases)],
            ["name_vector"],
            lambda batch: question([range(0)] * len(batch), 1, unused),
        ):
            vectors[i] = answer["name_vector"]
        return vectors


def _at(term: Term, analysis: Analysis, span: Span) -> Term:
    """A given span may begin or end inside a word, and may not add a category to its sentence."""
    words = analysis.text[slice(*span)]
    judged = {found.category for found in analysis.categories if found.sentence == term.sentence}
    category = term.category if term.category in judged else None
    return replace(
        term, term=words, start=span[0], end=span[1], aspect=normalize(words), category=category
    )
