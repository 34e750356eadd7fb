"""G-squared for one pair at a time, in float64, vectorised over where the last slice starts.

Slices grow by merging fitted lines. A merge only ever adds squares to the residual, so offsets,
outliers and nearly exact slices lose no digits, as they would in running sums.
"""

import math

import numpy as np

from gsquared.measures.g2.cuts import count_starts, log_total_weight
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel, reordering_kernel
from gsquared.numerics.logexp import exp2, log2
from gsquared.numerics.simd import (
    DOUBLE_LANES,
    aligned_empty,
    lane_max,
    lane_sum,
    load,
    maximum,
    splat,
    store,
    where_less,
)

# The rows of the scratch space. Each holds one entry for each edge at which a slice may start.
_FIRST_ROW, _PER_COUNT, _MEAN_X, _MEAN_Y, _SPREAD, _SLOPE, _RESIDUAL, _BEST, _TERM, _RUNNING = range(10)
# Less than this share of the variance of y is rounding error.
_EXACT_SLICE = 1e-28
_EXACT_LINE = 1e-15


def workspace(edges: int) -> tuple[Floats, Rows]:
    width = (edges // DOUBLE_LANES + 1) * DOUBLE_LANES
    return aligned_empty((_RUNNING + 1, width), np.float64), np.empty((2, width), np.int32)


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


@kernel
def score_pairs(
    by_row: Floats,
    ordered: Floats,
    order: Rows,
    softening: Floats,
    edges: Rows,
    weights: Floats,
    chunks: Rows,
    predictors: Ints,
    responses: Ints,
    orders: Rows,
    smallest: int,
    cut_weight: float,
    prior_weight: float,
    best_only: bool,
    y: Floats,
    space: Floats,
    links: Rows,
    log_unexplained: Floats,
    r2: Floats,
) -> None:
    """Fill in log2(1 - G2) and the line's R-squared wherever `log_unexplained` is NaN.

    `cut_weight` multiplies each cut in the sum over slicings, and `prior_weight` in its normaliser.
    With `best_only`, `links[1]` is left holding the best start for each end of the last pair.
    """
    rows = len(y)
    starts = links[0]
    for pair in range(len(predictors)):
        predictor, response = predictors[pair], responses[pair]
        x, source, rank_row = ordered[predictor], by_row[response], order[predictor]
        edge, weight, count = edges[predictor], weights[predictor], chunks[predictor]
        normaliser = np.nan
        for draw in range(len(orders)):
            if not np.isnan(log_unexplained[pair, draw]):
                continue
            if np.isnan(normaliser):
                count_starts(edge, index(count), smallest, starts)
                normaliser = log_total_weight(weight, starts, index(count), prior_weight, space[_RUNNING])
            if orders.shape[1]:
                for position in range(rows):
                    y[position] = source[np.uint32(orders[draw, np.uint32(rank_row[position])])]
            else:
                for position in range(rows):
                    y[position] = source[np.uint32(rank_row[position])]
            _, _, spread, slope, residual = fit_line(x, y, index(0), rows)
            explained = slope * spread * slope
            total = explained + residual
            r2[pair, draw] = explained / total
            if residual <= _EXACT_LINE * total:
                log_unexplained[pair, draw], r2[pair, draw] = -np.inf, 1.0
                links[1, count] = 0
                continue
            soft = softening[response]
            scale = rows / (residual * (1 + soft))
            floor = _EXACT_SLICE * total / residual
            gain = _slicings(
                x, y, edge[: count + 1], weight, cut_weight, soft, scale, floor, best_only, space, links
            )
            gain -= 0.0 if best_only else normaliser
            log_unexplained[pair, draw] = math.log2(residual / total) - 2 * gain / rows


@kernel
def _slicings(
    x: Floats,
    y: Floats,
    edges: Rows,
    weights: Floats,
    cut_weight: float,
    soft: float,
    scale: float,
    floor: float,
    best_only: bool,
    space: Floats,
    links: Rows,
) -> float:
    """The base-2 logarithm of the summed, or the best, weighted likelihood ratio against one line."""
    chunks, width = len(edges) - 1, space.shape[1]
    first_row, mean_x, mean_y = _FIRST_ROW * width, _MEAN_X * width, _MEAN_Y * width
    spread, slope, residual = _SPREAD * width, _SLOPE * width, _RESIDUAL * width
    per_count, best, term = _PER_COUNT * width, _BEST * width, _TERM * width
    for at in range(0, chunks + 1, DOUBLE_LANES):
        for part in range(_RUNNING):
            store(space, part * width + at, 0.0)
        store(space, first_row + at, len(y))
    for start in range(chunks + 1):
        space[_FIRST_ROW, start] = edges[start]
    power, offset, log_cut_weight = (1 + soft) / 2, soft / (1 + soft), math.log2(cut_weight)
    result = 0.0
    for end in range(1, chunks + 1):
        low, high = index(edges[end - 1]), index(edges[end])
        if high - low == 1:
            new_x, new_y, new_spread, new_slope, new_residual = x[low], y[low], 0.0, 0.0, 0.0
        else:
            new_x, new_y, new_spread, new_slope, new_residual = fit_line(x, y, low, high)
        # Every slice takes in the new chunk: first as a weighted point at its centre, then its slope.
        for at in range(0, end, DOUBLE_LANES):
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
            for at in range(0, end, DOUBLE_LANES):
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
        starts = links[0, end]
        latest = edges[starts - 1] + 0.5
        top = splat(-np.inf)
        for at in range(0, starts, DOUBLE_LANES):
            begins = load(space, first_row + at)
            ratio = maximum(load(space, residual + at) * scale * load(space, per_count + at) + offset, floor)
            value = load(space, best + at) - (high - begins) * power * log2(ratio)
            value = where_less(begins, latest, value, -np.inf)
            store(space, term + at, value)
            top = maximum(top, value)
        result = lane_max(top)
        if best_only:
            start = 0
            while space[_TERM, start] < result:
                start += 1
            links[1, end] = start
        else:
            total = splat(0.0)
            for at in range(0, starts, DOUBLE_LANES):
                total += exp2(load(space, term + at) - result)
            result += lane_max(log2(splat(lane_sum(total) * (weights[end] if end < chunks else 1.0))))
        space[_BEST, end] = result + log_cut_weight
    return result
