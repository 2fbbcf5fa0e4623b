"""Trained bundles' mean probabilities, as the targets for rows that have no labels."""

import random
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch.nn import functional

from khgcn_models.bundle import Bundle
from khgcn_models.findings import NONE
from khgcn_models.frontend import Frontend
from khgcn_models.graphs import Graph, stack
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
_TOPICS = 64  # asked of a batch from among its own words, and as many again from all names
_NAMES_AT_ONCE = 512


class _Member:
    @torch.no_grad()
    def __init__(self, bundle: Bundle, names: list[Graph]) -> None:
        self.network = load_network(bundle).eval().requires_grad_(False).to(training_device())
        if has_bf16(torch.device(training_device())):
            self.network.encoder.bfloat16()
        self.frontend = Frontend.of(bundle)
        features = [
            self.network.name_features(self._tensors(names[i : i + _NAMES_AT_ONCE]))
            for i in range(0, len(names), _NAMES_AT_ONCE)
        ]
        self.names = self.network.matcher.meaning(torch.cat(features))

    def _tensors(self, graphs: Iterable[Graph]) -> dict[str, torch.Tensor]:
        return as_tensors(stack(list(map(self.frontend.builder.reread, graphs))), self.network)

    def read(self, batch: Sequence[Example]) -> tuple[Reading, Words]:
        arrays = self._tensors(example.graph for example in batch)
        words = Words.of(arrays)
        return self.network.read(arrays["pieces"], arrays["piece_words"], words), words


class Teacher:
    """Unlike networks make unlike mistakes, so their mean is better than any one of them."""

    def __init__(
        self,
        bundles: Iterable[Bundle],
        categories: list[str],
        topic_uses: list[str],
        name_graphs: Mapping[str, Graph],
    ) -> None:
        """`topic_uses` holds each topic as often as the labelled rows do."""
        names = sorted(name_graphs, key=len)
        self._places = {name: place for place, name in enumerate(names)}
        self._categories, self._uses = categories, topic_uses
        self._members = [_Member(bundle, [name_graphs[n] for n in names]) for bundle in bundles]
        self._nouns = self._members[0].frontend.parser.noun_tags

    def questions(self, batch: Sequence[Example], rng: random.Random) -> list[str]:
        """The categories, then some topics, so that the student learns to read other names."""
        words = {word.lower() for example in batch for word in example.graph.words}
        pools = sorted(words & self._places.keys()), self._uses
        topics = {name for pool in pools for name in rng.sample(pool, min(_TOPICS, len(pool)))}
        return self._categories + sorted(topics - set(self._categories))

    @torch.no_grad()
    def states(self, batch: Sequence[Example]) -> torch.Tensor:
        """(batch, words, width), as the first bundle reads them."""
        return self._members[0].read(batch)[0].states

    @torch.no_grad()
    def targets(self, batch: Sequence[Example], names: list[str]) -> Targets:
        places, known = [self._places[name] for name in names], len(self._categories)
        read = [(member, *member.read(batch)) for member in self._members]
        words = read[0][2]
        tags = _mean(m.network.tagger.term_tags(reading.states) for m, reading, _ in read)
        tags *= words.mask[..., None]
        is_noun = torch.isin(words.tags, words.tags.new_tensor(self._nouns))
        none_given = words.tags.new_zeros(len(batch), 2)
        aspects = with_spare(find_terms(tags, words, torch.where(is_noun, -1, _TERM), none_given))
        votes = [
            m.network.judge(reading, own, aspects, m.names[places].expand(len(batch), -1, -1))
            for m, reading, own in read
        ]
        votes = [vote._replace(affinity=vote.affinity[:, :known]) for vote in votes]
        verdicts = Verdicts(*map(_mean, zip(*votes, strict=True)))

        is_term = _share_tagged(tags, words, aspects)
        judged = (verdicts.categories[:, :known, NONE] < 0.5)[aspects.rows]
        return Targets(
            aspects=aspects,
            tags=tags,
            polarity=verdicts.polarity * is_term.clamp(min=_MENTION_WEIGHT),
            opinion_ends=verdicts.opinions * is_term[..., None],
            verdicts=verdicts.categories,
            term_category=functional.normalize(verdicts.affinity * judged, p=1) * is_term,
            opinion_words=torch.zeros_like(verdicts.term_attention, dtype=torch.bool),
            evidence=torch.zeros_like(verdicts.category_attention, dtype=torch.bool),
            states=read[0][1].states,
        )


def _mean(logits: Iterable[torch.Tensor]) -> torch.Tensor:
    """As probabilities."""
    return torch.stack(list(logits)).softmax(-1).mean(0)


def _share_tagged(tags: torch.Tensor, words: Words, aspects: Aspects) -> torch.Tensor:
    """(terms, 1): the mean probability that a span's words are part of a term."""
    return masked_mean(1 - tags[aspects.rows][..., [OUTSIDE]], aspects.inside(words))
