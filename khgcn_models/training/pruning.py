"""Narrow an encoder's feed-forward layers, which take half of the model's time.

Layer by layer, the units whose loss the others can best make up for are removed, as in Optimal
Brain Surgeon (Hassibi and Stork, 1993). The rest are refitted to what the whole encoder gave.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from khgcn_models.networks.encoder import attention_bias

_UNITS_AT_ONCE = 16
_RIDGE = 2e-3


@torch.no_grad()
def narrow(encoder: Any, width: int, batches: Sequence[Tensor]) -> None:
    """`batches` hold the padded word pieces of typical sentences."""

    def real(states: list[Tensor]) -> Tensor:
        return torch.cat([own[pieces >= 0] for own, pieces in zip(states, batches, strict=True)])

    def attended(layer: Any, states: list[Tensor]) -> list[Tensor]:
        biases = map(attention_bias, batches)
        return [layer.attention(own, bias)[0] for own, bias in zip(states, biases, strict=True)]

    encoder.eval()
    whole = narrowed = [encoder.embeddings(pieces.clamp(min=0).long()) for pieces in batches]
    for layer in encoder.encoder.layer:
        sums = [x + layer.output.dense(layer.intermediate(x)) for x in attended(layer, whole)]
        whole, inputs = list(map(layer.output.LayerNorm, sums)), attended(layer, narrowed)
        units, wanted = layer.intermediate(real(inputs)), real(sums) - real(inputs)
        kept, weights = _surgery(units, wanted, layer.output.LayerNorm.weight, width)
        up = layer.intermediate.dense
        layer.intermediate.dense = _linear(up.weight[kept], up.bias[kept])
        layer.output.dense = _linear(weights.T, wanted.mean(0) - units.mean(0)[kept] @ weights)
        narrowed = [layer.output(layer.intermediate(x), x) for x in inputs]
    encoder.config.intermediate_size = len(kept)


def _surgery(units: Tensor, wanted: Tensor, gain: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The units to keep, and the least-squares weights from them to `wanted`."""
    units, kept = units - units.mean(0), torch.arange(units.shape[1], device=units.device)
    gram = (units.T @ units).double()
    gram.diagonal().add_(_RIDGE * gram.diagonal().mean())
    inverse = torch.linalg.inv(gram)
    weights = inverse @ (units.T @ wanted).double()
    while len(kept) > width:
        order = ((weights * gain).square().sum(1) / inverse.diagonal()).argsort()
        cut = min(_UNITS_AT_ONCE, len(kept) - width)
        gone, rest = order[:cut], order[cut:]
        shares = inverse[rest][:, gone] @ torch.linalg.inv(inverse[gone][:, gone])
        weights = weights[rest] - shares @ weights[gone]
        inverse, kept = inverse[rest][:, rest] - shares @ inverse[gone][:, rest], kept[rest]
    return kept, weights.float()


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer
