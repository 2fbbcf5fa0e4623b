"""The shipped network: one encoder pass feeds the tagger, the KHGCN layers and ETESA's."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from khgcn_models.networks.encoder import AXES as SENTENCE_AXES
from khgcn_models.networks.encoder import encode
from khgcn_models.networks.etesa import EtesaConfig, EtesaReader
from khgcn_models.networks.khgcn import Aspects, Khgcn, KhgcnConfig, dynamic_weighting
from khgcn_models.networks.masking import Words, masked_mean
from khgcn_models.networks.matcher import Matcher
from khgcn_models.networks.tagger import (
    OUTSIDE,
    SpanTagger,
    best_opinions,
    find_terms,
    with_spare,
)


@dataclass(frozen=True)
class OnePassConfig:
    tagger_width: int = 128
    khgcn: KhgcnConfig = field(default_factory=KhgcnConfig)
    etesa: EtesaConfig = field(default_factory=EtesaConfig)


class Reading(NamedTuple):
    states: Tensor  # (batch, words, word width)
    features: Tensor  # each state beside its word's plain embedding, which training does not move


class Verdicts(NamedTuple):
    polarity: Tensor  # (terms, 3)
    opinions: Tensor  # see `SpanTagger.opinions`
    term_attention: Tensor  # (terms, words): that of Zc, which is trained toward opinions
    categories: Tensor  # (batch, categories, 4)
    category_attention: Tensor  # (batch, categories, words)
    affinity: Tensor  # (terms, categories): how well each term fits each category


class Answer(NamedTuple):
    """Shaped per word and per category, so that a server can merge and split batches.

    A term's entries stand at its first word, and are zero at every other word.
    """

    term_spans: Tensor  # (batch, words, 3): term stop, opinion start, opinion stop
    term_scores: Tensor  # (batch, words, 4): the three polarities, then that it is a term
    term_affinity: Tensor  # (batch, words, categories)
    term_attention: Tensor  # (batch, words, words)
    category_scores: Tensor  # (batch, categories, 4): the three polarities, then none
    category_attention: Tensor  # (batch, categories, words)
    name_vector: Tensor  # (batch, width): this row's text as a category


AXES = SENTENCE_AXES | {
    "given": (),
    "term_threshold": (),
    "categories": ("categories",),
    "term_spans": ("words",),
    "term_scores": ("words",),
    "term_affinity": ("words", "categories"),
    "term_attention": ("words", "words"),
    "category_scores": ("categories",),
    "category_attention": ("categories", "words"),
    "name_vector": (),
}


class OnePass(nn.Module):
    def __init__(
        self,
        config: OnePassConfig,
        encoder: PreTrainedModel,
        affect_vectors: Tensor,
        tag_count: int,
        relation_count: int,
    ) -> None:
        super().__init__()
        self.config, self.encoder = config, encoder
        word_width, width = encoder.config.hidden_size, config.etesa.width
        self.tagger = SpanTagger(word_width, config.tagger_width)
        self.khgcn = Khgcn(config.khgcn, word_width, affect_vectors)
        self.etesa = EtesaReader(config.etesa, word_width, tag_count, relation_count)
        self.matcher = Matcher(word_width, width)

    def read(self, pieces: Tensor, piece_words: Tensor, words: Words) -> Reading:
        plain = self.encoder.get_input_embeddings()(pieces.clamp(min=0).long())
        both = torch.cat([encode(self.encoder, pieces), plain], -1)
        both = dynamic_weighting(both, piece_words, words, self.config.khgcn.piece_decay)
        width = self.encoder.config.hidden_size
        halves = both[..., :width], both[..., width:]
        return Reading(
            halves[0], torch.cat([functional.layer_norm(h, [width]) for h in halves], -1)
        )

    def name_features(self, arrays: dict[str, Tensor]) -> Tensor:
        words = Words.of(arrays)
        reading = self.read(arrays["pieces"], arrays["piece_words"], words)
        return masked_mean(reading.features, words.mask)

    def judge(
        self, reading: Reading, words: Words, aspects: Aspects, categories: Tensor
    ) -> Verdicts:
        states = reading.states
        polarity, term_attention = self.khgcn(states, words, aspects)
        context = self.etesa.convolve(self.etesa.read(states, words.tags, words.mask), words)
        logits, scores = self.matcher(context, reading.features, categories, words.mask)
        return Verdicts(
            polarity=polarity,
            opinions=self.tagger.opinions(states, words, aspects),
            term_attention=term_attention[:, 0],
            categories=logits,
            category_attention=scores.softmax(-1),
            affinity=masked_mean(scores.transpose(1, 2)[aspects.rows], aspects.inside(words)),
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
        given: Tensor,  # (batch, 2): one span to judge, or (0, 0) to let the tagger find them
        term_threshold: Tensor,  # (batch, 1)
        categories: Tensor,  # (batch, categories, width), each a `name_vector`
    ) -> Answer:
        words = Words(heads, relations, tags, concepts, affect, tfidf)
        reading = self.read(pieces, piece_words, words)
        tag_probs = self.tagger.term_tags(reading.states).softmax(-1)
        found = find_terms(tag_probs, words, term_threshold, given)
        aspects = with_spare(found)
        verdicts = self.judge(reading, words, aspects, categories)
        opinions = best_opinions(verdicts.opinions, words.positions)
        tagged = (1 - tag_probs[..., OUTSIDE])[aspects.rows] * aspects.inside(words)
        is_term = tagged.max(1, keepdim=True)[0]

        def per_word(values: Tensor) -> Tensor:
            table = values.new_zeros(heads.shape[0], heads.shape[1], values.shape[1])
            return table.index_put((found.rows, found.starts), values[:-1])

        return Answer(
            term_spans=per_word(torch.cat([aspects.stops[:, None], opinions], 1)).int(),
            term_scores=per_word(torch.cat([verdicts.polarity.softmax(-1), is_term], 1)),
            term_affinity=per_word(verdicts.affinity),
            term_attention=per_word(verdicts.term_attention),
            category_scores=verdicts.categories.softmax(-1),
            category_attention=verdicts.category_attention,
            name_vector=self.matcher.meaning(masked_mean(reading.features, words.mask)),
        )
