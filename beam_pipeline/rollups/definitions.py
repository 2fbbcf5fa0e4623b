"""The roll-ups' SQL, and the order in which it builds up."""

from functools import partial

from beam_pipeline.store.database import Database, read_sql

# Each of these is also a Parquet table under the output folder.
STORED = ("category_summary", "aspect_summary", "rating_impact", "changes")
_SHARED = ("counted_reviews", "review_categories")


rollup_sql = partial(read_sql, __file__)


def define_rollups(database: Database) -> None:
    """Add each roll-up as a view over the five tables."""
    database.execute(rollup_sql("macros"))
    for name in (*_SHARED, *STORED):
        database.execute(f"create view {name} as {rollup_sql(name)}")


def compute_shared(database: Database) -> None:
    """Turn the views that the others read into tables, so that they are computed once."""
    for name in _SHARED:
        database.execute(f"drop view {name}; create table {name} as {rollup_sql(name)}")
