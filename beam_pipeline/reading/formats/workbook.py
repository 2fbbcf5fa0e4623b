"""Excel workbooks: every sheet that holds reviews."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from beam_pipeline.reading.formats.grid import HEADER_WITHIN, Header, find_header, name_cells
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.rows import Row, Unreadable
from beam_pipeline.reading.streams import open_bytes


@dataclass(frozen=True)
class Workbook:
    header: tuple[str, ...]
    sheets: tuple[tuple[str, Header], ...]

    def rows(self, path: str) -> Iterator[Row | Unreadable]:
        with _open(path) as book:
            for title, header in self.sheets:
                width = len(header.names)
                body = islice(_cells(book[title]), header.index + 1, None)
                # A cell's place is certain, so a row is never too short or too long.
                yield from name_cells(
                    ((row + [None] * width)[:width] for row in body), header.names
                )


def inspect(path: str, options: ReadOptions, notes: list[str]) -> Workbook:
    with _open(path) as book:
        headers = {
            sheet.title: find_header(list(islice(_cells(sheet), HEADER_WITHIN)), options)
            for sheet in book.worksheets
        }
    best = max(headers.values(), key=lambda header: (header.has_text, header.roles))
    sheets = []
    for title, header in headers.items():
        if header.names == best.names or (header.has_text and header.roles > 1):
            sheets.append((title, header))
        elif header.names:
            notes.append(f"Sheet {title} was skipped: its columns do not look like reviews.")
    return Workbook(best.names, tuple(sheets))


@contextmanager
def _open(path: str) -> Iterator[Any]:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
    with (
        open_bytes(path) as stream,
        closing(load_workbook(stream, read_only=True, data_only=True)) as book,
    ):
        yield book


def _cells(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some writers understate them, which would drop rows
    for row in sheet.iter_rows(values_only=True):
        yield [unescape(cell) if isinstance(cell, str) else cell for cell in row]
