"""KHGCN and ETESA as published: one encoder pass for each aspect or each category."""

from typing import NamedTuple

from torch import Tensor, nn
from transformers import PreTrainedModel

from khgcn_models.networks.encoder import AXES as SENTENCE_AXES
from khgcn_models.networks.encoder import encode
from khgcn_models.networks.etesa import Etesa
from khgcn_models.networks.khgcn import Aspects, Khgcn, dynamic_weighting
from khgcn_models.networks.masking import Words

AXES = SENTENCE_AXES | {
    "segments": ("pieces",),
    "aspect": ("words",),
    "logits": (),
    "attention": ("words",),
}


class Verdict(NamedTuple):
    logits: Tensor  # (batch, classes)
    attention: Tensor  # (batch, words)


class PairNetwork(nn.Module):
    """With no `layers`, it is the baseline: a linear layer on the encoder's `[CLS]`."""

    def __init__(
        self, encoder: PreTrainedModel, layers: Khgcn | Etesa | None, classes: int
    ) -> None:
        super().__init__()
        self.encoder, self.layers = encoder, layers
        if layers is None:
            self.output = nn.Sequential(
                nn.Dropout(0.1), nn.Linear(encoder.config.hidden_size, classes)
            )

    def forward(
        self,
        pieces: Tensor,
        piece_words: Tensor,
        heads: Tensor,
        relations: Tensor,
        tags: Tensor,
        concepts: Tensor,
        affect: Tensor,
        tfidf: Tensor,
        segments: Tensor,
        aspect: Tensor,  # (batch, words): 1 at the words of the term or of the category
    ) -> Verdict:
        words = Words(heads, relations, tags, concepts, affect, tfidf)
        encoded = encode(self.encoder, pieces, segments)
        if self.layers is None:
            return Verdict(self.output(encoded[:, 0]), affect * 0)
        if isinstance(self.layers, Etesa):
            states = dynamic_weighting(encoded, piece_words, words, decay=0)
            logits, attention = self.layers(states, words, aspect > 0)
            return Verdict(logits[:, 0], attention[:, 0])
        states = dynamic_weighting(encoded, piece_words, words, self.layers.config.piece_decay)
        starts, lengths = aspect.argmax(1), aspect.long().sum(1)
        rows = (lengths > 0).nonzero()[:, 0]
        logits, attention = self.layers(states, words, Aspects(rows, starts, starts + lengths))
        return Verdict(logits, attention.mean(1))
