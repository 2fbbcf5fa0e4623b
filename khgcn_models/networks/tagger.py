"""The span tagger: which words are terms, and which words judge each term."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from khgcn_models.networks.khgcn import Aspects
from khgcn_models.networks.masking import IMPOSSIBLE, Words, masked_mean

OUTSIDE, BEGIN, INSIDE = range(3)
_REACH = 12  # distances beyond this share one embedding
_LONGEST_OPINION = 8  # words


class SpanTagger(nn.Module):
    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.term_tags = nn.Sequential(nn.Linear(word_width, width), nn.GELU(), nn.Linear(width, 3))
        self.word = nn.Linear(word_width, width)
        self.term = nn.Linear(word_width, width)
        self.distance = nn.Embedding(2 * _REACH + 1, width)
        nn.init.normal_(self.distance.weight, std=0.2)
        self.mix = nn.Linear(2 * width, width)
        self.ends = nn.Linear(width, 2)
        self.no_opinion = nn.Linear(width, 2)

    def opinions(self, states: Tensor, words: Words, aspects: Aspects) -> Tensor:
        """(terms, 2, words + 1): logits of the first and last opinion word. The last is none."""
        distance = aspects.distance(words.positions)
        term = self.term(masked_mean(states[aspects.rows], distance == 0))[:, None]
        word = self.word(states)[aspects.rows]
        placed = functional.gelu(
            word + term + self.distance(distance.clamp(-_REACH, _REACH) + _REACH)
        )
        logits = self.ends(functional.gelu(self.mix(torch.cat([placed, word * term], -1))))
        logits = logits.masked_fill(~words.mask[aspects.rows][..., None], IMPOSSIBLE)
        return torch.cat([logits, self.no_opinion(term)], 1).transpose(1, 2)


def find_terms(tag_probs: Tensor, words: Words, threshold: Tensor, given: Tensor) -> Aspects:
    """Decode tags into spans. A row's `given` span (start, stop), if not empty, replaces them."""
    positions = words.positions
    tagged = (1 - tag_probs[..., OUTSIDE] > threshold) & words.mask
    is_given = given[:, 1:] > 0
    within_given = (positions >= given[:, :1]) & (positions < given[:, 1:])
    in_term = within_given | (tagged & ~is_given)
    follows_term = torch.cat([torch.zeros_like(in_term[:, :1]), in_term[:, :-1]], 1)
    restarts = (tag_probs[..., BEGIN] > tag_probs[..., INSIDE]) & ~is_given
    begins = in_term & (restarts | ~follows_term)
    numbers = begins.long().cumsum(1) * in_term.long()
    found = begins.nonzero()
    rows, starts = found[:, 0], found[:, 1]
    lengths = (numbers[rows] == numbers[rows, starts][:, None]).long().sum(1)
    return Aspects(rows, starts, starts + lengths)


def with_spare(aspects: Aspects) -> Aspects:
    """ONNX Runtime's LSTM crashes on an empty batch, so a spare span always goes along."""
    spare = zip(aspects, (0, 0, 1), strict=True)
    return Aspects(*(torch.cat([part, part.new_full((1,), end)]) for part, end in spare))


def best_opinions(logits: Tensor, positions: Tensor) -> Tensor:
    """(terms, 2): each term's likeliest opinion as (start, stop), or (0, 0) for none."""
    width = positions - positions[:, None]
    scores = logits[:, 0, :-1, None] + logits[:, 1, None, :-1]
    scores = scores.masked_fill((width < 0) | (width >= _LONGEST_OPINION), IMPOSSIBLE)
    by_start, lasts = scores.max(2)
    best, starts = by_start.max(1, keepdim=True)
    spans = torch.cat([starts, lasts.gather(1, starts) + 1], 1)
    return spans * (best > logits[:, :, -1].sum(1, keepdim=True)).long()
