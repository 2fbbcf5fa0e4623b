"""Send graphs to a network in batches, whatever runs it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from khgcn_models.graphs import Arrays, Graph, stack

_PIECES_PER_BATCH = 512  # larger batches fall out of the CPU's cache


class Backend(Protocol):
    def run(self, arrays: Arrays, outputs: Sequence[str]) -> Arrays:
        """Compute the named outputs. Every array's first axis is the batch."""


def bucket(length: int) -> int:
    """The padded length of a sentence.

    It depends on that sentence alone, so its arithmetic is the same in any batch. Triton
    merges only requests of equal shape, so there are few lengths.
    """
    step = 4 if length <= 48 else 16
    return -(-length // step) * step


def request(
    graphs: Sequence[Graph],
    length: int,
    given: Sequence[range],
    term_threshold: float,
    categories: NDArray[np.float32],
) -> Arrays:
    return stack(graphs, length) | {
        "given": np.array([(span.start, span.stop) for span in given], np.int32),
        "term_threshold": np.full((len(graphs), 1), term_threshold, np.float32),
        "categories": np.repeat(categories[None], len(graphs), 0),
    }


def infer(
    backend: Backend,
    graphs: Sequence[Graph],
    outputs: Sequence[str],
    *,
    categories: NDArray[np.float32],
    term_threshold: float,
    given: Sequence[range] | None = None,
) -> Iterator[tuple[int, Arrays]]:
    """Yield each graph's position and outputs, a batch at a time, in no set order."""
    by_length: dict[int, list[int]] = defaultdict(list)
    for i, graph in enumerate(graphs):
        by_length[bucket(len(graph.arrays["pieces"]))].append(i)
    for length, members in by_length.items():
        size = max(_PIECES_PER_BATCH // length, 1)
        for offset in range(0, len(members), size):
            batch = members[offset : offset + size]
            spans = [given[i] if given else range(0) for i in batch]
            arrays = request([graphs[i] for i in batch], length, spans, term_threshold, categories)
            answer = backend.run(arrays, outputs)
            for row, i in enumerate(batch):
                yield i, {name: values[row] for name, values in answer.items()}
