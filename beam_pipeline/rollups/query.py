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

_VIEWS = ", ".join([*TABLES, "review_categories", *STORED])
# CREATE reaches only the database in memory, and PIVOT needs it. COPY and the like write files.
_ALLOWED = (duckdb.StatementType.SELECT, duckdb.StatementType.CREATE)


@contextmanager
def query(location: str, sql: str) -> Iterator[Database]:
    """The whole answer is computed first, so that a failure never follows half of the rows."""
    with snapshot(location, functools.partial(_answer, sql)) as answer:
        yield answer


def _answer(sql: str, database: Database) -> Database:
    try:
        kinds = [statement.type for statement in database.extract_statements(sql)]
        if kinds.count(_ALLOWED[0]) != 1 or kinds[-1] != _ALLOWED[0] or set(kinds) - {*_ALLOWED}:
            raise AspectmillError(
                "`aspectmill query` only reads. Give it one SELECT, DESCRIBE, SUMMARIZE or PIVOT. "
                "To save the answer, add: --format csv > answer.csv"
            )
        database.sql(sql).create("aspectmill_answer")
    except (duckdb.Error, UnicodeError, TypeError) as error:  # the last two: SQL that is not UTF-8
        raise AspectmillError(
            f"{str(error).strip()}\n\nCorrect the SQL. The tables are: {_VIEWS}. "
            'For the columns of one, query "describe reviews".'
        ) from None
    return database.execute("from aspectmill_answer")
