"""The quotes behind the report's figures, all fetched in one pass."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from beam_pipeline.report.rows import Row, rows
from beam_pipeline.store.database import Database

_QUOTES_EACH = 4
_LONGEST = 320
_FILTERS = pa.schema(
    dict.fromkeys(("polarity", "category", "aspect", "label", "source", "product"), pa.string())
    | dict.fromkeys(("start", "until"), pa.timestamp("us", "UTC"))
    | {"number": pa.int64()}
)


@dataclass
class Figure:
    """`count` of `total` reviews. `about` says which, in the columns of `_FILTERS`."""

    count: int
    total: int
    about: Row
    quotes: list[Row] = field(default_factory=list)

    @property
    def share(self) -> float:
        return self.count / self.total


class Figures(list[Figure]):
    def add(self, count: int, total: int, polarity: str = "negative", **about: Any) -> Figure:
        self.append(Figure(count, total, about | {"polarity": polarity, "number": len(self)}))
        return self[-1]

    def find_quotes(self, database: Database) -> None:
        wanted = [figure.about for figure in self if figure.count]
        database.register("wanted", pa.Table.from_pylist(wanted, _FILTERS))
        for row in rows(database, "quotes"):
            quotes = self[row["number"]].quotes
            if len(quotes) < _QUOTES_EACH and not any(_repeats(row, other) for other in quotes):
                quotes.append(row | {"parts": highlight(row["sentence"], row["terms"])})


def _repeats(one: Row, other: Row) -> bool:
    return any(one[key].lower() == other[key].lower() for key in ("review_id", "sentence"))


def highlight(sentence: str, terms: list[Row]) -> list[tuple[str | None, str]]:
    """The sentence in runs of `term`, `opinion` or None, cut to a window if it is long."""
    kinds: dict[int, str] = {}
    for term in terms:
        kinds = dict.fromkeys(_opinion_near(sentence, term), "opinion") | kinds
        kinds |= dict.fromkeys(range(term["start"], term["end"]), "term")
    focus = terms[0]["start"] if terms else 0
    start = max(0, min(focus - _LONGEST // 2, len(sentence) - _LONGEST))
    end = min(start + _LONGEST, len(sentence))
    runs = itertools.groupby(range(start, end), kinds.get)
    parts = [(kind, "".join(sentence[i] for i in run)) for kind, run in runs]
    return [(None, "…")] * (start > 0) + parts + [(None, "…")] * (end < len(sentence))


def _opinion_near(sentence: str, term: Row) -> range:
    """Opinion words are stored without offsets, so take the whole words nearest the term."""
    if not term["opinion"]:
        return range(0)
    words = re.escape(term["opinion"])
    found = [*re.finditer(rf"(?<!\w){words}(?!\w)", sentence)] or re.finditer(words, sentence)
    spans = (range(*match.span()) for match in found)
    return min(
        spans, key=lambda s: max(s.start - term["end"], term["start"] - s.stop), default=range(0)
    )
