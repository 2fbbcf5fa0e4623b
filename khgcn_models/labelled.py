"""Labelled rows, from labelled JSONL or from the SemEval XML and `.raw` files."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from xml.etree import ElementTree

import fsspec
from pydantic import BaseModel, BeforeValidator, ValidationError, ValidationInfo, model_validator

from khgcn_models.errors import AspectmillError, describe
from khgcn_models.findings import POLARITIES, Analysis, Span


def _polarity(value: Any, info: ValidationInfo) -> Any:
    """SemEval's "conflict" is no label, and nor is anything in a row that is being relabelled."""
    value = value.lower() if isinstance(value, str) else value
    return None if value == "conflict" or (info.context or {}).get("relabelling") else value


Polarity = Annotated[Literal["negative", "neutral", "positive"] | None, BeforeValidator(_polarity)]


class LabelledTerm(BaseModel):
    start: int
    end: int
    polarity: Polarity = None
    category: str | None = None
    opinions: list[Span] | None = None
    confidence: float | None = None


class LabelledCategory(BaseModel):
    category: str
    polarity: Polarity = None
    confidence: float | None = None


class Row(BaseModel, extra="allow"):
    """In each layer, None means not labelled, and an empty list means nothing there."""

    id: Any = None
    text: str
    terms: list[LabelledTerm] | None = None
    categories: list[LabelledCategory] | None = None
    topics: list[LabelledCategory] | None = None
    terms_complete: bool = True

    @model_validator(mode="after")
    def _terms_lie_in_text(self) -> Self:
        for term in self.terms or ():
            if term.start < 0 or term.end > len(self.text) or term.start >= term.end:
                raise ValueError(f"the term at {term.start}-{term.end} is not inside the text")
        return self

    @property
    def spans(self) -> list[Span]:
        return [(term.start, term.end) for term in self.terms or ()]

    def relabelled(self, analysis: Analysis) -> Row:
        """This row with the model's labels in place of its own."""
        terms = [
            {
                "start": term.start,
                "end": term.end,
                "polarity": term.polarity,
                "category": term.category,
                "opinions": [term.opinion_span] if term.opinion_span else [],
                "confidence": term.confidence,
            }
            for term in analysis.terms
        ]
        # A row can hold several sentences: each verdict stands once, at its surest.
        surest = {
            (found.category, found.polarity): found.confidence
            for found in sorted(analysis.categories, key=lambda found: found.confidence)
        }
        categories = [
            {"category": category, "polarity": polarity, "confidence": confidence}
            for (category, polarity), confidence in sorted(surest.items())
        ]
        rest = self.model_dump(exclude_unset=True, exclude={"topics"})
        return Row.model_validate({**rest, "terms": terms, "categories": categories})


def read_rows(path: Path, *, relabelling: bool = False) -> Iterator[Row]:
    try:
        with fsspec.open(str(path), "rt", compression="infer", encoding="utf-8-sig") as lines:
            if ".xml" in path.suffixes:
                yield from _semeval_rows(ElementTree.parse(lines).getroot())
            elif ".raw" in path.suffixes:
                yield from _raw_rows(lines)
            else:
                yield from _json_rows(lines, path, relabelling)
    except FileNotFoundError:
        raise AspectmillError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, ValueError, KeyError, ElementTree.ParseError) as error:
        raise AspectmillError(
            f"{path} cannot be read as labelled data: {describe(error)}. "
            "Give UTF-8 JSON Lines, SemEval .xml or a .raw file."
        ) from None


def _json_rows(lines: Iterable[str], path: Path, relabelling: bool) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            yield Row.model_validate(json.loads(line), context={"relabelling": relabelling})
        except (json.JSONDecodeError, ValidationError) as error:
            raise AspectmillError(
                f"{path}, line {number}, is not a labelled row: {describe(error)}. "
                'Each line must be a JSON object such as {"id": "1", "text": "Great sound."}.'
            ) from None


def _semeval_rows(root: ElementTree.Element) -> Iterator[Row]:
    term_labels = [*root.iter("aspectTerm"), *root.iterfind(".//Opinion[@target]")]
    category_labels = [*root.iter("aspectCategory"), *root.iter("Opinion")]
    for sentence in root.iter("sentence"):
        if sentence.get("OutOfScope") == "TRUE":
            continue
        terms = [
            LabelledTerm.model_validate({**e.attrib, "start": e.get("from"), "end": e.get("to")})
            for e in sentence.iterfind(".//*[@from]")
            if e.get("target") != "NULL"
        ]
        categories = [
            LabelledCategory.model_validate(e.attrib) for e in sentence.iterfind(".//*[@category]")
        ]
        yield Row(
            id=sentence.get("id"),
            text=sentence.findtext("text", ""),
            terms=terms if term_labels else None,
            categories=categories if category_labels else None,
        )


def _raw_rows(lines: Iterable[str]) -> Iterator[Row]:
    """Three lines a term: the sentence with `$T$` in its place, the term, and -1, 0 or 1."""
    stripped = filter(None, map(str.strip, lines))
    for number, (sentence, term, label) in enumerate(zip(*[stripped] * 3, strict=True), 1):
        start = sentence.index("$T$")
        polarity = dict(zip(("-1", "0", "1"), POLARITIES, strict=True))[label]
        yield Row.model_validate(
            {
                "id": str(number),
                "text": sentence.replace("$T$", term),
                "terms": [{"start": start, "end": start + len(term), "polarity": polarity}],
                "terms_complete": False,
            }
        )
