"""Label rows with a model, and score it against the labels that they came with."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from khgcn_models import scoring
from khgcn_models.labelled import Row
from khgcn_models.miner import Miner
from khgcn_models.scoring import Confusion, Scores

_ROWS_AT_ONCE = 512


def predict(miner: Miner, rows: Iterable[Row], *, given_terms: bool = False) -> Iterator[Row]:
    for batch in itertools.batched(rows, _ROWS_AT_ONCE, strict=False):
        texts = [row.text for row in batch]
        if given_terms:
            analyses = miner.analyze_given(texts, [row.spans for row in batch])
        else:
            analyses = miner.analyze(texts)
        yield from map(Row.relabelled, batch, analyses, strict=True)


class Evaluation(NamedTuple):
    scores: dict[str, Scores]
    by_category: dict[str, Scores]
    mistaken_for: dict[str, str]  # the category most often given in each one's place
    confusion: dict[str, Confusion]
    by_domain: dict[str, dict[str, Scores]]


def evaluate(miner: Miner, rows: Sequence[Row]) -> Evaluation:
    """Every score for which the rows have labels."""
    predicted = list(predict(miner, rows))
    with_terms = [row for row in rows if row.terms]
    judged = list(predict(miner, with_terms, given_terms=True))
    # Categories from another scheme would score zero, which says nothing about the model.
    if not {label.category for row in rows for label in row.categories or ()} <= set(miner.names):
        rows = [row.model_copy(update={"categories": None}) for row in rows]

    categories = scoring.category_pairings(rows, predicted)
    tasks = {"terms": scoring.term_pairings(rows, predicted), "categories": categories}
    mistakes = Counter(scoring.mistaken_categories(rows, predicted))
    domains: dict[str, list[tuple[Row, Row]]] = defaultdict(list)
    for row, answer in zip(rows, predicted, strict=True):
        if domain := getattr(row, "domain", None):
            domains[str(domain)].append((row, answer))
    return Evaluation(
        scores=_scores(rows, predicted)
        | _counted({"given_term": scoring.given_term_scores(with_terms, judged)}),
        by_category=_counted(
            {
                name: scoring.pairing_scores([p for p in categories if p.category == name])
                for name in miner.names
            }
        ),
        mistaken_for=dict(reversed([pair for pair, _ in mistakes.most_common()])),
        confusion={task: scoring.confusion(found) for task, found in tasks.items() if found},
        by_domain={name: _scores(*zip(*domains[name], strict=True)) for name in sorted(domains)},
    )


def _scores(gold: Sequence[Row], predicted: Sequence[Row]) -> dict[str, Scores]:
    return _counted(
        {
            "term_polarity": scoring.term_scores(gold, predicted),
            "term_polarity_exact": scoring.term_scores(gold, predicted, exact=True),
            "triplet": scoring.triplet_scores(gold, predicted),
            "category_polarity": scoring.category_scores(gold, predicted),
            "category": scoring.category_scores(gold, predicted, polarity=False),
        }
    )


def _counted(scores: dict[str, Scores]) -> dict[str, Scores]:
    return {name: score for name, score in scores.items() if score["count"]}
