"""A recipe's files as training rows and dev rows."""

import random
from collections.abc import Sequence
from pathlib import Path

from khgcn_models.aspects import normalize
from khgcn_models.errors import AspectmillError
from khgcn_models.labelled import LabelledCategory, LabelledTerm, Row, read_rows
from khgcn_models.training.names import widened
from khgcn_models.training.recipe import OnePassRecipe, Source, find_files
from khgcn_models.training.rewriting import rewritten


def read_sources(
    recipe: OnePassRecipe, data: Path, categories: list[str]
) -> tuple[list[list[Row]], list[Row]]:
    """Each source's rows, less any text that is held out or that an earlier row has; and dev."""
    dev = _read_all(data, recipe.dev)
    _check_categories(dev, categories, recipe.dev)
    seen = {_letters(row.text) for row in dev + _read_all(data, recipe.held_out)}
    by_source = []
    for source in recipe.all_sources:
        distinct: dict[object, Row] = {}
        for path in find_files(data, source.files):
            for row in _read(path, source):
                if (text := _letters(row.text)) not in seen and _teaches_something(row, source):
                    # Some files give each of a sentence's terms a row of its own.
                    distinct.setdefault(text if row.terms_complete else (text, *row.spans), row)
        kept = list(distinct.values())
        seen.update(_letters(row.text) for row in kept)
        if "categories" in source.teaches:
            _check_categories(kept, categories, source.files)
        if not dev:
            kept, dev = hold_out(kept, recipe.dev_share)
        if not kept:
            raise AspectmillError(
                f"{', '.join(source.files)} holds too few rows to train on. Each needs labels for "
                f"{' or '.join(source.teaches)}, and a text that no dev or earlier file has."
            )
        if "topics" in source.teaches:
            widened(kept)
        _withhold(kept, recipe.held_out_names)
        by_source.append(kept + rewritten(kept, source.rewritten, recipe.seed))
    return by_source, dev


def hold_out(rows: list[Row], share: float) -> tuple[list[Row], list[Row]]:
    """Training and dev rows. A sentence's rows stay together, and every seed gets the same."""
    texts = sorted({row.text for row in rows})
    dev = set(random.Random(0).sample(texts, min(max(round(share * len(texts)), 1), len(texts))))
    return [row for row in rows if row.text not in dev], [row for row in rows if row.text in dev]


def _read_all(data: Path, patterns: list[str]) -> list[Row]:
    return [row for path in find_files(data, patterns) for row in read_rows(path)]


def _read(path: Path, source: Source) -> list[Row]:
    rows = list(read_rows(path))
    if "scheme" in source.teaches:
        scheme = frozenset(label.category for row in rows for label in row.categories or ())
        rows = [row.model_copy(update={"topics": row.categories, "scheme": scheme}) for row in rows]
    wanted = source.rows_per_file
    return random.Random(0).sample(rows, wanted) if wanted and wanted < len(rows) else rows


def _check_categories(rows: Sequence[Row], categories: list[str], files: list[str]) -> None:
    """Spell them as the scheme does, and list each term's under its row.

    A category that a row does not list is taught as absent, so a slip would teach the opposite.
    """
    spellings = {name.lower(): name for name in categories}
    labels: list[LabelledCategory | LabelledTerm] = []
    for row in rows:
        labels += [*(row.categories or ()), *(row.terms or ())]
    for label in labels:
        if label.category:
            label.category = spellings.get(label.category.strip().lower(), label.category)
    if unknown := {label.category for label in labels if label.category} - set(categories):
        raise AspectmillError(
            f"{', '.join(files)} has categories outside the recipe's scheme: "
            f"{', '.join(sorted(unknown))}. Correct them, or set the recipe's `categories` to the "
            "scheme by which the rows were labelled, as it was given to --categories."
        )
    for row in rows:
        if row.categories is not None:
            listed = {(label.category, label.polarity) for label in row.categories}
            row.categories += [
                LabelledCategory(category=term.category, polarity=term.polarity)
                for term in row.terms or ()
                if term.category and term.polarity and (term.category, term.polarity) not in listed
            ]


def _withhold(rows: Sequence[Row], names: list[str]) -> None:
    words = set(map(normalize, names))
    for row in rows if words else ():
        if any(normalize(w) in words for t in row.topics or () for w in t.category.split()):
            row.topics = None


def _letters(text: str) -> str:
    """The sets hold the same sentences with different case and spacing."""
    return "".join(text.lower().split())


def _teaches_something(row: Row, source: Source) -> bool:
    layers = {"terms": row.terms, "categories": row.categories, "topics": row.topics}
    layers["scheme"] = row.categories
    labelled = bool(row.terms) or any(layers.get(name) is not None for name in source.teaches)
    return bool(row.text.strip()) and (labelled or not source.teaches)
