"""The ranks that each value holds, ties and all. Results are by row, as (columns, rows)."""

import numpy as np

from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.sorting import Sorted, run_end


def mid_ranks(columns: Sorted) -> Floats:
    """From 1. Equal values share the mean of their ranks."""
    ranks = np.empty(columns.order.shape)
    _rank(*columns, 0.5, ranks)
    return ranks


def counts_below(columns: Sorted) -> Rows:
    """How many values of its column are smaller than each."""
    counts = np.empty_like(columns.order)
    _rank(*columns, 0.0, counts)
    return counts


@kernel
def _rank(order: Rows, ordered: Floats, share_of_run: float, ranks: np.ndarray) -> None:
    rows = order.shape[1]
    for column in range(len(order)):
        values, start = ordered[column], 0
        while start < rows:
            stop = run_end(values, index(start))
            rank = start + share_of_run * (stop - start + 1)
            ranks[column, np.uint32(order[column, np.uint64(start)])] = rank
            for position in range(start + 1, stop):
                ranks[column, np.uint32(order[column, position])] = rank
            start = stop
