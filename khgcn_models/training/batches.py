"""The order in which examples are met."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from khgcn_models.training.recipe import NetworkRecipe

_Example = TypeVar("_Example")


def epoch_batches(
    pools: Sequence[tuple[list[_Example], int]],
    length: Callable[[_Example], int],
    recipe: NetworkRecipe,
) -> list[list[list[_Example]]]:
    """Each epoch draws so many examples from each pool, in batches of like length."""
    size, epochs = recipe.optimizer.batch_size, []
    for epoch in range(recipe.optimizer.epochs):
        rng = random.Random(f"{recipe.seed}/{epoch}")
        drawn = [e for pool, count in pools for e in rng.sample(pool, min(count, len(pool)))]
        rng.shuffle(drawn)
        groups = _chunks(drawn, size * recipe.optimizer.sorted_batches)
        batches = [batch for group in groups for batch in _chunks(sorted(group, key=length), size)]
        rng.shuffle(batches)
        epochs.append(batches)
    return epochs


def _chunks(examples: list[_Example], size: int) -> Iterator[list[_Example]]:
    return (examples[i : i + size] for i in range(0, len(examples), size))
