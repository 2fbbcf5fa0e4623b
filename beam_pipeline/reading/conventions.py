"""What only a whole file can tell: its rating scale, and whether days come before months."""

import re
from collections.abc import Iterable, Iterator

from beam_pipeline.reading.columns import Columns, role_of
from beam_pipeline.reading.ratings import parse_rating, scale_in_header
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.rows import Row, as_text
from beam_pipeline.reading.times import Order, date_order, parse_time
from khgcn_models.errors import AspectmillError

_NO_DATE = re.compile(r"[0.]+$|1970-|000[01]-")


def settle(
    path: str, rows: Iterable[Row], columns: Columns, options: ReadOptions, notes: list[str]
) -> tuple[float | None, bool]:
    """Return the top of the rating scale, if known, and whether the day comes first."""
    (rating_column,), (time_column,) = columns.get("rating", ("",)), columns.get("time", ("",))
    highest = 0.0
    examples: dict[Order, str] = {}
    for row in rows if rating_column or time_column else ():
        if (rating := parse_rating(row.get(rating_column))) and not rating.scale:
            highest = max(highest, rating.value)
        if order := date_order(text := as_text(row.get(time_column))):
            examples.setdefault(order, text)

    scale = options.rating_scale or scale_in_header(rating_column)
    if highest > (scale or 5):
        notes.append(
            f"Ratings in {rating_column} reach {highest:g}, so stars is left empty"
            + (f" for those over {scale:g}" if scale else "")
            + ". State the top of the scale with --rating-scale (and --rebuild, once stored)."
        )
    else:
        scale = scale or 5
    return scale, _day_first(f"{path}, column {time_column}", examples, options.time_format)


def unread_values(
    names: list[str], sample: list[Row], columns: Columns, options: ReadOptions
) -> Iterator[str]:
    """Notes on dates and ratings that are written in a form that is not understood."""
    for name in columns.get("time") or [name for name in names if role_of(name) == "time"][:1]:
        texts = (text for text in _texts(sample, name) if not _NO_DATE.match(text))
        if text := next((t for t in texts if not parse_time(t, False, options.time_format)), None):
            yield f'Dates in {name} such as "{text}" are left empty. --time-format may read them.'
    for name in columns.get("rating", ()):
        if text := next((t for t in _texts(sample, name) if not parse_rating(t)), None):
            yield f'Ratings in {name} such as "{text}" are left empty.'


def _texts(sample: list[Row], name: str) -> Iterator[str]:
    return filter(None, (as_text(row.get(name))[:80] for row in sample))


def _day_first(where: str, examples: dict[Order, str], time_format: str | None) -> bool:
    shown = examples.keys() - {"either"}
    if stated := re.search(r"%([dm])\W+%[dm]\W+%[yY]", time_format or ""):
        order = "day" if stated[1] == "d" else "month"
        if len(shown) == 1 and order not in shown and "either" in examples:
            raise AspectmillError(
                f"{where}: {examples[shown.pop()]} does not start with the {order}, as "
                f"--time-format {time_format} says. Correct that option, or leave it out."
            )
        return order == "day"
    is_year_first = (time_format or "").startswith("%y")  # 24/01/02 only looks ambiguous
    if "either" in examples and len(shown) != 1 and not is_year_first:
        example = examples["either"]
        mark = "-" if "-" in example else "/"
        raise AspectmillError(
            f"{where}: {example} could start with the day or the month, and the other dates do "
            f"not settle it. Say which: --time-format %d{mark}%m{mark}%Y or "
            f"--time-format %m{mark}%d{mark}%Y"
        )
    return shown == {"day"}
