"""The one-pass network's loss on a batch."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from khgcn_models.findings import NONE
from khgcn_models.graphs import Graph, stack
from khgcn_models.networks.etesa import focal_loss
from khgcn_models.networks.masking import IMPOSSIBLE, Words
from khgcn_models.networks.one_pass import OnePass
from khgcn_models.training.examples import Example
from khgcn_models.training.loop import CHECKPOINT_STEPS
from khgcn_models.training.names import Kinship
from khgcn_models.training.recipe import LossWeights
from khgcn_models.training.targets import Targets, make_targets
from khgcn_models.training.teacher import Teacher
from khgcn_models.training.trainer import as_tensors

_BORROWED_NAMES = 48


class Objective:
    def __init__(
        self,
        network: OnePass,
        weights: LossWeights,
        categories: list[str],
        name_graphs: dict[str, Graph],
        kinship: Kinship,
        teacher: Teacher | None,
    ) -> None:
        self._network, self._weights = network, weights
        self._categories, self._name_graphs = categories, name_graphs
        self._kinship, self._teacher = kinship, teacher
        self._device = next(network.parameters()).device
        self._names: dict[str, Tensor] = {}

    def __call__(self, batch: Sequence[Example], step: int) -> Tensor:
        """The weighted sum of every task's loss, per sentence."""
        # No encoded name outlives a checkpoint, so that a resumed run matches an unbroken one.
        if step % CHECKPOINT_STEPS == 0:
            self._names.clear()
        if self._teacher and batch[0].unlabelled:
            names = self._teacher.questions(batch, random.Random(step))
            return self._loss(batch, names, self._teacher.targets(batch, names))
        topics = self._topics(batch, random.Random(step))
        target = make_targets(batch, self._categories, topics, self._kinship, self._device)
        if self._teacher and self._weights.states:
            target = target._replace(states=self._teacher.states(batch))
        return self._loss(batch, self._categories + topics, target)

    def _topics(self, batch: Sequence[Example], rng: random.Random) -> list[str]:
        """Each sentence's topics are the other sentences' negative examples.

        Recent batches lend theirs too. Otherwise a rare name would be asked about only when it is
        present, and every unknown name would seem likely.
        """
        named = {name for example in batch for name in example.topics or ()}
        named.update(rng.sample(sorted(self._names), min(_BORROWED_NAMES, len(self._names))))
        return sorted(named - set(self._categories))

    def _loss(self, batch: Sequence[Example], names: list[str], target: Targets) -> Tensor:
        network, weights, known = self._network, self._weights, len(self._categories)
        arrays = as_tensors(stack([example.graph.arrays for example in batch]), network)
        words = Words.of(arrays)
        reading = network.read(arrays["pieces"], arrays["piece_words"], words)
        queries = self._queries(names).expand(len(batch), -1, -1)
        found = network.judge(reading, words, target.aspects, queries)

        etesa = network.config.etesa
        verdicts = focal_loss(found.categories, target.verdicts, etesa.alpha, etesa.gamma)
        # The decoder chooses a term's category among its sentence's, so the loss does too.
        judged = target.verdicts[target.aspects.rows, :known, :NONE].sum(-1) > 0.5
        affinity = found.affinity[:, :known].masked_fill(~judged, IMPOSSIBLE)
        loss: Tensor = (
            weights.terms * _cross_entropy(network.tagger.term_tags(reading.states), target.tags)
            + weights.polarity * _cross_entropy(found.polarity, target.polarity)
            + weights.opinions * _cross_entropy(found.opinions, target.opinion_ends)
            + weights.categories * verdicts[:, :known].sum()
            + weights.topics * verdicts[:, known:].sum()
            + weights.affinity * _cross_entropy(affinity, target.term_category[:, :known] * judged)
            + weights.attention * _straying(found.term_attention, target.opinion_words)
            + weights.attention * _straying(found.category_attention, target.evidence)
        )
        if weights.states and target.states is not None:
            ours, theirs = reading.states[words.mask], target.states[words.mask]
            loss += (
                weights.states * ((ours - theirs).square().sum(1) / theirs.square().sum(1)).sum()
            )
        return loss / len(batch)

    def _queries(self, names: list[str]) -> Tensor:
        """No gradient reaches the encoder through a name, which saves a third of a step."""
        network, graphs = self._network, self._name_graphs
        new = [name for name in names if name not in self._names]
        short = [name for name in new if len(graphs[name].arrays["pieces"]) <= 4]
        network.encoder.eval()
        for group in filter(None, (short, [name for name in new if name not in short])):
            with torch.no_grad():
                arrays = as_tensors(stack([graphs[name].arrays for name in group]), network)
                self._names.update(zip(group, network.name_features(arrays), strict=True))
        network.encoder.train()
        queries: Tensor = network.matcher.meaning(torch.stack([self._names[n] for n in names]))
        return queries


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return -(target * logits.log_softmax(-1)).sum()


def _straying(attention: Tensor, wanted: Tensor) -> Tensor:
    """Draws attention to the labelled words, wherever there are any."""
    return -((attention * wanted).sum(-1)[wanted.any(-1)] + 1e-6).log().sum()
