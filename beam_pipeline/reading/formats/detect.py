"""A file's format, told from its first bytes, since endings mislead."""

import re

from beam_pipeline.reading.formats import delimited, json_pages
from beam_pipeline.reading.formats.semeval import SemEval
from beam_pipeline.reading.records import ONCE_STORED, ReadOptions
from beam_pipeline.reading.rows import Source
from beam_pipeline.reading.streams import detect_encoding, open_bytes, open_text, suffix
from khgcn_models.errors import AspectmillError

_JSON = re.compile(r'(?:\s|//.*\n)*(?=\{\s*["}]|\[\s*[{\]])')
_XML = re.compile(r"\s*<(\?xml|reviews|sentences)", re.IGNORECASE)


def detect(path: str, options: ReadOptions, notes: list[str]) -> Source:
    with open_bytes(path) as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        from beam_pipeline.reading.formats.parquet import Parquet

        return Parquet()
    if magic == b"PK\3\4" and suffix(path) not in (".zip", ".ods", ".numbers"):
        from beam_pipeline.reading.formats import workbook

        return workbook.inspect(path, options, notes)
    if not (encoding := options.encoding or detect_encoding(path)) or magic == b"PK\3\4":
        raise AspectmillError(
            f"{path} is not text, xlsx or Parquet. Unpack it if it is an archive, save it as CSV "
            "or xlsx if it is a spreadsheet, or end its name in .gz, .bz2 or .zst if compressed."
        )
    try:
        with open_text(path, encoding) as text:
            head = text.read(1_000_000)
    except LookupError:
        raise AspectmillError(f"{encoding} is not an encoding. Try --encoding cp1252") from None
    if not (options.encoding or head.isascii() or encoding.lower().startswith("utf")):
        notes.append(
            f"Read as {encoding}. If accents look wrong, give another --encoding {ONCE_STORED}."
        )
    if not head.strip():
        notes.append("The file is empty.")
        return delimited.Lines(encoding, header=())
    if start := _JSON.match(head):
        return json_pages.inspect(path, head[start.end() :], encoding, options, notes)
    if suffix(path) in (".json", ".jsonl", ".ndjson"):
        return json_pages.inspect(path, head.lstrip(), encoding, options, notes)
    if _XML.match(head) or suffix(path) == ".xml":
        return SemEval()
    return delimited.inspect(path, head, encoding, options)
