"""A user's own SQL over an output folder."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from beam_pipeline.rollups.definitions import STORED
from beam_pipeline.rollups.snapshot import snapshot
from beam_pipeline.store.database import Database
from beam_pipeline.store.tables import TABLES
from khgcn_models.errors import AspectmillError
from khgcn_models.markup import storable

_VIEWS = ", ".join([*TABLES, "review_categories", *STORED])
_READING = ("SELECT", "MULTI")  # a PIVOT is the latter


@contextmanager
def query(location: str, sql: str) -> Iterator[Database]:
    """The whole answer is computed first, so that a failure never follows half of the rows."""
    with snapshot(location, functools.partial(_answer, sql)) as answer:
        yield answer


def _answer(sql: str, database: Database) -> Database:
    sql = storable(sql)
    try:
        statements = database.extract_statements(sql)
        if len(statements) != 1 or statements[0].type.name not in _READING:
            raise AspectmillError(
                "`aspectmill query` only reads. Give it one SELECT, DESCRIBE, SUMMARIZE or PIVOT. "
                "To save the answer, add: --format csv > answer.csv"
            )
        # Only a query parses as a subquery, so a COPY of a PIVOT writes nothing either.
        database.execute(f"create table _answer as from (\n{_without_semicolons(sql)}\n)")
    except duckdb.Error as error:
        raise AspectmillError(
            f"{str(error).strip()}\n\nCorrect the SQL. The tables are: {_VIEWS}. "
            'For the columns of one, query "describe reviews".'
        ) from None
    return database.execute("from _answer")


def _without_semicolons(sql: str) -> str:
    encoded = bytearray(sql.encode())  # tokens' offsets count bytes
    for offset, _ in duckdb.tokenize(sql):
        if encoded[offset : offset + 1] == b";":
            encoded[offset] = ord(" ")
    return encoded.decode()
