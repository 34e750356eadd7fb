"""Least-squares lines through slices of sorted rows, for G-squared and for segmented regression.

Slices grow by merging fitted lines. A merge only ever adds squares to the residual, so offsets,
outliers and nearly exact slices lose no digits. Running sums are faster where there are none of those.
"""

import numpy as np

from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty, load, maximum, store, where_less
from gsquared.numerics.standardising import exact_unit

# The rows of the scratch space. Each holds one entry for each edge at which a slice may start.
FIRST_ROW, PER_COUNT, _MEAN_X, _MEAN_Y, _SPREAD, _SLOPE, _SQUARES, RESIDUAL = range(8)
LINE_PARTS = RESIDUAL + 1

# Up to this many normal scores, distinct ones have a sum of squares far above `_FLAT`, and equal ones below.
MOST_TAME_ROWS = 10_000
_FLAT = 1e-7


def slice_space(edges: int, extra_rows: int = 0) -> Floats:
    """Scratch space for the slices, with some rows after `LINE_PARTS` for the caller's own use."""
    return aligned_empty((LINE_PARTS + extra_rows, (edges // DOUBLE_LANES + 1) * DOUBLE_LANES), np.float64)


@reordering_kernel
def fit_line(x: Floats, y: Floats, start: int, stop: int) -> tuple[float, float, float, float, float]:
    """Mean x, mean y, the sum of squares of x, the slope and the residual sum of squares. x is sorted."""
    first, last = np.uint64(start), np.uint64(stop)
    mean_x = mean_y = spread = product = residual = slope = 0.0
    for row in range(first, last):
        mean_x += x[row]
        mean_y += y[row]
    mean_x /= stop - start
    mean_y /= stop - start
    if x[start] != x[stop - 1]:
        for row in range(first, last):
            spread += (x[row] - mean_x) ** 2
            product += (x[row] - mean_x) * (y[row] - mean_y)
        slope = product / spread
    for row in range(first, last):
        residual += (y[row] - mean_y - slope * (x[row] - mean_x)) ** 2
    return mean_x, mean_y, spread, slope, residual


def line_in_units(x: Floats, y: Floats) -> tuple[float, float, float, float]:
    """Mean x, mean y, the slope and the standard deviation about the line, where squares might overflow."""
    x_unit, y_unit = exact_unit(x), exact_unit(y)
    mean_x, mean_y, _, slope, residual = fit_line(x / x_unit, y / y_unit, 0, len(x))
    return mean_x * x_unit, mean_y * y_unit, slope * y_unit / x_unit, (residual / len(x)) ** 0.5 * y_unit


@kernel
def open_slices(edges: Rows, parts: int, space: Floats) -> None:
    """Start an empty slice at each edge, clearing the first `parts` rows of the scratch space."""
    width = space.shape[1]
    for at in range(0, len(edges), DOUBLE_LANES):
        for part in range(parts):
            store(space, part * width + at, 0.0)
        store(space, FIRST_ROW * width + at, edges[-1])
    for start in range(len(edges)):
        space[FIRST_ROW, start] = edges[start]


@kernel
def grow_slices(x: Floats, y: Floats, low: int, high: int, slices: int, space: Floats) -> None:
    """Add the chunk of rows from `low` to `high` to the first `slices` slices."""
    width = space.shape[1]
    first_row, per_count, residual = FIRST_ROW * width, PER_COUNT * width, RESIDUAL * width
    mean_x, mean_y, spread, slope = _MEAN_X * width, _MEAN_Y * width, _SPREAD * width, _SLOPE * width
    if high - low == 1:
        new_x, new_y, new_spread, new_slope, new_residual = x[low], y[low], 0.0, 0.0, 0.0
    else:
        new_x, new_y, new_spread, new_slope, new_residual = fit_line(x, y, low, high)
    # Every slice takes in the new chunk: first as a weighted point at its centre, then its slope.
    for at in range(0, slices, DOUBLE_LANES):
        old_rows = maximum(low - load(space, first_row + at), 0.0)
        count = old_rows + (high - low)
        dx, dy = new_x - load(space, mean_x + at), new_y - load(space, mean_y + at)
        old_spread, old_slope = load(space, spread + at) * count, load(space, slope + at)
        lever = old_rows * (high - low) * dx
        merged = lever * dx + old_spread + 1e-290
        # Division is the slowest step, so one serves for both 1 / count and 1 / merged.
        inverse = 1.0 / (count * merged)
        per_row, per_spread = inverse * merged, inverse * count
        old_share, kept, miss = old_rows * per_row, old_spread * per_spread, dy - old_slope * dx
        store(space, per_count + at, per_row)
        store(space, mean_x + at, new_x - old_share * dx)
        store(space, mean_y + at, new_y - old_share * dy)
        store(space, spread + at, load(space, spread + at) + lever * dx * per_row)
        store(space, slope + at, kept * old_slope + lever * dy * per_spread)
        store(
            space,
            residual + at,
            load(space, residual + at) + old_share * (high - low) * kept * miss * miss,
        )
    if new_spread > 0 or new_residual > 0:
        for at in range(0, slices, DOUBLE_LANES):
            begins = load(space, first_row + at)
            added = where_less(begins, high, new_spread, 0.0)
            old_spread, old_slope = load(space, spread + at), load(space, slope + at)
            per_spread, turn = 1.0 / (old_spread + added + 1e-290), new_slope - old_slope
            squares = old_spread * per_spread * added * turn * turn + where_less(
                begins, high, new_residual, 0.0
            )
            store(space, spread + at, old_spread + added)
            store(space, slope + at, (old_spread * old_slope + added * new_slope) * per_spread)
            store(space, residual + at, load(space, residual + at) + squares)


@kernel
def subtract_slices(x: Floats, y: Floats, low: int, high: int, end: int, slices: int, space: Floats) -> None:
    """The same residuals from running sums, three times as fast, for values as tame as normal scores.

    The chunk ends at edge `end`, and the rows of the lines hold the sums up to each edge.
    """
    width = space.shape[1]
    x_to, y_to, xx_to = space[_MEAN_X, end - 1], space[_MEAN_Y, end - 1], space[_SPREAD, end - 1]
    xy_to, yy_to = space[_SLOPE, end - 1], space[_SQUARES, end - 1]
    for row in range(np.uint64(low), np.uint64(high)):
        x_to, y_to, xx_to = x_to + x[row], y_to + y[row], xx_to + x[row] * x[row]
        xy_to, yy_to = xy_to + x[row] * y[row], yy_to + y[row] * y[row]
    for at in range(0, slices, DOUBLE_LANES):
        count = high - load(space, FIRST_ROW * width + at)
        sum_x, sum_y = x_to - load(space, _MEAN_X * width + at), y_to - load(space, _MEAN_Y * width + at)
        spread = (xx_to - load(space, _SPREAD * width + at)) * count - sum_x * sum_x
        product = (xy_to - load(space, _SLOPE * width + at)) * count - sum_x * sum_y
        spread = where_less(spread, count * _FLAT, 1e100, spread)
        inverse = 1.0 / (count * spread)
        fitted = (sum_y * sum_y * spread + product * product) * inverse
        store(space, PER_COUNT * width + at, inverse * spread)
        store(space, RESIDUAL * width + at, yy_to - load(space, _SQUARES * width + at) - fitted)
    space[_MEAN_X, end], space[_MEAN_Y, end], space[_SPREAD, end] = x_to, y_to, xx_to
    space[_SLOPE, end], space[_SQUARES, end] = xy_to, yy_to
