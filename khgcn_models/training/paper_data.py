"""The papers' splits, read from the original files and checked against their tables."""

from collections import Counter
from pathlib import Path

from khgcn_models.errors import AspectmillError
from khgcn_models.labelled import Row, read_rows
from khgcn_models.training.recipe import PaperRecipe, Split, find_files


def read_split(recipe: PaperRecipe, split: Split, data: Path) -> list[Row]:
    """The rows that carry a label for the recipe's task."""
    path = find_files(data, [split.file])[0]
    rows = [row for row in read_rows(path) if _polarities(row, recipe)]
    if recipe.semeval15_counting:
        rows = rows[:-1]
    found = Counter(polarity for row in rows for polarity in _polarities(row, recipe))
    found["sentences"] = len({row.text for row in rows})
    for name, expected in split.counts.items():
        if found[name] != expected:
            raise AspectmillError(
                f"The paper counts {name} = {expected}, and {path} gives {found[name]}. "
                "Use the original file, or change the recipe's counts."
            )
    return rows


def _polarities(row: Row, recipe: PaperRecipe) -> list[str]:
    if recipe.kind == "khgcn":
        return [term.polarity for term in row.terms or () if term.polarity]
    pairs = [(label.category, label.polarity) for label in row.categories or () if label.polarity]
    return [polarity for _, polarity in (set(pairs) if recipe.semeval15_counting else pairs)]
