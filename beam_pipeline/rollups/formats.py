"""A query's answer as text, a page of rows at a time."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from tabulate import tabulate

from beam_pipeline.commands.terminal import printable

Pages = Iterable[Sequence[Sequence[Any]]]

_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f]*[=+\-@＝＋－＠]")


def as_table(names: Sequence[str], pages: Pages) -> Iterator[str]:
    headings, shown = list(map(printable, names)), False
    for page in pages:
        cells = [[printable(_short(value)) for value in row] for row in page]
        numeric = (any(map(_is_number, column)) for column in zip(*page, strict=True))
        align = ["right" if number else "left" for number in numeric]
        yield "\n" * shown + tabulate(cells, headings, disable_numparse=True, colalign=align) + "\n"
        shown = True
    if not shown:
        yield tabulate([], headings) + "\n(no rows)\n"


def as_csv(names: Sequence[str], pages: Pages) -> Iterator[str]:
    yield _csv_lines([names])
    yield from map(_csv_lines, pages)


def as_json(names: Sequence[str], pages: Pages) -> Iterator[str]:
    yield "["
    for number, page in enumerate(pages):
        objects = (json.dumps(_plain(dict(zip(names, row, strict=True)))) for row in page)
        yield (",\n" if number else "\n") + ",\n".join(objects)
    yield "\n]\n"


FORMATS = {"table": as_table, "csv": as_csv, "json": as_json}


def _plain(value: Any) -> Any:
    """In JSON's own types, which have no NaN."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, int | None) else str(value)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _text(value: Any) -> str:
    if isinstance(value, datetime):  # always UTC, and in the form that spreadsheets read
        return str(value.replace(tzinfo=None))
    if isinstance(value, dict | list | tuple | bool):
        return json.dumps(_plain(value), ensure_ascii=False)
    return "" if value is None else str(value)


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
    return _text(value).removesuffix(" 00:00:00") if isinstance(value, date) else _text(value)


def _csv_lines(rows: Sequence[Sequence[Any]]) -> str:
    lines = io.StringIO()
    csv.writer(lines).writerows(map(_inert, row) for row in rows)
    return lines.getvalue()


def _inert(value: Any) -> str:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    text = _text(value)
    return f"'{text}" if _FORMULA.match(text) and not _is_number(value) else text
