"""Survey: which input files need reading, and how."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from beam_pipeline.job.spec import Job
from beam_pipeline.reading.columns import resolve
from beam_pipeline.reading.inputs import checksum, find_inputs
from beam_pipeline.reading.reader import Layout, inspect_file
from beam_pipeline.store.store import Store
from khgcn_models.errors import AspectmillError


class InputFile(NamedTuple):
    number: int
    path: str
    fingerprint: str  # of the file's state, and of the way in which it is read
    layout: Layout


@dataclass(frozen=True)
class Survey:
    fingerprints: list[str]  # of every input
    files: list[InputFile]  # those that no earlier run has read as they are now
    skipped: Counter[str]  # what the records of the others come to: known, or rejected


def survey(job: Job, store: Store) -> Survey:
    """Needs no lock: once a file's records are known, they stay known."""
    seen = {} if job.rebuild else {row["fingerprint"]: row for row in store.rows("inputs")}
    found = Survey([], [], Counter())
    for number, path in enumerate(find_inputs(job.inputs, exclude=store.root.url)):
        fingerprint = digest(path, checksum(path), job.reading, job.source)
        found.fingerprints.append(fingerprint)
        if before := seen.get(fingerprint):
            found.skipped.update(known=before["readable"], rejected=before["rejected"])
        else:
            layout = inspect_file(path, job.reading)
            found.files.append(InputFile(number, path, fingerprint, layout))
    stored = store.settings()
    _check_kept(set(job.reading.keep) - set(stored.keep if stored else ()), found.files)
    return found


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _check_kept(new_names: set[str], files: list[InputFile]) -> None:
    """Some files may lack a kept column. If all do, its name is a slip."""
    headers = [file.layout.columns.get("keep", ()) for file in files if file.layout.columns]
    for name in sorted(new_names):
        if headers and not any(resolve(name, header) for header in headers):
            raise AspectmillError(f"No input has a column named {name}. Check --keep {name}.")
