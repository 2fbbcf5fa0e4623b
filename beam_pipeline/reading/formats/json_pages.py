"""JSON Lines, JSON arrays and API pages: where in them the records lie."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from beam_pipeline.reading.columns import (
    TEXT_ROLES,
    is_envelope,
    is_other_voice,
    named,
    recognise,
    role_of,
)
from beam_pipeline.reading.formats.json_records import (
    THREADS,
    as_row,
    product_fields,
    replies,
    unwrapped,
)
from beam_pipeline.reading.formats.json_values import decode_line, document_values, line_values
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.reposts import attach_originals
from beam_pipeline.reading.rows import Row, Unreadable, flatten, objects
from beam_pipeline.reading.streams import open_text, suffix

Route = tuple[str, ...]

_EACH = "*"  # in a route, every value of an object that holds records under their ids
_CONTEXT = re.compile(r"includes|included|errors|entities", re.IGNORECASE)
_REPLIES = re.compile(r"repl(y|ies)", re.IGNORECASE)
_NOT_REVIEWS = re.compile(r"question|answer|faq|response|translat|photo|image|media", re.IGNORECASE)
_USUAL = ("data", "statuses", "tweets", "comments", "items", "results", "records", "entry")


@dataclass(frozen=True)
class JsonPages:
    encoding: str
    by_line: bool
    route: Route = ()  # the keys that lead from a page to its records
    fields: frozenset[str] = frozenset()  # of those records, to know their like elsewhere
    texts: frozenset[str] = frozenset()  # the fields that hold their words
    header: tuple[str, ...] = ()
    outer_fields: list[Row] = field(default_factory=list)  # see `document_values`

    def rows(self, path: str) -> Iterator[Row | Unreadable]:
        for page in self.pages(path):
            is_stray = self.route and isinstance(page, dict) and self.route[0] not in page
            if is_stray and self._is_review(page):  # a record that stands among pages
                yield as_row(page)
            else:
                yield from self._follow(page, self.route, {})

    def pages(self, path: str) -> Iterator[Any]:
        with open_text(path, self.encoding) as text:
            for value in (
                line_values(text) if self.by_line else document_values(text, self.outer_fields)
            ):
                yield from value if isinstance(value, list) else [value]

    def _follow(self, value: Any, route: Route, given: Row) -> Iterator[Row | Unreadable]:
        if isinstance(value, Unreadable):
            yield value
        elif isinstance(value, list):
            for item in value:
                yield from self._follow(item, route, given)
        elif not isinstance(value, dict):
            yield Unreadable("is not a JSON object")
        elif not route:
            yield (row := given | as_row(value))
            for reply in replies(row):
                yield from self._follow(reply, (), given)
        else:
            attach_originals(value)
            for key, child, inner in _children(value, given):
                if route[0] == key:
                    yield from self._follow(child or [], route[1:], inner)
                elif route[0] == _EACH and isinstance(child, dict) and not _is_aside(key):
                    if route[1:] or not self.fields.isdisjoint(flatten(child)):
                        yield from self._follow(child, route[1:], given | {"id": key})
                    else:
                        yield from self._search(key, child, inner)
                else:
                    yield from self._search(key, child, inner)

    def _search(self, key: str, value: Any, given: Row) -> Iterator[Row | Unreadable]:
        """Off the route, records are known by their fields. A late key is never surveyed."""
        if _is_aside(key):
            return
        if isinstance(value, list) and any(map(self._is_like, objects(value))):
            yield from self._follow(value, (), given)
        elif isinstance(value, dict) and self.route[-1] == _EACH and self._is_like(value):
            yield from self._follow(value, (), given | {"id": key})
        else:
            for holder in objects(value):
                for child in _children(holder, given):
                    yield from self._search(*child)

    def _is_like(self, record: Row) -> bool:
        names = as_row(record).keys()
        is_only_rated = names <= self.fields and "rating" in map(role_of, names)
        return not self.texts.isdisjoint(names) or is_only_rated or self._is_review(record)

    def _is_review(self, record: Row) -> bool:
        own = (n for n, cell in record.items() if isinstance(cell, str) and role_of(n) == "text")
        return any(name in self.texts or not _is_about_page(name) for name in own)


def inspect(
    path: str, head: str, encoding: str, options: ReadOptions, notes: list[str]
) -> JsonPages:
    first, *others = (line.rstrip() for line in re.split("[\r\n]+", head, maxsplit=20))
    by_line = not first.endswith(("[", "{", ",")) and (
        any(line[:1] == "{" and isinstance(decode_line(line), dict) for line in (first, *others))
        or (first[0] == "{" and suffix(path) in (".jsonl", ".ndjson"))
    )
    source = JsonPages(encoding, by_line)
    if not by_line:
        deque(source.pages(path), maxlen=0)
    names: dict[Route, set[str]] = defaultdict(set)
    pages = 0
    for page in islice(source.pages(path), 100):
        _survey(page, (), names, options)
        pages += 1

    def promise(route: Route) -> tuple[object, ...]:
        has_text, roles = recognise(names[route], options)
        last = route[-1].lower() if route else ""
        # A product's `reviews` outrank its own description; a review outranks its comments.
        if has_text:
            is_review = not route and not _is_page(names[route])
            is_named = last.endswith(("reviews", "review"))
            # A lone page's description yields to any list of texts.
            is_list = pages == 1 and not (_is_page(names[route]) or _is_aside(last))
            return True, is_named, is_review, last in _USUAL, is_list, -len(route), roles
        return False, pages == 1 and (last in _USUAL or last.endswith("reviews")), not route

    candidates = [route for route in names if not any(map(_REPLIES.search, route))]
    route = max(candidates, key=promise, default=())
    for inner in [other for other in names if other[: len(route)] == route and other != route]:
        name = ".".join(inner[len(route) :])
        texts = [n for n in names[inner] if role_of(n) == "text" and not _is_about_page(n)]
        if texts and not name.startswith(THREADS):
            notes.append(f"The texts nested in {name} are taken for replies, and are not read.")
    texts = [name for name in names[route] if recognise([name], options)[0]]
    return replace(source, route=route, fields=frozenset(names[route]), texts=frozenset(texts))


def _is_aside(key: str) -> bool:
    """Whether a key holds something other than reviews. An id may spell anything by chance."""
    is_word = key.islower() or (key.isalpha() and len(key) < 20)
    return is_word and any(kind.search(key) for kind in (_CONTEXT, _REPLIES, _NOT_REVIEWS))


def _is_about_page(name: str) -> bool:
    return name.lower() in ("message", "description")


def _is_page(names: set[str]) -> bool:
    """A page's `message` or `description` is about the page, unless someone signed or rated it."""
    others = (name for name in names if not _is_about_page(name))
    return {"text", "rating", "author"}.isdisjoint(map(role_of, others))


def _children(holder: Row, given: Row) -> Iterator[tuple[str, Any, Row]]:
    """Each list or object within an object, with the fields that its records inherit."""
    given = given | product_fields(holder)
    above = given.get("json_path")
    for key, child in holder.items():
        if isinstance(child, list | dict):
            yield key, child, given | {"json_path": f"{above}.{key}" if above else key}


def _is_keyed(value: Row, options: ReadOptions) -> bool:
    """Whether an object holds records under their ids, rather than the parts of one record."""
    if any("." in name for group in named(options).values() for name in group):
        return False
    entries = {key: cell for key, cell in value.items() if isinstance(cell, dict)}
    keys = [
        key
        for key, entry in entries.items()
        if not (role_of(key) or is_envelope(key) or key in _USUAL or is_other_voice(key))
        and recognise([n for n, c in flatten(entry).items() if isinstance(c, str)], options)[0]
    ]
    if len(keys) < min(len(entries), 2) or not keys or recognise(value, options)[0]:
        return False
    # A large object comes an entry at a time, so one entry must be enough.
    return len(entries) == len(value) or all(re.search(r"\d|^-", key) for key in keys)


def _survey(
    value: Any, route: Route, names: dict[Route, set[str]], options: ReadOptions, prefix: str = ""
) -> None:
    """Gather the field names of every list of objects within a value."""
    if not isinstance(value, dict):
        return
    here = (*route, *prefix.split(".")[:-1])
    if _is_keyed(value, options):
        for entry in islice(value.values(), 100):
            _survey(entry, (*here, _EACH), names, options)
        return
    for key, cell in unwrapped(value).items():
        if _CONTEXT.search(key):
            continue
        if isinstance(cell, dict):
            _survey(cell, route, names, options, f"{prefix}{key}.")
        elif isinstance(cell, list) and not any(isinstance(item, str) for item in cell[:1]):
            names[inner := (*here, key)].update()
            for item in cell[:100]:
                _survey(item, inner, names, options)
        elif not (isinstance(cell, int | float) and role_of(prefix + key) in TEXT_ROLES):  # a count
            names[route].add(prefix + key)
