"""KHGCN: the polarity of a given aspect term.

Song, Ling, Tu and Chen, Electronics 13(3):517, 2024. The defaults are the published sizes.
Work that does not depend on the aspect is done once per sentence and shared by its terms.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from khgcn_models.findings import POLARITIES
from khgcn_models.networks.masking import BiRnn, Words, masked_softmax


@dataclass(frozen=True)
class KhgcnConfig:
    width: int = 768
    attention_heads: int = 8
    gcn_layers: int = 2
    dropout: float = 0.5
    piece_decay: float = 0.3  # DWM's 0.3; at 0, a word is the mean of its pieces
    k: float = 0.3  # share of the sentence that the aspect node reaches
    beta: float = 0.3
    semantic: bool = True  # Zc
    syntactic: bool = True  # Zs
    knowledge: bool = True  # Zk
    residual: bool = False  # not in the paper: a linear shortcut round each BiLSTM


class Aspects(NamedTuple):
    """Spans of words, each field (terms,)."""

    rows: Tensor  # the sentence that holds the term
    starts: Tensor
    stops: Tensor

    def distance(self, positions: Tensor) -> Tensor:
        """(terms, words): signed distance to the nearest aspect word, zero inside."""
        before = (positions - self.starts[:, None]).clamp(max=0)
        return before + (positions - self.stops[:, None] + 1).clamp(min=0)

    def inside(self, words: Words) -> Tensor:
        """(terms, words): true at each term's own words."""
        return self.distance(words.positions) == 0


def dynamic_weighting(pieces: Tensor, piece_words: Tensor, words: Words, decay: float) -> Tensor:
    """DWM: a word is the sum of its pieces, weighted by softmax(exp(-decay * j))."""
    member = piece_words[:, None, :] == words.positions[:, None]  # (batch, words, pieces)
    rank = member.float().cumsum(-1) - 1
    return (masked_softmax(torch.exp(-decay * rank), member) * member) @ pieces


def heterogeneous_graph(words: Words, aspects: Aspects, k: float, beta: float) -> Tensor:
    """(terms, n + 2, n + 2): edge weights among the words, sentence node s and aspect node t."""
    arcs = words.arcs()
    linked = (arcs | arcs.transpose(1, 2) | words.loops())[aspects.rows]
    mask, affect = words.mask[aspects.rows], words.affect[aspects.rows]
    distance = aspects.distance(words.positions).abs().float()
    inside = distance == 0
    touches_aspect = (inside[:, :, None] | inside[:, None, :]).float()
    word_word = linked * (affect[:, :, None] + affect[:, None, :] + 1 + touches_aspect)
    near = mask & (distance < k * mask.float().sum(1, keepdim=True))
    to_nodes = torch.stack([words.tfidf[aspects.rows], near * torch.exp(-beta * distance)], 2)
    among_nodes = torch.ones_like(to_nodes[:, :1]).repeat(1, 2, 1)  # s-t and both self-loops
    word_rows = torch.cat([word_word, to_nodes], 2)
    return torch.cat([word_rows, torch.cat([to_nodes.transpose(1, 2), among_nodes], 2)], 1)


class GraphConvolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        # Affect scores make some edges negative, so the degree sums their sizes.
        degree = edges.abs().sum(-1, keepdim=True).clamp(min=1e-6)
        return torch.relu(edges @ self.linear(nodes) / degree)


class SelfAttention(nn.Module):
    """Standard multi-head attention. torch's own fixes the sentence length when exported."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        shape = (states.shape[0], states.shape[1], self.heads, self.head_width)
        query, key, value = (
            project(states).reshape(shape).transpose(1, 2)  # (batch, heads, words, head width)
            for project in (self.query, self.key, self.value)
        )
        scores = query @ key.transpose(2, 3) / self.head_width**0.5
        mixed = masked_softmax(scores, mask[:, None, None, :]) @ value
        output: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return output


class Khgcn(nn.Module):
    """Every layer after DWM. `affect_vectors` is the frozen table, with zeros in row 0."""

    def __init__(self, config: KhgcnConfig, word_width: int, affect_vectors: Tensor) -> None:
        super().__init__()
        self.config, width, classes = config, config.width, len(POLARITIES)
        self.dropout = nn.Dropout(config.dropout)
        self.sentence_lstm = BiRnn(nn.LSTM, word_width, width, config.residual)
        self.aspect_lstm = BiRnn(nn.LSTM, word_width, width, config.residual)
        self.gcn = nn.ModuleList(GraphConvolution(width) for _ in range(config.gcn_layers))
        self.affect_vectors = nn.Parameter(affect_vectors, requires_grad=False)
        self.affect_projection = nn.Linear(affect_vectors.shape[1], width)
        self.self_attention = SelfAttention(width, config.attention_heads)
        self.pairs = nn.ModuleList(nn.Linear(2 * width, classes) for _ in range(3))
        self.fusion = nn.Conv1d(classes, classes, kernel_size=3)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)

    def forward(self, states: Tensor, words: Words, aspects: Aspects) -> tuple[Tensor, Tensor]:
        """Return logits (terms, 3) and the attention of Zc, Zs and Zk (terms, 3, words)."""
        config, rows = self.config, aspects.rows
        states = self.dropout(states)  # (batch, words, word width)
        sentence, s = self.sentence_lstm(states, words.mask)
        context = self.self_attention(sentence, words.mask)[rows]
        affect = self.affect_projection(self.affect_vectors[words.concepts.long()])[rows]
        sentence, mask = sentence[rows], words.mask[rows]  # (terms, words, width)

        lengths = aspects.stops - aspects.starts
        steps = torch.arange(lengths.max(), device=states.device)  # type: ignore[call-overload]
        columns = torch.minimum(aspects.starts[:, None] + steps, aspects.stops[:, None] - 1)
        aspect, t = self.aspect_lstm(states[rows[:, None], columns], steps < lengths[:, None])
        aspect_sum = aspect.sum(1)  # (terms, width)
        inside = aspects.inside(words)[..., None]

        edges = heterogeneous_graph(words, aspects, config.k, config.beta)
        nodes = torch.cat([sentence, s[rows][:, None], t[:, None]], 1)
        for layer in self.gcn:
            nodes = layer(nodes, edges)
        unmasked_sum = (nodes[:, :-2] * inside).sum(1) + nodes[:, -1]

        known = affect + sentence
        branches = (  # used, keys, query, values
            (config.semantic, context, aspect_sum, sentence),
            (config.syntactic, sentence, unmasked_sum, sentence),
            (config.knowledge, known, (affect * inside).sum(1) + aspect_sum, known),
        )
        attention, pooled = [], []
        for used, keys, query, values in branches:
            weights = masked_softmax((keys * query[:, None]).sum(-1), mask) * float(used)
            attention.append(weights)
            pooled.append((weights[..., None] * values).sum(1))

        zc, zs, zk = pooled
        pairs = zip(self.pairs, ((zc, zs), (zc, zk), (zs, zk)), strict=True)
        scores = torch.stack([linear(torch.cat(pair, -1)) for linear, pair in pairs], 2)
        # The kernel spans its input, so this is a product. cuDNN would plan each new batch size.
        logits = nn.functional.linear(
            scores.flatten(1), self.fusion.weight.flatten(1), self.fusion.bias
        )
        return logits, torch.stack(attention, 1)
