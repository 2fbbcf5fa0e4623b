"""Commit: the driver alone turns the mined files into table files, and `runs` comes last."""

from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa

from beam_pipeline.job.plan import Plan, check_rejects
from beam_pipeline.job.spec import Job
from beam_pipeline.job.work import sql
from beam_pipeline.store.change import REVIEW_TABLES, Change
from beam_pipeline.store.database import Database, quoted
from beam_pipeline.store.store import Settings, Store
from beam_pipeline.store.tables import REVIEW, kept_column, schema
from khgcn_models.errors import AspectmillError


def prepare_commit(
    store: Store,
    database: Database,
    job: Job,
    settings: Settings,
    plan: Plan,
    decided: Counter[str],
) -> Change:
    """Needs the views `staged` and `mined`, and the table `decisions` that `decided` counts."""
    database.execute("set variable run_id = ?", [plan.run_id])
    database.execute(sql("commit_views"))
    counts = _count(database, decided)
    check_rejects(database, "failed", counts["rejected"], counts["records_read"], job)

    change = Change(store, settings, plan.run_id)
    kept = [f"kept[{i}] as {quoted(kept_column(name))}" for i, name in enumerate(settings.keep, 1)]
    for table in REVIEW_TABLES:
        if job.rebuild:
            change.clear(table)
        elif counts["replaced"]:
            change.drop_reviews(table, database, "replaced")
        columns = ", ".join([*REVIEW, *kept]) if table == "reviews" else "*"
        change.add_query(table, database, f"select {columns} from new_{table}")
    for table in ("versions", "rejects"):
        change.add_query(table, database, f"from new_{table}")

    run = {"run_id": plan.run_id, "started_at": plan.started_at, "model": settings.model}
    run |= {"finished_at": datetime.now(UTC), **counts}
    change.add("runs", [pa.RecordBatch.from_pylist([run], schema("runs"))])
    return change


def _count(database: Database, decided: Counter[str]) -> dict[str, int]:
    by_outcome = database.sql("select outcome, count(reason) from mined group by all")
    failed: Counter[str] = Counter(dict(by_outcome.fetchall()))
    if failed["rebuilt"]:
        raise AspectmillError(
            f"The model failed on {failed['rebuilt']:,} stored reviews, which a rebuild would "
            "lose. Nothing was committed. Rebuild with another --model."
        )
    return {
        "records_read": decided.total(),
        "added": decided["added"] - failed["added"],
        "replaced": decided["replaced"] + decided["superseded"] - failed["replaced"],
        "already_known": decided["known"],
        "rejected": decided["rejected"] + failed.total(),
    }
