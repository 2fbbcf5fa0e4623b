"""The papers' inputs: a sentence's graph beside one aspect or one category."""

import numpy as np

from khgcn_models.graphs import PADDING, Arrays, Graph


def with_aspect(graph: Graph, words: range) -> Arrays:
    """`[CLS] sentence [SEP] aspect [SEP]`. Only the sentence's pieces become words."""
    pieces, piece_words = graph.arrays["pieces"], graph.arrays["piece_words"]
    second = np.append(pieces[np.isin(piece_words, words)], pieces[-1])
    return graph.arrays | {
        "pieces": np.concatenate([pieces, second]),
        "piece_words": np.concatenate([piece_words, np.full_like(second, PADDING)]),
        "segments": np.concatenate([np.zeros_like(pieces), np.ones_like(second)]),
        "aspect": np.isin(np.arange(len(graph.words)), words).astype(np.int32),
    }


def with_category(graph: Graph, name: Graph) -> Arrays:
    """`[CLS] category [SEP] sentence [SEP]`. Each word is its first piece."""
    first, count = name.arrays, len(name.words)
    second = graph.arrays | {"heads": graph.arrays["heads"] + count}
    second["pieces"], piece_words = second["pieces"][1:], second["piece_words"][1:]
    second["piece_words"] = np.where(piece_words == PADDING, PADDING, piece_words + count)
    joined = {key: np.concatenate([first[key], second[key]]) for key in first}
    joined["piece_words"][1:][np.diff(joined["piece_words"]) == 0] = PADDING
    return joined | {
        "segments": (np.arange(len(joined["pieces"])) >= len(first["pieces"])).astype(np.int32),
        "aspect": (np.arange(len(joined["heads"])) < count).astype(np.int32),
    }
