"""The Hilbert-Schmidt criterion of two single columns in O(n), once they are sorted.

A Gaussian kernel is the integral of a product of two narrower Gaussians, and the trapezoid rule gives
that integral to 1e-11 from the 24 grid points around each value. So each value has 24 features that are
not zero, and the criterion is the squared length of the covariance matrix of the two columns' features.
Going up x, only 24 rows of that matrix are open at a time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.logexp import exp2
from gsquared.numerics.matching import in_order_of, or_own_order
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import DOUBLE_LANES as LANES
from gsquared.numerics.simd import aligned_empty, element, lane_sum, load, splat, store, where_less

_WINDOW = 3 * LANES
_SPAN = _WINDOW + LANES  # a window, widened to start on a whole vector
# In units where the kernel is exp(-d^2). It balances the rule's error against that of the window's ends.
_SPACING = 0.3042
_DECAY = -2 * _SPACING**2 / math.log(2)
_WEIGHT = 2 * _SPACING / math.sqrt(math.pi)
_REACH = _WINDOW // 2
_OFFSETS = np.arange(float(LANES)) - (_REACH - 1)


class Grids(NamedTuple):
    """Sorted columns, each on a grid from which the long empty stretches are cut out."""

    order: Rows
    position: Rows
    cells: Ints  # by position: the first grid point of the value's window
    fractions: Floats  # by position: how far the value lies between two grid points
    starts: Ints  # where each column's grid starts in `sums`
    sums: Floats  # each feature, summed over the rows

    @classmethod
    def of(cls, order: Rows, ordered: Floats, widths: Floats) -> "Grids":
        """For the kernel exp(-(d / width)^2)."""
        cells, fractions = np.empty(order.shape, np.int64), np.empty(order.shape)
        starts = np.zeros(len(order) + 1, np.int64)
        _place(ordered, widths, cells, fractions, starts)
        sums = aligned_empty((int(starts[-1]),), np.float64)
        sums.fill(0)
        _sum_features(cells, fractions, starts, sums)
        return cls(order, inverted(order), cells, fractions, starts, sums)

    def products(self, pairs: Pairs, orders: Rows | None) -> Floats:
        """The sum over all entries of the product of the two centred kernel matrices."""
        orders = or_own_order(orders)
        longest = int((self.starts[pairs.y + 1] - self.starts[pairs.y]).max(initial=0))
        # An odd number of vectors to a row spreads the rows over the cache.
        ring = aligned_empty((_WINDOW, longest | LANES), np.float64)
        ring.fill(0)
        result = np.empty((pairs.size, len(orders)))
        _sweep(
            *self, *pairs, orders, np.empty(self.order.shape[1], np.int32), np.empty(_WINDOW), ring, result
        )
        return result


@kernel
def _place(ordered: Floats, widths: Floats, cells: Ints, fractions: Floats, starts: Ints) -> None:
    for column in range(len(ordered)):
        values, origin, base, cell = ordered[column], ordered[column, 0], 0, 0
        for place in range(len(values)):
            steps = (values[place] - origin) / widths[column] * (1 / _SPACING)
            if not steps < cell - base + 2 * _WINDOW:
                origin, base, steps = values[place], cell + _WINDOW, 0.0
            cell = base + int(steps)
            cells[column, place], fractions[column, place] = cell, steps - int(steps)
        starts[column + 1] = starts[column] + (cell & -LANES) + _SPAN


@kernel
def _features(fraction: float, first: int) -> Any:
    """A vector of a value's features, from the `first` of its window on."""
    gap = load(_OFFSETS, 0) + first - fraction
    return where_less(gap * gap, _REACH**2, exp2(gap * gap * _DECAY), 0)


@kernel
def _sum_features(cells: Ints, fractions: Floats, starts: Ints, sums: Floats) -> None:
    for column in range(len(cells)):
        for place in range(cells.shape[1]):
            cell = cells[column, place]
            for step in range(0, _SPAN, LANES):
                at = starts[column] + (cell & -LANES) + step
                found = _features(fractions[column, place], step - (cell & LANES - 1))
                store(sums, at, load(sums, at) + found)


@kernel
def _close(ring: Floats, row: int, sums: Floats, y_grid: int, begin: int, end: int, twice_mean: float) -> Any:
    """Clear part of an open row, and give its share of the squared length."""
    total = splat(0.0)
    for at in range(begin, end, LANES):
        entry = load(ring, row + at)
        total += entry * (entry - twice_mean * load(sums, y_grid + at))
        store(ring, row + at, 0)
    return total


@kernel
def _sweep(
    order: Rows,
    position: Rows,
    cells: Ints,
    fractions: Floats,
    starts: Ints,
    sums: Floats,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    matched: Rows,
    x_features: Floats,
    ring: Floats,
    result: Floats,
) -> None:
    rows, stride = len(matched), ring.shape[1]
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        x_cells, y_cells, x_fractions, y_fractions = cells[x], cells[y], fractions[x], fractions[y]
        x_grid, y_grid, y_size = starts[x], starts[y], starts[y + 1] - starts[y]
        x_squares = y_squares = 0.0
        for at in range(x_grid, starts[x + 1]):
            x_squares += element(sums, at) ** 2
        for at in range(y_grid, y_grid + y_size):
            y_squares += element(sums, at) ** 2
        for draw in range(len(orders)):
            in_order_of(order[x], position[y], orders[draw], matched)
            total, oldest, place = splat(0.0), 0, 0
            for cell in range(x_cells[rows - 1] + _WINDOW):
                first_row = cell % _WINDOW * stride
                while place < rows and element(x_cells, place) == cell:
                    for step in range(0, _WINDOW, LANES):
                        store(x_features, step, _features(element(x_fractions, place), step))
                    y_place = element(matched, place)
                    y_cell, fraction = element(y_cells, y_place), element(y_fractions, y_place)
                    early = y_cell & LANES - 1
                    a, b = _features(fraction, -early), _features(fraction, LANES - early)
                    c, d = _features(fraction, 2 * LANES - early), _features(fraction, 3 * LANES - early)
                    row = first_row
                    for step in range(_WINDOW):
                        feature, at = x_features[step], row + y_cell - early
                        store(ring, at, load(ring, at) + feature * a)
                        store(ring, at + LANES, load(ring, at + LANES) + feature * b)
                        store(ring, at + 2 * LANES, load(ring, at + 2 * LANES) + feature * c)
                        store(ring, at + 3 * LANES, load(ring, at + 3 * LANES) + feature * d)
                        row = row + stride if row + stride < ring.size else 0
                    place += 1
                while element(x_cells, oldest) <= cell - _WINDOW:
                    oldest += 1
                twice_mean = 2 * element(sums, x_grid + cell) / rows
                if (place - oldest) * _SPAN > y_size:
                    total += _close(ring, first_row, sums, y_grid, index(0), y_size, twice_mean)
                else:  # few values reach this row, so only their windows need be visited
                    for near in range(oldest, place):
                        begin = element(y_cells, element(matched, near)) & -LANES
                        total += _close(ring, first_row, sums, y_grid, begin, begin + _SPAN, twice_mean)
            result[pair, draw] = (lane_sum(total) + x_squares * y_squares / rows / rows) * _WEIGHT**2
