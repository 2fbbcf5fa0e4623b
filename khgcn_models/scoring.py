"""Scores of predicted rows against labelled ones, in percent."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from khgcn_models.findings import POLARITIES
from khgcn_models.labelled import Row

Scores = dict[str, float]
_Item = TypeVar("_Item", bound=Hashable)
_Verdict = tuple[int, int, str]


def term_scores(gold: Sequence[Row], predicted: Sequence[Row], *, exact: bool = False) -> Scores:
    """Positive and negative terms with their polarity. Each term matches at most one other."""

    def verdicts(row: Row) -> set[_Verdict]:
        terms = row.terms or ()
        return {
            (t.start, t.end, t.polarity) for t in terms if t.polarity and t.polarity != "neutral"
        }

    pairs = [
        (verdicts(g), verdicts(p))
        for g, p in zip(gold, predicted, strict=True)
        if g.terms is not None and g.terms_complete
    ]
    return _micro_f1(pairs, _shared if exact else _overlapping)


def category_scores(
    gold: Sequence[Row], predicted: Sequence[Row], *, polarity: bool = True
) -> Scores:
    """Sets of (category, polarity) per row, or of categories alone: ETESA's ASPE and ACE."""

    def verdicts(row: Row) -> set[tuple[str, str | None]]:
        found = row.categories or ()
        return {(c.category, c.polarity if polarity else None) for c in found if c.polarity}

    rows = zip(gold, predicted, strict=True)
    return _micro_f1(
        [(verdicts(g), verdicts(p)) for g, p in rows if g.categories is not None], _shared
    )


def given_term_scores(gold: Sequence[Row], judged: Sequence[Row]) -> Scores:
    """Accuracy and macro-F1 where `judged` holds the same spans as `gold`, in order."""
    confusion: Counter[tuple[str, str | None]] = Counter(
        (truth.polarity, guess.polarity)
        for g, j in zip(gold, judged, strict=True)
        for truth, guess in zip(g.terms or (), j.terms or (), strict=True)
        if truth.polarity
    )
    by_class = [
        (
            confusion[polarity, polarity],
            sum(count for (truth, _), count in confusion.items() if truth == polarity),
            sum(count for (_, guess), count in confusion.items() if guess == polarity),
        )
        for polarity in POLARITIES
    ]

    def macro(shares: Iterable[float]) -> float:
        return _percent(sum(shares), len(POLARITIES))

    return {
        "accuracy": _percent(sum(right for right, _, _ in by_class), confusion.total()),
        "macro_precision": macro(right / (found or 1) for right, _, found in by_class),
        "macro_recall": macro(right / (wanted or 1) for right, wanted, _ in by_class),
        "macro_f1": macro(2 * right / (wanted + found or 1) for right, wanted, found in by_class),
        "count": confusion.total(),
    }


def _shared(gold: set[_Item], predicted: set[_Item]) -> int:
    return len(gold & predicted)


def _overlapping(gold: set[_Verdict], predicted: set[_Verdict]) -> int:
    unmatched = sorted(predicted, key=lambda verdict: verdict[1])
    for start, end, polarity in sorted(gold, key=lambda verdict: verdict[1]):
        touching = (p for p in unmatched if p[0] < end and start < p[1] and p[2] == polarity)
        if match := next(touching, None):
            unmatched.remove(match)
    return len(predicted) - len(unmatched)


def _micro_f1(
    pairs: Iterable[tuple[set[_Item], set[_Item]]], count: Callable[[set[_Item], set[_Item]], int]
) -> Scores:
    right = wanted = found = 0
    for gold, predicted in pairs:
        right += count(gold, predicted)
        wanted += len(gold)
        found += len(predicted)
    return {
        "precision": _percent(right, found),
        "recall": _percent(right, wanted),
        "f1": _percent(2 * right, wanted + found),
        "count": wanted,
    }


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 2) if whole else 0.0
