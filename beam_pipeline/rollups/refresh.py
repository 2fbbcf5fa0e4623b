"""Bring the roll-ups' Parquet files up to date with the tables."""

import pyarrow as pa

from beam_pipeline.rollups.definitions import STORED, compute_shared, define_rollups
from beam_pipeline.store.database import Database
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.tables import encode

_ROWS_PER_FILE = 100_000


def refresh_rollups(root: Folder, database: Database) -> None:
    """Safe to repeat. The caller holds the lock, and `database` has the tables as views."""
    define_rollups(database)
    compute_shared(database)
    for name in STORED:
        _write(root / name, database.sql(f"from {name}").to_arrow_reader(_ROWS_PER_FILE))


def _write(folder: Folder, rows: pa.RecordBatchReader) -> None:
    stale = set(folder.names(".parquet"))
    batch, number = next(rows, pa.RecordBatch.from_pylist([], rows.schema)), 1
    while batch is not None:
        name, content = f"part-{number:05}.parquet", encode(pa.Table.from_batches([batch]))
        if name not in stale or folder.read(name) != content:  # spare BI tools a reload
            folder.write(name, content)
        stale.discard(name)
        batch, number = next(rows, None), number + 1
    for name in stale:
        folder.remove(name)
