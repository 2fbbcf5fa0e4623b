"""The order in which examples are met."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from khgcn_models.training.recipe import NetworkRecipe

_Example = TypeVar("_Example")


def epoch_batches(
    kinds: Sequence[Sequence[tuple[list[_Example], int]]],
    length: Callable[[_Example], int],
    recipe: NetworkRecipe,
) -> list[list[list[_Example]]]:
    """Each epoch draws so many examples from each pool, in batches of like length.

    Only pools of one kind share a batch.
    """
    size, epochs = recipe.optimizer.batch_size, []
    for epoch in range(recipe.optimizer.epochs):
        rng = random.Random(f"{recipe.seed}/{epoch}")
        batches: list[list[_Example]] = []
        for pools in kinds:
            drawn = [e for pool, count in pools for e in _draw(pool, count, epoch, recipe.seed)]
            rng.shuffle(drawn)
            for group in _chunks(drawn, size * recipe.optimizer.sorted_batches):
                batches += _chunks(sorted(group, key=length), size)
        rng.shuffle(batches)
        epochs.append(batches)
    return epochs


def _draw(pool: list[_Example], count: int, epoch: int, seed: int) -> Iterator[_Example]:
    """Epochs take turns through the pool, so that no example comes again before all have come."""
    order = itertools.cycle(random.Random(seed).sample(pool, len(pool)))
    return itertools.islice(order, epoch * count, (epoch + 1) * count)


def _chunks(examples: list[_Example], size: int) -> Iterator[list[_Example]]:
    return (examples[i : i + size] for i in range(0, len(examples), size))
