"""What a reader is told, and what it yields."""

from dataclasses import dataclass, field
from datetime import datetime

from beam_pipeline.reading.language import Status, status_of
from khgcn_models.findings import Span

# For a note that recommends an option which changes the identity of reviews.
ONCE_STORED = "(and a new output folder, once stored)"


@dataclass(frozen=True)
class ReadOptions:
    """The command line's choices. Whatever is left unset is found from the file."""

    text_columns: tuple[str, ...] = ()
    pros_column: str | None = None
    cons_column: str | None = None
    id_column: str | None = None
    product_column: str | None = None
    time_column: str | None = None
    rating_column: str | None = None
    keep: tuple[str, ...] = ()
    product: str | None = None
    rating_scale: float | None = None
    time_format: str | None = None
    encoding: str | None = None


@dataclass(slots=True)
class Record:
    record_number: int  # from 1, counting rejects too
    text: str  # cleaned; empty when the status is no_text
    body_start: int  # in `text`, after any title
    source_id: str | None = None
    author: str | None = None  # part of the review's identity, and never stored
    product: str | None = None
    created_at: datetime | None = None  # in UTC, with its time zone set
    rating: float | None = None
    stars: float | None = None
    is_repost: bool = False
    pros: Span | None = None  # the part of `text` that came from a pros column
    cons: Span | None = None
    kept: dict[str, str | None] = field(default_factory=dict)  # by the names in `keep`

    @property
    def status(self) -> Status:
        return status_of(self.text, self.body_start)


@dataclass(frozen=True, slots=True)
class Reject:
    record_number: int
    reason: str  # names the cause, and never quotes the record
