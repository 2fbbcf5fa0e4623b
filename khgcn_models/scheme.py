"""A scheme: the category names to look for, each with an optional description."""

import tomllib
from pathlib import Path

from khgcn_models.errors import AspectmillError, describe

Scheme = dict[str, str]

DEFAULT_SCHEME = "general"
MAX_CATEGORIES = 200  # the regression in `rating_impact` grows with its cube
_BUILT_IN = Path(__file__).with_name("schemes")


def load_scheme(spec: str = DEFAULT_SCHEME) -> Scheme:
    """Read a comma-separated list of built-in schemes, TOML files and new names."""
    built_in = {path.stem: path for path in _BUILT_IN.glob("*.toml")}
    distinct: dict[str, tuple[str, str]] = {}
    for part in filter(None, map(str.strip, spec.split(","))):
        if part.lower() in built_in:
            names = _read(built_in[part.lower()])
        else:
            names = _read(Path(part)) if part.lower().endswith(".toml") else {part: ""}
        for name, description in names.items():
            first_spelling, earlier = distinct.get(name.lower(), (name, ""))
            distinct[name.lower()] = first_spelling, description or earlier
    if not 0 < len(distinct) <= MAX_CATEGORIES:
        raise AspectmillError(
            f"The scheme names {len(distinct)} categories. Name between 1 and {MAX_CATEGORIES}, "
            "for example: --categories general,ads,login"
        )
    return dict(distinct.values())


def _read(path: Path) -> Scheme:
    remedy = 'Write one category a line, for example: legroom = "space between the seats"'
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AspectmillError(
            f"The scheme {path} cannot be read: {describe(error)}. {remedy}"
        ) from None
    if isinstance(table.get("categories"), dict):
        table = table["categories"]
    for name, description in table.items():
        if not isinstance(description, str):
            raise AspectmillError(f"In {path}, {name!r} is not followed by a description. {remedy}")
    return table
