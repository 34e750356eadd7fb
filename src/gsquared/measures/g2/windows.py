"""The best of the shortest slices, at every place. A coarse grid of cuts can miss them.

A few rows with a tiny variance give a large likelihood ratio, which one stray row at either end destroys.
"""

import math

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.cuts import smallest_slice
from gsquared.measures.g2.gathering import side_by_side
from gsquared.numerics.arrays import Floats, Ints, Rows, Singles
from gsquared.numerics.compiler import kernel
from gsquared.numerics.logexp import log2
from gsquared.numerics.simd import SINGLE_LANES as LANES
from gsquared.numerics.simd import aligned_empty, element, load, maximum, splat, store
from gsquared.numerics.sorting import run_edges

_SUM_Y, _SUM_XY, _SUM_YY, _ROW = range(0, 4 * LANES, LANES)
_COUNT, _INVERSE, _MEAN_X, _PER_SPREAD = range(4)
_LEAST_VARIANCE = 1e-3


def best_window(block: Block, pairs: Pairs) -> Floats:
    """The log likelihood ratio of a slice's own line and variance against the standard normal, either way."""
    rows, across, best = block.n_rows, side_by_side(block.scores.by_row), np.zeros(pairs.size)
    scratch = np.empty((3, rows + 1), np.int32), np.empty((rows, 4), np.float32)
    sums = aligned_empty(((rows + 1) * _ROW,), np.float32)
    for xs, ys in pairs, pairs.swapped():
        first = int(ys.min())
        found = np.empty((block.size, ys.max() - first + LANES), np.float32)
        columns = block.sorted.order, block.scores.ordered, across
        _scan(*columns, np.flatnonzero(np.bincount(xs)), first, smallest_slice(rows), *scratch, sums, found)
        np.maximum(best, found[xs, ys - first], out=best)
    return best


@kernel
def _scan(
    order: Rows,
    ordered: Floats,
    across: Singles,
    predictors: Ints,
    first: int,
    smallest: int,
    places: Rows,
    windows: Singles,
    sums: Singles,
    found: Singles,
) -> None:
    (columns, rows), zero = order.shape, splat(np.float32(0))
    for predictor in predictors:
        x, count = ordered[predictor], _lay_windows(ordered[predictor], smallest, places, windows)
        for lane in range(0, found.shape[1] - LANES + 1, LANES):
            sum_y = sum_xy = sum_yy = best = zero
            for position in range(rows + 1):
                store(sums, position * _ROW + _SUM_Y, sum_y)
                store(sums, position * _ROW + _SUM_XY, sum_xy)
                store(sums, position * _ROW + _SUM_YY, sum_yy)
                last = min(position, rows - 1)
                y = load(across, LANES + element(order, predictor * rows + last) * columns + first + lane)
                sum_y, sum_xy, sum_yy = sum_y + y, sum_xy + y * element(x, last), sum_yy + (y * y - 1)
            for window in range(count):
                low, high, own = places[1, window] * _ROW, places[2, window] * _ROW, windows[window]
                sum_y = load(sums, high + _SUM_Y) - load(sums, low + _SUM_Y)
                product = load(sums, high + _SUM_XY) - load(sums, low + _SUM_XY) - sum_y * own[_MEAN_X]
                surplus = load(sums, high + _SUM_YY) - load(sums, low + _SUM_YY)
                residual = surplus - sum_y * sum_y * own[_INVERSE] - product * product * own[_PER_SPREAD]
                variance = maximum(residual * own[_INVERSE] + 1, _LEAST_VARIANCE)
                best = maximum(best, surplus - log2(variance) * own[_COUNT])
            store(found, predictor * found.shape[1] + lane, best * 0.5)


@kernel
def _lay_windows(x: Floats, smallest: int, places: Rows, windows: Singles) -> int:
    """From each place where x may be cut to the first that is far enough on."""
    edges, end, total, squares = places[0], 0, 0.0, 0.0
    runs = run_edges(x, edges)
    for start in range(runs):
        while end < runs and edges[end] - edges[start] < smallest:
            size, value = edges[end + 1] - edges[end], x[edges[end]]
            end, total, squares = end + 1, total + size * value, squares + size * value * value
        count = edges[end] - edges[start]
        if count < smallest:
            return start
        places[1, start], places[2, start], own = edges[start], edges[end], windows[start]
        own[_COUNT], own[_INVERSE], own[_MEAN_X] = count * math.log(2), 1 / count, total / count
        own[_PER_SPREAD] = 1 / (squares - total * total / count) if end > start + 1 else 0
        size, value = edges[start + 1] - edges[start], x[edges[start]]
        total, squares = total - size * value, squares - size * value * value
    return runs
