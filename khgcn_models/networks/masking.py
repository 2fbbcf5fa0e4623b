"""Padding-proof operations that both networks share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

IMPOSSIBLE = -1e9  # finite, so that a row with nothing to attend to gives no NaN


class Words(NamedTuple):
    """The per-word arrays of `graphs.stack`, each (batch, words)."""

    heads: Tensor
    relations: Tensor
    tags: Tensor
    concepts: Tensor
    affect: Tensor
    tfidf: Tensor

    @property
    def mask(self) -> Tensor:
        return self.heads >= 0

    @property
    def positions(self) -> Tensor:
        return torch.arange(self.heads.shape[1], device=self.heads.device)

    def loops(self) -> Tensor:
        """(batch, words, words): true on each real word's diagonal entry."""
        return (self.positions[:, None] == self.positions) & self.mask[:, :, None]

    def arcs(self) -> Tensor:
        """(batch, words, words): true at [i, j] where j is the head of i."""
        return (self.heads[:, :, None] == self.positions) & ~self.loops()


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, IMPOSSIBLE).softmax(-1)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    weights = mask.to(states.dtype)[..., None]
    return (states * weights).sum(-2) / weights.sum(-2).clamp(min=1)


class BiRnn(nn.Module):
    """A bidirectional LSTM or GRU that never reads padding."""

    def __init__(
        self, cell: type[nn.LSTM | nn.GRU], inputs: int, width: int, residual: bool
    ) -> None:
        super().__init__()
        self.rnn = cell(inputs, width // 2, batch_first=True, bidirectional=True)
        self.shortcut = nn.Linear(inputs, width) if residual else None

    def forward(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return every state, zero at padding, and the two final states side by side."""
        lengths = mask.long().sum(1).cpu()
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        packed, final = self.rnn(packed)
        states, _ = pad_packed_sequence(packed, batch_first=True, total_length=inputs.shape[1])
        if isinstance(final, tuple):  # an LSTM returns its cell states too
            final = final[0]
        if self.shortcut is not None:
            states = states + self.shortcut(inputs) * mask[..., None]
        return states, torch.cat([final[0], final[1]], -1)
