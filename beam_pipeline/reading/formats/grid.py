"""A table within the cells of a CSV file or a sheet, among titles, blank rows and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from beam_pipeline.reading.columns import plain, recognise, role_of
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.rows import Row, ShortRow, Unreadable

HEADER_WITHIN = 40  # rows
NUMBER = re.compile(r"[\d\s.,:/+-]+")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|average", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    index: int  # of its row
    has_text: bool
    roles: int


def find_header(top: Sequence[Sequence[Any]], options: ReadOptions) -> Header:
    """The row that names the most roles, among those that only titles precede."""
    candidates: list[Header] = []
    widest = 0
    for index, cells in enumerate(top):
        filled = _filled(cells)
        has_text, roles = recognise([name for name in filled if len(name) < 200], options)
        if len(filled) + (roles > 1) > widest and not (
            candidates and any(map(NUMBER.fullmatch, filled))
        ):
            candidates.append(Header(_names(cells), index, has_text, roles))
        if not filled and widest == 1:
            widest = 0  # a blank row closes a block of titles
        elif filled and not filled[0].startswith(("#", "sep=")):
            widest = max(widest, len(filled))
    # With no names to go by, a title is told from a header by the rows below it.
    usual = max(map(len, top), key=[len(cells) for cells in top].count, default=0)
    return max(
        candidates,
        key=lambda header: (header.has_text, header.roles, len(header.names) == usual),
        default=Header((), 0, False, 0),
    )


def name_cells(
    body: Iterable[Sequence[Any] | Unreadable], names: tuple[str, ...]
) -> Iterator[Row | Unreadable]:
    total = None  # held back, since only a last row is taken for one
    below_header = 0
    for cells in body:
        below_header += 1
        if isinstance(cells, Unreadable):
            yield cells
            continue
        filled = _filled(cells)
        if len(names) > 1 and filled and filled[0] in names and _names(cells) == names:
            below_header = 0  # files joined end to end repeat their header
            continue
        if not filled or (below_header <= 2 and _continues_header(cells, names)):
            continue
        if total:
            yield total
        row, total = _row(cells, names), None
        if (
            len(filled) > 1
            and _TOTAL.fullmatch(filled[0])
            and all(map(NUMBER.fullmatch, filled[1:]))
            and not _is_verdict(cells, names)
        ):
            total = row
        else:
            yield row


def _is_verdict(cells: Sequence[Any], names: tuple[str, ...]) -> bool:
    """Where the reviews stand, "Average" is one of them."""
    texts = [cell for cell, name in zip(cells, names, strict=False) if role_of(name) == "text"]
    return "average" in map(str.lower, _filled(texts))


def _continues_header(cells: Sequence[Any], names: tuple[str, ...]) -> bool:
    """Survey tools add rows that word each question, or name its id or its kind of answer."""
    filled = _filled(cells)
    restated = sum(
        plain(str(c)) == plain(name) != "" for c, name in zip(cells, names, strict=False)
    )
    has_kinds = not _filled(cells[:1]) and not {"Response", "Open-Ended Response"}.isdisjoint(
        filled
    )
    return restated > 1 or has_kinds or filled[0].startswith('{"ImportId"')


def _row(cells: Sequence[Any], names: tuple[str, ...]) -> Row | Unreadable:
    if len(cells) > len(names) and _filled(cells[len(names) :]):
        return Unreadable(f"has more fields than the header: {len(cells)} for {len(names)}")
    return (ShortRow if len(cells) < len(names) else dict)(zip(names, cells, strict=False))


def _filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip("\ufeff \t\n"))]


def _names(cells: Sequence[Any]) -> tuple[str, ...]:
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = "".join(_filled([cell])) or "column"
        names.append(f"{name} {number}" if name in names or name == "column" else name)
    return tuple(names)
