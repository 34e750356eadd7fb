"""G-squared for 16 pairs at a time, in float32, where their predictors have the same normal scores.

Predictors with the same ties have the same sorted scores, so all that depends on x alone is one
table for the lot. The 16 may be different pairs, or permutations of one.
"""

import math

import numpy as np

from gsquared.measures.g2.cuts import count_starts, log_total_weight
from gsquared.numerics.arrays import Floats, Ints, Keys, Rows, Singles
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.logexp import exp2, log2
from gsquared.numerics.simd import SINGLE_LANES as LANES
from gsquared.numerics.simd import aligned_empty, element, load, maximum, minimum, splat, store

# Beyond these, float32 loses too much or the table leaves the cache.
MAX_ROWS = 30_000
MAX_EDGES = 600
_MAX_CHUNK = 256
# With fewer lanes in use, one pair at a time is faster.
MIN_LANES = 4
# Rounding error reaches the statistic multiplied by (1 + softening) (1 - G2) / (least variance ratio).
_MAX_AMPLIFICATION = 16.0

# `sums` holds three running sums side by side for each edge, then each edge's score, then one term for each.
_SUM_Y, _SUM_XY, _SUM_YY, _EDGE = range(0, 4 * LANES, LANES)
# What passes between the loop over pairs and the vector code, one value a lane.
_SOFTENING, _PRODUCT, _RESIDUAL, _GAIN, _LEAST_RATIO = range(5)


def workspace(rows: int, edges: int) -> tuple[np.ndarray, ...]:
    return (
        aligned_empty((rows, LANES), np.float32),
        aligned_empty((edges * (_EDGE + 2 * LANES),), np.float32),
        np.empty((4, edges * edges // 2 + 1), np.float32),
        np.empty((4, edges)),
        np.empty(edges, np.int32),
        np.empty((5, LANES), np.float32),
        np.empty(LANES, np.int64),
    )


@kernel
def score_pairs(
    by_row: Singles,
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
    patterns: Keys,
    queue: Ints,
    y: Singles,
    sums: Singles,
    table: Singles,
    scratch: Floats,
    starts: Rows,
    lane_values: Singles,
    lane_jobs: Ints,
    log_unexplained: Floats,
    r2: Floats,
) -> None:
    """Fill in log2(1 - G2) and the line's R-squared, except where float32 would not do or not pay.

    `queue` lists the pairs so that those whose predictors have equal `patterns` are adjacent.
    """
    rows, draws = len(y), len(orders)
    stop = 0
    while stop < len(queue):
        first, predictor = stop, predictors[queue[stop]]
        while stop < len(queue) and patterns[predictors[queue[stop]]] == patterns[predictor]:
            stop += 1
        if (stop - first) * draws < MIN_LANES:
            continue
        x, count = ordered[predictor], index(chunks[predictor])
        edge = edges[predictor, : count + 1]
        longest = 0
        for end in range(count):
            longest = max(longest, edge[end + 1] - edge[end])
        if longest > _MAX_CHUNK:
            continue
        count_starts(edge, count, smallest, starts)
        normaliser = log_total_weight(weights[predictor], starts, count, prior_weight, scratch[0])
        spread = _tabulate(x, edge, starts, scratch, table)
        log_weights = scratch[3]
        for end in range(1, count):
            weight = 1.0 if best_only else weights[predictor, end]
            log_weights[end] = math.log2(cut_weight) + (0.0 if weight == 1 else math.log2(weight))
        log_weights[count] = 0.0 if best_only else -normaliser
        place, draw = first, 0
        while place < stop:
            for lane in range(LANES):
                # Spare lanes repeat the last pair.
                pair = queue[min(place, stop - 1)]
                lane_jobs[lane], lane_values[_SOFTENING, lane] = (
                    pair * draws + draw,
                    softening[responses[pair]],
                )
                source, rank_row = responses[pair] * rows, predictors[pair] * rows
                if orders.shape[1]:
                    for position in range(rows):
                        row = element(orders, draw * rows + element(order, rank_row + position))
                        y[position, lane] = element(by_row, source + row)
                else:
                    for position in range(rows):
                        y[position, lane] = element(by_row, source + element(order, rank_row + position))
                place, draw = (place, draw + 1) if draw + 1 < draws else (place + 1, 0)
            _accumulate(x, y, edge, spread, sums, lane_values)
            _slicings(table, starts, count, log_weights, rows, best_only, sums, lane_values)
            for lane in range(LANES):
                explained = np.float64(lane_values[_PRODUCT, lane]) ** 2 / spread
                unexplained = lane_values[_RESIDUAL, lane] / (explained + lane_values[_RESIDUAL, lane])
                result = math.log2(unexplained) - lane_values[_GAIN, lane] * (2 / rows)
                limit = (
                    _MAX_AMPLIFICATION * lane_values[_LEAST_RATIO, lane] / (1 + lane_values[_SOFTENING, lane])
                )
                if unexplained > 1e-4 and (limit > 1 or (limit > 1e-3 and result < math.log2(limit))):
                    log_unexplained.flat[lane_jobs[lane]], r2.flat[lane_jobs[lane]] = result, 1 - unexplained


@kernel
def _tabulate(x: Floats, edges: Rows, starts: Rows, scratch: Floats, table: Singles) -> float:
    """For each slice: its rows, their inverse, mean x, and 1 / the sum of squares of x about that mean."""
    first_row, sum_x, sum_xx = scratch[0], scratch[1], scratch[2]
    first_row[0] = sum_x[0] = sum_xx[0] = total = squares = 0.0
    filled = 0
    for end in range(1, len(edges)):
        for position in range(edges[end - 1], edges[end]):
            total += element(x, position)
            squares += element(x, position) ** 2
        first_row[end], sum_x[end], sum_xx[end] = edges[end], total, squares
        last_row = first_row[end]
        for start in range(index(starts[end])):
            count = np.float32(last_row - first_row[start])
            inverse = 1.0 / (last_row - first_row[start])
            mean = (total - sum_x[start]) * inverse
            spread = np.float32(squares - sum_xx[start] - (total - sum_x[start]) * mean)
            at = np.uint64(filled + start)
            table[0, at], table[1, at], table[2, at] = count, inverse, mean
            # Distinct scores differ by far more than this, so less means that x is constant.
            table[3, at] = np.float32(1) / spread if spread > np.float32(1e-7) else np.float32(0)
        filled += starts[end]
    return squares


@kernel
def _accumulate(
    x: Floats, y: Singles, edges: Rows, spread: float, sums: Singles, lane_values: Singles
) -> None:
    """Running sums of what one line leaves unexplained. Normal scores have mean 0, so it has no intercept."""
    zero = splat(np.float32(0))
    product = zero
    for end in range(1, len(edges)):
        part = zero
        for position in range(edges[end - 1], edges[end]):
            part += load(y, position * LANES) * element(x, position)
        product += part
    slope = product / spread
    sum_y = sum_xy = sum_yy = zero
    for part_of_edge in range(0, _EDGE, LANES):
        store(sums, part_of_edge, zero)
    for end in range(1, len(edges)):
        part_y = part_xy = part_yy = zero
        for position in range(edges[end - 1], edges[end]):
            miss = load(y, position * LANES) - slope * element(x, position)
            part_y += miss
            part_xy += miss * element(x, position)
            part_yy += miss * miss
        sum_y, sum_xy, sum_yy = sum_y + part_y, sum_xy + part_xy, sum_yy + part_yy
        store(sums, end * _EDGE + _SUM_Y, sum_y)
        store(sums, end * _EDGE + _SUM_XY, sum_xy)
        store(sums, end * _EDGE + _SUM_YY, sum_yy)
    store(lane_values, _PRODUCT * LANES, product)
    store(lane_values, _RESIDUAL * LANES, sum_yy)


@kernel
def _slicings(
    table: Singles,
    starts: Rows,
    chunks: int,
    log_weights: Floats,
    rows: int,
    best_only: bool,
    sums: Singles,
    lane_values: Singles,
) -> None:
    """The recursion over the end of the last slice. Scores are kept in units of `power` bits."""
    soft = load(lane_values, _SOFTENING * LANES)
    power, offset = (soft + 1) * 0.5, soft / (soft + 1)
    scale = rows / (load(lane_values, _RESIDUAL * LANES) * (soft + 1))
    per_power = 1 / power
    best, terms, stride = (chunks + 1) * _EDGE, (chunks + 1) * (_EDGE + LANES), table.shape[1]
    store(sums, best, 0.0)
    least = result = splat(np.float32(1))
    at = 0
    for end in range(1, chunks + 1):
        end_y, end_xy = load(sums, end * _EDGE + _SUM_Y), load(sums, end * _EDGE + _SUM_XY)
        end_yy = load(sums, end * _EDGE + _SUM_YY)
        # Three short loops overlap better in the processor than one long chain of dependent steps.
        for start in range(index(starts[end])):
            inverse, mean_x = element(table, stride + at + start), element(table, 2 * stride + at + start)
            sum_y = end_y - load(sums, start * _EDGE + _SUM_Y)
            product = end_xy - load(sums, start * _EDGE + _SUM_XY) - sum_y * mean_x
            squares = end_yy - load(sums, start * _EDGE + _SUM_YY) - sum_y * inverse * sum_y
            squares -= product * element(table, 3 * stride + at + start) * product
            store(sums, terms + start * LANES, squares * (scale * inverse) + offset)
        # A long slice cannot fit much more closely than the shortest ones inside it.
        least = minimum(least, load(sums, terms + (starts[end] - 1) * LANES))
        top = splat(np.float32(-np.inf))
        for start in range(index(starts[end])):
            loss = log2(load(sums, terms + start * LANES)) * element(table, at + start)
            term = load(sums, best + start * LANES) - loss
            store(sums, terms + start * LANES, term)
            top = maximum(top, term)
        at += starts[end]
        result = top * power
        if not best_only:
            total = splat(np.float32(0))
            for start in range(index(starts[end])):
                total += exp2(load(sums, terms + start * LANES) * power - result)
            result += log2(total)
        result += log_weights[end]
        store(sums, best + end * LANES, result * per_power)
    store(lane_values, _GAIN * LANES, result)
    store(lane_values, _LEAST_RATIO * LANES, least)
