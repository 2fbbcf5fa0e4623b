"""A change to the tables, prepared aside and then committed whole."""

import io
import uuid
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from beam_pipeline.store.database import Database, add_view
from beam_pipeline.store.grouping import by_size
from beam_pipeline.store.store import PENDING, SETTINGS, Journal, Settings, Store, table_folder
from beam_pipeline.store.tables import TABLES, encode, schema

# The tables that hold a review's rows. `reviews` is last, so that it never lists a review whose
# findings are yet to come.
REVIEW_TABLES = ("aspect_terms", "aspect_categories", "sides", "reviews")
_FILE_BYTES = 24_000_000  # of rows in memory
_ROWS_AT_ONCE = 2048


class Change:
    """Steps take effect in the order in which they are asked for."""

    def __init__(self, store: Store, settings: Settings, name: str) -> None:
        self._store, self._settings, self._name = store, settings, name
        self._steps: list[tuple[str | None, str]] = []
        self._put(SETTINGS, settings.model_dump_json(indent=1).encode())

    def add(self, table: str, rows: Iterable[pa.RecordBatch]) -> None:
        """A table with no files gets an empty one, so that readers find its columns."""
        columns = schema(table, self._settings.keep)
        files = 0
        groups = by_size(filter(len, rows), lambda batch: batch.nbytes, _FILE_BYTES)
        for files, group in enumerate(map(pa.Table.from_batches, groups), 1):
            self._put(self._new_file(table, files), encode(group.cast(columns)))
        if not files and table in TABLES and not self._remaining(table):
            self._put(self._new_file(table, 1), encode(columns.empty_table()))

    def add_query(self, table: str, database: Database, sql: str) -> None:
        self.add(table, database.sql(sql).to_arrow_reader(_ROWS_AT_ONCE))

    def remove(self, file: str) -> None:
        self._steps.append((None, file))

    def clear(self, table: str) -> None:
        for file in self._store.files(table):
            self.remove(file)

    def drop_reviews(self, table: str, database: Database, ids: str) -> None:
        """Rewrite the files that hold any `review_id` of the view named `ids`."""
        root, columns = self._store.root, schema(table, self._settings.keep)
        for file in self._store.files(table):
            add_view(database, "one_file", [root.path(file)], columns)
            found = database.sql(
                f"select review_id from one_file semi join {ids} using (review_id)"
            )
            if len(dropped := found.to_arrow_table()["review_id"]):
                rows = pq.read_table(io.BytesIO(root.read(file))).cast(columns)
                self._put(file, encode(rows.filter(~pc.field("review_id").isin(dropped))))

    def commit(self, job: str | None = None) -> None:
        self._store.commit(Journal(run_id=self._name, job=job, steps=self._steps))

    def _new_file(self, table: str, number: int) -> str:
        return f"{table_folder(table)}/{self._name}-{number:05}.parquet"

    def _remaining(self, table: str) -> bool:
        return any((None, file) not in self._steps for file in self._store.files(table))

    def _put(self, target: str, content: bytes) -> None:
        pending = f"{PENDING}/{uuid.uuid4().hex}"
        self._store.root.write(pending, content)
        self._steps.append((pending, target))
