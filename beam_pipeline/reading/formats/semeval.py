"""SemEval XML, and other XML with an element for each review."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, iterparse

from beam_pipeline.reading.formats.json_records import product_fields
from beam_pipeline.reading.rows import Row, Unreadable
from beam_pipeline.reading.streams import open_bytes

_RECORD_TAGS = ("review", "sentence", "row", "record", "item", "entry")


@dataclass(frozen=True)
class SemEval:
    header: tuple[str, ...] = ()

    def rows(self, path: str) -> Iterator[Row | Unreadable]:
        parents: list[Element] = []
        record, found, elements = None, False, 0
        with open_bytes(path) as stream:
            for event, element in iterparse(stream, ("start", "end")):
                if event == "start":
                    elements += 1
                    if record is None and parents and _tag(element).lower() in _RECORD_TAGS:
                        record, found = element, True
                    parents.append(element)
                    continue
                parents.pop()
                if record is not None and element is record:
                    yield from _rows(element)
                    parents[-1].remove(element)
                    record = None
        if elements > 1 and not found:
            raise ValueError(f"it has no element named {', '.join(_RECORD_TAGS)}")


def _rows(record: Element) -> list[Row]:
    """A product's element may hold its reviews."""
    reviews = [inner for inner in record.iterfind(".//*") if _tag(inner).lower() == "review"]
    if len(reviews) < 2 and not any(inner.find("{*}text") is not None for inner in reviews):
        return [_row(record)]
    product = product_fields(_row(record))
    return [
        product | (_row(inner) if len(inner) else {**inner.attrib, _tag(inner): _words(inner)})
        for inner in reviews
    ]


def _row(record: Element) -> Row:
    row: Row = dict(record.attrib)
    for child in record:
        row.setdefault(_tag(child), _words(child))
    if sentences := record.findall("sentences/sentence/text"):  # since 2015, whole reviews
        row["text"] = " ".join((sentence.text or "").strip() for sentence in sentences)
    elif len(record) == 0 and record.text:
        row["text"] = record.text
    return row


def _words(element: Element) -> str:
    """The items of a list get a line each. Markup within a sentence does not break it."""
    loose = [element.text, *(child.tail for child in element)]
    if len(element) and not "".join(filter(None, loose)).strip():
        return "\n".join(filter(None, map(_words, element)))
    text, scale = "".join(element.itertext()), element.get("max")
    return f"{text}/{scale}" if scale and text else text


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
