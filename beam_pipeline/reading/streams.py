"""A file's bytes and characters, wherever it lies and however it is compressed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import BinaryIO, TextIO

import ftfy.bad_codecs  # noqa: F401
from fsspec.compression import compr
from fsspec.utils import infer_compression

from beam_pipeline.reading.locations import locate

_SAMPLE_BYTES = 50_000
# What spreadsheets save in. With more to choose from, a lone "£" is often taken for Greek.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "mac-roman", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
)
# A stray byte makes UTF-8 pass for these. They keep every byte, so the text can be mended.
_WHOLE = {f"Windows-{page}": f"sloppy-windows-{page}" for page in (1250, 1251, 1252)}


def suffix(path: str) -> str:
    """The ending that names the format: `.csv` for `A.CSV.gz`."""
    name = PurePosixPath(path.lower())
    return (name.with_suffix("") if _compression(path) else name).suffix


@contextmanager
def open_bytes(path: str) -> Iterator[BinaryIO]:
    fs, name = locate(path)  # fsspec.open would take "[1].csv" for a glob
    with fs.open(name, "rb") as raw, compr[_compression(path)](raw, mode="rb") as stream:
        yield stream


@contextmanager
def open_text(path: str, encoding: str) -> Iterator[TextIO]:
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, _WHOLE.get(encoding, encoding), "replace", newline="")
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text


def detect_encoding(path: str) -> str | None:
    """None means that the file is not text."""
    import chardet

    with open_bytes(path) as stream:
        sample = stream.read(200)
        # Only accented lines tell encodings apart, and in English they may come late.
        while len(sample) <= _SAMPLE_BYTES and (block := stream.read(1 << 16)):
            if block.count(0) * 10 > len(block):  # UTF-16 cannot be split at line ends
                sample += block
            elif not block.isascii():
                sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
    return chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]


def _compression(path: str) -> str | None:
    name: str | None = infer_compression(path.lower())
    return None if name == "zip" else name  # fsspec would read only an archive's first file
