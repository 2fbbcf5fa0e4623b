"""The shipped network: one encoder pass feeds the tagger, the KHGCN layers and ETESA's."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from khgcn_models.networks.encoder import AXES as SENTENCE_AXES
from khgcn_models.networks.encoder import encode
from khgcn_models.networks.etesa import Etesa, EtesaConfig
from khgcn_models.networks.khgcn import Aspects, Khgcn, KhgcnConfig, dynamic_weighting
from khgcn_models.networks.masking import Words, masked_mean
from khgcn_models.networks.tagger import OUTSIDE, SpanTagger, best_opinions, find_terms


@dataclass(frozen=True)
class OnePassConfig:
    tagger_width: int = 128
    khgcn: KhgcnConfig = field(default_factory=KhgcnConfig)
    etesa: EtesaConfig = field(default_factory=EtesaConfig)


class Answer(NamedTuple):
    """Shaped per word and per category, so that a server can merge and split batches.

    A term's entries stand at its first word, and are zero at every other word.
    """

    term_spans: Tensor  # (batch, words, 3): term stop, opinion start, opinion stop
    term_scores: Tensor  # (batch, words, 4): the three polarities, then that it is a term
    term_affinity: Tensor  # (batch, words, categories)
    term_attention: Tensor  # (batch, words, words): that of Zc, which is trained toward opinions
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
        self.etesa = Etesa(config.etesa, word_width, tag_count, relation_count)
        self.name_projection = nn.Linear(2 * word_width, width)
        self.affinity = nn.Linear(width, width, bias=False)

    def pool_words(self, encoded: Tensor, piece_words: Tensor, words: Words) -> Tensor:
        return dynamic_weighting(encoded, piece_words, words, self.config.khgcn.piece_decay)

    def name_features(self, pieces: Tensor, piece_words: Tensor, encoded: Tensor) -> Tensor:
        """A name in context, beside its plain embeddings, which training does not move."""
        plain = self.encoder.get_input_embeddings()(pieces.clamp(min=0).long())
        means = [masked_mean(states, piece_words >= 0) for states in (encoded, plain)]
        width = [self.encoder.config.hidden_size]
        return torch.cat([functional.layer_norm(mean, width) for mean in means], -1)

    def judge_categories(
        self, states: Tensor, words: Words, aspects: Aspects, categories: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return ETESA's logits and attention, and how well each term fits each category."""
        states = self.etesa.convolve(self.etesa.read(states, words.tags, words.mask), words)
        logits, attention = self.etesa.judge(states, categories, words.mask)
        terms = masked_mean(states[aspects.rows], aspects.distance(words.positions) == 0)
        affinity = (categories[aspects.rows] * self.affinity(terms)[:, None]).sum(-1)
        return logits, attention, affinity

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
        encoded = encode(self.encoder, pieces)
        states = self.pool_words(encoded, piece_words, words)
        tag_probs = self.tagger.term_tags(states).softmax(-1)
        found = find_terms(tag_probs, words, term_threshold, given)
        # ONNX Runtime's LSTM crashes on an empty batch, so a spare span always goes along.
        spare = zip(found, (0, 0, 1), strict=True)
        aspects = Aspects(*(torch.cat([part, part.new_full((1,), end)]) for part, end in spare))

        polarity, term_attention = self.khgcn(states, words, aspects)
        opinions = best_opinions(self.tagger.opinions(states, words, aspects), words.positions)
        logits, attention, affinity = self.judge_categories(states, words, aspects, categories)
        inside = aspects.distance(words.positions) == 0
        is_term = ((1 - tag_probs[..., OUTSIDE])[aspects.rows] * inside).max(1, keepdim=True)[0]

        def per_word(values: Tensor) -> Tensor:
            table = values.new_zeros(heads.shape[0], heads.shape[1], values.shape[1])
            return table.index_put((found.rows, found.starts), values[:-1])

        return Answer(
            term_spans=per_word(torch.cat([aspects.stops[:, None], opinions], 1)).int(),
            term_scores=per_word(torch.cat([polarity.softmax(-1), is_term], 1)),
            term_affinity=per_word(affinity),
            term_attention=per_word(term_attention[:, 0]),
            category_scores=logits.softmax(-1),
            category_attention=attention,
            name_vector=self.name_projection(self.name_features(pieces, piece_words, encoded)),
        )
