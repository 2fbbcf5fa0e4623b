"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyarrow.parquet import ParquetFile

from beam_pipeline.reading.rows import Row, Unreadable, flatten
from beam_pipeline.reading.streams import open_bytes


@dataclass(frozen=True)
class Parquet:
    header: tuple[str, ...] = ()

    def rows(self, path: str) -> Iterator[Row | Unreadable]:
        with open_bytes(path) as stream:
            file = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            for batch in file.iter_batches(1024, use_threads=False):
                yield from map(flatten, batch.to_pylist())
