"""Row orders that are a pure function of a key, so that no result depends on who drew it, or when."""

import numpy as np

from gsquared.numerics.arrays import Keys, Rows
from gsquared.numerics.compiler import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mix(key: np.uint64) -> np.uint64:
    """Scramble 64 bits: the SplitMix64 step of Steele, Lea and Flood (2014)."""
    key += _GOLDEN
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


def random_orders(keys: Keys, rows: int) -> Rows:
    """One uniformly random order of the rows for each key."""
    orders = np.empty((len(keys), rows), np.int32)
    _shuffle(keys, orders)
    return orders


@kernel
def _shuffle(keys: Keys, orders: Rows) -> None:
    for draw in range(len(keys)):
        state = mix(keys[draw])
        order = orders[draw]
        # Drawn apart from the swaps, the random numbers vectorise.
        for row in range(len(order)):
            bits = mix(state + _GOLDEN * np.uint64(row + 1)) >> np.uint64(11)
            order[row] = np.int32(bits * (2.0**-53 * (row + 1)))
        for row in range(len(order)):
            other = np.uint32(order[row])
            order[row] = order[other]
            order[other] = row


def inverted(orders: Rows) -> Rows:
    """The orders that undo these."""
    inverses = np.empty_like(orders)
    _invert(orders, inverses)
    return inverses


@kernel
def _invert(orders: Rows, inverses: Rows) -> None:
    for draw in range(orders.shape[0]):
        for row in range(orders.shape[1]):
            inverses[draw, np.uint32(orders[draw, row])] = row
