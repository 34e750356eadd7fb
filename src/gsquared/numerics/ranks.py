"""The ranks that each value holds, ties and all."""

from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.sorting import Sorted, run_end


class Ranks(NamedTuple):
    """By row, as (columns, rows). A value and its equals hold ranks `below + 1` to `up_to`."""

    below: Rows  # how many values are smaller
    up_to: Rows  # how many are smaller or equal

    def middle(self) -> Floats:
        """Mid-ranks, from 1."""
        return self.below * 0.5 + self.up_to * 0.5 + 0.5


def rank_columns(columns: Sorted) -> Ranks:
    ranks = Ranks(np.empty_like(columns.order), np.empty_like(columns.order))
    _rank(*columns, *ranks)
    return ranks


@kernel
def _rank(order: Rows, ordered: Floats, below: Rows, up_to: Rows) -> None:
    rows = order.shape[1]
    for column in range(len(order)):
        values, start = ordered[column], 0
        while start < rows:
            stop = run_end(values, index(start))
            for position in range(start, stop):
                row = np.uint32(order[column, position])
                below[column, row], up_to[column, row] = start, stop
            start = stop
