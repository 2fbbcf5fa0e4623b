"""Send sentences to a network in batches, whatever runs it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from khgcn_models.graphs import Arrays, stack

_PIECES_PER_BATCH = 512  # larger batches fall out of the CPU's cache


class Backend(Protocol):
    def run(self, arrays: Arrays, outputs: Sequence[str]) -> Arrays:
        """Compute the named outputs. Every array's first axis is the batch."""


def bucket(length: int) -> int:
    """The padded length of a sentence.

    It depends on that sentence alone, so its arithmetic is the same in any batch. Triton
    merges only requests of equal shape, so there are few lengths.
    """
    step = 2 if length <= 48 else 8
    return -(-length // step) * step


def infer(
    backend: Backend,
    rows: Sequence[Arrays],
    outputs: Sequence[str],
    unpadded: Callable[[list[int]], Arrays] = lambda positions: {},
) -> Iterator[tuple[int, Arrays]]:
    """Yield each row's position and outputs, a batch at a time, in no set order.

    `unpadded` gives a batch's further inputs, whose shape does not follow the sentence's.
    """
    by_length: dict[int, list[int]] = defaultdict(list)
    for i, row in enumerate(rows):
        by_length[bucket(len(row["pieces"]))].append(i)
    for length, members in by_length.items():
        size = max(_PIECES_PER_BATCH // length, 1)
        for offset in range(0, len(members), size):
            batch = members[offset : offset + size]
            answer = backend.run(stack([rows[i] for i in batch], length) | unpadded(batch), outputs)
            for place, i in enumerate(batch):
                yield i, {name: values[place] for name, values in answer.items()}
