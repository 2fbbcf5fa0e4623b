"""Training the one-pass network."""

from pathlib import Path

import numpy as np

from khgcn_models.bundle import Settings
from khgcn_models.evaluation import evaluate, predict
from khgcn_models.graphs import Arrays, stack
from khgcn_models.inference import Backend
from khgcn_models.labelled import read_rows
from khgcn_models.miner import Miner, question
from khgcn_models.networks.one_pass import AXES, OnePass
from khgcn_models.scheme import load_scheme
from khgcn_models.scoring import Scores, category_scores, term_scores
from khgcn_models.training.batches import epoch_batches
from khgcn_models.training.examples import Example, make_examples, read_all, training_rows
from khgcn_models.training.objective import Objective
from khgcn_models.training.recipe import OnePassRecipe, find_files
from khgcn_models.training.trainer import Trainer


class OnePassTrainer(Trainer[OnePassRecipe]):
    network: OnePass
    axes = AXES

    def __init__(self, recipe: OnePassRecipe, data: Path) -> None:
        self._scheme, self._tests = load_scheme(recipe.categories), find_files(data, recipe.test)
        super().__init__(recipe, data, training_rows(recipe, data), read_all(data, recipe.dev))
        parser, width = self.frontend.parser, recipe.network.etesa.width
        self.settings = Settings(
            kind=recipe.kind, max_pieces=recipe.max_pieces, category_width=width
        )
        self.network = OnePass(
            recipe.network,
            self.encoder,
            self.affect_vectors(),
            parser.tag_count,
            parser.relation_count,
        )

    def lessons(self) -> tuple[list[list[list[Example]]], Objective]:
        recipe, pools = self.recipe, []
        for source, rows, parses in zip(recipe.sources, self.rows, self.parses, strict=True):
            examples = [
                example
                for row, parse in zip(rows, parses, strict=True)
                for example in make_examples(row, parse, source, self.frontend.builder)
            ]
            pools.append((examples, source.per_epoch or len(examples)))
        topics = {name for pool, _ in pools for example in pool for name in example.topics or ()}
        names = sorted(topics | self._scheme.keys())
        name_graphs = dict(zip(names, self.frontend.phrases(names), strict=True))
        epochs = epoch_batches(pools, lambda example: len(example.graph.arrays["pieces"]), recipe)
        return epochs, Objective(
            self.network, recipe.loss, list(self._scheme), name_graphs, len(epochs[0])
        )

    def dev_scores(self, backend: Backend, settings: Settings) -> dict[str, float]:
        predicted = list(predict(Miner(self.frontend, backend, settings, self._scheme), self.dev))
        return {
            "term": term_scores(self.dev, predicted)["f1"],
            "category": category_scores(self.dev, predicted)["f1"],
        }

    def test_scores(self, backend: Backend) -> dict[str, dict[str, Scores]]:
        miner = Miner(self.frontend, backend, self.settings, self._scheme)
        return {path.name: evaluate(miner, list(read_rows(path))) for path in self._tests}

    def sample(self) -> Arrays:
        graphs = self.frontend.phrases(["The battery life is great.", "Too small."])
        categories = np.zeros((3, self.settings.category_width), np.float32)
        arrays = stack([graph.arrays for graph in graphs], 16)
        return arrays | question([range(1, 3), range(0)], 0.5, categories)
