"""From the names on the command line to the files that they stand for."""

import os
import re
from collections.abc import Sequence
from glob import has_magic

from beam_pipeline.reading.locations import locate
from khgcn_models.errors import AspectmillError, reworded

_HIDDEN = re.compile(r"(^|/)(\.|~\$|__MACOSX/|_temporary/|_delta_log/)")
# Unknown endings are tried, since skipping a file of reviews is worse than refusing a stray one.
_NOT_DATA = re.compile(
    r"""(^|/)(readme|licen[cs]e|changelog|_success|_(common_)?metadata|(md5|sha\d+)sums)(\.txt)?$
    |(~|/|\.(md|rst|pdf|docx?|pptx?|html?|css|js|py|pyc|ipynb|sh|sql|toml|ya?ml|ini|cfg|log|db
      |png|jpe?g|gif|svg|webp|ico|mp[34]|mov|crc|md5|sha\d+|lock|bak|tmp|part|crdownload))$""",
    re.IGNORECASE | re.VERBOSE,
)


def find_inputs(patterns: Sequence[str], exclude: str | None = None) -> list[str]:
    """Expand files, folders and globs to sorted absolute paths or URLs, none under `exclude`."""
    files: set[str] = set()
    for pattern in patterns:
        with reworded(f"{pattern} cannot be listed", "Check the name and your access."):
            files.update(_expand(pattern, exclude))
    return sorted(files, key=_in_counting_order)


def checksum(path: str) -> int:
    """Changes with the file: a local file's size and times, or an object's tag."""
    fs, name = locate(path)
    return int(fs.checksum(name))


def size(path: str) -> int:
    fs, name = locate(path)
    return int(fs.size(name))


def _in_counting_order(path: str) -> tuple[str, str]:
    """A later file wins an edit, so export-10 must follow export-9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path), path


def _expand(pattern: str, exclude: str | None) -> list[str]:
    fs, path = locate(pattern)
    if fs.exists(path):
        base, found = path, fs.find(path) if fs.isdir(path) else [path]
    elif has_magic(path):
        base = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        found = [file for match in fs.glob(path) for file in fs.find(match)]
    else:
        raise AspectmillError(f"{pattern} does not exist. Name a file, a folder or a glob.")
    below = {file: file.removeprefix(base.rstrip("/")) for file in found}
    files = [_address(fs.unstrip_protocol(file)) for file in found if _is_data(below[file])]
    if not files:
        raise AspectmillError(f"{pattern} matches no data files. Check the folder or pattern.")
    if exclude is not None:
        output_fs, output = locate(exclude)
        prefix = _address(output_fs.unstrip_protocol(output)).rstrip("/") + "/"
        files = [file for file in files if not file.startswith(prefix)]
        if not files:
            raise AspectmillError(
                f"{pattern} lies in the output folder, which is never read. Choose another -o."
            )
    return files


def _is_data(below: str) -> bool:
    """Judge only the part of a path that the user did not type."""
    return not (_HIDDEN.search(below) or _NOT_DATA.search(below))


def _address(url: str) -> str:
    return os.path.normpath(url.removeprefix("file://")) if url.startswith("file://") else url
