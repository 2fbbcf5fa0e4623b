"""Text to words, tags and dependency arcs, with the narrow spaCy parser."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import spacy
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc

from khgcn_models.errors import AspectmillError
from khgcn_models.findings import LONGEST_TEXT
from khgcn_models.markup import blank_markup

# spaCy's tokenizer is quadratic in the length of an unbroken run, so runs are cut.
# Zero-width characters have no word piece, and count as space.
_RUN = re.compile(r"[^\s\u200b-\u200f\u2060\ufe0f\ufeff]{1,64}")


@dataclass(frozen=True, slots=True)
class Parse:
    """One text's words. Every array has one entry per word."""

    text: str
    visible: str  # the text with its markup blanked, and every offset the same
    words: list[str]
    starts: list[int]  # character offsets into `text`
    ends: list[int]
    tags: NDArray[np.int32]  # 0 is an unknown tag
    heads: NDArray[np.int32]  # a root is its own head
    relations: NDArray[np.int32]  # 0 is an unknown dependency type
    opens_sentence: NDArray[np.bool_]


def tokenize(nlp: Language, text: str) -> Doc:
    """Split text that holds no markup into words, with no whitespace tokens."""
    return nlp.make_doc(" ".join(_RUN.findall(text)))


class Parser:
    def __init__(self, folder: Path) -> None:
        self._nlp = spacy.load(folder)
        self._tag_ids = self._number(self._nlp.pipe_labels["tagger"])
        self._relation_ids = self._number(self._nlp.pipe_labels["parser"])
        nouns = (tag for tag in self._nlp.pipe_labels["tagger"] if tag.startswith("NN"))
        self.noun_tags = [self._tag_ids[self._nlp.vocab.strings[tag]] for tag in nouns]
        self.tag_count = len(self._tag_ids) + 1
        self.relation_count = len(self._relation_ids) + 1

    def _number(self, labels: Iterable[str]) -> dict[int, int]:
        return {self._nlp.vocab.strings[label]: i for i, label in enumerate(sorted(labels), 1)}

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        if too_long := next((text for text in texts if len(text) > LONGEST_TEXT), None):
            raise AspectmillError(
                f"The text that begins {too_long[:40]!r} has over {LONGEST_TEXT:,} characters. "
                "Split it into parts."
            )
        visible = [blank_markup(text) for text in texts]
        docs = self._nlp.pipe((tokenize(self._nlp, text) for text in visible), batch_size=64)
        return [self._read(*row) for row in zip(texts, visible, docs, strict=True)]

    def _read(self, text: str, visible: str, doc: Doc) -> Parse:
        words = [token.text for token in doc]
        starts, ends, end = [], [], 0
        for word in words:
            start = visible.index(word, end)
            end = start + len(word)
            starts.append(start)
            ends.append(end)
        tags, relations, steps, opens = doc.to_array(["TAG", "DEP", "HEAD", "SENT_START"]).T
        return Parse(
            text=text,
            visible=visible,
            words=words,
            starts=starts,
            ends=ends,
            tags=_look_up(self._tag_ids, tags),
            heads=(steps.astype(np.int64) + np.arange(len(words))).astype(np.int32),
            relations=_look_up(self._relation_ids, relations),
            opens_sentence=opens == 1,
        )


def _look_up(ids: dict[int, int], hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
    return np.array([ids.get(label, 0) for label in hashes.tolist()], dtype=np.int32)
