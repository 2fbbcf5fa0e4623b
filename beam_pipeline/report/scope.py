"""Which reviews a report covers, and how it groups them."""

from dataclasses import dataclass
from datetime import datetime

from beam_pipeline.report.rows import report_sql, rows
from beam_pipeline.rollups.definitions import compute_shared, rollup_sql
from beam_pipeline.store.database import Database, quoted
from beam_pipeline.store.tables import REVIEW, kept_column
from khgcn_models.errors import AspectmillError
from khgcn_models.markup import storable

_GROUPINGS = ("product", "source", "source_file", "rating", "stars", "sentiment")


@dataclass(frozen=True)
class Scope:
    product: str | None = None
    since: datetime | None = None
    by: str | None = None


def narrow(database: Database, scope: Scope) -> str:
    """Leave only the scope's reviews in the roll-ups. Return the column that groups them."""
    product = scope.product and storable(scope.product)
    database.execute("set variable product = ?::text", [product])
    database.execute("set variable since = ?::timestamptz", [scope.since])
    by = _grouping(database, scope)
    _check_has_reviews(database, scope)
    database.execute("create table product_changes as from changes")
    compute_shared(database)
    database.execute(report_sql("scope").format(by=quoted(by), changes=rollup_sql("changes")))
    return by


def _grouping(database: Database, scope: Scope) -> str:
    if scope.by is None:
        [(products,)] = database.sql("select count(distinct product) from reviews").fetchall()
        return "product" if products > 1 and scope.product is None else "source"
    kept = [name for name in database.view("reviews").columns if name not in REVIEW]
    known = {name.lower(): name for name in (*_GROUPINGS, *kept)}
    if by := known.get(scope.by.lower()) or known.get(kept_column(scope.by).lower()):
        return by
    raise AspectmillError(
        f"The reviews cannot be compared by {scope.by!r}. Give --by one of: "
        f"{', '.join(known.values())}. To keep another column of the input, run again with "
        f"--keep {scope.by!r} --rebuild"
    )


def _check_has_reviews(database: Database, scope: Scope) -> None:
    if scope.product is None and scope.since is None:
        return
    nearest = rows(database, "nearest_products")
    if scope.product is not None and (not nearest or nearest[0]["product"] != scope.product):
        names = ", ".join(repr(row["product"]) for row in nearest if row["product"] is not None)
        remedy = f"The nearest are: {names}" if names else "No review names one: omit --product."
        raise AspectmillError(f"No review is of the product {scope.product!r}. {remedy}")
    latest = nearest[0]["latest"] if nearest else None
    if scope.since and not latest:
        raise AspectmillError("These reviews have no dates, so omit --since.")
    if scope.since and latest and latest.replace(tzinfo=None) < scope.since:
        raise AspectmillError(
            f"No review is as late as {scope.since:%Y-%m-%d}. "
            f"Give --since a date up to {latest:%Y-%m-%d}."
        )
