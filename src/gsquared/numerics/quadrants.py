"""How many rows lie below each row in both of two columns, in O(n log n)."""

import numpy as np

from gsquared.numerics.arrays import Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.simd import aligned_empty, element
from gsquared.numerics.wide_tree import add_at, total_below, tree_size

Scratch = tuple[Rows, Rows, Ints]  # for `matched`, `tree` and `quarters`


def quadrant_scratch(rows: int) -> Scratch:
    return np.empty(rows, np.int32), aligned_empty((tree_size(rows),), np.int32), np.empty(rows, np.int64)


@kernel
def count_quadrants(
    matched: Rows, tied: bool, x_stop: Rows, y_start: Rows, y_stop: Rows, tree: Rows, quarters: Ints
) -> None:
    """By position in x, the other rows below: 4 for each, 2 if it ties in one column, 1 if in both."""
    rows = len(matched)
    for node in range(len(tree)):
        tree[node] = 0
    if not tied:
        for place in range(rows):
            at = index(matched[place])
            quarters[place] = 4 * total_below(tree, rows, at)
            add_at(tree, rows, at, index(1))
        return
    start = 0
    while start < rows:
        stop = index(element(x_stop, start))
        # Each row is counted against the tree before its run of x goes in, and again after.
        for place in range(start, stop):
            at = element(matched, place)
            quarters[np.uint64(place)] = _halves_below(tree, rows, element(y_start, at), element(y_stop, at))
        for place in range(start, stop):
            add_at(tree, rows, index(element(matched, place)), index(1))
        for place in range(start, stop):
            at = element(matched, place)
            again = _halves_below(tree, rows, element(y_start, at), element(y_stop, at))
            quarters[np.uint64(place)] += again - 1
        start = stop


@kernel
def _halves_below(tree: Rows, rows: int, start: int, stop: int) -> int:
    return total_below(tree, rows, index(start)) + total_below(tree, rows, index(stop))
