"""Scores of predicted rows against labelled ones, in percent."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from khgcn_models.calibration import Outcomes, calibration_error
from khgcn_models.findings import POLARITIES
from khgcn_models.labelled import LabelledTerm, Row

Scores = dict[str, float]
Confusion = dict[str, dict[str, int]]  # labelled polarity -> found polarity -> count
ABSENT = "none"


class Pairing(NamedTuple):
    """A label and the finding that answers it. Either polarity may be `ABSENT`."""

    labelled: str
    found: str
    confidence: float | None = None
    category: str = ""


def term_pairings(
    gold: Sequence[Row], predicted: Sequence[Row], *, exact: bool = False
) -> list[Pairing]:
    """Each term answers at most one other, and one of the same polarity if there is one."""

    def verdicts(row: Row) -> list[LabelledTerm]:
        distinct = {(t.end, t.start, t.polarity): t for t in row.terms or () if t.polarity}
        return [distinct[key] for key in sorted(distinct)]

    def meet(a: LabelledTerm, b: LabelledTerm) -> bool:
        return (
            (a.start, a.end) == (b.start, b.end) if exact else a.start < b.end and b.start < a.end
        )

    pairings = []
    for g, p in zip(gold, predicted, strict=True):
        if g.terms is None or not g.terms_complete:
            continue
        labels, findings = verdicts(g), verdicts(p)
        for agreeing in (True, False):
            for label in list(labels):
                fits = (f for f in findings if (f.polarity == label.polarity) == agreeing)
                if match := next((f for f in fits if meet(f, label)), None):
                    labels.remove(label)
                    findings.remove(match)
                    pairings.append(
                        Pairing(str(label.polarity), str(match.polarity), match.confidence)
                    )
        pairings += [Pairing(str(label.polarity), ABSENT) for label in labels]
        pairings += [Pairing(ABSENT, str(f.polarity), f.confidence) for f in findings]
    return pairings


def category_pairings(gold: Sequence[Row], predicted: Sequence[Row]) -> list[Pairing]:
    pairings = []
    for g, p in zip(gold, predicted, strict=True):
        if g.categories is None:
            continue
        labels = {(c.category, str(c.polarity)) for c in g.categories if c.polarity}
        findings = {(c.category, str(c.polarity)): c.confidence for c in p.categories or ()}
        missed = sorted(labels - findings.keys())
        for (name, polarity), confidence in findings.items():
            label = polarity if (name, polarity) in labels else dict(missed).get(name, ABSENT)
            missed = [other for other in missed if other != (name, label)]
            pairings.append(Pairing(label, polarity, confidence, name))
        pairings += [Pairing(polarity, ABSENT, None, name) for name, polarity in missed]
    return pairings


def term_scores(gold: Sequence[Row], predicted: Sequence[Row], *, exact: bool = False) -> Scores:
    """Positive and negative terms with their polarity."""
    return pairing_scores(term_pairings(gold, predicted, exact=exact), ("positive", "negative"))


def category_scores(
    gold: Sequence[Row], predicted: Sequence[Row], *, polarity: bool = True
) -> Scores:
    """Sets of (category, polarity) per row, or of categories alone: ETESA's ASPE and ACE."""
    if polarity:
        return pairing_scores(category_pairings(gold, predicted))

    def names(row: Row) -> set[Hashable]:
        return {c.category for c in row.categories or () if c.polarity}

    rows = zip(gold, predicted, strict=True)
    return _set_scores((names(g), names(p)) for g, p in rows if g.categories is not None)


def triplet_scores(gold: Sequence[Row], predicted: Sequence[Row]) -> Scores:
    """A term, its opinion words and its polarity, all exact, as the ASTE sets are scored."""

    def triplets(row: Row) -> set[Hashable]:
        terms = row.terms or ()
        return {(t.start, t.end, t.polarity, *span) for t in terms for span in t.opinions or ()}

    return _set_scores(
        (triplets(g), triplets(p))
        for g, p in zip(gold, predicted, strict=True)
        if g.terms is not None and g.terms_complete and all(t.opinions is not None for t in g.terms)
    )


def given_term_scores(gold: Sequence[Row], judged: Sequence[Row]) -> Scores:
    """Accuracy and macro-F1 where `judged` holds the same spans as `gold`, in order."""
    pairings = [
        Pairing(truth.polarity, str(guess.polarity))
        for g, j in zip(gold, judged, strict=True)
        for truth, guess in zip(g.terms or (), j.terms or (), strict=True)
        if truth.polarity
    ]
    by_class = [_shares(*_counts(pairings, [polarity])) for polarity in POLARITIES]
    macro = {
        f"macro_{figure}": _percent(sum(shares[figure] for shares in by_class), len(by_class))
        for figure in by_class[0]
    }
    right = sum(pairing.labelled == pairing.found for pairing in pairings)
    return {"accuracy": _percent(right, len(pairings)), **macro, "count": len(pairings)}


def pairing_scores(pairings: Sequence[Pairing], polarities: Sequence[str] = POLARITIES) -> Scores:
    scores = _f1(*_counts(pairings, polarities))
    if found := outcomes(pairings):
        scores["ece"] = round(calibration_error(found), 3)  # a share, as confidence is
    return scores


def outcomes(pairings: Iterable[Pairing]) -> Outcomes:
    return [(p.confidence, p.labelled == p.found) for p in pairings if p.confidence is not None]


def confusion(pairings: Iterable[Pairing]) -> Confusion:
    counts, classes = Counter(pairing[:2] for pairing in pairings), (*POLARITIES, ABSENT)
    return {labelled: {found: counts[labelled, found] for found in classes} for labelled in classes}


def mistaken_categories(gold: Sequence[Row], predicted: Sequence[Row]) -> Iterator[tuple[str, str]]:
    """Each missed category, with each one that its row was wrongly given."""
    for g, p in zip(gold, predicted, strict=True):
        labelled, found = ({c.category for c in row.categories or ()} for row in (g, p))
        yield from ((a, b) for a in sorted(labelled - found) for b in sorted(found - labelled))


def _counts(pairings: Sequence[Pairing], polarities: Sequence[str]) -> tuple[int, int, int]:
    found = [pairing for pairing in pairings if pairing.found in polarities]
    wanted = sum(pairing.labelled in polarities for pairing in pairings)
    return sum(pairing.labelled == pairing.found for pairing in found), wanted, len(found)


def _set_scores(pairs: Iterable[tuple[set[Hashable], set[Hashable]]]) -> Scores:
    sizes = [(len(gold & found), len(gold), len(found)) for gold, found in pairs]
    return _f1(*(sum(size[i] for size in sizes) for i in range(3)))


def _shares(right: int, wanted: int, found: int) -> Scores:
    return {
        "precision": right / (found or 1),
        "recall": right / (wanted or 1),
        "f1": 2 * right / (wanted + found or 1),
    }


def _f1(right: int, wanted: int, found: int) -> Scores:
    shares = _shares(right, wanted, found)
    return {figure: _percent(share, 1) for figure, share in shares.items()} | {"count": wanted}


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 2) if whole else 0.0
