"""All that stands between a text and a network: the parser and the graph builder."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from tokenizers import Tokenizer

from khgcn_models.aspects import normalize
from khgcn_models.bundle import KNOWLEDGE, PARSER, TOKENIZER, Bundle
from khgcn_models.errors import AspectmillError
from khgcn_models.findings import Span
from khgcn_models.graphs import Graph, GraphBuilder
from khgcn_models.knowledge import Knowledge
from khgcn_models.parsing import Parser


class Frontend(NamedTuple):
    parser: Parser
    builder: GraphBuilder

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        folder, max_pieces = bundle.folder, bundle.manifest.settings.max_pieces
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        builder = GraphBuilder(tokenizer, Knowledge.load(folder / KNOWLEDGE), max_pieces)
        return cls(Parser(folder / PARSER), builder)

    def graphs(self, texts: Sequence[str]) -> list[list[Graph]]:
        return [self.builder.build(parse) for parse in self.parser.parse(texts)]

    def phrases(self, names: Sequence[str]) -> list[Graph]:
        """Category names or descriptions. "FOOD#STYLE_OPTIONS" is read as "food style options"."""
        plain = list(map(_plain, names))
        graphs = []
        for name, parse in zip(names, self.parser.parse(plain), strict=True):
            if (graph := self.builder.build_whole(parse)) is None:
                raise AspectmillError(
                    f"{name[:60]!r} cannot name or describe a category. Use 1 to 40 words."
                )
            graphs.append(graph)
        return graphs


def name_key(name: str) -> str:
    """The same for "Zippers" and "zipper"."""
    return normalize(_plain(name))


def _plain(name: str) -> str:
    return name.lower().replace("#", " ").replace("_", " ")


def locate(text: str, graphs: Sequence[Graph], span: Span) -> tuple[Graph, range]:
    """The sentence in which a span begins, and the words that it covers there."""
    for graph in graphs:
        if span[0] < graph.span[1] and (words := graph.words_under(span)):
            return graph, words
    raise AspectmillError(
        f"Characters {span[0]}-{span[1]} of {text[:60]!r} hold no word to judge. "
        "Correct that term's start and end."
    )
