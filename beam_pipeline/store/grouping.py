"""Cut a stream into groups of bounded size, so that memory stays flat."""

from collections.abc import Callable, Iterable, Iterator


def by_size[Item](
    items: Iterable[Item], size: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """A group ends with the item that takes it to the limit."""
    group, total = [], 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= limit:
            yield group
            group, total = [], 0
    if group:
        yield group
