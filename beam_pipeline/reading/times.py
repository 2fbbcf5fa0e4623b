"""Dates as exports write them, in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal

from dateutil import parser

from beam_pipeline.reading.rows import as_text

Order = Literal["day", "month", "either"]

_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_DAY_AND_MONTH = re.compile(
    r"(?:\D*|\d\d?:\d\d(?::\d\d)?\D+)(\d\d?)([./ -]) ?(\d\d?)(?:\2|, ) ?(?:\d{4}|\d\d)(?![\d:])"
)
_LABEL = re.compile(r"^\D*(\b(on|reviewed|written|posted|updated)\b:?|:)\s*", re.IGNORECASE)
_DOTTED_CLOCK = re.compile(r"(?<=\d )(\d\d?)\.(\d\d)(?:\.(\d\d))?(?=\s*([ap]m)?$)", re.IGNORECASE)
# dateutil reads "GMT+1" as POSIX does, an hour behind, where exports mean an hour ahead.
_ZONE_NOISE = re.compile(r"(GMT|UTC)(?=[+-])|\(.*\)$")
_HOURS_FROM_UTC = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11},
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def parse_time(
    cell: Any, day_first: bool = False, time_format: str | None = None
) -> datetime | None:
    return _parse(as_text(cell)[:100], day_first, time_format)


def date_order(text: str) -> Order | None:
    """Which of day and month a date shows to come first. None if the order does not matter."""
    if not (match := _DAY_AND_MONTH.match(text)):
        return None
    first, second = int(match[1]), int(match[3])
    if first == second or not 0 < min(first, second) <= 12 or max(first, second) > 31:
        return None
    if first > 12 or (second <= 12 and match[2] == "."):  # dotted dates start with the day
        return "day"
    return "month" if second > 12 else "either"


@lru_cache(maxsize=4096)
def _parse(text: str, day_first: bool, time_format: str | None) -> datetime | None:
    try:
        time = _read(text, day_first, time_format)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        return None
    # Exports write zero for "unknown", and it surfaces as 1970, 1969, 1899 or year 1.
    return time if 1970 < time.year < 2200 else None


def _read(text: str, day_first: bool, time_format: str | None) -> datetime:
    if time_format:
        with suppress(ValueError):  # one run may hold files in several formats
            return datetime.strptime(text, time_format)
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"(19|20)\d\d(\d{4}|\d{10})?", text):
        number = float(text.replace(",", "."))
        if number < 1e5:
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
        per_second = next((unit for unit in (1, 1e3, 1e6) if number < unit * 1e11), 1e9)
        return _EPOCH + timedelta(seconds=number / per_second)
    if not text.isdigit():
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    day_first = day_first and date_order(text) is not None  # else 2024/01/02 would be swapped
    text = _ZONE_NOISE.sub("", _LABEL.sub("", text))
    text = _DOTTED_CLOCK.sub(lambda clock: ":".join(filter(None, clock.groups()[:3])), text)
    no_year = datetime(1, 1, 1)
    time: datetime = parser.parse(text, default=no_year, dayfirst=day_first, tzinfos=_offset)
    return time


def _offset(zone: str | None, seconds: int | None) -> int:
    return _HOURS_FROM_UTC.get(zone or "", 0) * 3600 if seconds is None else seconds
