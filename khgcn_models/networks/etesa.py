"""ETESA: which categories a sentence judges, and how.

Shao, Zhang and Wang, "End-to-end aspect category sentiment analysis based on type graph
convolutional networks", with the graph layer of T-GCN (Tian, Chen and Song, NAACL 2021).
The defaults are the published sizes.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from khgcn_models.findings import NONE
from khgcn_models.networks.masking import BiRnn, Words, masked_mean, masked_softmax


@dataclass(frozen=True)
class EtesaConfig:
    tag_width: int = 332  # 0 leaves out part of speech
    width: int = 500
    gcn_layers: int = 2
    dropout: float = 0.5
    bigru: bool = True
    dependency_types: bool = True
    alpha: float = 0.5  # of the focal loss
    gamma: float = 2.0
    residual: bool = False  # not in the paper: shortcuts round the BiGRU and each graph layer


def typed_graph(words: Words, self_loop: int) -> Tensor:
    """(batch, words, words): the symmetric dependency type of each edge, 0 for no edge."""
    upward = words.arcs().long() * (words.relations.long()[:, :, None] + 1)
    return upward + upward.transpose(1, 2) + words.loops().long() * self_loop


def focal_loss(logits: Tensor, target: Tensor, alpha: float, gamma: float) -> Tensor:
    """One loss per pair. `target` is a distribution over the four classes."""
    log_p = logits.log_softmax(-1)
    focus = (1 - log_p.exp()).clamp(min=1e-6) ** gamma
    return -(alpha * focus * target * log_p).sum(-1)


class TypeAwareConvolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)
        self.type_projection = nn.Linear(width, width, bias=False)

    def forward(self, states: Tensor, types: Tensor, type_vectors: Tensor) -> Tensor:
        # [h_i; e_ij] . [h_j; e_ji] = h_i . h_j + |e_ij|^2, so no (n, n, width) tensor is made.
        scores = states @ states.transpose(1, 2) + type_vectors.square().sum(-1)[types]
        weights = masked_softmax(scores / self.linear.in_features**0.5, types > 0)
        per_type = weights.new_zeros(types.shape[0], types.shape[1], type_vectors.shape[0])
        per_type = per_type.scatter_add(2, types, weights)  # (batch, words, types)
        mixed = weights @ states + per_type @ self.type_projection(type_vectors)
        return torch.relu(self.linear(mixed))


class EtesaReader(nn.Module):
    """The layers that read a sentence: part of speech, the BiGRU and the typed graph."""

    def __init__(
        self, config: EtesaConfig, word_width: int, tag_count: int, relation_count: int
    ) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.category_tag, self.self_loop = tag_count, relation_count + 1
        self.tags = nn.Embedding(tag_count + 1, config.tag_width) if config.tag_width else None
        if self.tags is not None:
            nn.init.normal_(self.tags.weight, std=0.1)  # torch's 1 would drown the encoder's states
        inputs = word_width + config.tag_width
        self.sequence: nn.Module = (
            BiRnn(nn.GRU, inputs, width, config.residual)
            if config.bigru
            else nn.Linear(inputs, width)
        )
        self.dropout = nn.Dropout(config.dropout)
        self.types = nn.Embedding(self.self_loop + 1, width)
        nn.init.normal_(self.types.weight, std=0.1)
        self.gcn = nn.ModuleList(TypeAwareConvolution(width) for _ in range(config.gcn_layers))

    def read(self, states: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Part of speech, then the BiGRU: (batch, words, width)."""
        if self.tags is not None:
            states = torch.cat([states, self.tags(tags)], -1)
        states = self.sequence(states, mask)[0] if self.config.bigru else self.sequence(states)
        dropped: Tensor = self.dropout(states)
        return dropped

    def convolve(self, states: Tensor, words: Words) -> Tensor:
        types = typed_graph(words, self.self_loop)
        type_vectors = self.types.weight * float(self.config.dependency_types)
        for layer in self.gcn:
            update = layer(states, types, type_vectors)
            states = states + update if self.config.residual else update
        return states


class Etesa(EtesaReader):
    """Every layer after the encoder."""

    def __init__(
        self, config: EtesaConfig, word_width: int, tag_count: int, relation_count: int
    ) -> None:
        super().__init__(config, word_width, tag_count, relation_count)
        self.bilinear = nn.Linear(config.width, config.width, bias=False)
        self.output = nn.Linear(2 * config.width, NONE + 1)

    def forward(self, states: Tensor, words: Words, is_category: Tensor) -> tuple[Tensor, Tensor]:
        """Each row holds one category's words, then the sentence's."""
        tags = words.tags.masked_fill(is_category, self.category_tag)
        states = self.read(states, tags, words.mask)
        sentence = words._replace(heads=words.heads.masked_fill(is_category, -1))
        query = masked_mean(states, is_category)[:, None]
        return self.judge(self.convolve(states, sentence), query, sentence.mask)

    def judge(self, states: Tensor, queries: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits (batch, categories, 4) and attention (batch, categories, words)."""
        scores = self.bilinear(queries) @ states.transpose(1, 2)
        attention = masked_softmax(scores, mask[:, None])
        return self.output(torch.cat([attention @ states, queries], -1)), attention
