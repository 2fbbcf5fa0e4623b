"""Labelled rows as training examples for the one-pass network."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from khgcn_models.errors import AspectmillError
from khgcn_models.findings import POLARITIES
from khgcn_models.graphs import Graph, GraphBuilder
from khgcn_models.labelled import LabelledCategory, Row, read_rows
from khgcn_models.parsing import Parse
from khgcn_models.training.recipe import OnePassRecipe, Source, find_files
from khgcn_models.training.rewriting import rewritten

Verdicts = dict[str, set[int]]  # category -> its polarities


class TermLabel(NamedTuple):
    words: range
    polarity: int | None
    category: str | None
    opinion: range | None  # empty where no words judge the term


@dataclass(frozen=True, slots=True)
class Example:
    """None marks a layer that this example does not teach."""

    graph: Graph
    terms: list[TermLabel]
    all_terms: bool  # whether it teaches the tagger
    categories: Verdicts | None
    topics: Verdicts | None


def read_all(data: Path, patterns: list[str]) -> list[Row]:
    return [row for path in find_files(data, patterns) for row in read_rows(path)]


def training_rows(recipe: OnePassRecipe, data: Path) -> list[list[Row]]:
    """Each source's rows, less any text that is held out or that an earlier row has."""
    seen = {_letters(row.text) for row in read_all(data, recipe.dev + recipe.held_out)}
    by_source = []
    for source in recipe.sources:
        kept = []
        for row in read_all(data, source.files):
            if (key := _letters(row.text)) not in seen and _teaches_something(row, source):
                seen.add(key)
                kept.append(row)
        if not kept:
            raise AspectmillError(
                f"{', '.join(source.files)} holds no row to train on. Each needs labels for "
                f"{' or '.join(source.teaches)}, and a text that no dev or earlier file has."
            )
        by_source.append(kept + rewritten(kept, source.rewritten, recipe.seed))
    return by_source


def make_examples(row: Row, parse: Parse, source: Source, builder: GraphBuilder) -> list[Example]:
    whole = builder.build_whole(parse)
    # Categories label a whole row, so a row that must be cut teaches only its terms.
    graphs = [whole] if whole else builder.build(parse)
    examples = [
        Example(
            graph=graph,
            terms=list(_term_labels(row, graph, source)),
            all_terms="terms" in source.teaches and row.terms is not None and row.terms_complete,
            categories=_verdicts(
                row.categories if whole and "categories" in source.teaches else None
            ),
            topics=_verdicts(row.topics if whole and "topics" in source.teaches else None),
        )
        for graph in graphs
    ]
    return [e for e in examples if e.terms or e.all_terms or e.categories is not None]


def _letters(text: str) -> str:
    """The sets hold the same sentences with different case and spacing."""
    return "".join(text.lower().split())


def _teaches_something(row: Row, source: Source) -> bool:
    return bool(row.terms) or any(
        getattr(row, layer) is not None for layer in {"terms", "categories"} & set(source.teaches)
    )


def _term_labels(row: Row, graph: Graph, source: Source) -> Iterator[TermLabel]:
    for term in row.terms or ():
        if not (words := graph.words_under((term.start, term.end))):
            continue
        opinion = None
        if "opinions" in source.teaches and term.opinions is not None:
            opinion = graph.words_under(term.opinions[0]) if term.opinions else range(0)
        polarity = term.polarity if "polarity" in source.teaches else None
        yield TermLabel(
            words, POLARITIES.index(polarity) if polarity else None, term.category, opinion
        )


def _verdicts(labels: list[LabelledCategory] | None) -> Verdicts | None:
    if labels is None:
        return None
    verdicts: Verdicts = {}
    for label in labels:
        if label.polarity:
            verdicts.setdefault(label.category, set()).add(POLARITIES.index(label.polarity))
    return verdicts
