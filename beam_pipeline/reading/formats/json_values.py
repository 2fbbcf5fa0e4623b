"""The values of a JSON file, in pieces that fit in memory.

Streaming parsers refuse the NaN that Python scrapers write, so this steps through the
outer brackets and leaves all else to the standard decoder.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from beam_pipeline.reading.rows import Unreadable

WINDOW = 4_000_000  # characters; a page that fits is decoded whole
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,:\ufeff]*+(?://.*+[\s,:\ufeff]*+)*")  # possessive, or failing takes ages


def line_values(text: TextIO) -> Iterator[Any]:
    for line in text:
        if not _GAP.fullmatch(line):
            yield decode_line(line)


def decode_line(line: str) -> Any:
    try:
        return _DECODER.decode(line.lstrip("\ufeff").rstrip().removesuffix(","))
    except ValueError, RecursionError:
        return Unreadable("is not valid JSON")


def document_values(text: TextIO, outer_fields: list[dict[str, Any]]) -> Iterator[Any]:
    """A long array comes as many short ones, each inside a copy of its enclosing objects.

    Their fields may follow the array. So one whole reading leaves them in `outer_fields`, for the
    readings after it.
    """
    cursor = _Cursor(text, outer_fields)
    while cursor.peek():
        yield from _pieces(cursor)


class _Cursor:
    def __init__(self, stream: TextIO, outer_fields: list[dict[str, Any]]) -> None:
        self.stream, self.text, self.at, self.line = stream, "", 0, 1
        self._outer_fields, self._opened = outer_fields, 0

    def open_object(self) -> dict[str, Any]:
        if self._opened == len(self._outer_fields):
            self._outer_fields.append({})
        self._opened += 1
        return self._outer_fields[self._opened - 1]

    def peek(self) -> str:
        while len(self.text) - self.at < WINDOW and (more := self.stream.read(WINDOW)):
            self.line += self.text.count("\n", 0, self.at)
            self.text, self.at = self.text[self.at :] + more, 0
        if gap := _GAP.match(self.text, self.at):
            self.at = gap.end()
        return self.text[self.at : self.at + 1]


def _pieces(cursor: _Cursor) -> Iterator[Any]:
    opener = cursor.peek()
    if opener != "[":
        try:
            value, cursor.at = _DECODER.raw_decode(cursor.text, cursor.at)
        except json.JSONDecodeError as error:
            if opener != "{" or error.pos - cursor.at < WINDOW // 2:
                line = cursor.line + error.lineno - 1
                raise ValueError(f"its JSON is broken or cut short at line {line}") from None
        else:
            yield value
            return
    cursor.at += 1
    fields = cursor.open_object() if opener == "{" else {}
    while cursor.peek() not in ("]", "}"):
        if opener == "[":
            yield from ([piece] for piece in _pieces(cursor))
            continue
        name = str(next(_pieces(cursor)))
        for piece in _pieces(cursor):
            if isinstance(piece, dict | list):
                yield {**fields, name: piece}
            else:
                fields[name] = piece
    cursor.at += 1
