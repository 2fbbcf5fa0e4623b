"""The one way in which every network calls its pretrained encoder."""

from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from khgcn_models.networks.masking import Words

# The inputs that every network takes, in order, with their free axes after the batch.
AXES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("pieces", "piece_words"), ("pieces",)),
    **dict.fromkeys(Words._fields, ("words",)),
}
# On short sentences, the fused attention kernel is slower.
ENCODER_OPTIONS: dict[str, Any] = {"add_pooling_layer": False, "attn_implementation": "eager"}
_MASKED = -1e4  # added to attention scores; small enough for half precision


def encode(encoder: PreTrainedModel, pieces: Tensor, segments: Tensor | None = None) -> Tensor:
    """(batch, pieces, width) in float. In training, the encoder runs in bf16 if it can."""
    bias = attention_bias(pieces)
    types = None if segments is None else segments.long()
    in_bf16 = has_bf16(pieces.device) if encoder.training else encoder.dtype == torch.bfloat16
    with torch.autocast(pieces.device.type, torch.bfloat16, enabled=in_bf16):
        output = encoder(pieces.clamp(min=0).long(), attention_mask=bias, token_type_ids=types)
    states: Tensor = output[0]
    return states.float()


def attention_bias(pieces: Tensor) -> Tensor:
    return ((pieces < 0).float() * _MASKED)[:, None, None, :]


def has_bf16(device: torch.device) -> bool:
    """Where bf16 is emulated, it is slower than float."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
