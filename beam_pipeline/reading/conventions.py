"""What only whole files can tell: the rating scale, and whether days come before months."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from beam_pipeline.reading.columns import Columns, role_of
from beam_pipeline.reading.ratings import parse_rating, scale_in_header
from beam_pipeline.reading.records import ONCE_STORED, ReadOptions
from beam_pipeline.reading.rows import Row, as_text
from beam_pipeline.reading.times import Order, date_order, parse_time
from khgcn_models.errors import AspectmillError

_NO_DATE = re.compile(r"[0.]+$|1970-|000[01]-")
_ENOUGH_RATINGS = 50  # if none of so many passes 5, a file is out of 5 whatever its like hold


@dataclass(frozen=True)
class Proof:
    """What a file shows that also holds for others with its columns."""

    highest: float = 0.0
    day_first: bool = False
    month_first: bool = False

    def __or__(self, other: Proof) -> Proof:
        return Proof(
            max(self.highest, other.highest),
            self.day_first or other.day_first,
            self.month_first or other.month_first,
        )


@dataclass
class Evidence:
    """What one column's values show."""

    column: str
    ratings: int = 0  # those that state no scale
    highest: float = 0.0
    dates: dict[Order, str] = field(default_factory=dict)  # an example of each order

    @property
    def proof(self) -> Proof:
        # A dotted date starts with the day by custom, which says nothing about other dates.
        day_first = "." not in self.dates.get("day", ".")[:3]
        return Proof(self.highest, day_first, "month" in self.dates)


def gather(rows: Iterable[tuple[Row, Columns]]) -> dict[str, Evidence]:
    """By column, since JSON records and sheets need not all use the same ones."""
    found: dict[str, Evidence] = {}

    def of(name: str) -> Evidence:
        return found.get(name) or found.setdefault(name, Evidence(name))

    for row, columns in rows:
        for name in columns.get("rating", ()):
            if (rating := parse_rating(row.get(name))) and not rating.scale:
                own = of(name)
                own.ratings, own.highest = own.ratings + 1, max(own.highest, rating.value)
        for name in columns.get("time", ()):
            dates = of(name).dates
            if order := date_order(text := as_text(row.get(name))):
                dates.setdefault(order, text)
    return found


def rating_scale(
    own: Evidence, alike: Proof, stated: float | None, notes: list[str]
) -> float | None:
    """The top of the scale, if it is known."""
    scale = stated or scale_in_header(own.column)
    highest, where = own.highest, ""
    if not scale and highest <= 5 and own.ratings < _ENOUGH_RATINGS:
        highest, where = alike.highest, " in files with the same columns"
    if highest <= (scale or 5):
        return scale or 5
    notes.append(
        f"Ratings in {own.column} reach {highest:g}{where}, so stars is left empty"
        + (f" for those over {scale:g}" if scale else "")
        + ". State the top of the scale with --rating-scale (and --rebuild, once stored)."
    )
    return scale


def unread_values(
    names: list[str], sample: list[Row], columns: Columns, options: ReadOptions
) -> Iterator[str]:
    """Notes on dates and ratings that are written in a form that is not understood."""
    for name in columns.get("time") or [name for name in names if role_of(name) == "time"][:1]:
        texts = (text for text in _texts(sample, name) if not _NO_DATE.match(text))
        if text := next((t for t in texts if not parse_time(t, False, options.time_format)), None):
            yield (
                f'Dates in {name} such as "{text}" are left empty. '
                f"--time-format may read them {ONCE_STORED}."
            )
    for name in columns.get("rating", ()):
        if text := next((t for t in _texts(sample, name) if not parse_rating(t)), None):
            yield f'Ratings in {name} such as "{text}" are left empty.'


def _texts(sample: list[Row], name: str) -> Iterator[str]:
    return filter(None, (as_text(row.get(name))[:80] for row in sample))


def is_day_first(
    path: str, own: Evidence, alike: Proof, time_format: str | None, notes: list[str]
) -> bool:
    where, examples = f"{path}, column {own.column}", own.dates
    shown = examples.keys() - {"either"}
    if stated := re.search(r"%([dm])\W+%[dm]\W+%[yY]", time_format or ""):
        order = "day" if stated[1] == "d" else "month"
        if len(shown) == 1 and order not in shown and "either" in examples:
            raise AspectmillError(
                f"{where}: {examples[shown.pop()]} does not start with the {order}, as "
                f"--time-format {time_format} says. Correct that option, or leave it out."
            )
        return order == "day"
    if shown == {"day"} and "either" in examples and not own.proof.day_first:
        shown = set()
    is_year_first = (time_format or "").startswith("%y")  # 24/01/02 only looks ambiguous
    if "either" in examples and len(shown) != 1 and not is_year_first:
        if not shown and alike.day_first != alike.month_first:
            order = "day" if alike.day_first else "month"
            notes.append(f"Dates start with the {order}, as in files with the same columns.")
            return alike.day_first
        example = examples["either"]
        mark = "-" if "-" in example else "/"
        raise AspectmillError(
            f"{where}: {example} could start with the day or the month, and the other dates do "
            f"not settle it. Say which: --time-format %d{mark}%m{mark}%Y or "
            f"--time-format %m{mark}%d{mark}%Y"
        )
    return shown == {"day"}
