"""Which of ETESA's `none` pairs are worth an encoder pass."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def plausibility(
    sentences: Sequence[Sequence[str]], judged: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """(sentences, categories): how likely the words alone make each pair seem.

    It is a ridge regression on word sets. Each sentence is scored as if it had been left out.
    """
    word_sets = [{word.lower() for word in words} for words in sentences]
    columns = {word: c for c, word in enumerate(sorted(set().union(*word_sets)))}
    present = np.zeros((len(sentences), len(columns)))
    for row, words in zip(present, word_sets, strict=True):
        row[[columns[word] for word in words]] = 1
    present *= np.log((1 + len(sentences)) / present.sum(0))
    present /= np.linalg.norm(present, axis=1, keepdims=True)
    inverse = np.linalg.inv(present @ present.T + 1 + np.eye(len(sentences)))
    left_out: NDArray[np.float64] = judged - inverse @ judged / inverse.diagonal()[:, None]
    return left_out
