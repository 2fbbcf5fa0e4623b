"""Erase reviews from an output folder, and remember only their ids."""

import secrets
from collections.abc import Iterator, Sequence

import pyarrow as pa

from beam_pipeline.store.change import REVIEW_TABLES, Change
from beam_pipeline.store.database import Database, explained, read_sql
from beam_pipeline.store.folder import PARTIAL, Folder
from beam_pipeline.store.store import Store
from khgcn_models.errors import AspectmillError

_REPORT_MARK = b'<meta name="generator" content="aspectmill"'


def forget(location: str, review_ids: Sequence[str]) -> tuple[int, list[str]]:
    """Return how many reviews were erased, and the reports that were deleted."""
    store = Store(location)
    store.check_exists()
    with explained(), store.locked():
        settings = store.settings()
        assert settings  # the lock has finished any first commit
        change = Change(store, settings, f"forget-{secrets.token_hex(8)}")
        with store.database() as database:
            erased = _select(database, review_ids)
            change.add_query("forgotten", database, "from new_forgotten")
            for table in (*REVIEW_TABLES, "versions"):
                change.drop_reviews(table, database, "asked")
        reports = []  # sought last, since `report` takes no lock and may have run meanwhile
        for file, is_report in _copies(store.root):
            change.remove(file)
            reports += [file] * is_report
        change.commit()  # which also deletes the work files and renews the roll-ups
    return erased, reports


def _select(database: Database, review_ids: Sequence[str]) -> int:
    database.from_arrow(pa.table({"review_id": sorted(set(review_ids))})).create("asked")
    database.execute(read_sql(__file__, "forgetting"))
    if unknown := [review_id for (review_id,) in database.sql("from unknown").fetchall()]:
        raise AspectmillError(
            f"No review has the id {', '.join(unknown[:5])}, so nothing was erased. Give values "
            "of reviews.review_id. To find one from your own id:\n"
            "aspectmill query DIR \"select review_id from reviews where source_id = '...'\""
        )
    return len(database.sql("from asked anti join forgotten using (review_id)"))


def _copies(root: Folder) -> Iterator[tuple[str, bool]]:
    """The files that may quote a review: reports, and what a killed command was writing."""
    for file in root.walk():
        if file.lower().endswith((".html", ".htm")) and _REPORT_MARK in root.read(file):
            yield file, True
        elif file.endswith(PARTIAL) and file.rpartition("/")[2].startswith("."):
            yield file, False
