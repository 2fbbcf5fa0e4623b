"""A folder, local or in a bucket, in which no reader ever meets a partial file."""

import os
import posixpath
import uuid
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from beam_pipeline.reading.locations import locate
from khgcn_models.errors import reworded

PARTIAL = ".partial"  # ends the name of a local file while it is being written


@dataclass(frozen=True)
class Folder:
    url: str  # absolute; a plain path if it is local

    @classmethod
    def at(cls, location: str) -> Folder:
        fs, path = locate(location)
        return cls(path if isinstance(fs, LocalFileSystem) else fs.unstrip_protocol(path))

    def __truediv__(self, name: str) -> Folder:
        return Folder(self.path(name))

    @property
    def fs(self) -> Any:
        return locate(self.url)[0]

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def path(self, name: str) -> str:
        return posixpath.join(self.url, name)

    def names(self, suffix: str = "") -> list[str]:
        """The sorted names of the entries directly inside, hidden ones aside."""
        with self._explained("list"):
            try:
                names = map(posixpath.basename, self.fs.ls(self.url, detail=False))
            except FileNotFoundError:
                return []
        return sorted(name for name in names if name.endswith(suffix) and name[:1] not in ".")

    def walk(self) -> list[str]:
        """Every file at any depth, hidden ones too, relative to this folder."""
        fs, base = locate(self.url)
        with self._explained("list"):
            return [posixpath.relpath(file, base) for file in fs.find(base)]

    def has(self, name: str) -> bool:
        with self._explained("list"):
            return bool(self.fs.exists(self.path(name)))

    def read(self, name: str) -> bytes:
        with self._explained("read from"):
            return bytes(self.fs.cat_file(self.path(name)))

    def write(self, name: str, content: bytes) -> None:
        with self._explained("write to"):
            if not self.is_local:  # an object appears whole or not at all
                self.fs.pipe_file(self.path(name), content)
                return
            target = Path(self.path(name))
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
            try:
                with partial.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                _rename(partial, target)
            finally:
                partial.unlink(missing_ok=True)

    def create(self, name: str, content: bytes) -> bool:
        """Write an object unless it exists. Of several callers, the bucket lets one succeed."""
        with self._explained("write to"):
            try:
                self.fs.pipe_file(self.path(name), content, mode="create")
            except OSError:  # servers differ in how they say that it exists
                if self.has(name):
                    return False
                raise
        return True

    def move(self, source: str, target: str) -> None:
        with self._explained("write to"):
            if self.is_local:
                Path(self.path(target)).parent.mkdir(parents=True, exist_ok=True)
                _rename(Path(self.path(source)), Path(self.path(target)))
            else:
                self.fs.cp_file(self.path(source), self.path(target))
                self.fs.rm_file(self.path(source))

    def remove(self, name: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        path = self.path(name)
        with self._explained("delete from"):
            if not self.is_local:
                for file in self.fs.find(path):  # `rm` would read the path as a glob
                    self.fs.rm_file(file)
            elif self.has(name):
                self.fs.rm(path, recursive=True)

    def _explained(self, action: str) -> AbstractContextManager[None]:
        check = "the bucket, its endpoint" if "://" in self.url else "the free disk space"
        remedy = f"Check {check} and your permissions, then run the same command again."
        return reworded(f"Cannot {action} {self.url}", remedy)


def _rename(source: Path, target: Path) -> None:
    """Synced, so that after a power cut no later step has outlived an earlier one."""
    source.replace(target)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
