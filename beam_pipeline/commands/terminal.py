"""Users' text on a terminal."""

import re
from collections.abc import Sequence

from tabulate import tabulate

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def printable(text: str) -> str:
    """On one line, and with no escape sequence for the terminal to obey."""
    return _CONTROL.sub(" ", text)


def columns(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table without its empty columns."""
    used = [i for i in range(len(headings)) if any(row[i] for row in rows)]
    cells = [[printable(row[i]) for i in used] for row in rows]
    return tabulate(cells, [headings[i] for i in used], disable_numparse=True) if used else ""
