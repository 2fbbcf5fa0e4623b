"""Labelled rows as training examples for the one-pass network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from khgcn_models.findings import POLARITIES
from khgcn_models.graphs import Graph, GraphBuilder
from khgcn_models.labelled import LabelledCategory, Row
from khgcn_models.parsing import Parse
from khgcn_models.training.recipe import Source

Verdicts = dict[str, set[int]]  # category -> its polarities, or none if they are not known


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
    scheme: frozenset[str]  # if `topics` come from a closed list, that list
    unlabelled: bool


def make_examples(
    rows: Sequence[Row], parses: Sequence[Parse], source: Source, builder: GraphBuilder
) -> Iterator[Example]:
    teaches = source.teaches
    for row, parse in zip(rows, parses, strict=True):
        whole = builder.build_whole(parse) if teaches else None
        names = row.topics if "topics" in teaches or "scheme" in teaches else None
        for graph in [whole] if whole else builder.build(parse):
            terms = list(_term_labels(row, graph, source)) if teaches else []
            categories = _verdicts(row.categories if "categories" in teaches else None)
            example = Example(
                graph=graph,
                terms=terms,
                all_terms="terms" in teaches and row.terms is not None and row.terms_complete,
                categories=categories if whole or not categories else _placed(categories, terms),
                topics=_verdicts(names if whole else None),
                scheme=getattr(row, "scheme", frozenset()),
                unlabelled=not teaches,
            )
            named = example.categories is not None or example.topics is not None
            if example.terms or example.all_terms or named or example.unlabelled:
                yield example


def _placed(categories: Verdicts, terms: list[TermLabel]) -> Verdicts:
    """For one sentence of a long row. Only its terms can tell which categories are its own."""
    return {
        name: {t.polarity for t in terms if t.category == name and t.polarity is not None}
        for name in categories
    }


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
        polarities = verdicts.setdefault(label.category, set())
        if label.polarity:
            polarities.add(POLARITIES.index(label.polarity))
    return verdicts
