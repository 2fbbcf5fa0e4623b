"""A trained bundle's probabilities, as the targets for rows that have no labels."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from khgcn_models.bundle import Bundle
from khgcn_models.findings import NONE
from khgcn_models.frontend import Frontend
from khgcn_models.graphs import stack
from khgcn_models.networks.encoder import has_bf16
from khgcn_models.networks.khgcn import Aspects
from khgcn_models.networks.masking import Words, masked_mean
from khgcn_models.networks.tagger import OUTSIDE, find_terms, with_spare
from khgcn_models.training.examples import Example
from khgcn_models.training.targets import Targets
from khgcn_models.training.trainer import as_tensors, training_device
from khgcn_models.training.weights import load_network

_TERM = 0.3
_MENTION_WEIGHT = 0.4  # of a noun that is no term, whose polarity users may still ask for


class Teacher:
    @torch.no_grad()
    def __init__(self, bundle: Bundle, categories: list[str]) -> None:
        self._network = load_network(bundle).eval().requires_grad_(False).to(training_device())
        if has_bf16(torch.device(training_device())):  # once, and not again for every batch
            for layer in self._network.encoder.modules():
                if isinstance(layer, torch.nn.Linear):
                    layer.bfloat16()
        frontend = Frontend.of(bundle)
        self._builder, self._nouns = frontend.builder, frontend.parser.noun_tags
        names = stack([graph.arrays for graph in frontend.phrases(categories)])
        features = self._network.name_features(as_tensors(names, self._network))
        self._names = self._network.matcher.meaning(features)

    @torch.no_grad()
    def targets(self, batch: Sequence[Example]) -> Targets:
        network = self._network
        arrays = as_tensors(stack([self._builder.reread(e.graph) for e in batch]), network)
        words = Words.of(arrays)
        reading = network.read(arrays["pieces"], arrays["piece_words"], words)
        tags = network.tagger.term_tags(reading.states).softmax(-1) * words.mask[..., None]
        is_noun = torch.isin(words.tags, words.tags.new_tensor(self._nouns))
        none_given = words.tags.new_zeros(len(batch), 2)
        aspects = with_spare(find_terms(tags, words, torch.where(is_noun, -1, _TERM), none_given))
        verdicts = network.judge(reading, words, aspects, self._names.expand(len(batch), -1, -1))

        is_term = _share_tagged(tags, words, aspects)
        categories = verdicts.categories.softmax(-1)
        judged = (categories[..., NONE] < 0.5)[aspects.rows]
        return Targets(
            aspects=aspects,
            tags=tags,
            polarity=verdicts.polarity.softmax(-1) * is_term.clamp(min=_MENTION_WEIGHT),
            opinion_ends=verdicts.opinions.softmax(-1) * is_term[..., None],
            verdicts=categories,
            term_category=functional.normalize(verdicts.affinity.softmax(-1) * judged, p=1)
            * is_term,
            opinion_words=torch.zeros_like(verdicts.term_attention, dtype=torch.bool),
            evidence=torch.zeros_like(verdicts.category_attention, dtype=torch.bool),
        )


def _share_tagged(tags: torch.Tensor, words: Words, aspects: Aspects) -> torch.Tensor:
    """(terms, 1): the mean probability that a span's words are part of a term."""
    return masked_mean(1 - tags[aspects.rows][..., [OUTSIDE]], aspects.inside(words))
