"""Survey: which input files need reading, and how."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from beam_pipeline.job.spec import Job
from beam_pipeline.reading.columns import resolve
from beam_pipeline.reading.conventions import Proof
from beam_pipeline.reading.inputs import checksum, find_inputs
from beam_pipeline.reading.reader import Layout, examine_file, settled
from beam_pipeline.store.store import Store
from khgcn_models.errors import AspectmillError


class InputFile(NamedTuple):
    number: int
    path: str
    fingerprint: str  # of the file's state, and of the way in which it is read
    layout: Layout
    reading: dict[str, Any]  # its row in the ledger `readings`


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
        fingerprint = digest(path, state := checksum(path), job.reading, job.source)
        found.fingerprints.append(fingerprint)
        if before := seen.get(fingerprint):
            found.skipped.update(known=before["readable"], rejected=before["rejected"])
        else:
            layout = examine_file(path, job.reading)
            reading = _reading(job, path, state, layout)
            found.files.append(InputFile(number, path, fingerprint, layout, reading))
    if found.files:
        proofs = _proofs([*store.rows("readings"), *(file.reading for file in found.files)])
        found.files[:] = [
            file._replace(layout=settled(file.path, file.layout, proofs[file.reading["kind"]]))
            for file in found.files
        ]
    stored = store.settings()
    _check_kept(set(job.reading.keep) - set(stored.keep if stored else ()), found.files)
    return found


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _reading(job: Job, path: str, state: int, layout: Layout) -> dict[str, Any]:
    chosen = {role: names for role, names in layout.columns.items() if role != "keep"}
    rating, time = layout.chosen("rating"), layout.chosen("time")
    return {
        # Under another source or product, a file is meant to give other reviews.
        "file": digest(path, state, job.source, job.reading.product),
        "options": digest(replace(job.reading, keep=(), rating_scale=None)),
        "kind": digest(job.source, sorted(layout.source.header) or chosen, rating, time),
        **asdict(layout.proof),
    }


def _proofs(readings: list[dict[str, Any]]) -> dict[str, Proof]:
    proofs: dict[str, Proof] = defaultdict(Proof)
    for row in readings:
        proofs[row["kind"]] |= Proof(row["highest"], row["day_first"], row["month_first"])
    return proofs


def _check_kept(new_names: set[str], files: list[InputFile]) -> None:
    """Some files may lack a kept column. If all do, its name is a slip."""
    headers = [file.layout.columns.get("keep", ()) for file in files if file.layout.columns]
    for name in sorted(new_names):
        if headers and not any(resolve(name, header) for header in headers):
            raise AspectmillError(f"No input has a column named {name}. Check --keep {name}.")
