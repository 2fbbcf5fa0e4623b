"""The report's SQL files, and their answers as plain rows."""

from pathlib import Path
from typing import Any

from beam_pipeline.store.database import Database

Row = dict[str, Any]


def report_sql(name: str) -> str:
    return (Path(__file__).with_name("sql") / f"{name}.sql").read_text(encoding="utf-8")


def rows(database: Database, name: str, **values: Any) -> list[Row]:
    found: list[Row] = (
        database.sql(report_sql(name), params=values or None).to_arrow_table().to_pylist()
    )
    return found
