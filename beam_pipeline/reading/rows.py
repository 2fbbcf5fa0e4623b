"""What every format yields: rows of named cells."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from ftfy import fix_encoding

from khgcn_models.markup import storable

Row = dict[str, Any]

_BLANKS = {"", "n/a", "null", "nan", "nat", "<na>", "\\n", "#n/a", "#name?", "#value!", "#ref!"}
_WHOLE = re.compile(r"-?\d+\.0+")


class ShortRow(Row):
    """A row that ends before the header does."""


@dataclass(frozen=True)
class Unreadable:
    reason: str


class Source(Protocol):
    """How to read one file."""

    @property
    def header(self) -> tuple[str, ...]:
        """The column names. Empty where each record names its own."""

    def rows(self, path: str) -> Iterator[Row | Unreadable]: ...


def flatten(record: Row, prefix: str = "") -> Row:
    """Name nested fields with dots: `user.name`."""
    row: Row = {}
    for name, value in record.items():
        if isinstance(value, dict):
            row.update(flatten(value, f"{prefix}{name}."))
        else:
            row[prefix + name] = value
    return row


def objects(value: Any) -> list[Row]:
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is dict]


def as_text(cell: Any) -> str:
    """A cell as characters, empty for every way of writing "no value"."""
    if cell is None:
        return ""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    elif isinstance(cell, list):
        are_words = all(isinstance(part, str) for part in cell)
        cell = "\n".join(cell) if are_words else json.dumps(cell, ensure_ascii=False, default=str)
    text = str(cell).strip().strip("\0")
    return "" if len(text) < 8 and text.lower() in _BLANKS else text


def as_label(cell: Any) -> str | None:
    """An id or a name, the same whether a spreadsheet saved it as 12, 12.0 or "12"."""
    text = as_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    if _WHOLE.fullmatch(text):
        text = text.partition(".")[0]
    return normalized(storable(text)) or None


def normalized(text: str) -> str:
    """Undo what re-saving does unseen, so that a review keeps its identity."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", fix_encoding(text)).replace("\xa0", " ")
