"""The affect lexicon, and the vectors that stand in for AffectiveSpace."""

from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from khgcn_models.errors import AspectmillError, describe
from khgcn_models.training.recipe import find_files

_VADER_RANGE = 4
_VECTOR_WIDTH = 100


def read_lexicon(setting: str, data: Path) -> dict[str, float]:
    """Scores in [-1, 1]: VADER's, or a file's with one word and its score on each line."""
    if setting == "vader":
        scores = SentimentIntensityAnalyzer().lexicon
        return {word.lower(): round(score / _VADER_RANGE, 3) for word, score in scores.items()}
    path = find_files(data, [setting])[0]
    try:
        lines = filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
        return {word.lower(): float(score) for word, score in (x.rsplit(None, 1) for x in lines)}
    except ValueError as error:
        raise AspectmillError(
            f"The lexicon {path} cannot be read: {describe(error)}. "
            "Write one word a line, then a tab and its score from -1 to 1."
        ) from None


def affect_vectors(affect: dict[str, float], tokenizer: Tokenizer, embeddings: Tensor) -> Tensor:
    """Each word's score, beside a truncated SVD of its encoder embedding. Row 0 is zero."""
    pieces = (tokenizer.encode(f" {word}", add_special_tokens=False).ids or [0] for word in affect)
    meanings = torch.stack([embeddings[ids].mean(0) for ids in pieces]).detach()
    left, sizes, _ = torch.linalg.svd(meanings - meanings.mean(0), full_matrices=False)
    reduced = torch.nn.functional.normalize((left * sizes)[:, : _VECTOR_WIDTH - 1])
    vectors = torch.cat([torch.tensor(list(affect.values()))[:, None] * 2, reduced], 1)
    return torch.cat([torch.zeros_like(vectors[:1]), vectors])
