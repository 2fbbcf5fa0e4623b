"""Which column plays which role, judged by its name and checked against its values."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Any
from unicodedata import normalize

from beam_pipeline.reading.ratings import parse_rating
from beam_pipeline.reading.records import ReadOptions
from beam_pipeline.reading.rows import Row, as_label, as_text
from beam_pipeline.reading.times import parse_time

Columns = dict[str, tuple[str, ...]]
TEXT_ROLES = ("text", "pros", "cons")
_PROSE = ("title", *TEXT_ROLES)

_KNOWN = {
    name.replace("_", ""): (role, rank)
    for role, names in tomllib.loads((files(__package__) / "columns.toml").read_text()).items()
    for rank, name in enumerate(names.split())
}
_REMARK = re.compile(r"\(.*\)|\[.*\]|out[ _]of[ _]\d+|[ _][01] ?(-|_|to) ?\d+$")
# Layers that APIs wrap around a record's fields.
_ENVELOPE = re.compile(
    r"^((data|node|attributes|snippet|topLevelComment|fields|_source|review|record)\."
    r"|post\.(?=record|author|uri))+|\.(label|value|\$.*)$"
)
_TEXT_WORD = "(text|body|content|review|comments?|feedback)"
_TEXT_ENDING = re.compile(f"{_TEXT_WORD}$")
_OWN_VOICE = re.compile(f"(review(er)?|customer|user|guest|buyer){_TEXT_WORD}+")
_QUESTION = re.compile("what(?:do|did)you(?:(dislike|notlike|like(?:the)?least)|like)")
_OTHER_VOICE = re.compile(
    "repl(y|ie)|respon|answer|owner|seller|developer|merchant|vendor|manage|agent|admin|staff"
    "|translat|parent|quoted|retweet|product|context|link|alt|button|title|date|rating|post"
)
_REDDIT = {"subreddit", "selftext", "ups", "upvoteratio", "createdutc", "numcomments"}
_VOTED = {*_REDDIT, "reviewvotes", "votedup"}  # and Steam: a score there counts votes
# Google Maps reviews have no headline, and its scrapers call the place `title`.
_MAPS = ({"placeid"}, {"totalscore"}, {"publishedatdate"}, {"reviewurl", "name"})


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def role_of(name: str) -> str | None:
    return ranked[0] if (ranked := _ranked(name)) else None


def is_envelope(key: str) -> bool:
    return bool(_ENVELOPE.match(f"{key}."))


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
    if question := _QUESTION.match(key):
        return "cons" if question[1] else "pros", len(_KNOWN)
    if _OWN_VOICE.fullmatch(key):
        return _KNOWN["review"]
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


def choose(
    names: Sequence[str], sample: Sequence[Row], chosen: Columns, time_format: str | None
) -> Columns:
    """Fill the roles that `chosen` leaves open."""
    columns = dict(chosen)
    taken = {name for group in chosen.values() for name in group}
    keys = {plain(_ENVELOPE.sub("", name)): name for name in names}
    if not _VOTED.isdisjoint(keys):
        taken.update(name for name in names if plain(name).endswith("score"))
    if {"title", "stars", "text"} <= keys.keys() and any(marks <= keys.keys() for marks in _MAPS):
        columns.setdefault("product", (keys["title"],))
        taken.add(keys["title"])

    candidates = []
    for name in names:
        if name not in taken and (ranked := _ranked(name)):
            cells = [row[name] for row in sample if as_text(row.get(name))]
            if not cells or _fits(ranked[0], cells, time_format):
                candidates.append((_doubt(name, bool(cells)), ranked, name))
    for _, (role, _), name in sorted(candidates):
        if not ("text" in chosen and role in _PROSE):
            columns.setdefault(role, (name,))
    # On its own, `likes` is a count or a list of people.
    likes, dislikes = keys.get("likes"), keys.get("dislikes")
    if likes and columns.get("cons") == (dislikes,):
        cells = [row[likes] for row in sample if as_text(row.get(likes))]
        if _fits("pros", cells, None):
            columns.setdefault("pros", (likes,))
    if len(texts := columns.get("text", ())) > 1 and role_of(texts[0]) == "title":
        columns.update(title=texts[:1], text=texts[1:])
    order = (*_PROSE, "id", "author", "product", "time", "rating")
    return {role: columns[role] for role in order if role in columns}


def is_prose(cell: Any) -> bool:
    """Columns named `feedback`, `comments` or `liked` may hold counts, flags or links."""
    text = as_text(cell)
    is_flag = text.lower() in ("true", "false", "yes", "no")
    return not (is_flag or re.fullmatch(r"[\d\s.,+-]+[kKM]?|https?://\S+|\[\{.*", text))


def _fits(role: str, cells: list[Any], time_format: str | None) -> bool:
    if role == "time":
        return any(parse_time(cell, False, time_format) for cell in cells)
    if role == "rating":
        values = set(map(as_label, cells))
        are_thumbs = "-1" in values and values <= {"-1", "0", "1"}
        return not are_thumbs and any(map(parse_rating, cells))
    return role not in _PROSE or any(map(is_prose, cells))


def _doubt(name: str, is_filled: bool) -> int:
    """A filled column comes first, but a `description` beside a review is the product's."""
    if is_filled:
        return 2 if _ranked(name) == _KNOWN["description"] else 0
    return 1 if "review" in plain(name) else 3
