"""CSV and TSV, read so that a stray quote costs at most its own record."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

from beam_pipeline.reading.formats.grid import HEADER_WITHIN, NUMBER, find_header, name_cells
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.rows import Row, Unreadable
from beam_pipeline.reading.streams import open_text, suffix

_LONGEST_FIELD = 10_000_000  # also bounds what an unclosed quote can hold in memory


@dataclass(frozen=True)
class Delimited:
    encoding: str
    delimiter: str
    header: tuple[str, ...]
    header_lines: int

    def rows(self, path: str) -> Iterator[Row | Unreadable]:
        with open_text(path, self.encoding) as text:
            deque(islice(text, self.header_lines), maxlen=0)
            yield from name_cells(_split(text, self.delimiter, len(self.header)), self.header)


@dataclass(frozen=True)
class Lines:
    """Plain text, one review a line."""

    encoding: str
    header: tuple[str, ...] = ("text",)

    def rows(self, path: str) -> Iterator[Row | Unreadable]:
        with open_text(path, self.encoding) as text:
            yield from ({"text": line} for line in text if line.strip())


def inspect(path: str, head: str, encoding: str, options: ReadOptions) -> Delimited | Lines:
    """The delimiter is the one under which the header names the most roles."""
    csv.field_size_limit(_LONGEST_FIELD)
    readings = []
    for delimiter in ",\t;|":
        reader = csv.reader(io.StringIO(head, ""), delimiter=delimiter, skipinitialspace=True)
        top = [(cells, reader.line_num) for cells in islice(reader, HEADER_WITHIN)]
        header = find_header([cells for cells, _ in top], options)
        widths = [len(cells) for cells, _ in top[header.index + 1 :] if cells]
        is_even = widths.count(len(header.names)) * 2 >= len(widths) and len(header.names) > 1
        table = Delimited(encoding, delimiter, header.names, top[header.index][1])
        readings.append(((is_even, header.has_text, header.roles, len(header.names)), table))
    (is_even, has_text, roles, _), table = max(readings, key=lambda reading: reading[0])
    has_text &= ", " not in head.partition("\n")[0]  # "Great content, poor sound" is no header
    is_table = roles > 1 or (is_even and (table.delimiter == "\t" or has_text))
    is_prose = suffix(path) in (".txt", ".text") and not (is_table or options.text_columns)
    return Lines(encoding) if is_prose else table


def _split(text: TextIO, delimiter: str, width: int) -> Iterator[list[str] | Unreadable]:
    csv.field_size_limit(_LONGEST_FIELD)
    ahead: deque[str] = deque()  # lines that a failed reading handed back
    lines: list[str] = []

    def feed() -> Iterator[str]:
        while line := ahead.popleft() if ahead else text.readline():
            lines.append(line)
            yield line

    def read(**dialect: Any) -> list[str] | None:
        ahead.extendleft(reversed(lines))
        lines.clear()
        try:
            cells = next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, **dialect))
        except csv.Error:
            return None
        return None if len(lines) > 1 and _are_records(lines, cells, delimiter, width) else cells

    for line in feed():
        cells = read(strict=True)
        if cells is None or (len(cells) != width and '\\"' in line):
            cells = read(strict=True, escapechar="\\")
        if cells is None:
            ahead.extendleft(reversed(lines[1:]))
            yield _alone(line, delimiter, width)
        elif width == 1 and len(cells) > 1:
            yield ["".join(lines)]  # with one column, a comma can only be text
        else:
            yield cells
        lines.clear()


def _are_records(lines: list[str], cells: list[str], delimiter: str, width: int) -> bool:
    """Whether a field of several lines is really records between two stray quotes."""
    rows = [line.strip("\r\n").split(delimiter) for line in lines if line.strip()]
    if width == 1:
        return False
    if len(cells) != width:
        return any(len(row) >= width for row in rows[1:])
    if any(len(row) < width for row in rows):
        return False
    # The cells before that field are counted from the start, and those after it from the end.
    field = next((i for i, cell in enumerate(cells) if "\n" in cell or "\r" in cell), 0)
    places = (*range(field), *range(field + 1 - width, 0))
    votes = sum(_vote([row[place].strip() for row in rows], cells[place]) for place in places)
    # Prose has a space after each comma, and records have none.
    is_tight = all(sum(cell[:1].isalnum() for cell in row[1:]) >= width - 2 for row in rows)
    is_tight &= all(len(row) == width and " " not in (c[:1] for c in row) for row in rows)
    return delimiter == "\t" or (votes + is_tight > 0 and width + len(rows) > 4)


def _vote(column: list[str], cell: str) -> int:
    """1 if the lines agree on a number's shape here, -1 if they are unlike the record's cell."""
    shapes = {re.sub(r"\d+", "0", value) for value in column}
    if len(shapes) == 1:
        return int("0" in min(shapes))
    if NUMBER.fullmatch(cell):
        return -any(not NUMBER.fullmatch(value) for value in column)
    return -any(value.count(" ") > 2 * cell.count(" ") + 1 for value in column)


def _alone(line: str, delimiter: str, width: int) -> list[str] | Unreadable:
    """Read one line whose quotes break the rules. In TSV they are often just characters."""
    if delimiter == "\t" or line.count('"') % 2 == 0:
        literal = [re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in line.split(delimiter)]
        if len(literal) == width:
            return literal
        if len(line) < _LONGEST_FIELD and line.count('"') % 2 == 0:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if len(cells) == width:
                return cells
    return Unreadable("has a quote that is unclosed or out of place")
