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
    seen = {_letters(row.text) for row in dev + _read_all(data, recipe.held_out)}
    by_source = []
    for source in recipe.sources:
        kept = []
        for path in find_files(data, source.files):
            for row in _read(path, source):
                if (key := _letters(row.text)) not in seen and _teaches_something(row, source):
                    seen.add(key)
                    kept.append(row)
        if "categories" in source.teaches:
            _spell_categories(kept, categories, source)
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
    return random.Random(0).sample(rows, min(source.rows_per_file or len(rows), len(rows)))


def _spell_categories(rows: Sequence[Row], categories: list[str], source: Source) -> None:
    """A label outside the scheme would teach nothing, and a misspelt one the opposite."""
    spellings = {name.lower(): name for name in categories}
    labels: list[LabelledCategory | LabelledTerm] = []
    for row in rows:
        labels += [*(row.categories or ()), *(row.terms or ())]
    for label in labels:
        if label.category:
            label.category = spellings.get(label.category.strip().lower(), label.category)
    if unknown := {label.category for label in labels if label.category} - set(categories):
        raise AspectmillError(
            f"{', '.join(source.files)} has categories outside the recipe's scheme: "
            f"{', '.join(sorted(unknown))}. Correct them, or name them in the recipe, as in: "
            f'categories = "general,{min(unknown)}"'
        )


def _withhold(rows: Sequence[Row], names: list[str]) -> None:
    words = set(map(normalize, names))
    for row in rows if words else ():
        if any(normalize(w) in words for t in row.topics or () for w in t.category.split()):
            row.topics = None


def _letters(text: str) -> str:
    """The sets hold the same sentences with different case and spacing."""
    return "".join(text.lower().split())


def _teaches_something(row: Row, source: Source) -> bool:
    layers = {"terms": row.terms, "categories": row.categories, "scheme": row.categories}
    return (
        not source.teaches
        or bool(row.terms)
        or any(layers.get(name) is not None for name in source.teaches)
    )
