"""Stage: read each input file into chunks of records, each with its identity."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import apache_beam as beam

from beam_pipeline.job.runners import Phase, execute
from beam_pipeline.job.spec import Job
from beam_pipeline.job.survey import InputFile
from beam_pipeline.job.work import WorkFiles
from beam_pipeline.reading.inputs import size
from beam_pipeline.reading.reader import read_file
from beam_pipeline.reading.records import Record, Reject
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.grouping import by_size
from khgcn_models.markup import storable

Row = dict[str, Any]
_CHUNK_CHARACTERS = 1_000_000
_DONE = ".done"  # written after a file's last chunk
_ROW_OVERHEAD = 50  # counted as characters, so that rows with no text still fill a chunk
_FEW_FILES, _FEW_BYTES = 500, 5_000_000  # these are read sooner than workers would start


class StageFiles(beam.PTransform):  # type: ignore[type-arg]
    def __init__(self, job: Job, keep: tuple[str, ...], staged: WorkFiles) -> None:
        super().__init__()
        self._settings = job, keep, staged

    def expand(self, files: Any) -> Any:
        return files | "ReadRecords" >> beam.Map(_stage_file, *self._settings)


def stage(job: Job, files: list[InputFile], keep: tuple[str, ...], work: Folder) -> None:
    staged = WorkFiles(work, "staged")

    def unfinished() -> list[InputFile]:
        done = set(staged.folder.names(_DONE))
        return [file for file in files if f"{file.number}{_DONE}" not in done]

    if len(files) < _FEW_FILES and sum(size(file.path) for file in files) < _FEW_BYTES:
        job = replace(job, workers=1)
    # Every task carries the job, and a shell may have expanded its inputs to thousands.
    execute(
        Phase(StageFiles(replace(job, inputs=()), keep, staged), unfinished, staged.folder), job
    )


def by_characters(rows: Iterable[Row], limit: int) -> Iterator[list[Row]]:
    return by_size(rows, lambda row: len(row.get("text", "")) + _ROW_OVERHEAD, limit)


def _stage_file(file: InputFile, job: Job, keep: tuple[str, ...], staged: WorkFiles) -> None:
    place = {"file_number": file.number, "fingerprint": file.fingerprint}
    place |= {"source_file": storable(file.path), "source": storable(job.source)}
    rows = (place | _row(record, job, keep) for record in read_file(file.path, file.layout))
    for number, chunk in enumerate(by_characters(rows, _CHUNK_CHARACTERS)):
        staged.write(f"{file.number:07}-{number:07}", chunk)
    staged.folder.write(f"{file.number}{_DONE}", b"")


def _row(record: Record | Reject, job: Job, keep: tuple[str, ...]) -> Row:
    if isinstance(record, Reject):
        return {"record_number": record.record_number, "reason": record.reason}
    r = record
    time = r.created_at.isoformat() if r.created_at else None
    rating = None if r.rating is None else float(r.rating)
    content = _hash(job.source, r.source_id, r.author, r.product, time, rating, r.text)
    keyed = job.reading.id_column is not None and r.source_id is not None
    return {
        "review_id": _hash(job.source, r.source_id) if keyed else content,
        "version": content if keyed else None,
        "anonymous": r.source_id is None and r.author is None,
        "record_number": r.record_number,
        "source_id": r.source_id,
        "product": r.product,
        "created_at": r.created_at,
        "rating": r.rating,
        "stars": r.stars,
        "text": r.text,
        "is_repost": r.is_repost,
        "body_start": r.body_start,
        # Telling the language is slow, and can wait for mining, which known reviews never reach.
        "status": r.status if job.dry_run else None,
        "pros": r.pros,
        "cons": r.cons,
        "kept": [r.kept.get(name) for name in keep],
    }


def _hash(*fields: str | float | None) -> str:
    """Stored folders depend on this: the same fields must give the same id in every release."""
    return hashlib.blake2b(json.dumps(fields).encode(), digest_size=16).hexdigest()
