"""The roll-ups' SQL, and the order in which it builds up."""

from collections.abc import Collection
from pathlib import Path

from beam_pipeline.store.database import Database

# Each of these is also a Parquet table under the output folder.
STORED = ("category_summary", "aspect_summary", "rating_impact", "changes")
# Several roll-ups read these, so whoever needs them all computes these once.
SHARED = ("counted_reviews", "review_categories")


def rollup_sql(name: str) -> str:
    return (Path(__file__).with_name("sql") / f"{name}.sql").read_text(encoding="utf-8")


def define_rollups(database: Database, computed: Collection[str] = ()) -> None:
    """Add each roll-up over the five tables: as a view, or as a table if named in `computed`."""
    database.execute(rollup_sql("macros"))
    for name in (*SHARED, *STORED):
        kind = "table" if name in computed else "view"
        database.execute(f"create or replace {kind} {name} as {rollup_sql(name)}")
