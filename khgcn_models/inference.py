"""Send sentences to a network in batches, whatever runs it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from khgcn_models.graphs import Arrays, stack

# Word pieces in a batch. Larger ones fall out of a CPU's cache, and smaller ones idle a GPU.
_CPU_BATCH, _GPU_BATCH = 512, 16384


class Backend(Protocol):
    on_gpu: bool
    lanes: int  # how many batches it can work on at once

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
    batches = []
    for length, members in by_length.items():
        size = max((_GPU_BATCH if backend.on_gpu else _CPU_BATCH) // length, 1)
        batches += [(length, members[i : i + size]) for i in range(0, len(members), size)]

    def run(length: int, batch: list[int]) -> tuple[list[int], Arrays]:
        arrays = stack([rows[i] for i in batch], length) | unpadded(batch)
        return batch, backend.run(arrays, outputs)

    with ThreadPoolExecutor(backend.lanes) as pool:
        each: Callable[..., Iterator[Any]] = pool.map if backend.lanes > 1 else map
        for batch, answer in each(lambda planned: run(*planned), batches):
            for place, i in enumerate(batch):
                yield i, {name: values[place] for name, values in answer.items()}
