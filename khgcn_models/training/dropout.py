"""Dropout that is quicker on a CPU, where torch draws 64 random bits for each value."""

import torch
from torch import Tensor, nn


class _ByteDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p) or input.is_cuda:
            return super().forward(input)
        bits = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.uint8)[: input.numel()].view(input.shape)
        cut = round(255 * self.p)
        return input * (draws >= cut).to(input.dtype).mul_(256 / (256 - cut))


def use_byte_dropout(network: nn.Module, enabled: bool = True) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                parent.add_module(name, _ByteDropout(child.p * enabled))
