"""Plan: decide what becomes of each staged record, and freeze the work as units."""

import itertools
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import pyarrow as pa
from pydantic import BaseModel

from beam_pipeline.job.spec import Job
from beam_pipeline.job.stage import Row, by_characters
from beam_pipeline.job.survey import InputFile, digest
from beam_pipeline.job.work import WorkFiles, sql
from beam_pipeline.store.database import Database, quoted
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.store import Settings
from beam_pipeline.store.tables import REVIEW, kept_column, schema
from khgcn_models.errors import AspectmillError

_UNIT_CHARACTERS = 100_000  # about two seconds of one core


class Plan(BaseModel):
    run_id: str
    started_at: datetime
    units: dict[str, int]  # name -> reviews


def decide(database: Database, job: Job, files: list[InputFile], work: Folder) -> Counter[str]:
    """Add the views `staged` and `surveyed` and the table `decisions`, and count the outcomes."""
    staged = WorkFiles(work, "staged")
    staged.add_view(database, staged.names())
    if job.reading.id_column and (clash := database.execute(sql("key_clash")).fetchone()):
        file, key, first, last = clash
        raise AspectmillError(
            f"In {file}, {job.reading.id_column} is not a key: between records {first} and {last}, "
            f"{key!r} holds different texts or products. "
            "Leave out --id-column to keep every record."
        )
    database.execute(sql("decide"))
    _check_not_doubled(database, files)
    counts = database.sql(
        "select outcome, count(*) from decisions group by all "
        "union all select 'rejected', count(reason) from staged"
    )
    return Counter(dict(counts.fetchall()))


def _check_not_doubled(database: Database, files: list[InputFile]) -> None:
    rows = [file.reading | {"file_number": file.number} for file in files]
    columns = schema("readings").append(pa.field("file_number", pa.int64()))
    database.from_arrow(pa.Table.from_pylist(rows, columns)).create_view("surveyed")
    if doubled := database.execute(sql("doubled")).fetchone():
        number, added = doubled
        path = next(file.path for file in files if file.number == number)
        raise AspectmillError(
            f"{path} is stored already, read with other options. With these, {added:,} of its "
            "records would be stored a second time, even with --rebuild. Use the earlier options, "
            "or run into a new folder with -o. To keep both readings, give another --source."
        )


def tally(decided: Counter[str]) -> dict[str, int]:
    """The counts of a `runs` row. A version that this same run replaces counts as replaced."""
    return {
        "records_read": decided.total(),
        "added": decided["added"],
        "replaced": decided["replaced"] + decided["superseded"],
        "already_known": decided["known"],
        "rejected": decided["rejected"],
    }


def check_rejects(database: Database, view: str, rejected: int, read: int, job: Job) -> None:
    if not rejected or rejected / read <= job.max_rejects:
        return
    found = database.execute(sql("first_reject"), [view]).fetchone()
    example = " The first is record {1} of {0}: {2}.".format(*found) if found else ""
    raise AspectmillError(
        f"{rejected:,} of {read:,} records were rejected, which is over the limit of "
        f"{job.max_rejects * 100:g}%.{example}\nNothing was committed. Mend the input, or raise "
        "the limit, for example: --max-rejects 1"
    )


def write_units(
    database: Database, job: Job, settings: Settings, units: WorkFiles
) -> dict[str, int]:
    """A unit is named by its content, so what was mined is reused even if the inputs have grown."""
    rows = _rows(database, "new_reviews")
    if job.rebuild:
        _add_stored_view(database, settings.keep)
        rows = itertools.chain(_rows(database, "stored_reviews"), rows)
    sizes = {}
    for unit in by_characters(rows, _UNIT_CHARACTERS):
        name = digest(settings, unit)
        units.write(name, unit)
        sizes[name] = len(unit)
    return sizes


def _add_stored_view(database: Database, keep: tuple[str, ...]) -> None:
    present = {column.lower() for column in database.table("reviews").columns}
    kept = [quoted(name) if name.lower() in present else "null" for name in map(kept_column, keep)]
    columns = [*REVIEW, f"[{', '.join(kept)}]::varchar[] as kept"]
    database.sql(f"select {', '.join(columns)} from reviews").create_view("stored")


def _rows(database: Database, query: str) -> Iterator[Row]:
    for batch in database.sql(sql(query)).to_arrow_reader(1024):
        yield from batch.to_pylist()
