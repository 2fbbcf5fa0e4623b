"""From a file to records: `examine_file` and `settled` decide how, and `read_file` reads."""

import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any

from beam_pipeline.reading.columns import (
    TEXT_ROLES,
    Columns,
    choose,
    is_other_voice,
    is_prose,
    named,
    resolve,
    role_of,
)
from beam_pipeline.reading.conventions import (
    Evidence,
    Proof,
    gather,
    is_day_first,
    rating_scale,
    unread_values,
)
from beam_pipeline.reading.formats.detect import detect
from beam_pipeline.reading.ratings import parse_rating, to_stars
from beam_pipeline.reading.records import ReadOptions, Record, Reject
from beam_pipeline.reading.reposts import resolve_repost
from beam_pipeline.reading.rows import (
    Row,
    ShortRow,
    Source,
    Unreadable,
    as_label,
    as_text,
)
from beam_pipeline.reading.texts import clean, compose
from beam_pipeline.reading.times import parse_time
from khgcn_models.errors import AspectmillError, reworded
from khgcn_models.findings import LONGEST_TEXT
from khgcn_models.markup import storable

_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Layout:
    columns: Columns  # the file's column names, by role
    notes: tuple[str, ...]
    source: Source
    options: ReadOptions
    names: frozenset[str]  # the columns that were weighed in choosing
    evidence: dict[str, Evidence] = field(default_factory=dict)  # these three are by column
    scales: dict[str, float | None] = field(default_factory=dict)
    day_first: dict[str, bool] = field(default_factory=dict)

    def chosen(self, role: str) -> str:
        return self.columns.get(role, ("",))[0]

    @property
    def proof(self) -> Proof:
        names = self.evidence.keys() & {self.chosen("rating"), self.chosen("time")}
        return reduce(or_, (self.evidence[name].proof for name in names), Proof())


def settled(path: str, layout: Layout, alike: Proof) -> Layout:
    """Add the scale and the order of dates. `alike` is from the files with the same columns."""
    notes, options, scales, day_first = list(layout.notes), layout.options, {}, {}
    for name, own in layout.evidence.items():
        others = alike if name in (layout.chosen("rating"), layout.chosen("time")) else Proof()
        if own.ratings:
            scales[name] = rating_scale(own, others, options.rating_scale, notes)
        day_first[name] = is_day_first(path, own, others, options.time_format, notes)
    return replace(layout, notes=tuple(notes), scales=scales, day_first=day_first)


def examine_file(path: str, options: ReadOptions) -> Layout:
    """All that the file alone decides."""
    notes: list[str] = []
    with _explained(path):
        source = detect(path, options, notes)
    sample = list(islice(_readable(path, source), _SAMPLE_ROWS))
    names = list(dict.fromkeys([*source.header, *(name for row in sample for name in row)]))
    wanted = [*options.keep, *(name for group in named(options).values() for name in group)]
    if not source.header and not all(resolve(name, names) for name in wanted):
        names = list({name: None for row in _readable(path, source) for name in row})
    sample += _late_values(path, source, names, sample)
    columns = _columns(path, names, sample, options) if names else {}
    if kept := tuple(filter(None, (resolve(name, names) for name in options.keep))):
        columns["keep"] = kept
    notes += [
        f"There is no column {name}, so it is kept empty."
        for name in options.keep
        if names and not resolve(name, names)
    ]
    notes += unread_values(names, sample, columns, options)
    weighed = frozenset((*source.header, *_seen_together(sample, columns)))
    layout = Layout(columns, tuple(notes), source, options, weighed)
    rows = sample if len(sample) < _SAMPLE_ROWS else _readable(path, source)
    return replace(layout, evidence=gather((row, _own_columns(row, layout)) for row in rows))


def _seen_together(sample: list[Row], columns: Columns) -> Iterator[str]:
    """A field never seen beside the text and its own rival may be another kind of record's."""
    for row in sample:
        absent = {role for role, names in columns.items() if not row.keys() >= set(names)}
        if "text" not in absent:
            yield from (name for name in row if role_of(name) not in absent)


def _late_values(path: str, source: Source, names: list[str], sample: list[Row]) -> list[Row]:
    """Rows that fill a column which the sample shows empty, lest it lose its role to a rival."""
    roles = [role_of(name) for name in names]
    rivals = [
        name for name, role in zip(names, roles, strict=True) if role and roles.count(role) > 1
    ]
    empty = {name for name in rivals if not any(as_text(row.get(name)) for row in sample)}
    found = []
    for row in _readable(path, source) if empty and len(sample) == _SAMPLE_ROWS else ():
        if filled := {name for name in empty if as_text(row.get(name))}:
            found.append(row)
            if not (empty := empty - filled):
                break
    return found


def read_file(path: str, layout: Layout) -> Iterator[Record | Reject]:
    kept = {name: resolve(name, layout.columns.get("keep", ())) for name in layout.options.keep}
    for number, row in enumerate(_rows(path, layout.source), 1):
        if isinstance(row, Unreadable):
            yield Reject(number, row.reason)
        elif isinstance(row, ShortRow) and not _lacks_only_spare_fields(row, layout.columns):
            width = len(layout.source.header)
            yield Reject(number, f"has fewer fields than the header: {len(row)} for {width}")
        else:
            yield _record(number, row, layout, kept)


def _lacks_only_spare_fields(row: ShortRow, columns: Columns) -> bool:
    """Some writers leave out empty last fields. A number for a text shows that fields shifted."""
    is_whole = all(name in row for group in columns.values() for name in group)
    return is_whole and all(is_prose(row[name]) for name in columns.get("text", ()))


def _record(number: int, row: Row, layout: Layout, kept: dict[str, str | None]) -> Record | Reject:
    columns, options = _own_columns(row, layout), layout.options
    cells: dict[str, Any] = {role: row.get(names[0]) for role, names in columns.items()}
    parts = [as_text(row.get(name)) for name in columns.get("text", ())] or [""]
    parts[0], is_repost = resolve_repost(row, parts[0])
    product = as_label(cells.get("product"))
    title = clean(cells.get("title"))
    body = "\n".join(filter(None, map(clean, parts)))
    text, pros, cons = compose(
        "" if title == product else title, body, clean(cells.get("pros")), clean(cells.get("cons"))
    )
    if len(text) > LONGEST_TEXT:
        return Reject(number, f"has over {LONGEST_TEXT:,} characters of text")
    if options.product and not (options.product_column and product):
        product = storable(options.product)
    rating = parse_rating(cells.get("rating"))
    scale = layout.scales.get(columns.get("rating", ("",))[0])
    day_first = layout.day_first.get(columns.get("time", ("",))[0], False)
    return Record(
        number,
        text,
        len(text) - len(text.removeprefix(f"{title}\n")),
        source_id=as_label(cells.get("id")),
        author=as_label(cells.get("author")),
        product=product,
        created_at=parse_time(cells.get("time"), day_first, options.time_format),
        rating=rating.value if rating else None,
        stars=to_stars(rating.value, rating.scale or scale) if rating else None,
        is_repost=is_repost,
        pros=pros,
        cons=cons,
        kept={name: storable(as_text(row.get(own or name))) or None for name, own in kept.items()},
    )


def _own_columns(row: Row, layout: Layout) -> Columns:
    """JSON records and further sheets may bring fields that the sample did not show."""
    if row.keys() <= layout.names:
        return layout.columns
    present = {role: names for role, names in layout.columns.items() if names[0] in row}
    late = choose(
        [name for name in row if name not in layout.names], [row], {}, layout.options.time_format
    )
    if layout.options.text_columns:
        late = {role: names for role, names in late.items() if role not in ("title", *TEXT_ROLES)}
    return layout.columns | late | present


def _columns(path: str, names: list[str], sample: list[Row], options: ReadOptions) -> Columns:
    listing = "Its columns are: " + ", ".join(name[:40] for name in names[:40])
    listing += ", and more." if len(names) > 40 else "."
    chosen: Columns = {}
    for role, group in named(options).items():
        for name in group:
            if not (own := resolve(name, names)):
                raise AspectmillError(
                    f"{path} has no column named {name}.\n{listing} Name one with --{role}-column."
                )
            chosen[role] = (*chosen.get(role, ()), own)
    columns = choose(names, sample, chosen, options.time_format)
    if columns.keys().isdisjoint(TEXT_ROLES):
        own_words = [name for name in names if not is_other_voice(name)] or names
        likeliest = max(own_words, key=lambda n: sum(as_text(r.get(n)).count(" ") for r in sample))
        raise AspectmillError(
            f"{path} has no column that looks like review text.\n{listing} "
            f"Name one, for example: --text-column {shlex.quote(likeliest[:80])}"
        )
    return columns


def _readable(path: str, source: Source) -> Iterator[Row]:
    return (row for row in _rows(path, source) if isinstance(row, dict))


def _rows(path: str, source: Source) -> Iterator[Row | Unreadable]:
    with _explained(path):
        yield from source.rows(path)


def _explained(path: str) -> AbstractContextManager[None]:
    remedy = "Check that it is whole and readable, or export it again."
    return reworded(f"{path} cannot be read", remedy)
