"""Label rows with a model, and score it against the labels that they came with."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from khgcn_models.labelled import Row
from khgcn_models.miner import Miner
from khgcn_models.scoring import Scores, category_scores, given_term_scores, term_scores

_ROWS_AT_ONCE = 512


def predict(miner: Miner, rows: Iterable[Row], *, given_terms: bool = False) -> Iterator[Row]:
    remaining = iter(rows)
    while batch := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
        texts = [row.text for row in batch]
        if given_terms:
            analyses = miner.analyze_given(texts, [row.spans for row in batch])
        else:
            analyses = miner.analyze(texts)
        yield from map(Row.relabelled, batch, analyses)


def evaluate(miner: Miner, rows: Sequence[Row]) -> dict[str, Scores]:
    """Every score for which the rows have labels."""
    predicted = list(predict(miner, rows))
    with_terms = [row for row in rows if row.terms]
    judged = list(predict(miner, with_terms, given_terms=True))
    scores = {
        "term_polarity": term_scores(rows, predicted),
        "term_polarity_exact": term_scores(rows, predicted, exact=True),
        "given_term": given_term_scores(with_terms, judged),
    }
    # Categories from another scheme would score zero, which says nothing about the model.
    labelled = {label.category for row in rows for label in row.categories or ()}
    if labelled <= set(miner.names):
        scores["category_polarity"] = category_scores(rows, predicted)
        scores["category"] = category_scores(rows, predicted, polarity=False)
    return {name: score for name, score in scores.items() if score["count"]}
