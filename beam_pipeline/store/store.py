"""An output folder. It changes only through a journal, which any later command replays."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import filelock
from pydantic import BaseModel

from beam_pipeline.store.database import Database, add_view, connect
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.tables import LEDGERS, TABLES, schema
from khgcn_models.errors import AspectmillError, describe

FORMAT = 1
STATE = "_state"
SETTINGS = f"{STATE}/settings.json"
WORK = f"{STATE}/work"
_SPILL = f"{STATE}/spill"
_JOURNAL = f"{STATE}/journal.json"
_Model = TypeVar("_Model", bound=BaseModel)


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

    @contextmanager
    def locked(self) -> Iterator[Journal | None]:
        """Hold the folder, and finish any interrupted commit. Yields its journal."""
        if not self.root.is_local:
            raise AspectmillError(f"{self.root.url} is not a local folder. Give -o a local path.")
        self._check_is_ours()
        Path(self.root.path(STATE)).mkdir(parents=True, exist_ok=True)
        # The system releases this lock when its holder dies, however it dies.
        lock = filelock.FileLock(self.root.path(f"{STATE}/lock"), blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise AspectmillError(
                f"Another aspectmill command is working in {self.root.url}. "
                "Wait for it to end, or choose another folder."
            ) from None
        try:
            self.root.remove(_SPILL)  # a killed command leaves it behind
            yield self._replay() if self.root.has(_JOURNAL) else None
        finally:
            lock.release()

    def settings(self) -> Settings | None:
        """None until a run has been committed."""
        return self._load(SETTINGS, Settings) if self.root.has(SETTINGS) else None

    def files(self, table: str) -> list[str]:
        """Relative to the output folder."""
        folder = table_folder(table)
        return [f"{folder}/{name}" for name in (self.root / folder).names(".parquet")]

    @contextmanager
    def database(self) -> Iterator[Database]:
        """Every table and ledger as a view. The caller holds the lock."""
        with connect(self.root / _SPILL) as database:
            for table in TABLES | LEDGERS:
                add_view(
                    database, table, list(map(self.root.path, self.files(table))), schema(table)
                )
            yield database

    def commit(self, journal: Journal) -> None:
        self.root.write(_JOURNAL, journal.model_dump_json().encode())
        self._replay()

    def _replay(self) -> Journal:
        journal = self._load(_JOURNAL, Journal)
        for source, target in journal.steps:
            if source is None:
                self.root.remove(target)
            elif self.root.has(source):
                self.root.move(source, target)
        # A plan holds only for the tables that it was made against.
        self.root.remove(WORK)
        self.root.remove(_JOURNAL)
        return journal

    def _check_is_ours(self) -> None:
        if self.root.fs.isfile(self.root.url):
            raise AspectmillError(f"{self.root.url} is a file. Give -o a folder.")
        if self.root.has(SETTINGS) or self.root.has(_JOURNAL):
            return
        if taken := [table for table in TABLES if self.files(table)]:
            raise AspectmillError(
                f"{self.root.url} holds {self.files(taken[0])[0]} but no {SETTINGS}, so it is not "
                "a whole aspectmill folder. Restore that file, or choose another folder."
            )

    def _load(self, name: str, model: type[_Model]) -> _Model:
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
