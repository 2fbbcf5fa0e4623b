"""A run from start to finish."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime

from beam_pipeline.job.commit import prepare_commit
from beam_pipeline.job.mine import MineUnits
from beam_pipeline.job.plan import Plan, check_rejects, decide, write_units
from beam_pipeline.job.progress import say, watching
from beam_pipeline.job.runners import Phase, execute
from beam_pipeline.job.settings import agreed, settings_of
from beam_pipeline.job.spec import Job
from beam_pipeline.job.stage import stage
from beam_pipeline.job.summary import describe_inputs, summarize
from beam_pipeline.job.survey import Survey, digest, survey
from beam_pipeline.job.work import WorkFiles
from beam_pipeline.store.database import explained
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.store import Settings, Store
from khgcn_models.errors import AspectmillError

_PLANS = "plans"
_PLAN = "plan.json"


def run(job: Job) -> str:
    """Return the summary. After any failure or kill, the same job picks up its finished work."""
    store = Store(job.output)
    with explained():
        inputs = survey(job, store)
        say(describe_inputs(inputs))
        wanted = settings_of(job)
        for bundle in job.model.bundles().values() if job.model.triton else ():
            job.model.backend(bundle)  # a missing server fails the run before any work is done
        # All that decides the rows. Workers, runner and server can change between tries.
        key = digest(inputs.fingerprints, job.rebuild, wanted)

        with store.locked() as finished:
            if finished and finished.job == key:  # this very job was killed while committing
                run_id = finished.run_id
            else:
                run_id = _run_phases(job, inputs, store, agreed(store, job, wanted), key)
            with store.database() as database:
                return summarize(database, run_id, job.output)


def _run_phases(job: Job, inputs: Survey, store: Store, settings: Settings, key: str) -> str:
    started_at = datetime.now(UTC)
    work = _own_work(store, digest(key, [file.number for file in inputs.files]))
    stage(job, inputs.files, settings.keep, work)

    with store.database() as database:
        decided = decide(database, job, inputs.files, work) + inputs.skipped
        check_rejects(database, "staged", decided["rejected"], decided.total(), job)
        if not work.has(_PLAN):
            run_id = f"{started_at:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"
            units = write_units(database, job, settings, WorkFiles(work, "units"))
            plan = Plan(run_id=run_id, started_at=started_at, units=units)
            work.write(_PLAN, plan.model_dump_json().encode())
    plan = Plan.model_validate_json(work.read(_PLAN))

    mined = WorkFiles(store.work, "mined")
    _mine(job, plan, WorkFiles(work, "units"), mined)

    with store.database() as database:
        decide(database, job, inputs.files, work)  # afresh, to leave the workers its memory
        mined.add_view(database, plan.units)
        try:
            change = prepare_commit(store, database, job, settings, plan, decided)
        except AspectmillError:
            # The next try must mine again what the model failed on, or it would fail alike.
            for name in plan.units:
                if any(row["reason"] for row in mined.read(name)):
                    mined.remove(name)
            raise
    change.commit(key)
    return plan.run_id


def _own_work(store: Store, name: str) -> Folder:
    """Another job's plan is of no use. What it mined may be, and lies elsewhere."""
    plans = store.work / _PLANS
    for other in set(plans.names()) - {name}:
        plans.remove(other)
    return plans / name


def _mine(job: Job, plan: Plan, units: WorkFiles, mined: WorkFiles) -> None:
    def unfinished() -> list[str]:
        done = set(mined.names())
        return [name for name in plan.units if name not in done]

    if not (left := len(unfinished())):
        return
    model = replace(job.model, cores=max(job.workers // left, 1))
    total = sum(plan.units.values())
    with watching(lambda: total - sum(plan.units[name] for name in unfinished()), total):
        execute(Phase(MineUnits(model, units, mined), unfinished, mined.folder), job)
