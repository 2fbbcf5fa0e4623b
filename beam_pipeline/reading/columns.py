"""Which column plays which role, judged by its name and checked against its values."""

import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Any
from unicodedata import normalize

from beam_pipeline.reading.ratings import parse_rating
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.rows import Row, as_text
from beam_pipeline.reading.times import parse_time

Columns = dict[str, tuple[str, ...]]
TEXT_ROLES = ("text", "pros", "cons")

_KNOWN = {
    name.replace("_", ""): (role, rank)
    for role, names in tomllib.loads((files(__package__) / "columns.toml").read_text()).items()
    for rank, name in enumerate(names.split())
}
_REMARK = re.compile(r"\(.*\)|\[.*\]|out[ _]of[ _]\d+|[ _][01] ?(-|_|to) ?\d+$")
# Layers that APIs wrap around a record's fields.
_ENVELOPE = re.compile(
    r"^((data|node|attributes|snippet|topLevelComment|fields|_source|review)\.)+|\.(label|value)$"
)
_TEXT_ENDING = re.compile(r"(text|body|content|review|comments?|feedback)$")
_OTHER_VOICE = re.compile(
    "repl(y|ie)|respon|answer|owner|seller|developer|merchant|vendor|manage|agent|admin|staff"
    "|translat|parent|quoted|retweet|product|context|link|alt|button|title|date|rating|post"
)
_REDDIT = {"subreddit", "selftext", "ups", "upvoteratio", "createdutc", "numcomments"}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def role_of(name: str) -> str | None:
    return ranked[0] if (ranked := _ranked(name)) else None


def is_other_voice(name: str) -> bool:
    """Whether a column holds words that are not the reviewer's own, such as a seller's reply."""
    return bool(_OTHER_VOICE.search(plain(name)))


@lru_cache(maxsize=4096)
def _ranked(name: str) -> tuple[str, int] | None:
    """The role that a name suggests, and its rank among that role's names."""
    bare = _REMARK.sub("", normalize("NFKC", name))
    key = plain(bare)
    if known := _KNOWN.get(key) or _KNOWN.get(plain(_ENVELOPE.sub("", bare))):
        is_reply = known[0] == "text" and is_other_voice(name.partition("(")[2])
        return None if is_reply else known
    if len(bare.split()) <= 3 and _TEXT_ENDING.search(key) and not is_other_voice(bare):
        return "text", len(_KNOWN)
    return None


def named(options: ReadOptions) -> Columns:
    """The columns that the user chose."""
    roles = ("pros", "cons", "id", "product", "time", "rating")
    chosen: Columns = {
        role: (name,) for role in roles if (name := getattr(options, f"{role}_column"))
    }
    return {"text": options.text_columns, **chosen} if options.text_columns else chosen


def resolve(name: str, names: Sequence[str]) -> str | None:
    """The file's spelling of a name that the user typed."""
    return name if name in names else next((n for n in names if plain(n) == plain(name)), None)


def recognise(names: Iterable[str], options: ReadOptions) -> tuple[bool, int]:
    """Whether these names offer review text, and how many roles they fill."""
    chosen = {plain(name): role for role, group in named(options).items() for name in group}
    roles = {chosen.get(plain(name)) or role_of(name) for name in names} - {None}
    return not roles.isdisjoint(TEXT_ROLES), len(roles)


def choose(names: Sequence[str], sample: Sequence[Row], chosen: Columns) -> Columns:
    """Fill the roles that `chosen` leaves open."""
    columns = dict(chosen)
    taken = {name for group in chosen.values() for name in group}
    if not _REDDIT.isdisjoint(map(plain, names)):
        taken.update(name for name in names if plain(name).endswith("score"))  # votes, not stars
    for (role, _), name in sorted((rank, name) for name in names if (rank := _ranked(name))):
        if role in columns or name in taken or ("text" in chosen and role in _PROSE):
            continue
        cells = [row[name] for row in sample if as_text(row.get(name))]
        if not cells or any(map(_FITS.get(role, as_text), cells)):
            columns[role] = (name,)
    if len(texts := columns.get("text", ())) > 1 and role_of(texts[0]) == "title":
        columns.update(title=texts[:1], text=texts[1:])
    order = (*_PROSE, "id", "author", "product", "time", "rating")
    return {role: columns[role] for role in order if role in columns}


def is_prose(cell: Any) -> bool:
    """Columns named `feedback`, `comments` or `liked` may hold counts, flags or links."""
    text = as_text(cell)
    is_flag = text.lower() in ("true", "false", "yes", "no")
    return not (is_flag or re.fullmatch(r"[\d\s.,+-]+|https?://\S+|\[\{.*", text))


_PROSE = ("title", *TEXT_ROLES)
_FITS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(_PROSE, is_prose),
    "time": parse_time,
    "rating": parse_rating,
}
