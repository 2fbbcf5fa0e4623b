"""The affect lexicon, and the vectors that stand in for AffectiveSpace."""

import csv
import itertools
from pathlib import Path

import fsspec
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from khgcn_models.errors import AspectmillError, describe
from khgcn_models.training.recipe import find_files

_WORD, _SCORE = "CONCEPT", "POLARITY INTENSITY"
_VADER_RANGE = 4
_VECTOR_WIDTH = 100


def read_lexicon(setting: str, data: Path) -> dict[str, float]:
    """Single words' scores in [-1, 1]: VADER's, or those of a CSV file laid out as SenticNet's."""
    if setting == "vader":
        scores = SentimentIntensityAnalyzer().lexicon
        return {word.lower(): round(score / _VADER_RANGE, 3) for word, score in scores.items()}
    path = find_files(data, [setting])[0]
    try:
        with fsspec.open(str(path), "rt", compression="infer", encoding="utf-8-sig") as lines:
            entries = ((row[_WORD].lower(), float(row[_SCORE])) for row in csv.DictReader(lines))
            return {word: score for word, score in entries if "_" not in word}
    except (OSError, ValueError, KeyError) as error:
        raise AspectmillError(
            f"The lexicon {path} cannot be read: {describe(error)}. "
            f"Give a CSV file with the columns {_WORD} and {_SCORE}."
        ) from None


def affect_vectors(affect: dict[str, float], tokenizer: Tokenizer, embeddings: Tensor) -> Tensor:
    """Each word's score, beside a truncated SVD of its encoder embedding. Row 0 is zero."""
    encodings = tokenizer.encode_batch([f" {word}" for word in affect], add_special_tokens=False)
    pieces = [encoding.ids for encoding in encodings]
    offsets = torch.tensor([0, *itertools.accumulate(map(len, pieces))])[:-1]
    flat = torch.tensor([piece for word in pieces for piece in word])
    meanings = functional.embedding_bag(flat, embeddings.detach(), offsets)
    meanings -= meanings.mean(0)
    # The right singular vectors, from a matrix whose size does not grow with the lexicon.
    directions = torch.linalg.eigh(meanings.T @ meanings).eigenvectors[:, 1 - _VECTOR_WIDTH :]
    scores = torch.tensor(list(affect.values()))[:, None]
    vectors = torch.cat([2 * scores, functional.normalize(meanings @ directions)], 1)
    return torch.cat([torch.zeros_like(vectors[:1]), vectors])
