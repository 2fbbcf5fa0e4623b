"""Cut a parsed text into sentences that fit the encoder."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from khgcn_models.parsing import Parse

_STOP = re.compile(r"[.!?…]+")
_POST = re.compile(r"(?<![\w&])[@#][^\W\d_]")  # a handle or a hashtag
_OPENER = re.compile(r"[\w\"“(\[$£€*•-]")
_CLOSERS = frozenset(")]}\"'”’")
_MARGIN = 8  # words of context read on each side of a cut inside a sentence


class Window(NamedTuple):
    """Ranges of word numbers. Every word is owned by exactly one window."""

    read: range
    owned: range


def split(parse: Parse, piece_counts: Sequence[int], limit: int) -> Iterator[Window]:
    """Yield windows of at most `limit` word pieces. No single word may have more."""
    pieces_before = [0, *itertools.accumulate(piece_counts)]
    # A post's sentences lean on each other: "@airline keeps getting better. No water on board."
    is_post = pieces_before[-1] <= limit and _POST.search(parse.text) and "\n" not in parse.text
    starts = [0] if is_post else _sentence_starts(parse)
    for start, stop in itertools.pairwise([*starts, len(parse.words)]):
        yield from _fit(parse, range(start, stop), pieces_before, limit)


def _sentence_starts(parse: Parse) -> Iterator[int]:
    """The parser alone splits too eagerly, so a start needs a stop before it, or a new line."""
    stopped = False
    for i, word in enumerate(parse.words):
        gap = parse.visible[parse.ends[i - 1] : parse.starts[i]] if i else ""
        if stopped and not gap and word in _CLOSERS:
            continue
        # In "walmart.ca" and "etc. and so on", the stop ends nothing.
        runs_on = word[0].islower() and (not gap or parse.words[max(i - 2, 0)].lower() == "etc")
        opens = (parse.opens_sentence[i] or word[0].isupper()) and _OPENER.match(word)
        if i == 0 or "\n" in gap or (stopped and opens and not runs_on):
            yield i
        stopped = _STOP.fullmatch(word) is not None


def _fit(parse: Parse, words: range, pieces_before: list[int], limit: int) -> Iterator[Window]:
    def reach(first: int) -> int:
        return min(bisect.bisect_right(pieces_before, pieces_before[first] + limit) - 1, words.stop)

    start = first = words.start
    while start < words.stop:
        while reach(first) <= start:  # a margin of very long words leaves no room
            first += 1
        last = stop = reach(first)
        margin = 0
        if last < words.stop:
            clauses = [i for i in range(start + _MARGIN, last + 1) if parse.opens_sentence[i]]
            if clauses:
                last = stop = clauses[-1]
            else:
                stop, margin = max(last - _MARGIN, (start + last + 1) // 2), _MARGIN
        yield Window(range(first, last), range(start, stop))
        start, first = stop, max(stop - margin, words.start)
