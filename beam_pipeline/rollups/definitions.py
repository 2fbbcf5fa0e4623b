"""The roll-ups' SQL, and the order in which it builds up."""

from pathlib import Path

from beam_pipeline.store.database import Database

# Each of these is also a Parquet table under the output folder.
STORED = ("category_summary", "aspect_summary", "rating_impact", "changes")
_SHARED = ("counted_reviews", "review_categories")


def rollup_sql(name: str) -> str:
    return (Path(__file__).with_name("sql") / f"{name}.sql").read_text(encoding="utf-8")


def define_rollups(database: Database) -> None:
    """Add each roll-up as a view over the five tables."""
    database.execute(rollup_sql("macros"))
    for name in (*_SHARED, *STORED):
        database.execute(f"create view {name} as {rollup_sql(name)}")


def compute_shared(database: Database) -> None:
    """Turn the views that the others read into tables, so that they are computed once."""
    for name in _SHARED:
        database.execute(f"drop view {name}; create table {name} as {rollup_sql(name)}")
