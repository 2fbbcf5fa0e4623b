"""Mining as Beam transforms. One linear chain with no shuffle, so any runner can run it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import apache_beam as beam

from khgcn_models.errors import ServerError, reworded
from khgcn_models.findings import Analysis
from khgcn_models.scheme import DEFAULT_SCHEME
from model_server.choice import Folders, ModelChoice, load_miner

if TYPE_CHECKING:
    from khgcn_models.miner import Miner

Step = Callable[["Miner", list[Any]], list[Any]]  # quoted, since Beam evaluates type hints
_ABSENT = object()
_HARMLESS = "The soup was lovely."


@dataclass(frozen=True)
class Failure:
    """Stands in for a text that broke a step. The reason never quotes the text."""

    reason: str


@dataclass(frozen=True)
class Batch:
    """Texts that become parses, graphs, then analyses. `origin` rides along untouched."""

    origin: Any
    items: list[Any]


class Mined(NamedTuple):
    element: Any
    analysis: Analysis | None
    error: str | None  # why there is no analysis


class MineBatches(beam.PTransform):  # type: ignore[type-arg]
    """Batches of texts to batches of analyses."""

    def __init__(self, choice: ModelChoice) -> None:
        super().__init__()
        self._choice = choice

    def expand(self, batches: Any) -> Any:
        return (
            batches
            | "Parse" >> beam.Map(_advance, _parse, self._choice)
            | "BuildGraphs" >> beam.Map(_advance, _build_graphs, self._choice)
            | "Infer" >> beam.Map(_advance, _infer, self._choice)
        )


class MineAspects(beam.PTransform):  # type: ignore[type-arg]
    """Any elements in; one `Mined(element, analysis, error)` out for each.

    An element is a string or a mapping with the key "text", unless `text` says how to get
    its text. The other arguments are those of the command line.
    """

    def __init__(
        self,
        categories: str = DEFAULT_SCHEME,
        models: Folders = (),
        triton: str | None = None,
        *,
        text: Callable[[Any], str | None] | None = None,
    ) -> None:
        super().__init__()
        self._choice = ModelChoice.of(categories, models, triton)
        self._text = text or _usual_text

    def expand(self, elements: Any) -> Any:
        return (
            elements
            | "Batch" >> beam.BatchElements(min_batch_size=64, max_batch_size=256)
            | "TakeTexts" >> beam.Map(_take_texts, self._text)
            | "Mine" >> MineBatches(self._choice)
            | "Unbatch" >> beam.FlatMap(_unbatch)
        )


def _parse(miner: Miner, texts: list[Any]) -> list[Any]:
    return miner.parser.parse(texts)


def _build_graphs(miner: Miner, parses: list[Any]) -> list[Any]:
    return [(parse.text, miner.builder.build(parse)) for parse in parses]


def _infer(miner: Miner, items: list[Any]) -> list[Any]:
    return miner.judge([text for text, _ in items], [graphs for _, graphs in items])


def _advance(batch: Batch, step: Step, choice: ModelChoice) -> Batch:
    live = [item for item in batch.items if not isinstance(item, Failure)]
    results = iter(_isolating_failures(step, load_miner(choice), live) if live else ())
    items = [item if isinstance(item, Failure) else next(results) for item in batch.items]
    return replace(batch, items=items)


def _isolating_failures(step: Step, miner: Miner, items: list[Any]) -> list[Any]:
    """Halve a batch that fails until the fault is one text's, so that the others go on."""
    for _ in range(2 if len(items) == 1 else 1):  # a passing fault is not the text's either
        try:
            return step(miner, items)
        except ServerError, MemoryError:
            raise
        except Exception as error:
            failure = Failure(f"the model failed on it ({type(error).__name__})")
        _check_health(miner)
    if len(items) == 1:
        return [failure]
    halves = items[: len(items) // 2], items[len(items) // 2 :]
    return [result for half in halves for result in _isolating_failures(step, miner, half)]


def _check_health(miner: Miner) -> None:
    """A model that fails on any text at all must stop the job, and not fill it with rejects."""
    remedy = (
        "Try it alone with `aspectmill analyze` and the same --model, "
        "then run the same command again."
    )
    with reworded("The model fails on every text", remedy):
        miner.analyze([_HARMLESS])


def _usual_text(element: Any) -> Any:
    return element.get("text", _ABSENT) if isinstance(element, Mapping) else element


def _take_texts(elements: list[Any], text: Callable[[Any], str | None]) -> Batch:
    texts = [text(element) or "" for element in elements]
    refusal = Failure("its text is not a string: say where the text is with MineAspects(text=...)")
    return Batch(elements, [found if isinstance(found, str) else refusal for found in texts])


def _unbatch(batch: Batch) -> Iterator[Mined]:
    for element, result in zip(batch.origin, batch.items, strict=True):
        failed = isinstance(result, Failure)
        yield Mined(element, None, result.reason) if failed else Mined(element, result, None)
