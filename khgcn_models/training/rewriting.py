"""Copies of labelled rows as careless writers type them, with their labels moved to match."""

import itertools
import random
import re
from collections.abc import Callable, Sequence

from khgcn_models.labelled import Row

Edit = tuple[int, int, str]  # characters start:end, which hold no term, become this text

_SYMBOLS = (
    "* * *",
    "***",
    ">>",
    "~",
    "•",
    "-",
    "⭐⭐⭐",
    "🍕",
    "✨✨",
    "📦",
    "☕",
    "➡",
    "+",
    "1)",
    "==",
)
_CONJUNCTION = re.compile(r",? (?:and|&|or) |, ")
_PUNCTUATION = re.compile(r"[,.!?;:]+(?=\s|$)")


def rewritten(rows: Sequence[Row], count: int, seed: int) -> list[Row]:
    rng = random.Random(seed)
    listing = [row for row in rows if _conjunctions(row)] or rows
    kinds: list[Callable[[], Row]] = [
        lambda: _slashed(rng.choice(listing), rng.choice(("/", "/", " / ", ",", "+"))),
        lambda: _decorated(rng.choice(rows), rng),
        lambda: _unpunctuated(rng.choice(rows)),
        lambda: _run_on(rng.choices(rows, k=rng.randint(2, 4))),
    ]
    return [kind() for kind in itertools.islice(itertools.cycle(kinds), count)]


def _conjunctions(row: Row) -> list[tuple[int, int]]:
    gaps = ((a[1], b[0]) for a, b in itertools.pairwise(sorted(set(row.spans))))
    return [gap for gap in gaps if _CONJUNCTION.fullmatch(row.text, *gap)]


def _slashed(row: Row, joint: str) -> Row:
    return _edited(row, [(start, end, joint) for start, end in _conjunctions(row)])


def _decorated(row: Row, rng: random.Random) -> Row:
    place = rng.choice([0, 0, *(start for start, _ in row.spans)])
    return _edited(row, [(place, place, f"{rng.choice(_SYMBOLS)} ")])


def _unpunctuated(row: Row) -> Row:
    marks = (mark.span() for mark in _PUNCTUATION.finditer(row.text))
    outside = (m for m in marks if not any(a < m[1] and m[0] < b for a, b in row.spans))
    return _edited(row, [(start, end, "") for start, end in outside])


def _run_on(rows: list[Row]) -> Row:
    joined = _unpunctuated(rows[0])
    for row in rows[1:]:
        row = _edited(_unpunctuated(row), [(0, 0, f"{joined.text} ")])
        for layer in ("terms", "categories", "topics"):
            parts = getattr(joined, layer), getattr(row, layer)
            setattr(row, layer, None if None in parts else parts[0] + parts[1])
        row.terms_complete &= joined.terms_complete
        joined = row
    return joined


def _edited(row: Row, edits: list[Edit]) -> Row:
    def moved(start: int, end: int) -> tuple[int, int]:
        before = sum(len(new) - (b - a) for a, b, new in edits if b <= start)
        through = sum(len(new) - (b - a) for a, b, new in edits if b <= end and a < end)
        return start + before, end + through

    copy = row.model_copy(deep=True)
    for start, end, new in reversed(edits):
        copy.text = copy.text[:start] + new + copy.text[end:]
    for term in copy.terms or ():
        term.start, term.end = moved(term.start, term.end)
        term.opinions = term.opinions and [moved(*span) for span in term.opinions]
    return copy
