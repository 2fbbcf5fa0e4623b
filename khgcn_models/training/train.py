"""`aspectmill train`: from a recipe to a finished bundle."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import numpy as np
import transformers

from khgcn_models import bundle
from khgcn_models.bundle import Thresholds
from khgcn_models.errors import AspectmillError
from khgcn_models.evaluation import evaluate, found_f1
from khgcn_models.inference import request
from khgcn_models.labelled import Row, read_rows
from khgcn_models.miner import Miner
from khgcn_models.networks.one_pass import AXES
from khgcn_models.onnx_backend import OnnxBackend
from khgcn_models.training.card import write_card
from khgcn_models.training.export import export
from khgcn_models.training.parser import distil_parser
from khgcn_models.training.recipe import ModelRecipe, ParserRecipe, find_files, load_recipe
from khgcn_models.training.trainer import Trainer

_THRESHOLDS = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)


def train(recipe_name: str, data: Path, output: Path) -> str:
    """Return a report of the result. An interrupted run resumes from `output`.training."""
    recipe = load_recipe(recipe_name)
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise AspectmillError(f"{output} exists and is not empty. Name a new folder, or remove it.")
    if isinstance(recipe, ParserRecipe):
        return _train_parser(recipe, data, output)

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    parser = recipe.parser or bundle.SHIPPED / bundle.PARSER
    tests = find_files(data, recipe.test)
    trainer = Trainer(recipe, data, parser)
    work = output.absolute().with_name(f"{output.absolute().name}.training")
    work.mkdir(parents=True, exist_ok=True)
    progress = trainer.train(work / f"{_run_key(recipe, trainer.rows)}.pt")

    draft = work / "bundle"
    shutil.copytree(parser, draft / bundle.PARSER, dirs_exist_ok=True)
    finished, miner = _write_bundle(trainer, draft)
    scores = {path.name: evaluate(miner, list(read_rows(path))) for path in tests}
    card = write_card(finished, recipe, [len(rows) for rows in trainer.rows], progress, scores)
    del miner  # it maps the weights, which Windows will not move while they are open
    if output.exists():
        output.rmdir()
    draft.rename(output)
    shutil.rmtree(work)
    return card


def _run_key(recipe: ModelRecipe, rows: list[list[Row]]) -> str:
    """A checkpoint is resumed only with the settings and rows that made it."""
    cosmetic = {"name": True, "encoder_credit": True, "test": True, "parser": True}
    settings = recipe.model_dump_json(
        exclude={**cosmetic, "sources": {"__all__": {"credit", "licence"}}}
    )
    content = json.dumps([settings, [row.model_dump() for source in rows for row in source]])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _write_bundle(trainer: Trainer, folder: Path) -> tuple[bundle.Bundle, Miner]:
    recipe, settings = trainer.recipe, trainer.settings
    trainer.tokenizer.save(str(folder / bundle.TOKENIZER), pretty=False)
    trainer.knowledge.save(folder / bundle.KNOWLEDGE)
    parses = trainer.parser.parse(["The battery life is great.", "Too small."])
    graphs = [trainer.builder.build(parse)[0] for parse in parses]
    categories = np.zeros((3, settings.category_width), np.float32)
    sample = request(graphs, 16, [range(1, 3), range(0)], 0.5, categories)
    ports = export(trainer.network, sample, AXES, folder)

    backend = OnnxBackend(folder / bundle.INT8_GRAPH)
    miner = Miner(trainer.parser, trainer.builder, backend, trainer.scheme, settings)
    miner.thresholds = _choose_thresholds(miner, trainer.dev)
    settings = settings.model_copy(update={"thresholds": miner.thresholds})
    encoder = trainer.network.encoder.config.to_diff_dict()
    training = {"recipe": recipe.model_dump(mode="json", exclude={"parser"}), "encoder": encoder}
    return bundle.seal(folder, recipe.name, settings, ports, training), miner


def _choose_thresholds(miner: Miner, dev: list[Row]) -> Thresholds:
    """The best for F1 on dev data, with the int8 graph that users run."""
    f1 = []
    for threshold in _THRESHOLDS:
        miner.thresholds = Thresholds(term=threshold, category=threshold)
        f1.append(found_f1(miner, dev))
    # Averaged with its neighbours, since one lucky value on a small file does not carry over.
    padded = np.pad(np.array(f1), ((1, 1), (0, 0)), mode="edge")
    term, category = (padded[:-2] + padded[1:-1] + padded[2:]).argmax(0)
    return Thresholds(term=_THRESHOLDS[term], category=_THRESHOLDS[category])


def _train_parser(recipe: ParserRecipe, data: Path, output: Path) -> str:
    rng, texts = random.Random(recipe.seed), []
    for path in find_files(data, recipe.files):
        found = [row.text for row in read_rows(path)]
        texts += rng.sample(found, min(recipe.texts_per_file, len(found)))
    rng.shuffle(texts)
    sizes = recipe.model_dump(include={"width", "depth", "steps", "seed"})
    scores = distil_parser(texts, recipe.teacher, output, **sizes)
    return (
        "Agreement with the teacher on held-out texts: tags {tag_acc}%, labelled arcs {dep_las}%, "
        "sentences {sents_f} F1."
    ).format(**scores)
