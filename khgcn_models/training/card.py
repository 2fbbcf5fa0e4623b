"""The model card, written from the run that made the bundle."""

from pathlib import Path

import jinja2

from khgcn_models.bundle import CARD, Bundle
from khgcn_models.scoring import Scores
from khgcn_models.training.loop import Progress
from khgcn_models.training.recipe import NetworkRecipe


def write_card(
    bundle: Bundle,
    recipe: NetworkRecipe,
    row_counts: list[int],
    progress: Progress,
    scores: dict[str, dict[str, Scores]],
) -> str:
    source = Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, trim_blocks=True, keep_trailing_newline=True)
    card: str = template.render(
        bundle=bundle,
        recipe=recipe,
        row_counts=row_counts,
        progress=progress,
        scores=scores,
    )
    (bundle.folder / CARD).write_text(card, encoding="utf-8")
    return card
