"""G-squared for 16 pairs at a time, in float32, where their predictors have the same normal scores.

Predictors with the same ties have the same sorted scores, so all that depends on x alone is one
table for the lot. The 16 may be different pairs, or permutations of one.
"""

import math

import numpy as np

from gsquared.measures.g2.cuts import count_starts, log_total_weight
from gsquared.measures.g2.gathering import DRAW, GROUP, PAIR, PREDICTOR, RESPONSE, gather_each, gather_runs
from gsquared.numerics.arrays import Floats, Ints, Keys, Rows, Singles
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.logexp import exp2, log2, log2_1p
from gsquared.numerics.simd import SINGLE_LANES as LANES
from gsquared.numerics.simd import aligned_empty, element, load, maximum, minimum, splat, square_root, store

# Beyond these, the lanes take too much memory or the table leaves the cache.
MAX_ROWS = 2_000_000
MAX_EDGES = 600

# With fewer lanes in use, one pair at a time is faster.
MIN_LANES = 4

# Rounding error reaches the statistic multiplied by (1 + softening) (1 - G2) / (least variance ratio).
# Where a slice is nearly exact the error is larger still, so the limit is raised to a power.
_MAX_AMPLIFICATION, _MAX_WITH_FEW_ROWS, _FEW_ROWS = 16.0, 30.0, 1000
_MOST_PLAIN_ROWS = 2000  # with more, ratios lie so near 1 that they are held less 1, which is slower
_PIECE = 64  # a float32 sum of more terms than this is made of shorter sums

# `sums` holds three running sums side by side for each edge, then each edge's score, then one term for each.
_SUM_Y, _SUM_XY, _SUM_YY, _EDGE = range(0, 4 * LANES, LANES)

# What passes between the loop over pairs and the vector code, one value a lane.
_SOFTENING, _SLOPE, _MEAN_SQUARE, _GAIN, _LEAST_RATIO = range(5)


def workspace(rows: int, edges: int) -> tuple[np.ndarray, ...]:
    vectors = aligned_empty((rows + 5 + edges * (_EDGE // LANES + 2), LANES), np.float32)
    return (
        *(vectors[:rows], vectors[rows : rows + 5], vectors[rows + 5 :]),
        np.empty((4, edges * edges // 2 + 1), np.float32),
        np.empty((5, edges)),
        np.empty(edges, np.int32),
        np.empty((4, LANES), np.int64),
    )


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
    log_unexplained: Floats,
    r2: Floats,
    across: Singles,
    patterns: Keys,
    queue: Ints,
    y: Singles,
    lane_values: Singles,
    sums: Singles,
    table: Singles,
    scratch: Floats,
    starts: Rows,
    jobs: Ints,
) -> None:
    """Fill in log2(1 - G2) and the line's R-squared, except where float32 would not do or not pay.

    `queue` lists the pairs so that those whose predictors have equal `patterns` are adjacent.
    """
    rows, draws = len(y), len(orders)
    slots = draws + -draws % GROUP if orders.shape[1] else 1  # spare ones repeat the last draw
    stop, finely = 0, rows > _MOST_PLAIN_ROWS
    amplification = _MAX_WITH_FEW_ROWS if rows <= _FEW_ROWS else _MAX_AMPLIFICATION
    while stop < len(queue):
        first, predictor = stop, predictors[queue[stop]]
        while stop < len(queue) and patterns[predictors[queue[stop]]] == patterns[predictor]:
            stop += 1
        if (stop - first) * draws < MIN_LANES:
            continue
        x, count = ordered[predictor], index(chunks[predictor])
        edge = edges[predictor, : count + 1]
        count_starts(edge, count, smallest, starts)
        normaliser = log_total_weight(weights[predictor], starts, count, prior_weight, scratch[0])
        spread = _tabulate(x, edge, starts, scratch, table)
        log_weights = scratch[0]
        for end in range(1, count):
            weight = 1.0 if best_only else weights[predictor, end]
            log_weights[end] = math.log2(cut_weight) + (0.0 if weight == 1 else math.log2(weight))
        log_weights[count] = 0.0 if best_only else -normaliser

        place, draw = first, 0
        while place < stop:
            used = index(0)
            store(lane_values, _SOFTENING * LANES, 1.0)
            while used < LANES and place < stop:
                pair = queue[place]
                jobs[PAIR, used], jobs[DRAW, used] = pair, min(draw, draws - 1)
                jobs[PREDICTOR, used], jobs[RESPONSE, used] = predictors[pair], responses[pair]
                lane_values[_SOFTENING, used] = softening[responses[pair]]
                place, draw = (place, draw + 1) if draw + 1 < slots else (place + 1, 0)
                used += 1
            if len(across):
                gather_runs(across, order, jobs, used, y)
            else:
                gather_each(by_row, order, orders, jobs, used, y)
            _accumulate(x, y, edge, spread, sums, lane_values)
            _slicings(table, starts, count, log_weights, best_only, finely, sums, lane_values)
            for lane in range(used):
                odds = (
                    np.float64(lane_values[_SLOPE, lane]) ** 2
                    * (spread / rows)
                    / lane_values[_MEAN_SQUARE, lane]
                )
                result = -math.log2(1 + odds) - lane_values[_GAIN, lane] * (2 / rows)
                limit = amplification * lane_values[_LEAST_RATIO, lane] / (1 + lane_values[_SOFTENING, lane])
                if 0 <= odds < 1e4 and (limit > 1 or (limit > 1e-3 and result < 1.2 * math.log2(limit))):
                    at = jobs[PAIR, lane], jobs[DRAW, lane]
                    log_unexplained[at], r2[at] = result, odds / (1 + odds)


@kernel
def _tabulate(x: Floats, edges: Rows, starts: Rows, scratch: Floats, table: Singles) -> float:
    """For each slice: its rows, their inverse, mean x, and 1 / the sum of squares of x about that mean."""
    first_row, first_x, sum_x, sum_xx = scratch[1], scratch[2], scratch[3], scratch[4]
    first_row[0] = sum_x[0] = sum_xx[0] = total = squares = 0.0
    filled = 0
    for end in range(1, len(edges)):
        part = part_squares = 0.0
        for position in range(edges[end - 1], edges[end]):
            part += element(x, position)
            part_squares += element(x, position) ** 2
        total, squares = total + part, squares + part_squares
        first_row[end], first_x[end - 1], sum_x[end], sum_xx[end] = (
            edges[end],
            x[edges[end - 1]],
            total,
            squares,
        )
        last_row, last_x = first_row[end], x[edges[end] - 1]
        for start in range(index(starts[end])):
            count = np.float32(last_row - first_row[start])
            inverse = 1.0 / (last_row - first_row[start])
            mean = (total - sum_x[start]) * inverse
            spread = np.float32(squares - sum_xx[start] - (total - sum_x[start]) * mean)
            at = np.uint64(filled + start)
            table[0, at], table[1, at], table[2, at] = count, inverse, mean
            table[3, at] = np.float32(1) / spread if first_x[start] < last_x else np.float32(0)
        filled += starts[end]
    return squares


@kernel
def _accumulate(
    x: Floats, y: Singles, edges: Rows, spread: float, sums: Singles, lane_values: Singles
) -> None:
    """Running sums of what one line leaves unexplained. Normal scores have mean 0, so it has no intercept.

    The squares are summed less their mean, so that without dependence the sums grow only as sqrt(n).
    All are scaled so that a slice's residual, over its rows, is its softened variance ratio less 1.
    """
    rows, zero = len(y), splat(np.float32(0))
    product = zero
    for low in range(0, rows, _PIECE):
        part = zero
        for position in range(low, min(low + _PIECE, rows)):
            part += load(y, position * LANES) * element(x, position)
        product += part
    variance, slope = 1 / (load(lane_values, _SOFTENING * LANES) + 1), product / spread
    guess = variance - product * slope / rows
    sum_y = sum_xy = sum_yy = lost_y = lost_xy = lost_yy = zero
    for part_of_edge in range(0, _EDGE, LANES):
        store(sums, part_of_edge, zero)
    for end in range(1, len(edges)):
        for low in range(edges[end - 1], edges[end], _PIECE):
            part_y, part_xy, part_yy = lost_y, lost_xy, lost_yy
            for position in range(low, min(low + _PIECE, edges[end])):
                miss = load(y, position * LANES) - slope * element(x, position)
                part_y += miss
                part_xy += miss * element(x, position)
                part_yy += miss * miss - guess
            (sum_y, lost_y), (sum_xy, lost_xy) = _added(sum_y, part_y), _added(sum_xy, part_xy)
            sum_yy, lost_yy = _added(sum_yy, part_yy)
        store(sums, end * _EDGE + _SUM_Y, sum_y)
        store(sums, end * _EDGE + _SUM_XY, sum_xy)
        store(sums, end * _EDGE + _SUM_YY, sum_yy)
    surplus = sum_yy / rows
    scale = variance / (guess + surplus)
    root = square_root(scale)
    for end in range(1, len(edges)):
        at = end * _EDGE
        store(sums, at + _SUM_Y, load(sums, at + _SUM_Y) * root)
        store(sums, at + _SUM_XY, load(sums, at + _SUM_XY) * root)
        store(sums, at + _SUM_YY, (load(sums, at + _SUM_YY) - surplus * edges[end]) * scale)
    store(lane_values, _SLOPE * LANES, slope + sum_xy / spread)
    store(lane_values, _MEAN_SQUARE * LANES, guess + surplus)


@kernel
def _added(total: Singles, part: Singles) -> tuple[Singles, Singles]:
    """The sum, and what its rounding lost (Kahan 1965)."""
    both = total + part
    return both, part - (both - total)


@kernel
def _slicings(
    table: Singles,
    starts: Rows,
    chunks: int,
    log_weights: Floats,
    best_only: bool,
    finely: bool,
    sums: Singles,
    lane_values: Singles,
) -> None:
    """The recursion over the end of the last slice. Scores are kept in units of `power` bits."""
    power = (load(lane_values, _SOFTENING * LANES) + 1) * 0.5
    per_power = 1 / power
    best, terms, stride = (chunks + 1) * _EDGE, (chunks + 1) * (_EDGE + LANES), table.shape[1]
    store(sums, best, 0.0)
    least = result = splat(np.float32(1))
    at, base = 0, np.float32(not finely)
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
            store(sums, terms + start * LANES, squares * inverse + base)
        # A long slice cannot fit much more closely than the shortest ones inside it.
        least = minimum(least, load(sums, terms + (starts[end] - 1) * LANES))
        top = splat(np.float32(-np.inf))
        for start in range(index(starts[end])):
            ratio = load(sums, terms + start * LANES)
            loss = (log2_1p(ratio) if finely else log2(ratio)) * element(table, at + start)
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
    store(lane_values, _LEAST_RATIO * LANES, least + (1 - base))
