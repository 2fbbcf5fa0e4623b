"""Mine: each unit of reviews becomes one file of findings."""

from dataclasses import replace
from typing import Any

import apache_beam as beam

from beam_pipeline.job.stage import Row
from beam_pipeline.job.work import WorkFiles
from beam_pipeline.reading.language import status_of
from beam_pipeline.store.tables import CATEGORY, TERM
from beam_pipeline.transforms import Batch, Failure, MineBatches
from khgcn_models.findings import Analysis
from model_server.choice import ModelChoice

_SIDE_POLARITY = {"pros": "positive", "cons": "negative"}
_FIELD_NAMES = {"term_start": "start", "term_end": "end"}


class MineUnits(beam.PTransform):  # type: ignore[type-arg]
    def __init__(self, choice: ModelChoice, units: WorkFiles, mined: WorkFiles) -> None:
        super().__init__()
        self._choice, self._units, self._mined = choice, units, mined

    def expand(self, names: Any) -> Any:
        return (
            names
            | "Read" >> beam.Map(_read, self._units)
            | "Mine" >> MineBatches(self._choice)
            | "Write" >> beam.Map(_write, self._mined)
        )


def _read(name: str, units: WorkFiles) -> Batch:
    reviews = units.read(name)
    for review in reviews:
        review["status"] = review["status"] or status_of(review["text"], review["body_start"])
    return Batch((name, reviews), [r["text"] for r in reviews if r["status"] == "analyzed"])


def _write(batch: Batch, mined: WorkFiles) -> None:
    name, reviews = batch.origin
    results = iter(batch.items)
    rows = [r | _findings(r, next(results)) if r["status"] == "analyzed" else r for r in reviews]
    mined.write(name, rows)


def _findings(review: Row, result: Analysis | Failure) -> Row:
    if isinstance(result, Failure):
        return {"reason": result.reason}

    def sided(finding: Any, start: int) -> Any:
        """Under "Cons", a bare "the breakfast" is a complaint."""
        for side, polarity in _SIDE_POLARITY.items():
            if review[side] and review[side][0] <= start < review[side][1]:
                return replace(finding, polarity=polarity)
        return finding

    terms = [sided(term, term.start) for term in result.terms]
    categories = [sided(category, category.sentence_start) for category in result.categories]
    return {
        "sentiment": Analysis(result.text, terms, categories).sentiment,
        "terms": [{c: getattr(term, _FIELD_NAMES.get(c, c)) for c in TERM} for term in terms],
        "categories": [{c: getattr(found, c) for c in CATEGORY} for found in categories],
    }
