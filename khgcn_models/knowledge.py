"""What the graphs know about words: affect scores and inverse document frequencies."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Knowledge:
    affect: dict[str, float]  # lower-case word -> score in [-1, 1]
    sentence_count: int
    frequency: dict[str, int]  # lower-case word -> training sentences that hold it

    @classmethod
    def count(cls, affect: dict[str, float], sentences: Iterable[Sequence[str]]) -> Knowledge:
        word_sets = [{word.lower() for word in words} for words in sentences]
        counts = Counter(word for words in word_sets for word in words)
        # Rare words are mostly names and typos, which a bundle should not carry.
        common = {word: count for word, count in sorted(counts.items()) if count > 2}
        return cls(affect, len(word_sets), common)

    @classmethod
    def load(cls, path: Path) -> Knowledge:
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), separators=(",", ":")), encoding="utf-8")

    @cached_property
    def concepts(self) -> dict[str, int]:
        """Each lexicon word's row in the affect vectors. Row 0 is for unknown words."""
        return {word: row for row, word in enumerate(self.affect, 1)}

    def idf(self, word: str) -> float:
        return math.log((1 + self.sentence_count) / (1 + self.frequency.get(word, 0))) + 1
