"""How sure a share is."""

import math

THIN = 10  # a figure from fewer reviews than this is shown as thin
_Z = 1.96


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for count / total."""
    middle, reach = count + _Z**2 / 2, _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    return max(0, (middle - reach) / (total + _Z**2)), min(1, (middle + reach) / (total + _Z**2))


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for most."""
    if 0 < share < 0.0095:
        return f"{share:.1%}" if share >= 0.001 else "<0.1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"
