"""Texts in, findings out. Training's dev scores, `predict` and the pipeline all use this."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from khgcn_models.aspects import normalize
from khgcn_models.bundle import KNOWLEDGE, PARSER, TOKENIZER, Bundle, Settings
from khgcn_models.decoding import ATTENTION_OUTPUTS, OUTPUTS, decode
from khgcn_models.errors import AspectmillError
from khgcn_models.findings import Analysis, Span, Term
from khgcn_models.graphs import Graph, GraphBuilder
from khgcn_models.inference import Backend, infer
from khgcn_models.knowledge import Knowledge
from khgcn_models.parsing import Parser
from khgcn_models.scheme import Scheme

_DESCRIPTION_SHARE = 0.3  # of a category's vector; its name gives the rest


class Miner:
    def __init__(
        self,
        parser: Parser,
        builder: GraphBuilder,
        backend: Backend,
        scheme: Scheme,
        settings: Settings,
    ) -> None:
        self.parser, self.builder, self.thresholds = parser, builder, settings.thresholds
        self._backend = backend
        self.names = list(scheme)
        self._categories = self._encode_scheme(scheme, settings.category_width)

    @classmethod
    def from_bundle(cls, bundle: Bundle, backend: Backend, scheme: Scheme) -> Self:
        folder, settings = bundle.folder, bundle.manifest.settings
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        builder = GraphBuilder(tokenizer, Knowledge.load(folder / KNOWLEDGE), settings.max_pieces)
        return cls(Parser(folder / PARSER), builder, backend, scheme, settings)

    def analyze(self, texts: Sequence[str], *, explain: bool = False) -> list[Analysis]:
        return self.judge(texts, self._graphs(texts), explain=explain)

    def judge(
        self, texts: Sequence[str], graphs: Sequence[Sequence[Graph]], *, explain: bool = False
    ) -> list[Analysis]:
        """Find the terms and categories of texts whose graphs are already built."""
        sentences = [(text, g) for text, own in zip(texts, graphs, strict=True) for g in own]
        found = iter(self._run(sentences, None, explain))
        analyses = [Analysis(text) for text in texts]
        for analysis, own in zip(analyses, graphs, strict=True):
            for _, sentence in zip(own, found, strict=False):
                analysis.terms += sentence.terms
                analysis.categories += sentence.categories
        return analyses

    def analyze_given(
        self, texts: Sequence[str], spans: Sequence[Sequence[Span]], *, explain: bool = False
    ) -> list[Analysis]:
        """Judge each text's spans as they stand and in order, in place of the tagger's terms."""
        graphs = self._graphs(texts)
        sentences, words = [], []
        for text, own_graphs, own_spans in zip(texts, graphs, spans, strict=True):
            for span in own_spans:
                graph, under = _locate(text, own_graphs, span)
                sentences.append((text, graph))
                words.append(under)
        judged = iter(self._run(sentences, words, explain))
        analyses = self.judge(texts, graphs, explain=explain)
        for analysis, own_spans in zip(analyses, spans, strict=True):
            analysis.terms = [_at(next(judged).terms[0], analysis.text, s) for s in own_spans]
        return analyses

    def _graphs(self, texts: Sequence[str]) -> list[list[Graph]]:
        return [self.builder.build(parse) for parse in self.parser.parse(texts)]

    def _run(
        self, sentences: list[tuple[str, Graph]], given: list[range] | None, explain: bool
    ) -> list[Analysis]:
        answers = infer(
            self._backend,
            [graph for _, graph in sentences],
            OUTPUTS + ATTENTION_OUTPUTS if explain else OUTPUTS,
            categories=self._categories,
            term_threshold=self.thresholds.term,
            given=given,
        )
        found = {
            i: decode(
                *sentences[i], answer, self.names, self.thresholds.category, given=bool(given)
            )
            for i, answer in answers
        }
        return [found[i] for i in range(len(sentences))]

    def _encode_scheme(self, scheme: Scheme, width: int) -> NDArray[np.float32]:
        # Schemes such as SemEval's write "FOOD#STYLE_OPTIONS".
        names = [name.replace("#", " ").replace("_", " ") for name in scheme]
        vectors = self._encode(names, width)
        described = {i: text for i, text in enumerate(scheme.values()) if text.strip()}
        rows = list(described)
        descriptions = self._encode(list(described.values()), width)
        vectors[rows] += _DESCRIPTION_SHARE * (descriptions - vectors[rows])
        return vectors

    def _encode(self, phrases: list[str], width: int) -> NDArray[np.float32]:
        graphs = []
        for parse in self.parser.parse(phrases):
            if (graph := self.builder.build_whole(parse)) is None:
                raise AspectmillError(
                    f"{parse.text[:60]!r} cannot name or describe a category. Use 1 to 40 words."
                )
            graphs.append(graph)
        vectors = np.zeros((len(graphs), width), np.float32)
        unused = np.zeros((1, width), np.float32)
        answers = infer(self._backend, graphs, ["name_vector"], categories=unused, term_threshold=1)
        for i, answer in answers:
            vectors[i] = answer["name_vector"]
        return vectors


def _locate(text: str, graphs: Sequence[Graph], span: Span) -> tuple[Graph, range]:
    for graph in graphs:
        if (words := graph.words_under(span)) and words.start in graph.owned:
            return graph, words
    raise AspectmillError(
        f"Characters {span[0]}-{span[1]} of {text[:60]!r} hold no word to judge. "
        "Correct that term's start and end."
    )


def _at(term: Term, text: str, span: Span) -> Term:
    """A given span may begin or end inside a word."""
    start, end = span
    return replace(
        term, term=text[start:end], start=start, end=end, aspect=normalize(text[start:end])
    )
