"""The model for notebooks and scripts."""

import re
from collections.abc import Iterable, Sequence

from khgcn_models.errors import AspectmillError
from khgcn_models.findings import Analysis, Span
from khgcn_models.miner import Miner
from khgcn_models.scheme import DEFAULT_SCHEME
from model_server.choice import Folders, ModelChoice, load_miner

_TEXTS_AT_ONCE = 512


class Analyzer:
    """Finds what texts praise and fault. The arguments are those of the command line.

    >>> [(t.term, t.polarity) for t in Analyzer().analyze("The soup was lovely.").terms]
    [('soup', 'positive')]
    """

    def __init__(
        self, categories: str = DEFAULT_SCHEME, models: Folders = (), triton: str | None = None
    ) -> None:
        self._miner = load_miner(ModelChoice.of(categories, models, triton))

    def analyze(self, text: str, *, aspects: Sequence[str] = (), explain: bool = False) -> Analysis:
        return self.analyze_many([text], aspects=aspects, explain=explain)[0]

    def analyze_many(
        self, texts: Iterable[str], *, aspects: Sequence[str] = (), explain: bool = False
    ) -> list[Analysis]:
        """One analysis per text, in order.

        With `aspects`, the terms are the mentions of those words, and not the tagger's finds.
        With `explain`, each finding carries the model's attention over its sentence.
        """
        if isinstance(texts, str) or isinstance(aspects, str):
            raise TypeError("Give the texts and the aspects as lists of strings.")
        return analyze_texts(self._miner, list(texts), aspects, explain)


def analyze_texts(
    miner: Miner, texts: list[str], aspects: Sequence[str], explain: bool
) -> list[Analysis]:
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {position} is {text!r}. Drop or fill missing texts first.")
    analyses = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = texts[start : start + _TEXTS_AT_ONCE]
        if aspects:
            spans = [mentions(text, aspects) for text in part]
            analyses += miner.analyze_given(part, spans, explain=explain)
        else:
            analyses += miner.analyze(part, explain=explain)
    return analyses


def mentions(text: str, aspects: Sequence[str]) -> list[Span]:
    """Whole-word matches, in any letter case, singular or plural."""
    spans: set[Span] = set()
    for aspect in aspects:
        if not (words := aspect.split()):
            raise AspectmillError("An aspect is blank. Name a word, for example: --aspect battery")
        phrase = r"\s+".join(map(re.escape, words))
        phrase = f"{phrase[:-1]}(?:y|ie)" if phrase.lower().endswith("y") else phrase
        spans.update(m.span() for m in re.finditer(rf"(?<!\w){phrase}(?:e?s)?(?!\w)", text, re.I))
    return sorted(spans)
