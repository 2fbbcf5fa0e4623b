"""The model card, written from the run that made the bundle."""

from pathlib import Path
from typing import Any

import jinja2

from khgcn_models.bundle import CARD, Bundle
from khgcn_models.evaluation import Evaluation
from khgcn_models.training.loop import Progress
from khgcn_models.training.trainer import Trainer


def write_card(
    bundle: Bundle, trainer: Trainer[Any], progress: Progress, scores: dict[str, Evaluation]
) -> str:
    source = Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, trim_blocks=True, keep_trailing_newline=True)
    card: str = template.render(
        bundle=bundle,
        recipe=trainer.recipe,
        start=trainer.start,
        teachers=trainer.teachers,
        row_counts=[len(rows) for rows in trainer.rows],
        progress=progress,
        scores=scores,
    )
    (bundle.folder / CARD).write_text(card, encoding="utf-8")
    return card
