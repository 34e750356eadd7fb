"""G-squared for one pair at a time, in float64, vectorised over where the last slice starts."""

import math

import numpy as np

from gsquared.measures.g2.cuts import count_starts, log_total_weight
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import called_kernel, index, kernel
from gsquared.numerics.lines import (
    FIRST_ROW,
    LINE_PARTS,
    PER_COUNT,
    RESIDUAL,
    fit_line,
    grow_slices,
    open_slices,
    slice_space,
    subtract_slices,
)
from gsquared.numerics.logexp import exp2, log2
from gsquared.numerics.matching import in_order_of
from gsquared.numerics.simd import (
    DOUBLE_LANES,
    lane_max,
    lane_sum,
    load,
    maximum,
    splat,
    store,
    where_less,
)

# Rows of the scratch space, after those of the slices.
_BEST, _TERM, _RUNNING = range(LINE_PARTS, LINE_PARTS + 3)
# Less than this share of the variance of y is rounding error.
_EXACT_SLICE = 1e-28
_EXACT_LINE = 1e-15
_CLOSE_LINE = 1e-3  # running sums would lose too many digits of a residual this small


def workspace(edges: int) -> tuple[Floats, Rows]:
    space = slice_space(edges, extra_rows=3)
    return space, np.empty((2, space.shape[1]), np.int32)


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
    tame: bool,
    y: Floats,
    space: Floats,
    links: Rows,
) -> None:
    """Fill in log2(1 - G2) and the line's R-squared wherever `log_unexplained` is NaN.

    `cut_weight` multiplies each cut in the sum over slicings, and `prior_weight` in its normaliser.
    With `best_only`, `links[1]` is left holding the best start for each end of the last pair.
    """
    rows = len(y)
    for pair in range(len(predictors)):
        predictor, response, normaliser = predictors[pair], responses[pair], np.nan
        for draw in range(len(orders)):
            if not np.isnan(log_unexplained[pair, draw]):
                continue
            x, weight, count = ordered[predictor], weights[predictor], index(chunks[predictor])
            edge = edges[predictor, : count + 1]
            if np.isnan(normaliser):
                count_starts(edge, count, smallest, links[0])
                normaliser = log_total_weight(weight, links[0], count, prior_weight, space[_RUNNING])
            in_order_of(order[predictor], by_row[response], orders[draw], y)
            _, _, spread, slope, residual = fit_line(x, y, index(0), rows)
            explained = slope * spread * slope
            total = explained + residual
            r2[pair, draw] = explained / total
            if residual <= _EXACT_LINE * total:
                log_unexplained[pair, draw], r2[pair, draw] = -np.inf, 1.0
                links[1, count] = 0
                continue
            soft = softening[response]
            gain = sum_slicings(
                x, y, edge, weight, cut_weight, soft, residual, total, tame, best_only, space, links
            )
            gain -= 0.0 if best_only else normaliser
            log_unexplained[pair, draw] = math.log2(residual / total) - 2 * gain / rows


@called_kernel
def sum_slicings(
    x: Floats,
    y: Floats,
    edges: Rows,
    weights: Floats,
    cut_weight: float,
    soft: float,
    line_residual: float,
    total_squares: float,
    tame: bool,
    best_only: bool,
    space: Floats,
    links: Rows,
) -> float:
    """The base-2 logarithm of the summed, or the best, weighted likelihood ratio against one line."""
    scale, floor = len(y) / (line_residual * (1 + soft)), _EXACT_SLICE * total_squares / line_residual
    by_sums = tame and line_residual > _CLOSE_LINE * total_squares
    chunks, width = len(edges) - 1, space.shape[1]
    first_row, per_count, residual = FIRST_ROW * width, PER_COUNT * width, RESIDUAL * width
    best, term = _BEST * width, _TERM * width
    open_slices(edges, index(_RUNNING), space)
    power, offset, log_cut_weight = (1 + soft) / 2, soft / (1 + soft), math.log2(cut_weight)
    result = 0.0
    for end in range(1, chunks + 1):
        low, high = index(edges[end - 1]), index(edges[end])
        starts = index(links[0, end])
        if by_sums:
            subtract_slices(x, y, low, high, end, starts, space)
        else:
            grow_slices(x, y, low, high, end, space)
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
