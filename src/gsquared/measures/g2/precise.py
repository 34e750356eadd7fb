"""G-squared for one pair at a time, in float64, vectorised over where the last slice starts."""

import math

import numpy as np

from gsquared.measures.g2.cuts import count_starts, log_total_weight
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.lines import (
    FIRST_ROW,
    LINE_PARTS,
    PER_COUNT,
    RESIDUAL,
    fit_line,
    grow_slices,
    open_slices,
    slice_space,
)
from gsquared.numerics.logexp import exp2, log2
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
            gain = sum_slicings(
                x, y, edge[: count + 1], weight, cut_weight, soft, scale, floor, best_only, space, links
            )
            gain -= 0.0 if best_only else normaliser
            log_unexplained[pair, draw] = math.log2(residual / total) - 2 * gain / rows


@kernel
def sum_slicings(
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
    first_row, per_count, residual = FIRST_ROW * width, PER_COUNT * width, RESIDUAL * width
    best, term = _BEST * width, _TERM * width
    open_slices(edges, index(_RUNNING), space)
    power, offset, log_cut_weight = (1 + soft) / 2, soft / (1 + soft), math.log2(cut_weight)
    result = 0.0
    for end in range(1, chunks + 1):
        low, high = index(edges[end - 1]), index(edges[end])
        grow_slices(x, y, low, high, end, space)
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
