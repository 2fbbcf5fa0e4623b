"""The one graph builder: all that the networks need which does not depend on the aspect."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from khgcn_models.findings import Span
from khgcn_models.knowledge import Knowledge
from khgcn_models.parsing import Parse
from khgcn_models.sentences import Window, split

Arrays = dict[str, NDArray[Any]]

PADDING = -1  # in `pieces`, `piece_words` and `heads`; the other arrays are padded with 0
_PADDED_ARRAYS = ("pieces", "piece_words", "heads")
_PIECE_ARRAYS = ("pieces", "piece_words", "segments")  # the others have one entry per word


@dataclass(frozen=True, slots=True)
class Graph:
    """One sentence, or one window of a long one."""

    words: list[str]
    starts: list[int]  # character offsets into the whole text
    ends: list[int]
    owned: range  # words outside this range are context from a neighbouring window
    arrays: Arrays

    @property
    def span(self) -> Span:
        return self.starts[self.owned[0]], self.ends[self.owned[-1]]

    def words_under(self, span: Span) -> range:
        """The words that a character span touches. Empty if it touches none."""
        start = sum(end <= span[0] for end in self.ends)
        return range(start, sum(begin < span[1] for begin in self.starts))


class _Word(NamedTuple):
    pieces: list[int]
    lower: str
    concept: int
    affect: float
    idf: float


class GraphBuilder:
    def __init__(self, tokenizer: Tokenizer, knowledge: Knowledge, max_pieces: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer = tokenizer
        self._knowledge = knowledge
        self._opener, self._closer = tokenizer.encode("").ids
        self._unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "")
        self._limit = max_pieces - 2
        self._word = lru_cache(maxsize=100_000)(self._look_up)

    def build(self, parse: Parse) -> list[Graph]:
        """One graph per sentence."""
        words = [self._word(word) for word in parse.words]
        windows = split(parse, [len(word.pieces) for word in words], self._limit)
        return [self._graph(parse, words, window) for window in windows]

    def build_whole(self, parse: Parse) -> Graph | None:
        """One graph for a text whose labels belong to all of it. None if it does not fit."""
        words = [self._word(word) for word in parse.words]
        if not 0 < sum(len(word.pieces) for word in words) <= self._limit:
            return None
        return self._graph(parse, words, Window(range(len(words)), range(len(words))))

    def reread(self, graph: Graph) -> Arrays:
        """Another builder's graph, in this one's word pieces and with its knowledge."""
        return graph.arrays | self._word_arrays([self._word(word) for word in graph.words])

    def _look_up(self, word: str) -> _Word:
        pieces = self._encode(word)
        if len(word) == 1 and pieces == [self._unknown]:
            # An emoji that the encoder never saw is read by its name: "thumbs down sign".
            pieces = self._encode(unicodedata.name(word, word).lower())[:4]
        lower, knowledge = word.lower(), self._knowledge
        return _Word(
            # DWM needs a piece for every word, and a window needs room for any one word.
            pieces=(pieces or self._encode("_"))[: self._limit // 4],
            lower=lower,
            concept=knowledge.concepts.get(lower, 0),
            affect=knowledge.affect.get(lower, 0.0),
            idf=knowledge.idf(lower),
        )

    def _encode(self, word: str) -> list[int]:
        pieces: list[int] = self._tokenizer.encode(f" {word}", add_special_tokens=False).ids
        return pieces

    def _word_arrays(self, words: list[_Word]) -> Arrays:
        repeats, count = Counter(word.lower for word in words), len(words)
        pieces = [piece for word in words for piece in word.pieces]
        piece_words = [i for i, word in enumerate(words) for _ in word.pieces]
        return {
            "pieces": np.array([self._opener, *pieces, self._closer], np.int32),
            "piece_words": np.array([PADDING, *piece_words, PADDING], np.int32),
            "concepts": np.array([word.concept for word in words], np.int32),
            "affect": np.array([word.affect for word in words], np.float32),
            "tfidf": np.array([repeats[w.lower] / count * w.idf for w in words], np.float32),
        }

    def _graph(self, parse: Parse, all_words: list[_Word], window: Window) -> Graph:
        first, last = window.read.start, window.read.stop
        count = last - first
        heads = parse.heads[first:last] - first
        # An arc that leaves the window is dropped: its word becomes a root.
        heads = np.where((heads >= 0) & (heads < count), heads, np.arange(count, dtype=np.int32))
        arrays = self._word_arrays(all_words[first:last]) | {
            "heads": heads,
            "relations": parse.relations[first:last],
            "tags": parse.tags[first:last],
        }
        return Graph(
            words=parse.words[first:last],
            starts=parse.starts[first:last],
            ends=parse.ends[first:last],
            owned=range(window.owned.start - first, window.owned.stop - first),
            arrays=arrays,
        )


def stack(sentences: Sequence[Arrays], length: int | None = None) -> Arrays:
    """Pad sentences into one batch: to the longest, or to the room that `length` pieces give."""
    batch = {}
    for name, first in sentences[0].items():
        rows = [sentence[name] for sentence in sentences]
        # Two pieces open and close a sentence, and are no words.
        size = length and (length if name in _PIECE_ARRAYS else length - 2)
        shape = (len(rows), size or max(map(len, rows)))
        batch[name] = np.full(shape, PADDING if name in _PADDED_ARRAYS else 0, first.dtype)
        for i, row in enumerate(rows):
            batch[name][i, : len(row)] = row
    return batch
