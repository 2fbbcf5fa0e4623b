"""DuckDB over Parquet files, in bounded memory and with no network of its own."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from beam_pipeline.store.folder import Folder
from khgcn_models.errors import AspectmillError, describe

Database = duckdb.DuckDBPyConnection

_GLOB_ESCAPES = str.maketrans({"[": "[[]", "*": "[*]", "?": "[?]"})


@contextmanager
def connect(scratch: Folder, tables: Folder | None = None) -> Iterator[Database]:
    """What does not fit in memory spills to `scratch`, or to a temporary folder for a bucket.

    `tables` is the folder to be read, if `scratch` does not lie in it.
    """
    if scratch.is_local:
        Path(scratch.url).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch.url if scratch.is_local else None) as spill:
        settings = {
            "memory_limit": "512MB",
            "threads": "2",  # each thread needs memory of its own
            "temp_directory": spill,
            "autoinstall_known_extensions": "false",
        }
        with duckdb.connect(config=dict(settings)) as database:
            database.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
            if not (read := tables or scratch).is_local:
                database.register_filesystem(read.fs)
            yield database


@contextmanager
def explained() -> Iterator[None]:
    """DuckDB and Arrow raise types of their own for a full disk or a damaged file."""
    try:
        yield
    except (duckdb.Error, pa.ArrowException) as error:
        cause = describe(error).partition(" LINE 1:")[0]  # what follows is our SQL
        raise AspectmillError(
            f"{cause}.\nCheck the free disk space, or restore the file named from a backup. "
            "Then run the same command again."
        ) from None


def add_view(database: Database, name: str, paths: Sequence[str], schema: pa.Schema) -> None:
    """A view of the files, or of no rows if there are none."""
    if paths:
        # DuckDB would read a folder named "out[1]" as a glob, and "day=1" as a column.
        literal = [path.translate(_GLOB_ESCAPES) for path in paths]
        database.read_parquet(literal, hive_partitioning=False).create_view(name)
    else:
        database.from_arrow(schema.empty_table()).create_view(name)


def read_sql(module: str, name: str) -> str:
    """A file in the `sql` folder beside a module's `__file__`."""
    return (Path(module).with_name("sql") / f"{name}.sql").read_text(encoding="utf-8")


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
