"""ETESA's attention and output, for categories that the encoder has not read with the sentence.

The published model sees each category beside the sentence. Here a category arrives as a vector,
made once from its name, so the matching has to happen above the encoder.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from khgcn_models.findings import NONE
from khgcn_models.networks.masking import IMPOSSIBLE

_LIKENESS = 10  # what a cosine of 1 adds to a word's score
_PRIOR = -5  # few categories are judged in any one sentence


class Matcher(nn.Module):
    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.meaning = nn.Linear(2 * word_width, width)
        self.norm = nn.LayerNorm(width)
        self.bilinear = nn.Linear(width, width, bias=False)
        self.compare = nn.Linear(3 * width, width)
        self.output = nn.Linear(width, NONE + 1)

    def forward(
        self, states: Tensor, features: Tensor, names: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return logits (batch, categories, 4), and word scores (batch, categories, words).

        Words and names pass through the same `meaning`. So a word that is like a name scores
        high, even if training met neither.
        """
        states = self.norm(states)
        likeness = _unit(names) @ _unit(self.meaning(features)).transpose(1, 2)
        scores = self.bilinear(names) @ states.transpose(1, 2) / self.bilinear.in_features**0.5
        scores = (scores + _LIKENESS * likeness).masked_fill(~mask[:, None], IMPOSSIBLE)
        pooled = scores.softmax(-1) @ states
        compared = self.compare(torch.cat([pooled, names, pooled * names], -1))
        logits = self.output(functional.gelu(compared))
        # A softmax must attend somewhere. Its normaliser says whether any word matched.
        presence = scores.logsumexp(-1, keepdim=True) + _PRIOR
        return torch.cat([logits[..., :NONE] + presence, logits[..., NONE:]], -1), scores


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-12).rsqrt()
