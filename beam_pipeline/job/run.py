"""A run from start to finish."""

import hashlib
import secrets
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import fsspec

from beam_pipeline.job.commit import prepare_commit
from beam_pipeline.job.mine import MineUnits
from beam_pipeline.job.plan import Plan, check_rejects, decide, write_units
from beam_pipeline.job.progress import say, watching
from beam_pipeline.job.runners import execute
from beam_pipeline.job.spec import Job
from beam_pipeline.job.stage import InputFile, Stage
from beam_pipeline.job.summary import describe_inputs, summarize
from beam_pipeline.job.work import WorkFiles
from beam_pipeline.reading.columns import resolve
from beam_pipeline.reading.inputs import find_inputs
from beam_pipeline.reading.reader import inspect_file
from beam_pipeline.store.database import Database
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.store import WORK, Settings, Store
from khgcn_models.errors import AspectmillError

_PLAN = "plan.json"


def run(job: Job) -> str:
    """Return the summary. After any failure or kill, the same job picks up its finished work."""
    store = Store(job.output)
    paths = find_inputs(job.inputs, exclude=store.root.url)
    files = [InputFile(n, path, inspect_file(path, job.reading)) for n, path in enumerate(paths)]
    say(describe_inputs(files))
    _check_kept(job, files)
    bundle = job.model.bundle()
    if job.model.triton:
        job.model.backend(bundle)  # a missing server fails the run before any work is done
    keep = tuple(dict.fromkeys(job.reading.keep))
    wanted = Settings(model=bundle.label, scheme=dict(job.model.scheme), keep=keep)
    key = _job_key(job, wanted, paths)

    with store.locked() as finished:
        if finished and finished.job == key:  # this very job was killed while committing
            run_id = finished.run_id
        else:
            settings = wanted if job.rebuild else _agreed(store, wanted)
            run_id = _run_phases(job, files, store, settings, key)
        with store.database() as database:
            return summarize(database, run_id, job.output)


def _run_phases(
    job: Job, files: list[InputFile], store: Store, settings: Settings, key: str
) -> str:
    work, started_at = store.work / key, datetime.now(UTC)
    if not (resumed := work.has(_PLAN)):
        store.root.remove(WORK)
        execute(Stage(job, settings.keep, work), lambda: files, job.workers, job.beam_options)

    with store.database() as database:
        decided = _decide(database, job, work)
        if not resumed:
            run_id = f"{started_at:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"
            units = write_units(database, job, settings.keep, run_id, WorkFiles(work, "units"))
            plan = Plan(run_id=run_id, started_at=started_at, units=units)
            work.write(_PLAN, plan.model_dump_json().encode())
        plan = Plan.model_validate_json(work.read(_PLAN))
        _mine(job, plan, work)
        WorkFiles(work, "mined").add_view(database)
        change = prepare_commit(store, database, job, settings, plan, decided)
    change.commit(key)
    return plan.run_id


def _decide(database: Database, job: Job, work: Folder) -> Counter[str]:
    WorkFiles(work, "staged").add_view(database)
    decided = decide(database, job)
    check_rejects(database, "staged", decided["rejected"], decided.total(), job)
    return decided


def _mine(job: Job, plan: Plan, work: Folder) -> None:
    mined = WorkFiles(work, "mined")

    def unfinished() -> list[str]:
        return sorted(plan.units.keys() - mined.names())

    if not (left := len(unfinished())):
        return
    model = replace(job.model, threads=max(job.workers // left, 1))
    with watching(lambda: sum(plan.units[n] for n in mined.names()), sum(plan.units.values())):
        execute(MineUnits(model, work), unfinished, job.workers, job.beam_options)
    if left := len(unfinished()):
        raise AspectmillError(
            f"The runner ended with {left:,} units of work undone, and nothing was committed. "
            f"Check that every worker can write to {job.output}, then run the same command again."
        )


def _check_kept(job: Job, files: list[InputFile]) -> None:
    """Some files may lack a kept column. If all do, its name is a slip."""
    headers = [file.layout.columns.get("keep", ()) for file in files if file.layout.columns]
    for name in job.reading.keep:
        if headers and not any(resolve(name, header) for header in headers):
            raise AspectmillError(f"No input has a column named {name}. Check --keep {name}.")


def _agreed(store: Store, wanted: Settings) -> Settings:
    """Rows made in different ways must not be mixed. The order of names makes no difference."""
    stored = store.settings() or wanted
    for what, before, now in (
        ("the model", {stored.model}, {wanted.model}),
        ("the categories", _entries(stored.scheme), _entries(wanted.scheme)),
        ("the kept columns", set(stored.keep), set(wanted.keep)),
    ):
        if before != now:
            only = [", ".join(sorted(side)) or "nothing" for side in (before - now, now - before)]
            raise AspectmillError(
                f"This run differs from {store.root.url} in {what}: only the folder has {only[0]}, "
                f"and only this run has {only[1]}. Use the folder's settings, or add --rebuild to "
                "analyse its stored reviews again with these."
            )
    return stored


def _entries(scheme: dict[str, str]) -> set[str]:
    return {f"{name} ({text})" if text else name for name, text in scheme.items()}


def _job_key(job: Job, settings: Settings, paths: list[str]) -> str:
    """Everything that decides the rows. Workers, runner and server can change between tries."""
    checksums = [(path, fsspec.url_to_fs(path)[0].checksum(path)) for path in paths]
    content = repr((checksums, job.reading, job.source, job.rebuild, settings))
    return hashlib.sha256(content.encode(errors="backslashreplace")).hexdigest()[:16]
