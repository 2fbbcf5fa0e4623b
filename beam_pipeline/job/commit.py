"""Commit: the driver alone turns the mined files into table files, and `runs` comes last."""

from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa

from beam_pipeline.job.plan import Plan, check_rejects, tally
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
    """Needs the views that `decide` adds and the view `mined`. `decided` counts the decisions."""
    database.execute("set variable run_id = ?", [plan.run_id])
    database.execute(sql("commit_views"))
    counts = tally(_less_unmined(database, decided))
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
    for table in ("versions", "rejects", "readings", "inputs"):
        change.add_query(table, database, f"from new_{table}")

    run = {"run_id": plan.run_id, "started_at": plan.started_at, "model": settings.model}
    run |= {"finished_at": datetime.now(UTC), **counts}
    change.add("runs", [pa.RecordBatch.from_pylist([run], schema("runs"))])
    return change


def _less_unmined(database: Database, decided: Counter[str]) -> Counter[str]:
    by_outcome = "select outcome, count(*), min(review_id) from unmined group by all"
    counts = decided.copy()
    for outcome, failed, example in database.sql(by_outcome).fetchall():
        if outcome == "rebuilt":
            raise AspectmillError(
                f"The model failed on {failed:,} of the stored reviews, such as {example}, and a "
                "rebuild would lose them. Nothing was committed. Rebuild with another --model, or "
                "erase them with `aspectmill forget`."
            )
        counts.update({outcome: -failed, "rejected": failed})
    return counts
