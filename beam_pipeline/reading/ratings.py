"""Ratings as sites write them, and their worth in stars."""

import re
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from beam_pipeline.reading.rows import as_text

_NUMBER = r"\d+(?:[.,]\d+)?(?:e[+-]?\d{1,2})?"
_RATING = re.compile(
    rf"[^\d-]*({_NUMBER})"
    rf"(?:\s*(%)|(?:\s*stars?)?\s*(?:/|out of|of|von|sur|de|su)\s*({_NUMBER}))?\D*"
)
_IN_HEADER = re.compile(r"(?:(?<!\d)[01]\s*(?:-|\u2013|_|to)\s*|out[ _]of[ _]|/\s*)(\d+)\D*$", re.I)
_WORDS = ("one", "two", "three", "four", "five")


class Rating(NamedTuple):
    value: float
    scale: float | None = None  # where the cell states it


def parse_rating(cell: Any) -> Rating | None:
    return _parse(as_text(cell)[:80])


def scale_in_header(name: str) -> float | None:
    """The top of the scale, from a name such as `Rating (1-10)`."""
    return float(match[1]) or None if (match := _IN_HEADER.search(name)) else None


def to_stars(value: float, scale: float | None) -> float | None:
    if scale is None or value > scale or (value == 0 and scale == 5):  # 0 of 5 means unrated
        return None
    return max(1.0, value * 5 / scale)


@lru_cache(maxsize=1024)
def _parse(text: str) -> Rating | None:
    text = normalize("NFKC", text).lower()
    if match := _RATING.fullmatch(text):
        scale = 100 if match[2] else float((match[3] or "0").replace(",", "."))
        return Rating(float(match[1].replace(",", ".")), scale or None)
    if (word := re.sub(" stars?$", "", text)) in _WORDS:
        return Rating(_WORDS.index(word) + 1.0, 5)
    if filled := text.count("★") + text.count("⭐"):
        return Rating(float(filled), filled + text.count("☆") if "☆" in text else None)
    return None
