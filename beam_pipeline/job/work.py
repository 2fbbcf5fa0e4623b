"""The files that pass between a run's phases, kept outside the table folders."""

import io
from collections.abc import Iterable
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from beam_pipeline.store.database import Database, add_view, read_sql
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.tables import CATEGORY, REVIEW, SIDES, TERM

# Not ".parquet", so that a glob over the whole output folder does not meet them.
SUFFIX = ".rows"

_CARRIED = {**REVIEW, **SIDES, "kept": pa.list_(pa.string()), "version": pa.string()}
_CARRIED |= {"body_start": pa.int32()}
_SCHEMAS = {
    # One row per input record. Those that could not be read have a `reason`.
    "staged": _CARRIED
    | {"file_number": pa.int64(), "fingerprint": pa.string()}
    | {"anonymous": pa.bool_(), "reason": pa.string()},
    # One row per review to analyse.
    "units": _CARRIED | {"outcome": pa.string()},
    # The same with its findings, or with the `reason` that the model gave none.
    "mined": _CARRIED
    | {"outcome": pa.string(), "reason": pa.string()}
    | {"terms": pa.list_(pa.struct(TERM)), "categories": pa.list_(pa.struct(CATEGORY))},
}


class WorkFiles:
    def __init__(self, work: Folder, phase: str) -> None:
        self.folder, self._phase, self.schema = work / phase, phase, pa.schema(_SCHEMAS[phase])

    def names(self) -> list[str]:
        return [name.removesuffix(SUFFIX) for name in self.folder.names(SUFFIX)]

    def write(self, name: str, rows: list[dict[str, Any]]) -> None:
        buffer = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(rows, self.schema), buffer, write_statistics=False)
        self.folder.write(name + SUFFIX, buffer.getvalue())

    def read(self, name: str) -> list[dict[str, Any]]:
        file = pq.ParquetFile(io.BytesIO(self.folder.read(name + SUFFIX)))
        rows: list[dict[str, Any]] = file.read(use_threads=False).to_pylist()
        return rows

    def remove(self, name: str) -> None:
        self.folder.remove(name + SUFFIX)

    def add_view(self, database: Database, names: Iterable[str]) -> None:
        paths = [self.folder.path(name + SUFFIX) for name in names]
        add_view(database, self._phase, paths, self.schema)


sql = partial(read_sql, __file__)
