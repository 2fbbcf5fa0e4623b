"""`aspectmill train`: from a recipe to a finished bundle."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import transformers

from khgcn_models import bundle
from khgcn_models.errors import AspectmillError
from khgcn_models.training.card import write_card
from khgcn_models.training.export import export
from khgcn_models.training.one_pass_trainer import OnePassTrainer
from khgcn_models.training.paper_trainers import EtesaTrainer, KhgcnTrainer
from khgcn_models.training.parser import train_parser
from khgcn_models.training.recipe import NetworkRecipe, OnePassRecipe, ParserRecipe, load_recipe
from khgcn_models.training.trainer import Trainer

_TRAINERS: dict[str, Callable[..., Trainer[Any]]] = {
    "one-pass": OnePassTrainer,
    "khgcn": KhgcnTrainer,
    "etesa": EtesaTrainer,
}


def train(recipe: NetworkRecipe | ParserRecipe, data: Path, output: Path) -> str:
    """Return a report of the result. An interrupted run resumes from `output`.training."""
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise AspectmillError(f"{output} exists and is not empty. Name a new folder, or remove it.")
    if isinstance(recipe, ParserRecipe):
        return train_parser(recipe, data, output)

    work = output.absolute().with_name(f"{output.absolute().name}.training")
    trainer = make_trainer(recipe, data, **_origins(recipe, data, work))
    progress = trainer.train(checkpoint(trainer, work))
    draft = write_bundle(trainer, work / "bundle")
    scores = trainer.test_scores(trainer.exported(draft.folder))
    card = write_card(draft, trainer, progress, scores)
    if output.exists():
        output.rmdir()
    draft.folder.rename(output)
    shutil.rmtree(work)
    return card


def _origins(recipe: NetworkRecipe, data: Path, work: Path) -> dict[str, Any]:
    """The recipe's `start` and `teachers`. One that is itself a recipe is trained first."""

    def made(name: str) -> bundle.Bundle:
        folder = bundle.SHIPPED if name == "shipped" else Path(name)
        if not folder.is_dir():
            earlier = load_recipe(name)
            if not (folder := work / _digest(earlier.model_dump_json())).exists():
                train(earlier, data, folder)
        return bundle.open_bundle(folder)

    if not isinstance(recipe, OnePassRecipe):
        return {}
    start = made(recipe.start) if recipe.start else None
    return {"start": start, "teachers": list(map(made, recipe.teachers))}


def make_trainer(recipe: NetworkRecipe, data: Path, **origins: Any) -> Trainer[Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return _TRAINERS[recipe.kind](recipe, data, **origins)


def checkpoint(trainer: Trainer[Any], folder: Path) -> Path:
    """Named after the settings and the rows, so that no other run resumes from it."""
    rows = [row.model_dump(exclude={"scheme"}) for source in trainer.rows for row in source]
    origins = [origin.label for origin in (trainer.start, *trainer.teachers) if origin]
    content = json.dumps([trainer.recipe.model_dump(mode="json"), rows, origins])
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{_digest(content)}.pt"


def _digest(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def write_bundle(trainer: Trainer[Any], folder: Path) -> bundle.Bundle:
    """Export, then set the trainer's thresholds with the graph that users run."""
    shutil.copytree(trainer.parser_folder, folder / bundle.PARSER, dirs_exist_ok=True)
    trainer.tokenizer.save(str(folder / bundle.TOKENIZER), pretty=False)
    trainer.knowledge.save(folder / bundle.KNOWLEDGE)
    ports = export(trainer.network, trainer.sample(), trainer.axes, trainer.in_integers, folder)
    trainer.tune(trainer.exported(folder))
    training = {
        "recipe": trainer.recipe.model_dump(mode="json", exclude={"parser"}),
        "encoder": trainer.encoder.config.to_diff_dict(),
        "parser_sizes": [trainer.frontend.parser.tag_count, trainer.frontend.parser.relation_count],
    }
    return bundle.seal(folder, trainer.recipe.name, trainer.settings, ports, training)
