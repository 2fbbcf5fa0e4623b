"""The tables' columns, and the only module that uses fastparquet."""

import io
from collections.abc import Iterable
from contextlib import nullcontext

import fastparquet
import pyarrow as pa

_TEXT, _COUNT, _NUMBER, _TIME = pa.string(), pa.int64(), pa.float64(), pa.timestamp("us", "UTC")

_OF_REVIEW = {"review_id": _TEXT, "product": _TEXT, "created_at": _TIME}
TERM = {
    "term": _TEXT,
    "term_start": _COUNT,
    "term_end": _COUNT,
    "aspect": _TEXT,
    "category": _TEXT,
    "opinion": _TEXT,
    "polarity": _TEXT,
    "confidence": _NUMBER,
    "sentence": _TEXT,
}
CATEGORY = {
    "category": _TEXT,
    "polarity": _TEXT,
    "confidence": _NUMBER,
    "sentence": _TEXT,
    "sentence_start": _COUNT,
    "sentence_end": _COUNT,
}
REVIEW = {
    "review_id": _TEXT,
    "source": _TEXT,
    "source_id": _TEXT,
    "product": _TEXT,
    "created_at": _TIME,
    "rating": _NUMBER,
    "stars": _NUMBER,
    "text": _TEXT,
    "is_repost": pa.bool_(),
    "status": _TEXT,
    "sentiment": _TEXT,
    "source_file": _TEXT,
    "record_number": _COUNT,
    "run_id": _TEXT,
}
COUNTS = ("records_read", "added", "replaced", "already_known", "rejected")
# Where a review's text came from a pros or a cons column, as [start, end).
SIDES = {"pros": pa.list_(_COUNT), "cons": pa.list_(_COUNT)}

TABLES: dict[str, dict[str, pa.DataType]] = {
    "reviews": REVIEW,
    "aspect_terms": _OF_REVIEW | TERM,
    "aspect_categories": _OF_REVIEW | CATEGORY,
    "rejects": {"source_file": _TEXT, "record_number": _COUNT, "reason": _TEXT, "run_id": _TEXT},
    "runs": {"run_id": _TEXT, "started_at": _TIME, "finished_at": _TIME, "model": _TEXT}
    | dict.fromkeys(COUNTS, _COUNT),
}
# What later runs need and users do not.
LEDGERS: dict[str, dict[str, pa.DataType]] = {
    # Each content that a key has held.
    "versions": {"review_id": _TEXT, "version": _TEXT, "created_at": _TIME},
    "sides": {"review_id": _TEXT}
    | {f"{side}_{end}": _COUNT for side in SIDES for end in ("start", "end")},
    "forgotten": {"review_id": _TEXT},
    "inputs": {"fingerprint": _TEXT, "readable": _COUNT, "rejected": _COUNT},  # files read
    # Each way in which a file was read, and what it proved for files with the same columns.
    "readings": {"file": _TEXT, "options": _TEXT, "kind": _TEXT, "highest": _NUMBER}
    | {"day_first": pa.bool_(), "month_first": pa.bool_()},
}


def kept_column(name: str) -> str:
    """A kept column keeps its name, unless `reviews` has a column of that name already."""
    return f"input_{name}" if name.lower() in REVIEW else name


def schema(table: str, keep: Iterable[str] = ()) -> pa.Schema:
    kept = dict.fromkeys(map(kept_column, keep), _TEXT) if table == "reviews" else {}
    return pa.schema((TABLES | LEDGERS)[table] | kept)


def encode(rows: pa.Table) -> bytes:
    # Arrow's types reach fastparquet as pandas' `str` and microsecond times. It would write a
    # column of None as bytes, and times in seconds as 1970.
    frame, buffer = rows.to_pandas(), io.BytesIO()
    fastparquet.write(
        "table.parquet",
        frame,
        compression="SNAPPY",
        write_index=False,
        open_with=lambda *_: nullcontext(buffer),
    )
    return buffer.getvalue()
