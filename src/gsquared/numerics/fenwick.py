"""A Fenwick tree: add at a position, and total the positions below one, each in O(log n).

A tree over n positions is a zeroed one-dimensional array of n + 1 numbers.
"""

from typing import Any

import numpy as np

from gsquared.numerics.compiler import kernel

_ONE = np.uint64(1)


@kernel
def tree_add(tree: np.ndarray, position: int, amount: Any) -> None:
    node = np.uint64(position + 1)
    while node < np.uint64(len(tree)):
        tree[node] += amount
        node += node & (~node + _ONE)


@kernel
def tree_total(tree: np.ndarray, stop: int) -> Any:
    """The sum over the positions below `stop`."""
    node, total = np.uint64(stop), tree[0]
    while node:
        total += tree[node]
        node &= node - _ONE
    return total
