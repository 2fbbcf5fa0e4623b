"""Training KHGCN and ETESA as published."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from khgcn_models.bundle import Settings
from khgcn_models.evaluation import Evaluation
from khgcn_models.findings import NONE, POLARITIES, Analysis, Term
from khgcn_models.frontend import locate
from khgcn_models.graphs import Arrays, Graph, stack
from khgcn_models.inference import Backend
from khgcn_models.labelled import Row
from khgcn_models.networks.etesa import Etesa, focal_loss
from khgcn_models.networks.khgcn import Khgcn
from khgcn_models.networks.published import AXES, PairNetwork
from khgcn_models.pairs import with_aspect, with_category
from khgcn_models.revisers import CategoryReviser, TermReviser
from khgcn_models.scoring import Scores, category_scores, given_term_scores
from khgcn_models.training.batches import epoch_batches
from khgcn_models.training.near_misses import plausibility
from khgcn_models.training.paper_data import read_split
from khgcn_models.training.recipe import EtesaRecipe, KhgcnRecipe, PaperRecipe
from khgcn_models.training.sources import hold_out
from khgcn_models.training.trainer import Trainer, as_tensors


class Pair(NamedTuple):
    arrays: Arrays
    label: int


class PaperTrainer[Recipe: PaperRecipe](Trainer[Recipe]):
    axes = AXES
    in_integers = False  # with BERT-base, int8 moves scores by more than the 0.3 points allowed

    def __init__(self, recipe: Recipe, data: Path) -> None:
        rows, dev = hold_out(read_split(recipe, recipe.train, data), recipe.dev_share)
        self._test = read_split(recipe, recipe.test, data)
        super().__init__(recipe, data, [rows], dev)

    def lessons(self) -> tuple[list[list[list[Pair]]], Callable[[list[Pair], int], Tensor]]:
        def loss(batch: list[Pair], step: int) -> Tensor:
            inputs = as_tensors(stack([pair.arrays for pair in batch]), self.network)
            logits = self.network(**inputs).logits
            return self.loss(logits, torch.tensor([p.label for p in batch], device=logits.device))

        return epoch_batches([self.pools()], lambda p: len(p.arrays["pieces"]), self.recipe), loss

    def test_scores(self, backend: Backend) -> dict[str, Evaluation]:
        scores = self.scores(backend, self.settings, self._test)
        return {Path(self.recipe.test.file).name: Evaluation(scores, {}, {}, {}, {})}

    def sample(self) -> Arrays:
        return stack([pair.arrays for pair in self.pools()[0][0][:2]])

    def sentences(self) -> Iterator[tuple[Row, list[Graph]]]:
        builder = self.frontend.builder
        for row, parse in zip(self.rows[0], self.parses[0], strict=True):
            yield row, [whole] if (whole := builder.build_whole(parse)) else builder.build(parse)

    @abstractmethod
    def pools(self) -> list[tuple[list[Pair], int]]:
        """The training pairs, and how many of each pool an epoch draws."""

    @abstractmethod
    def loss(self, logits: Tensor, labels: Tensor) -> Tensor: ...

    @abstractmethod
    def scores(
        self, backend: Backend, settings: Settings, rows: list[Row]
    ) -> dict[str, Scores]: ...


class KhgcnTrainer(PaperTrainer[KhgcnRecipe]):
    def __init__(self, recipe: KhgcnRecipe, data: Path) -> None:
        super().__init__(recipe, data)
        self.settings = Settings(kind=recipe.kind, max_pieces=recipe.max_pieces)
        width = self.encoder.config.hidden_size
        layers = None if recipe.plain else Khgcn(recipe.network, width, self.affect_vectors())
        self.network = PairNetwork(self.encoder, layers, len(POLARITIES))

    def pools(self) -> list[tuple[list[Pair], int]]:
        pairs = [
            Pair(with_aspect(*locate(row.text, graphs, span)), POLARITIES.index(term.polarity))
            for row, graphs in self.sentences()
            for term, span in zip(row.terms or (), row.spans, strict=True)
            if term.polarity
        ]
        return [(pairs, len(pairs))]

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits, labels)

    def scores(self, backend: Backend, settings: Settings, rows: list[Row]) -> dict[str, Scores]:
        def unjudged(text: str, start: int, end: int) -> Term:
            return Term(text[start:end], start, end, "", None, None, None, "neutral", 0, text)

        analyses = [Analysis(r.text, [unjudged(r.text, *span) for span in r.spans]) for r in rows]
        TermReviser(self.frontend, backend).revise(analyses)
        predicted = list(map(Row.relabelled, rows, analyses, strict=True))
        return {"given_term": given_term_scores(rows, predicted)}

    def dev_scores(self, backend: Backend, settings: Settings) -> dict[str, float]:
        return {"polarity": self.scores(backend, settings, self.dev)["given_term"]["accuracy"]}


class EtesaTrainer(PaperTrainer[EtesaRecipe]):
    def __init__(self, recipe: EtesaRecipe, data: Path) -> None:
        super().__init__(recipe, data)
        names = {
            label.category for row in self.rows[0] + self.dev for label in row.categories or ()
        }
        self.settings = Settings(
            kind=recipe.kind, max_pieces=recipe.max_pieces, categories=tuple(sorted(names))
        )
        parser = self.frontend.parser
        sizes = self.encoder.config.hidden_size, parser.tag_count, parser.relation_count
        layers = None if recipe.plain else Etesa(recipe.network, *sizes)
        self.network = PairNetwork(self.encoder, layers, NONE + 1)

    def pools(self) -> list[tuple[list[Pair], int]]:
        names = self.settings.categories
        phrases, sentences = self.frontend.phrases(names), list(self.sentences())
        judged, unjudged = [], {}
        for s, (row, (graph, *_)) in enumerate(sentences):
            for c, (name, phrase) in enumerate(zip(names, phrases, strict=True)):
                votes = Counter(c.polarity for c in row.categories or () if c.category == name)
                leaders = [polarity for polarity, n in votes.items() if n == max(votes.values())]
                # Four classes cannot express a tie or a conflict, so those pairs are skipped.
                if not votes:
                    unjudged[s, c] = Pair(with_category(graph, phrase), NONE)
                elif len(leaders) == 1 and leaders[0]:
                    judged.append(Pair(with_category(graph, phrase), POLARITIES.index(leaders[0])))

        near = []
        if count := round(self.recipe.near_miss_ratio * len(judged)):
            labels = np.ones((len(sentences), len(names)), bool)
            labels[*zip(*unjudged, strict=True)] = False
            seeming = plausibility([graphs[0].words for _, graphs in sentences], labels)
            near = [unjudged.pop(key) for key in nlargest(count, unjudged, seeming.__getitem__)]
        drawn = min(round(self.recipe.none_ratio * len(judged)), len(unjudged))
        return [(judged, len(judged)), (near, len(near)), (list(unjudged.values()), drawn)]

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        config, target = self.recipe.network, functional.one_hot(labels, NONE + 1)
        return focal_loss(logits, target, config.alpha, config.gamma).mean()

    def scores(self, backend: Backend, settings: Settings, rows: list[Row]) -> dict[str, Scores]:
        analyses = [Analysis(row.text) for row in rows]
        threshold = settings.thresholds.category
        CategoryReviser(self.frontend, backend, settings.categories, threshold).revise(analyses)
        predicted = list(map(Row.relabelled, rows, analyses, strict=True))
        return {
            "category_polarity": category_scores(rows, predicted),
            "category": category_scores(rows, predicted, polarity=False),
        }

    def dev_scores(self, backend: Backend, settings: Settings) -> dict[str, float]:
        return {"category": self.scores(backend, settings, self.dev)["category_polarity"]["f1"]}
