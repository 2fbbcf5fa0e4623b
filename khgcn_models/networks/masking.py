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

    @classmethod
    def of(cls, arrays: dict[str, Tensor]) -> Words:
        return cls(*(arrays[name] for name in cls._fields))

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
        if not residual:
            self._start_transparent()

    @torch.no_grad()
    def _start_transparent(self) -> None:
        """At first, each state is mostly its own word's input.

        A random layer hides what the encoder knows, and a few hundred steps do not undo that.
        """
        rnn, size = self.rnn, self.rnn.hidden_size
        # torch stacks an LSTM's gates as input, forget, cell, output; a GRU's as reset, keep, new.
        biases = torch.tensor([1.0, -1, 0, 1] if isinstance(rnn, nn.LSTM) else [0.0, -1, 0])
        halves = torch.eye(2 * size, rnn.input_size).split(size)
        for direction, half in zip(("l0", "l0_reverse"), halves, strict=True):
            getattr(rnn, f"weight_ih_{direction}").mul_(0.3)[2 * size : 3 * size] += half
            getattr(rnn, f"bias_ih_{direction}").add_(biases.repeat_interleave(size))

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
