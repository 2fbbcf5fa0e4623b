"""The order in which examples are met."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import batched, cycle, islice

from khgcn_models.training.recipe import NetworkRecipe


def epoch_batches[Example](
    kinds: Sequence[Sequence[tuple[list[Example], int]]],
    length: Callable[[Example], int],
    recipe: NetworkRecipe,
) -> list[list[list[Example]]]:
    """Each epoch draws so many examples from each pool, in batches of like length.

    Only pools of one kind share a batch.
    """
    size, epochs = recipe.optimizer.batch_size, []
    for epoch in range(recipe.optimizer.epochs):
        rng = random.Random(f"{recipe.seed}/{epoch}")
        batches: list[list[Example]] = []
        for pools in kinds:
            drawn = [e for pool, count in pools for e in _draw(pool, count, epoch, recipe.seed)]
            rng.shuffle(drawn)
            for group in batched(drawn, size * recipe.optimizer.sorted_batches, strict=False):
                batches += map(list, batched(sorted(group, key=length), size, strict=False))
        rng.shuffle(batches)
        epochs.append(batches)
    return epochs


def _draw[Example](pool: list[Example], count: int, epoch: int, seed: int) -> Iterator[Example]:
    """Epochs take turns through the pool, so that no example comes again before all have come."""
    order = cycle(random.Random(seed).sample(pool, len(pool)))
    return islice(order, epoch * count, (epoch + 1) * count)
