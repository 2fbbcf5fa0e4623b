"""A whole and current view of an output folder, for commands that only read it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from beam_pipeline.rollups.definitions import STORED, define_rollups
from beam_pipeline.store.database import Database, add_view, connect, explained
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.store import JOURNAL, Store
from beam_pipeline.store.tables import TABLES
from khgcn_models.errors import AspectmillError

_TRIES = 8
_Files = dict[str, dict[str, int]]  # table, then path, then checksum


@contextmanager
def snapshot[Result](location: str, read: Callable[[Database], Result]) -> Iterator[Result]:
    """Yield what `read` makes of the tables and roll-ups, while its database is still open.

    No lock is held, so a run may commit meanwhile. If one does, `read` is called again.
    """
    store = Store(location)
    _prepare(store)
    for _ in range(_TRIES):
        if (files := _list(store)) is None:
            continue
        with connect(Folder.at(tempfile.gettempdir()), store.root) as database:
            try:
                with explained():
                    _add_views(database, files, store.root)
                    result = read(database)
            except AspectmillError, OSError:
                if _list(store) == files:
                    raise
                continue
            if _list(store) == files:
                yield result
                return
    raise AspectmillError(f"{location} kept changing while it was read. Try again.")


def _prepare(store: Store) -> None:
    if store.root.has(JOURNAL):
        # If the folder is busy or read-only, `_list` looks past the journal instead.
        with suppress(AspectmillError, OSError), store.locked():
            pass
    store.check_exists()


def _list(store: Store) -> _Files | None:
    """The files as any commit in progress will leave them, or None if one moved just now."""
    root, journal = store.root, store.journal()
    stored = () if journal else STORED  # they lag until the journal is gone
    folders = {name: (root / name).names(".parquet") for name in (*TABLES, *stored)}
    files = {table: {n: f"{table}/{n}" for n in names} for table, names in folders.items()}
    for source, target in journal.steps if journal else ():
        table, _, name = target.partition("/")
        if table in files and source is None:
            files[table].pop(name, None)
        elif table in files and source:
            files[table][name] = source if root.has(source) else target
    try:
        return {
            table: {path: root.fs.checksum(path) for path in map(root.path, named.values())}
            for table, named in files.items()
        }
    except FileNotFoundError:
        return None


def _add_views(database: Database, files: _Files, root: Folder) -> None:
    if lost := [table for table in TABLES if not files[table]]:
        raise AspectmillError(f"{root.url} has lost its table {lost[0]}. Restore it from a backup.")
    for table in TABLES:
        add_view(database, table, list(files[table]), None)
    define_rollups(database)
    for name in filter(files.get, STORED):
        add_view(database, name, list(files[name]), None)
