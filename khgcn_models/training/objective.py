"""The one-pass network's loss on a batch."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from khgcn_models.findings import NONE
from khgcn_models.graphs import Graph, stack
from khgcn_models.networks.encoder import encode
from khgcn_models.networks.etesa import focal_loss
from khgcn_models.networks.masking import IMPOSSIBLE, Words
from khgcn_models.networks.one_pass import OnePass
from khgcn_models.training.examples import Example
from khgcn_models.training.recipe import LossWeights
from khgcn_models.training.targets import make_targets
from khgcn_models.training.trainer import as_tensors

# Steps for which an encoded name is reused. None outlives a checkpoint, so that a resumed run
# matches an unbroken one.
_NAME_LIFETIME = 16


class Objective:
    def __init__(
        self,
        network: OnePass,
        weights: LossWeights,
        categories: list[str],
        name_graphs: dict[str, Graph],
        epoch_steps: int,
    ) -> None:
        self._epoch_steps = epoch_steps
        self._network, self._weights = network, weights
        self._categories, self._name_graphs = categories, name_graphs
        self._device = next(network.parameters()).device
        self._names: dict[str, Tensor] = {}

    def __call__(self, batch: Sequence[Example], step: int) -> Tensor:
        """The weighted sum of every task's loss, per sentence."""
        network, weights, known = self._network, self._weights, len(self._categories)
        if step % _NAME_LIFETIME == 0 or step % self._epoch_steps == 0:
            self._names.clear()
        # Each sentence's topics are the other sentences' negative examples.
        named = {name for example in batch for name in example.topics or ()}
        topics = sorted(named - set(self._categories))
        target = make_targets(batch, self._categories, topics, self._device)
        queries = self._queries(self._categories + topics).expand(len(batch), -1, -1)

        arrays = as_tensors(stack([example.graph.arrays for example in batch]), network)
        words = Words(*(arrays[name] for name in Words._fields))
        states = network.pool_words(
            encode(network.encoder, arrays["pieces"]), arrays["piece_words"], words
        )
        polarity, term_attention = network.khgcn(states, words, target.aspects)
        opinions = network.tagger.opinions(states, words, target.aspects)
        logits, attention, affinity = network.judge_categories(
            states, words, target.aspects, queries
        )

        etesa = network.config.etesa
        verdicts = focal_loss(logits, target.verdicts, etesa.alpha, etesa.gamma)
        # The decoder chooses a term's category among its sentence's, so the loss does too.
        judged = target.verdicts[target.aspects.rows, :known, :NONE].sum(-1) > 0
        affinity = affinity[:, :known].masked_fill(~judged, IMPOSSIBLE)
        loss: Tensor = (
            weights.terms * _cross_entropy(network.tagger.term_tags(states), target.tags)
            + weights.polarity * _cross_entropy(polarity, target.polarity)
            + weights.opinions * _cross_entropy(opinions, target.opinion_ends)
            + weights.categories * verdicts[:, :known].sum()
            + weights.topics * verdicts[:, known:].sum()
            + weights.affinity * _cross_entropy(affinity, target.term_category)
            + weights.attention * _straying(term_attention[:, 0], target.opinion_words)
            + weights.attention * _straying(attention, target.evidence)
        )
        return loss / len(batch)

    def _queries(self, names: list[str]) -> Tensor:
        """No gradient reaches the encoder through a name, which saves a third of a step."""
        network = self._network
        if new := [name for name in names if name not in self._names]:
            arrays = as_tensors(stack([self._name_graphs[name].arrays for name in new]), network)
            pieces, piece_words = arrays["pieces"], arrays["piece_words"]
            network.encoder.eval()
            with torch.no_grad():
                features = network.name_features(
                    pieces, piece_words, encode(network.encoder, pieces)
                )
            network.encoder.train()
            self._names.update(zip(new, features, strict=True))
        queries: Tensor = network.name_projection(torch.stack([self._names[n] for n in names]))
        return queries


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, -2), target.flatten(), reduction="sum")


def _straying(attention: Tensor, wanted: Tensor) -> Tensor:
    """Draws attention to the labelled words, wherever there are any."""
    return -((attention * wanted).sum(-1)[wanted.any(-1)] + 1e-6).log().sum()
