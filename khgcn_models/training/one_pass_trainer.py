"""Training the one-pass network."""

import itertools
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from khgcn_models.bundle import Bundle, Curve, Settings
from khgcn_models.calibration import fit_curve
from khgcn_models.evaluation import Evaluation, evaluate, predict
from khgcn_models.graphs import Arrays, stack
from khgcn_models.inference import Backend
from khgcn_models.labelled import Row, read_rows
from khgcn_models.miner import Miner, question
from khgcn_models.networks.one_pass import AXES, OnePass
from khgcn_models.scheme import load_scheme
from khgcn_models.scoring import (
    category_pairings,
    category_scores,
    outcomes,
    term_pairings,
    term_scores,
)
from khgcn_models.training.batches import epoch_batches
from khgcn_models.training.examples import Example, make_examples
from khgcn_models.training.names import Kinship, familiar
from khgcn_models.training.objective import Objective
from khgcn_models.training.pruning import narrow
from khgcn_models.training.recipe import OnePassRecipe, find_files
from khgcn_models.training.sources import read_sources
from khgcn_models.training.teacher import Teacher
from khgcn_models.training.trainer import Trainer
from khgcn_models.training.weights import load_network

_INHERITED = ("encoder", "encoder_credit", "encoder_layers", "lexicon", "max_pieces", "network")
_TYPICAL_TEXTS = 1500  # on which pruning weighs the units
_ENOUGH_DEV_ROWS = 300  # to improve on the thresholds and curves of a `start`


class OnePassTrainer(Trainer[OnePassRecipe]):
    network: OnePass
    axes = AXES
    in_integers = True

    def __init__(
        self,
        recipe: OnePassRecipe,
        data: Path,
        start: Bundle | None = None,
        teachers: Sequence[Bundle] = (),
    ) -> None:
        self._scheme, self._tests = load_scheme(recipe.categories), find_files(data, recipe.test)
        self.start, self.teachers = start, teachers
        rows, dev = read_sources(recipe, data, list(self._scheme))
        if start:
            self.network, settings = load_network(start), start.manifest.settings
            earlier = start.manifest.training["recipe"]
            inherited = {key: earlier[key] for key in earlier.keys() & _INHERITED}
            recipe = OnePassRecipe.model_validate(recipe.model_dump() | inherited)
            super().__init__(recipe, data, rows, dev, (start, self.network.encoder))
        else:
            super().__init__(recipe, data, rows, dev)
            parser, width = self.frontend.parser, recipe.network.etesa.width
            settings = Settings(
                kind=recipe.kind, max_pieces=recipe.max_pieces, category_width=width
            )
            sizes = parser.tag_count, parser.relation_count
            self.network = OnePass(recipe.network, self.encoder, self.affect_vectors(), *sizes)
        if recipe.feed_forward:
            narrow(self.encoder, recipe.feed_forward, self._typical_batches())
        names = familiar(itertools.chain(*rows), [*settings.familiar, *self._scheme])
        self.settings = settings.model_copy(update={"familiar": names})

    def _typical_batches(self) -> list[Tensor]:
        chance, share = random.Random(0), _TYPICAL_TEXTS // len(self.parses)
        parses = [p for own in self.parses for p in chance.sample(own, min(share, len(own)))]
        graphs = [graph for parse in parses for graph in self.frontend.builder.build(parse)[:2]]
        rows = sorted((graph.arrays for graph in graphs), key=lambda row: len(row["pieces"]))
        return [torch.tensor(stack(rows[i : i + 64])["pieces"]) for i in range(0, len(rows), 64)]

    def lessons(self) -> tuple[list[list[list[Example]]], Objective]:
        recipe, categories = self.recipe, list(self._scheme)
        labelled: list[tuple[list[Example], int]] = []
        unlabelled: list[tuple[list[Example], int]] = []
        for source, rows, parses in zip(recipe.all_sources, self.rows, self.parses, strict=True):
            pool = list(make_examples(rows, parses, source, self.frontend.builder))
            (labelled if source.teaches else unlabelled).append(
                (pool, source.per_epoch or len(pool))
            )
        epochs = epoch_batches(
            [labelled, unlabelled], lambda example: len(example.graph.arrays["pieces"]), recipe
        )
        uses = [name for pool, _ in labelled for example in pool for name in example.topics or ()]
        names = sorted({*uses, *categories})
        graphs = dict(zip(names, self.frontend.phrases(names), strict=True))
        return epochs, Objective(
            self.network,
            recipe.loss,
            categories,
            graphs,
            Kinship(names, recipe.synonyms),
            Teacher(self.teachers, categories, uses, graphs) if self.teachers else None,
        )

    def tune(self, backend: Backend) -> None:
        if self.recipe.start and len(self.dev) < _ENOUGH_DEV_ROWS:
            return
        super().tune(backend)
        pairings = {"term_curve": term_pairings, "category_curve": category_pairings}
        raw = self._predict_dev(
            backend, self.settings.model_copy(update=dict.fromkeys(pairings, Curve()))
        )
        curves = {name: fit_curve(outcomes(pair(self.dev, raw))) for name, pair in pairings.items()}
        self.settings = self.settings.model_copy(update=curves)

    def _predict_dev(self, backend: Backend, settings: Settings) -> list[Row]:
        return list(predict(Miner(self.frontend, backend, settings, self._scheme), self.dev))

    def dev_scores(self, backend: Backend, settings: Settings) -> dict[str, float]:
        predicted = self._predict_dev(backend, settings)
        return {
            "term": term_scores(self.dev, predicted)["f1"],
            "category": category_scores(self.dev, predicted)["f1"],
        }

    def test_scores(self, backend: Backend) -> dict[str, Evaluation]:
        miner = Miner(self.frontend, backend, self.settings, self._scheme)
        return {path.name: evaluate(miner, list(read_rows(path))) for path in self._tests}

    def sample(self) -> Arrays:
        graphs = self.frontend.phrases(["The battery life is great.", "Too small."])
        categories = np.zeros((3, self.settings.category_width), np.float32)
        arrays = stack([graph.arrays for graph in graphs], 16)
        return arrays | question([range(1, 3), range(0)], 0.5, categories)
