"""An output folder. It changes only through a journal, which any later command replays."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow.parquet as pq
from pydantic import BaseModel

from beam_pipeline.rollups.definitions import STORED
from beam_pipeline.rollups.refresh import refresh_rollups
from beam_pipeline.store.database import Database, add_view, connect
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.lock import hold
from beam_pipeline.store.tables import LEDGERS, TABLES, schema
from khgcn_models.errors import AspectmillError, describe

FORMAT = 1
STATE = "_state"
SETTINGS = f"{STATE}/settings.json"
WORK = f"{STATE}/work"
PENDING = f"{WORK}/commit"
_SPILL = f"{STATE}/spill"
JOURNAL = f"{STATE}/journal.json"


class Settings(BaseModel, frozen=True):
    """What every row in the folder was made with."""

    format: int = FORMAT
    model: str
    scheme: dict[str, str]
    keep: tuple[str, ...]


class _Format(BaseModel):
    format: int


class Journal(BaseModel):
    """Steps that are safe to repeat. Paths are relative to the output folder."""

    format: int = FORMAT
    run_id: str
    job: str | None
    steps: list[tuple[str | None, str]] = []  # move the first to the second; None removes it


class Store:
    def __init__(self, location: str) -> None:
        self.root = Folder.at(location)
        self.work = self.root / WORK
        self._confirm_lock: Callable[[], None] = lambda: None

    @contextmanager
    def locked(self) -> Iterator[Journal | None]:
        """Hold the folder, and finish any interrupted commit. Yields its journal."""
        self._check_is_ours()
        with hold(self.root / STATE, self.root.url) as self._confirm_lock:
            self.root.remove(_SPILL)  # a killed command leaves it behind
            finished = self._replay() if self.root.has(JOURNAL) else None
            self.root.remove(PENDING)  # prepared, and never committed
            self._check_is_whole()
            yield finished

    def settings(self) -> Settings | None:
        """None until a run has been committed."""
        return self._load(SETTINGS, Settings) if self.root.has(SETTINGS) else None

    def check_exists(self) -> None:
        # A first commit moves the settings in before it removes its journal.
        pending = self.root.has(JOURNAL)
        if not (self.settings() or pending):
            raise AspectmillError(
                f"{self.root.url} is not an aspectmill folder: it has no {SETTINGS}. "
                "Name the folder that a finished `aspectmill run` was given with -o."
            )

    def journal(self) -> Journal | None:
        """That of a commit in progress, which may end at any moment."""
        try:
            return self._load(JOURNAL, Journal)
        except AspectmillError:
            if self.root.has(JOURNAL):
                raise
            return None

    def files(self, table: str) -> list[str]:
        """Relative to the output folder."""
        return self._parquet(table_folder(table))

    def rows(self, ledger: str) -> Iterator[dict[str, Any]]:
        self._check_is_ours()
        for file in self.files(ledger):
            yield from pq.ParquetFile(io.BytesIO(self.root.read(file))).read().to_pylist()

    @contextmanager
    def database(self, scratch: Folder | None = None) -> Iterator[Database]:
        """Every table and ledger as a view. The caller holds the lock, or gives a `scratch`."""
        with connect(scratch or self.root / _SPILL, self.root) as database:
            for table in TABLES | LEDGERS:
                add_view(
                    database, table, list(map(self.root.path, self.files(table))), schema(table)
                )
            yield database

    def commit(self, journal: Journal) -> None:
        self._confirm_lock()
        self.root.write(JOURNAL, journal.model_dump_json().encode())
        self._replay()

    def _replay(self) -> Journal:
        journal = self._load(JOURNAL, Journal)
        for source, target in journal.steps:
            self._confirm_lock()
            if source is None:
                self.root.remove(target)
            elif self.root.has(source):
                self.root.move(source, target)
        # A plan holds only for the tables that it was made against. On a full disk, this also
        # makes room for the roll-ups.
        self.root.remove(WORK)
        with self.database() as database:
            refresh_rollups(self.root, database)
        self._confirm_lock()
        self.root.remove(JOURNAL)
        return journal

    def _check_is_ours(self) -> None:
        if self.root.is_local and self.root.fs.isfile(self.root.url):
            raise AspectmillError(f"{self.root.url} is a file. Give -o a folder.")
        if self.settings():  # which also checks the format
            return
        found = [file for table in (*TABLES, *STORED) for file in self._parquet(table)]
        if found and not (self.root.has(JOURNAL) or self.root.has(SETTINGS)):
            raise AspectmillError(
                f"{self.root.url} holds {found[0]} but no {SETTINGS}, so it is not a whole "
                "aspectmill folder. Restore that file, or choose another folder."
            )

    def _check_is_whole(self) -> None:
        """The ledgers would keep a deleted table's reviews from ever being added again."""
        if self.root.has(SETTINGS) and (gone := [t for t in TABLES if not self.files(t)]):
            raise AspectmillError(
                f"{self.root.url} has lost its table {gone[0]}. Restore it from a backup, or "
                "delete the whole folder to start again."
            )

    def _parquet(self, folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in (self.root / folder).names(".parquet")]

    def _load[Model: BaseModel](self, name: str, model: type[Model]) -> Model:
        content = self.root.read(name)
        try:
            if (found := _Format.model_validate_json(content).format) > FORMAT:
                raise AspectmillError(
                    f"{self.root.url} has format {found}, and this aspectmill reads formats up to "
                    f"{FORMAT}. Upgrade aspectmill."
                )
            return model.model_validate_json(content)
        except ValueError as error:
            raise AspectmillError(
                f"{self.root.path(name)} is damaged: {describe(error)}. "
                "Restore it from a backup, or run into a new folder."
            ) from None


def table_folder(table: str) -> str:
    return table if table in TABLES else f"{STATE}/{table}"
