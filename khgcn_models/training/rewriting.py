"""Hard copies of labelled rows, with their labels moved to match.

Some are typed carelessly. The others mislead a model that goes by a sentence's general mood.
"""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from khgcn_models.labelled import Polarity, Row

Edit = tuple[int, int, str]  # characters start:end, which hold no term, become this text
_Use = tuple[str, str, Polarity]  # an adjective, the category that it judges, and how

_SYMBOLS = (*"~•-+🍕📦☕➡", "* * *", "***", ">>", "⭐⭐⭐", "✨✨", "1)", "==")
_CONJUNCTION = re.compile(r",? (?:and|&|or) |, ")
_PUNCTUATION = re.compile(r"[,.!?;:]+(?=\s|$)")
_JOINTS = (", but ", " but ", ", and ", " and ", ", though ", ", ", "; ", " - ", " while ")
_COPULA = re.compile(r" (?:is|are|was|were) (?P<degree>(?:very|really|so|quite|super|pretty) |)")
_OPPOSITE: dict[Polarity, Polarity] = {"positive": "negative", "negative": "positive"}
_SHORT = 14  # words; a longer row may give its verdict away twice


class _Plain(NamedTuple):
    """A row whose last term is judged as in "the bed was very soft"."""

    row: Row
    start: int  # of the adjective, or of the degree word before it
    end: int
    adjective: str
    category: str
    polarity: Polarity


def rewritten(rows: Sequence[Row], count: int, seed: int) -> list[Row]:
    if not count:
        return []
    rng = random.Random(seed)
    listing = [row for row in rows if _conjunctions(row)] or rows
    short = [row for row in rows if row.terms and len(row.text.split()) <= _SHORT]
    kinds: list[Callable[[], Row]] = [
        lambda: _slashed(rng.choice(listing), rng.choice(("/", "/", " / ", ",", "+"))),
        lambda: _decorated(rng.choice(rows), rng),
        lambda: _recased(_unpunctuated(rng.choice(rows)), rng.choice((str.upper, str.lower))),
        lambda: _joined([_unpunctuated(r) for r in rng.choices(rows, k=rng.randint(2, 3))], " "),
    ]
    moods = [[row for row in short if _mood(row) == {mood}] for mood in _OPPOSITE]
    if all(moods):
        kinds += [lambda: _contrasted([rng.choice(mood) for mood in moods], rng)] * 3
    if plain := list(_plain_verdicts(short)):
        uses = Counter((p.adjective, p.category, p.polarity) for p in plain)
        kinds += [lambda: _reversed(rng.choice(plain), uses, rng)] * 2
    return [kind() for kind in itertools.islice(itertools.cycle(kinds), count)]


def _conjunctions(row: Row) -> list[tuple[int, int]]:
    gaps = ((a[1], b[0]) for a, b in itertools.pairwise(sorted(set(row.spans))))
    return [gap for gap in gaps if _CONJUNCTION.fullmatch(row.text, *gap)]


def _slashed(row: Row, joint: str) -> Row:
    return _edited(row, [(start, end, joint) for start, end in _conjunctions(row)])


def _decorated(row: Row, rng: random.Random) -> Row:
    place = rng.choice([0, 0, *(start for start, _ in row.spans)])
    return _edited(row, [(place, place, f"{rng.choice(_SYMBOLS)} ")])


def _unpunctuated(row: Row, start: int = 0) -> Row:
    marks = (mark.span() for mark in _PUNCTUATION.finditer(row.text, start))
    outside = (m for m in marks if not any(a < m[1] and m[0] < b for a, b in row.spans))
    return _edited(row, [(start, end, "") for start, end in outside])


def _recased(row: Row, case: Callable[[str], str]) -> Row:
    text = case(row.text)
    return row.model_copy(update={"text": text}) if len(text) == len(row.text) else row


def _mood(row: Row) -> set[str | None]:
    return {term.polarity for term in row.terms or ()}


def _contrasted(rows: list[Row], rng: random.Random) -> Row:
    first, second = rng.sample(rows, 2)
    first = _unpunctuated(first, len(first.text.rstrip(".!? ")))
    second = _recased(second, lambda text: text[0].lower() + text[1:])
    return _joined([first, second], rng.choice(_JOINTS))


def _joined(rows: list[Row], joint: str) -> Row:
    joined = rows[0]
    for row in rows[1:]:
        row = _edited(row, [(0, 0, joined.text + joint)])
        for layer in ("terms", "categories", "topics"):
            parts = getattr(joined, layer), getattr(row, layer)
            setattr(row, layer, None if None in parts else parts[0] + parts[1])
        row.terms_complete &= joined.terms_complete
        joined = row
    return joined


def _plain_verdicts(rows: Sequence[Row]) -> Iterator[_Plain]:
    for row in rows:
        *others, term = row.terms or []
        copula = _COPULA.match(row.text, term.end)
        if not (copula and term.opinions and term.category and term.polarity in _OPPOSITE):
            continue
        start, end = copula.start("degree"), term.opinions[0][1]
        adjective = row.text[copula.end() : end]
        # Nothing else may lean on the verdict: no later words, no other term, no other category.
        alone = all(o.opinions != term.opinions and o.category != term.category for o in others)
        alone &= len(row.categories or ()) <= len(others) + 1
        if alone and adjective.isalpha() and not row.text[end:].strip(".! "):
            yield _Plain(row, start, end, adjective.lower(), term.category, term.polarity)


def _reversed(plain: _Plain, uses: Counter[_Use], rng: random.Random) -> Row:
    """The opposite verdict, by negation or by another adjective, or the same verdict by both."""
    flipped = _OPPOSITE[plain.polarity]
    choices = [(f"not {plain.adjective}", flipped), (f"not at all {plain.adjective}", flipped)]
    wanted = (plain.category, flipped)
    if opposites := [use[0] for use, count in uses.items() if count > 1 and use[1:] == wanted]:
        other = rng.choice(opposites)
        choices += [(other, flipped), (other, flipped), (f"not {other}", plain.polarity)]
    words, polarity = rng.choice(choices)

    row = _edited(plain.row, [(plain.start, plain.end, words)])
    *_, term = row.terms or []
    term.polarity, term.opinions = polarity, [(plain.start, plain.start + len(words))]
    for label in row.categories or ():
        if label.category == plain.category:
            label.polarity = polarity
    row.topics = None
    return row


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
