"""Two sorted columns laid side by side: where the row at each position of one falls in the other."""

from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import element
from gsquared.numerics.sorting import Sorted

_OWN_ORDER = np.empty((1, 0), np.int32)


class Runs(NamedTuple):
    """Sorted columns as runs of equal values. Each array but the last is (columns, rows)."""

    order: Rows  # the row at each position
    position: Rows  # the position of each row
    start: Rows  # by position: where its run starts
    stop: Rows  # by position: where the next run starts
    tied: Flags  # for each column

    def middle(self) -> Floats:
        """Mid-ranks from 1, by position."""
        return self.start * 0.5 + self.stop * 0.5 + 0.5


def find_runs(columns: Sorted) -> Runs:
    order = columns.order
    runs = Runs(
        order, inverted(order), np.empty_like(order), np.empty_like(order), np.empty(len(order), np.bool_)
    )
    _delimit(columns.values, runs.start, runs.stop, runs.tied)
    return runs


def or_own_order(orders: Rows | None) -> Rows:
    """Orders as kernels take them: one order of no length stands for the data's own."""
    return _OWN_ORDER if orders is None else orders


@kernel
def in_order_of(x_order: Rows, by_row: np.ndarray, order: Rows, matched: np.ndarray) -> None:
    """For each position of x, the entry of `by_row` for the row of y that `order` matches with it."""
    if len(order):
        for place in range(len(matched)):
            matched[place] = element(by_row, element(order, x_order[place]))
    else:
        for place in range(len(matched)):
            matched[place] = element(by_row, x_order[place])


@kernel
def _delimit(ordered: Floats, starts: Rows, stops: Rows, tied: Flags) -> None:
    rows = ordered.shape[1]
    for column in range(len(ordered)):
        values, start, stop = ordered[column], starts[column], stops[column]
        repeats = 0
        for place in range(rows - 1):
            repeats += values[place + 1] == values[place]
        for place in range(rows):
            start[place], stop[place] = place, place + 1
        tied[column] = repeats > 0
        if repeats:
            for place in range(1, rows):
                back = rows - place
                start[place] = start[place - 1] if values[place] == values[place - 1] else place
                stop[back - 1] = stop[back] if values[back] == values[back - 1] else back
