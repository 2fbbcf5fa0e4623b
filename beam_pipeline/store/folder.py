"""A folder, local or in a bucket, in which no reader ever meets a partial file."""

import os
import posixpath
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem


@dataclass(frozen=True)
class Folder:
    url: str  # absolute; a plain path if it is local

    @classmethod
    def at(cls, location: str) -> "Folder":
        fs, path = fsspec.url_to_fs(location)
        return cls(path if isinstance(fs, LocalFileSystem) else fs.unstrip_protocol(path))

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.path(name))

    @property
    def fs(self) -> Any:
        return fsspec.url_to_fs(self.url)[0]

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def path(self, name: str) -> str:
        return posixpath.join(self.url, name)

    def names(self, suffix: str = "") -> list[str]:
        """The sorted names of the entries directly inside, hidden ones aside."""
        self.fs.invalidate_cache()
        try:
            names = map(posixpath.basename, self.fs.ls(self.url, detail=False))
        except FileNotFoundError:
            return []
        return sorted(name for name in names if name.endswith(suffix) and name[:1] not in ".")

    def paths(self, suffix: str) -> list[str]:
        return [self.path(name) for name in self.names(suffix)]

    def has(self, name: str) -> bool:
        self.fs.invalidate_cache()
        return bool(self.fs.exists(self.path(name)))

    def read(self, name: str) -> bytes:
        return bytes(self.fs.cat_file(self.path(name)))

    def write(self, name: str, content: bytes) -> None:
        if not self.is_local:  # an object appears whole or not at all
            self.fs.pipe_file(self.path(name), content)
            return
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def move(self, source: str, target: str) -> None:
        if self.is_local:
            Path(self.path(target)).parent.mkdir(parents=True, exist_ok=True)
            Path(self.path(source)).replace(self.path(target))
        else:
            self.fs.cp_file(self.path(source), self.path(target))
            self.fs.rm_file(self.path(source))

    def remove(self, name: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        if not self.has(name):
            return
        path = self.path(name)
        if self.is_local:
            self.fs.rm(path, recursive=True)
        else:  # `rm` would read the path as a glob
            for file in self.fs.find(path):
                self.fs.rm_file(file)
