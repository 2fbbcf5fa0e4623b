"""`--dry-run`: stage and plan in a temporary folder, and leave the output folder alone."""

import tempfile
from collections.abc import Callable
from dataclasses import replace

from beam_pipeline.commands.terminal import columns
from beam_pipeline.job.plan import check_rejects, decide, tally
from beam_pipeline.job.settings import agreed, settings_of
from beam_pipeline.job.spec import Job
from beam_pipeline.job.stage import stage
from beam_pipeline.job.summary import describe_counts, describe_inputs, describe_statuses
from beam_pipeline.job.survey import survey
from beam_pipeline.job.work import sql
from beam_pipeline.store.database import Database, explained
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.store import Store


def preview(job: Job, show: Callable[[str], None]) -> None:
    """Whatever would refuse the run is raised, after as much as can be shown."""
    with explained(), tempfile.TemporaryDirectory() as temporary:
        scratch = Folder.at(temporary)
        store = Store(job.output or scratch.path("empty"))
        inputs = survey(replace(job, rebuild=True), store)  # files read before are shown too
        show(describe_inputs(inputs))
        settings = agreed(store, job, settings_of(job))
        stage(replace(job, beam_options=()), inputs.files, settings.keep, scratch)
        with store.database(scratch) as database:
            decided = decide(database, job, inputs.files, scratch)
            for query in ("sample_records", "sample_rejects"):
                if table := _table(database, query):
                    show(f"\n{table}")
            show(f"\nReadable: {describe_statuses(database, 'staged')}.")
            show(f"A run would give: {describe_counts(*tally(decided).values())}")
            check_rejects(database, "staged", decided["rejected"], decided.total(), job)
    show("This was a dry run: nothing was written.")


def _table(database: Database, query: str) -> str:
    found = database.sql(sql(query))
    rows = [["" if cell is None else str(cell) for cell in row] for row in found.fetchall()]
    return columns(found.columns, rows)
