"""The report's SQL files, and their answers as plain rows."""

from functools import partial
from typing import Any

from beam_pipeline.store.database import Database, read_sql

Row = dict[str, Any]


report_sql = partial(read_sql, __file__)


def rows(database: Database, name: str, **values: Any) -> list[Row]:
    found: list[Row] = (
        database.sql(report_sql(name), params=values or None).to_arrow_table().to_pylist()
    )
    return found
