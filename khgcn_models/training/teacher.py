"""Trained bundles' mean probabilities, as the targets for rows that have no labels."""

from collections.abc import Iterable, Sequence

import torch
from torch.nn import functional

from khgcn_models.bundle import Bundle
from khgcn_models.findings import NONE
from khgcn_models.frontend import Frontend
from khgcn_models.graphs import stack
from khgcn_models.networks.encoder import has_bf16
from khgcn_models.networks.khgcn import Aspects
from khgcn_models.networks.masking import Words, masked_mean
from khgcn_models.networks.one_pass import Reading, Verdicts
from khgcn_models.networks.tagger import OUTSIDE, find_terms, with_spare
from khgcn_models.training.examples import Example
from khgcn_models.training.targets import Targets
from khgcn_models.training.trainer import as_tensors, training_device
from khgcn_models.training.weights import load_network

_TERM = 0.3
_MENTION_WEIGHT = 0.4  # of a noun that is no term, whose polarity users may still ask for


class _Member:
    @torch.no_grad()
    def __init__(self, bundle: Bundle, categories: list[str]) -> None:
        self.network = load_network(bundle).eval().requires_grad_(False).to(training_device())
        if has_bf16(torch.device(training_device())):  # once, and not again for every batch
            for layer in self.network.encoder.modules():
                if isinstance(layer, torch.nn.Linear):
                    layer.bfloat16()
        self.frontend = Frontend.of(bundle)
        names = stack([graph.arrays for graph in self.frontend.phrases(categories)])
        features = self.network.name_features(as_tensors(names, self.network))
        self.names = self.network.matcher.meaning(features)

    def read(self, batch: Sequence[Example]) -> tuple[Reading, Words]:
        rows = [self.frontend.builder.reread(example.graph) for example in batch]
        arrays = as_tensors(stack(rows), self.network)
        words = Words.of(arrays)
        return self.network.read(arrays["pieces"], arrays["piece_words"], words), words


class Teacher:
    """Unlike networks make unlike mistakes, so their mean is better than any one of them."""

    def __init__(self, bundles: Iterable[Bundle], categories: list[str]) -> None:
        self._members = [_Member(bundle, categories) for bundle in bundles]
        self._nouns = self._members[0].frontend.parser.noun_tags

    @torch.no_grad()
    def targets(self, batch: Sequence[Example]) -> Targets:
        read = [(member, *member.read(batch)) for member in self._members]
        words = read[0][2]
        tags = _mean(m.network.tagger.term_tags(reading.states) for m, reading, _ in read)
        tags *= words.mask[..., None]
        is_noun = torch.isin(words.tags, words.tags.new_tensor(self._nouns))
        none_given = words.tags.new_zeros(len(batch), 2)
        aspects = with_spare(find_terms(tags, words, torch.where(is_noun, -1, _TERM), none_given))
        votes = [
            m.network.judge(reading, own, aspects, m.names.expand(len(batch), -1, -1))
            for m, reading, own in read
        ]
        verdicts = Verdicts(*map(_mean, zip(*votes, strict=True)))

        is_term = _share_tagged(tags, words, aspects)
        judged = (verdicts.categories[..., NONE] < 0.5)[aspects.rows]
        return Targets(
            aspects=aspects,
            tags=tags,
            polarity=verdicts.polarity * is_term.clamp(min=_MENTION_WEIGHT),
            opinion_ends=verdicts.opinions * is_term[..., None],
            verdicts=verdicts.categories,
            term_category=functional.normalize(verdicts.affinity * judged, p=1) * is_term,
            opinion_words=torch.zeros_like(verdicts.term_attention, dtype=torch.bool),
            evidence=torch.zeros_like(verdicts.category_attention, dtype=torch.bool),
        )


def _mean(logits: Iterable[torch.Tensor]) -> torch.Tensor:
    """As probabilities."""
    return torch.stack(list(logits)).softmax(-1).mean(0)


def _share_tagged(tags: torch.Tensor, words: Words, aspects: Aspects) -> torch.Tensor:
    """(terms, 1): the mean probability that a span's words are part of a term."""
    return masked_mean(1 - tags[aspects.rows][..., [OUTSIDE]], aspects.inside(words))
