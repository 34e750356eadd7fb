"""The shape of a related pair, read from its best slicing.

Each slice gives up to three means of the response, each within a margin of doubt. The shape follows from
the fewest rises and falls that a curve needs to pass through all those margins.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.cuts import choose_cuts, count_starts, smallest_slice
from gsquared.measures.g2.engine import Engine
from gsquared.measures.g2.precise import sum_slicings, workspace
from gsquared.measures.shapes import (
    BY_GROUP,
    DECREASING,
    INCREASING,
    NEAR_DUPLICATE,
    NONE,
    OSCILLATING,
    SPREAD_ONLY,
    U_OR_HUMP,
)
from gsquared.numerics.arrays import Codes, Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel, reordering_kernel
from gsquared.numerics.lines import fit_line
from gsquared.numerics.matching import in_order_of

# A near-duplicate has this R-squared; or this statistic, and a line that only a few stray rows spoil.
_DUPLICATE_R2, _DUPLICATE_STATISTIC, _SPOILT_R2 = 0.95, 0.98, 0.75
_DUPLICATE_ROWS = 10  # fewer rows may fall in the same order by luck
# No slicing is needed if one line gives this share of the statistic; or half of it, with the log Bayes
# factor for slices below the second figure.
_STRAIGHT, _UNCONVINCING = 0.85, 3.0
_FEWEST_CUTS, _MOST_CUTS = 14, 24  # in a first, coarse slicing
_ENOUGH = (
    0.7  # the share of the gain over one line that coarse cuts must find, or all cuts are validate_measure
)
_PENALTY = 2.0  # lower than the test's, since the pair is already known to be related
# For "spread only", the mean's largest share of the variance, and of the log likelihood ratio.
_FLAT_MEAN, _MINOR_MEAN = 0.07, 0.25
# Each side of a margin: standard errors of the mean, plus standard deviations of the fitted curve.
_ERRORS, _SLACK = 1.7, 0.1
# Simulated funnels lie above this, and U shapes below. See `_funnels`.
_FUNNEL = 1.4
_MOST_MIDDLE_NOISE = 1.35  # the flat bottom of a sharp U is noisier still, in ranks
_LOW, _HIGH, _RESIDUAL, _MEAN_X, _SD_X, _MEAN_Y, _SLOPE = range(7)  # the rows of a table of slices


class Shapes(NamedTuple):
    codes: Codes  # indices into SHAPES
    turned: Flags  # the shape is that of x given y


class _Readings(NamedTuple):
    codes: Codes
    gain: Floats  # twice the log likelihood ratio for each row, without the penalty
    found: Floats  # the share of the statistic's gain over one line that the slicing reached
    middle_noise: Floats  # for a U: the spread about the lines in the middle, over that at the ends


def find_shapes(
    block: Block,
    pairs: Pairs,
    statistic: Floats,
    r2: Floats,
    *,
    normal: bool,
    max_cuts: int | None,
    either_way: bool,
) -> Shapes:
    """The shape of each related pair of a complete block. x is the predictor that gave the statistic."""
    coarse = Engine.prepare(block, normal, min(max(block.n_rows // 10, _FEWEST_CUTS), _MOST_CUTS))

    def read(engine: Engine, pairs: Pairs, which: Ints, into: _Readings | None = None) -> _Readings:
        into = into or _Readings(np.full(pairs.size, BY_GROUP, np.uint8), *np.full((3, pairs.size), np.nan))
        edges, rows = engine.cuts.edges.shape[1], block.n_rows
        columns: Any = engine.by_row, engine.ordered, block.sorted.order, engine.softening, *engine.cuts
        scratch: Any = np.empty(rows), np.empty((_SLOPE + 1, edges)), np.empty((2, 3 * edges))
        job: Any = (
            which,
            *pairs,
            statistic,
            r2,
            smallest_slice(rows),
            engine.tame,
            True,
            *scratch,
            *workspace(edges),
            *into,
        )
        _classify(*columns, *job)
        return into

    forward = read(coarse, pairs, np.flatnonzero(~block.categorical[pairs.x] & ~block.categorical[pairs.y]))
    if len(unclear := np.flatnonzero(forward.found < _ENOUGH)):
        fine = replace(coarse, cuts=choose_cuts(block.sorted.values, max_cuts))
        read(fine, pairs, unclear, forward)
    turned = np.zeros(pairs.size, np.bool_)
    if either_way and len(bends := np.flatnonzero(forward.codes == U_OR_HUMP)):
        turned = _funnels(forward, read(coarse, pairs.swapped(), bends), _peaks(block)[pairs.x])
        forward.codes[turned] = SPREAD_ONLY
    if block.n_rows >= _DUPLICATE_ROWS:
        close = (r2 >= _DUPLICATE_R2) | ((statistic >= _DUPLICATE_STATISTIC) & (r2 >= _SPOILT_R2))
        forward.codes[close & ((forward.codes == INCREASING) | (forward.codes == DECREASING))] = (
            NEAR_DUPLICATE
        )
    return Shapes(forward.codes, turned)


def _funnels(forward: _Readings, backward: _Readings, peak: Floats) -> Flags:
    """A funnel on its side looks like a U, and may even score higher that way round.

    Unlike a true U, it fits nearly as well as a change of spread, its middle is filled with points, and
    its predictor, being a mixture of wide and narrow spreads, has a sharp peak.
    """
    likeness = backward.gain / forward.gain + forward.middle_noise.clip(0, _MOST_MIDDLE_NOISE) / 2 + 2 * peak
    return (backward.codes == SPREAD_ONLY) & (likeness > _FUNNEL)


def _peaks(block: Block) -> Floats:
    """How much narrower than a normal's the middle third of each column is, against its shorter tail."""
    ordered, tenth, third = block.sorted.values, block.n_rows // 10, block.n_rows // 3
    with np.errstate(all="ignore"):
        median = ordered[:, block.n_rows // 2] / 2 + ordered[:, -1 - block.n_rows // 2] / 2
        tail = np.minimum(median - ordered[:, tenth], ordered[:, -1 - tenth] - median)
        return np.fmax(1 / 3 - (ordered[:, -1 - third] - ordered[:, third]) / (2 * tail), 0)


@kernel
def _classify(
    by_row: Floats,
    ordered: Floats,
    order: Rows,
    softening: Floats,
    edges: Rows,
    weights: Floats,
    chunks: Rows,
    which: Ints,
    predictors: Ints,
    responses: Ints,
    statistic: Floats,
    r2: Floats,
    smallest: int,
    tame: bool,
    best_only: bool,
    y: Floats,
    slices: Floats,
    points: Floats,
    space: Floats,
    links: Rows,
    shapes: Codes,
    gains: Floats,
    found: Floats,
    middle_noise: Floats,
) -> None:
    rows = len(y)
    cut_weight = rows ** (-_PENALTY / 2)
    for pair in which:
        predictor, response = predictors[pair], responses[pair]
        beyond_line = math.log((1 - r2[pair]) / max(1 - statistic[pair], 1e-6))
        share = 0.5 if beyond_line * rows / 2 < _UNCONVINCING else _STRAIGHT
        if r2[pair] >= min(share * statistic[pair], _DUPLICATE_R2):
            shapes[pair] = INCREASING if _covariance(by_row[predictor], by_row[response]) > 0 else DECREASING
            continue
        x, edge, end = ordered[predictor], edges[predictor], index(chunks[predictor])
        in_order_of(order[predictor], by_row[response], order[predictor, :0], y)
        _, _, spread, slope, residual = fit_line(x, y, index(0), rows)
        soft, total = softening[response], residual + slope * spread * slope
        count_starts(edge, end, smallest, links[0])
        gain = sum_slicings(
            x,
            y,
            edge[: end + 1],
            weights[predictor],
            cut_weight,
            soft,
            residual,
            total,
            tame,
            best_only,
            space,
            links,
        )
        count = index(0)
        while end:
            start = index(links[1, end])
            low, high = index(edge[start]), index(edge[end])
            mean_x, mean_y, x_squares, own_slope, y_squares = fit_line(x, y, low, high)
            slices[_LOW, count], slices[_HIGH, count], slices[_RESIDUAL, count] = low, high, y_squares
            slices[_MEAN_X, count], slices[_SD_X, count] = mean_x, math.sqrt(x_squares / (high - low))
            slices[_MEAN_Y, count], slices[_SLOPE, count] = mean_y, own_slope
            count, end = count + 1, start
        line = -math.log(residual / total)
        extra = 2 * math.log(2) * (gain - count * math.log2(cut_weight)) / rows
        gains[pair], found[pair] = line + extra, extra / beyond_line
        shape = _read(x, y, slices, count, total, line + extra, points)
        shapes[pair] = shape if shape != NONE else INCREASING if slope > 0 else DECREASING
        if shape == U_OR_HUMP:
            middle_noise[pair] = _middle_noise(x, y, slices, count)


@reordering_kernel
def _middle_noise(x: Floats, y: Floats, slices: Floats, count: int) -> float:
    """The spread about the lines in the middle third of the rows, over that in the outer thirds."""
    low, high = x[len(x) // 3], x[len(x) - 1 - len(x) // 3]
    inside = inner = outer = 0.0
    for at in range(count):
        slope = slices[_SLOPE, at]
        intercept = slices[_MEAN_Y, at] - slope * slices[_MEAN_X, at]
        for row in range(np.uint64(slices[_LOW, at]), np.uint64(slices[_HIGH, at])):
            square, middle = (y[row] - intercept - slope * x[row]) ** 2, (x[row] >= low) & (x[row] <= high)
            inside, inner, outer = inside + middle, inner + square * middle, outer + square * (1 - middle)
    return math.sqrt(inner / inside / (outer / (len(x) - inside)))


@reordering_kernel
def _covariance(x: Floats, y: Floats) -> float:
    sum_x = sum_y = products = 0.0
    for row in range(len(x)):
        sum_x, sum_y, products = sum_x + x[row], sum_y + y[row], products + x[row] * y[row]
    return products - sum_x * sum_y / len(x)


@kernel
def _read(x: Floats, y: Floats, slices: Floats, count: int, total: float, gain: float, points: Floats) -> int:
    """The shape of one slicing, whose slices are listed from the last to the first. NONE if unclear."""
    rows, within, by_chance = len(y), 0.0, 0.0
    for at in range(count):
        within += slices[_RESIDUAL, at]
        by_chance += 2 * slices[_RESIDUAL, at] / max(slices[_HIGH, at] - slices[_LOW, at] - 2, 1.0)
    # The share of the variance that the mean explains, and what that comes to without overfitting.
    fitted = max(1 - within / total, 0.0)
    real = max(fitted - by_chance / total, 0.0)
    spread_gain = gain + math.log(max(1 - fitted, 1e-300))
    mean_share = real / max(real + spread_gain, 1e-300)
    if count > 1 and real < _FLAT_MEAN and mean_share < _MINOR_MEAN:
        return SPREAD_ONLY
    pooled, size = within / max(rows - 2 * count, 1), index(0)
    for at in range(count - 1, -1, -1):
        start, stop = index(slices[_LOW, at]), index(slices[_HIGH, at])
        variance = (slices[_RESIDUAL, at] + 3 * pooled) / (stop - start + 1)
        # Splitting by value keeps tied rows together, so their order cannot matter.
        for third in range(3):
            limit = slices[_MEAN_X, at] + (third - 0.5) * slices[_SD_X, at] if third < 2 else np.inf
            first, summed = start, 0.0
            while start < stop and x[start] <= limit:
                summed, start = summed + y[start], start + 1
            if start > first:
                points[0, size] = summed / (start - first)
                points[1, size] = math.sqrt(variance / (start - first))
                size += 1
    slack = _SLACK * math.sqrt(fitted * total / rows)
    for attempt in range(2):
        swings, rising = _swings(points, size, _ERRORS / (1 + attempt), slack)
        if swings > 1:
            return U_OR_HUMP if swings == 2 else OSCILLATING
        if swings:
            return INCREASING if rising else DECREASING
        if count > 1 and mean_share < 0.5:
            return SPREAD_ONLY
    return NONE


@kernel
def _swings(points: Floats, size: int, errors: float, slack: float) -> tuple[int, bool]:
    """The fewest rises and falls that pass within every point's margin, and whether the last one rises."""
    swings, heading, floor, ceiling = 0, 0, -np.inf, np.inf
    for at in range(size):
        margin = errors * points[1, at] + slack
        low, high = points[0, at] - margin, points[0, at] + margin
        if heading <= 0 and low > ceiling:
            swings, heading, floor = swings + 1, 1, low
        elif heading >= 0 and high < floor:
            swings, heading, ceiling = swings + 1, -1, high
        floor, ceiling = max(floor, low), min(ceiling, high)
    return swings, heading > 0
