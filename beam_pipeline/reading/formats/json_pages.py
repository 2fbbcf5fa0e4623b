"""JSON Lines, JSON arrays and API pages: where in them the records lie."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from beam_pipeline.reading.columns import TEXT_ROLES, recognise, role_of
from beam_pipeline.reading.formats.json_values import decode_line, document_values, line_values
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.reposts import attach_originals
from beam_pipeline.reading.rows import Row, Unreadable, flatten
from beam_pipeline.reading.streams import open_text, suffix

Route = tuple[str, ...]

_CONTEXT = re.compile(r"includes|included|errors|repl(y|ies)|entities", re.IGNORECASE)
_USUAL = ("data", "statuses", "tweets", "comments", "items", "results", "records", "entry")


@dataclass(frozen=True)
class JsonPages:
    encoding: str
    by_line: bool
    route: Route = ()  # the keys that lead from a page to its records
    header: tuple[str, ...] = ()

    def rows(self, path: str) -> Iterator[Row | Unreadable]:
        for page in self.pages(path):
            if self.route and isinstance(page, dict) and self.route[0] not in page:
                # Either a page with no results, or a record that stands among pages.
                if any(role_of(name) == "text" for name in page):
                    yield flatten(page)
            else:
                yield from _records(page, self.route, {})

    def pages(self, path: str) -> Iterator[Any]:
        with open_text(path, self.encoding) as text:
            for value in (line_values if self.by_line else document_values)(text):
                yield from value if isinstance(value, list) else [value]


def inspect(path: str, head: str, encoding: str, options: ReadOptions) -> JsonPages:
    first, *others = (line.rstrip() for line in re.split("[\r\n]+", head, maxsplit=20))
    by_line = not first.endswith(("[", "{", ",")) and (
        any(line[:1] == "{" and isinstance(decode_line(line), dict) for line in (first, *others))
        or (first[0] == "{" and suffix(path) in (".jsonl", ".ndjson"))
    )
    source = JsonPages(encoding, by_line)
    names: dict[Route, set[str]] = defaultdict(set)
    pages = 0
    for page in islice(source.pages(path), 100):
        _survey(page, (), names)
        pages += 1

    def promise(route: Route) -> tuple[object, ...]:
        has_text, roles = recognise(names[route], options)
        last = route[-1].lower() if route else ""
        # A product's `reviews` outrank its own description; a review outranks its comments.
        if has_text:
            is_review = not route and not _is_envelope(names[route])
            return True, last.endswith("reviews"), is_review, last in _USUAL, -len(route), roles
        return False, pages == 1 and (last in _USUAL or last.endswith("reviews")), not route

    return replace(source, route=max(names, key=promise, default=()))


def _is_envelope(names: set[str]) -> bool:
    """A page's `message` or `description` is about the page, unless someone signed or rated it."""
    others = (name for name in names if name.lower() not in ("message", "description"))
    return {"text", "rating", "author"}.isdisjoint(map(role_of, others))


def _survey(value: Any, route: Route, names: dict[Route, set[str]]) -> None:
    """Gather the field names of every list of objects within a value."""
    if isinstance(value, dict):
        for name, cell in flatten(value).items():
            if isinstance(cell, list) and not any(isinstance(item, str) for item in cell[:1]):
                if not _CONTEXT.search(name):
                    names[inner := (*route, *name.split("."))].update()
                    for item in cell[:100]:
                        _survey(item, inner, names)
            elif not (isinstance(cell, int | float) and role_of(name) in TEXT_ROLES):  # a count
                names[route].add(name)


def _records(value: Any, route: Route, product: Row) -> Iterator[Row | Unreadable]:
    if isinstance(value, Unreadable):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _records(item, route, product)
    elif not isinstance(value, dict):
        yield Unreadable("is not a JSON object")
    elif route:
        attach_originals(value)
        stated = {
            name: cell
            for name, cell in value.items()
            if role_of(name) == "product" and isinstance(cell, str | int)
        }
        yield from _records(value.get(route[0]) or [], route[1:], product | stated)
    else:
        yield product | flatten(value)
