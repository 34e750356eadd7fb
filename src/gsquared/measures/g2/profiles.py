"""How a response's mean and spread change along a predictor, read from bins at a fitting resolution.

The bins come in 3, 6, 12, ... They are held as a tree: bins `b` to `2 b - 1` are the rung of `b` bins,
and bin `i` joins bins `2 i` and `2 i + 1`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.g2.bins import bin_edges
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import called_kernel, index, kernel, reordering_kernel
from gsquared.numerics.simd import element

_COUNT, _MEAN_X, _MEAN_Y, _XX, _XY, _YY, _RESIDUAL, _FREEDOM = range(8)  # the columns of the tree
_HEIGHT, _MARGIN, _ROWS, _STEP_HEIGHT, _STEP_ROWS = range(5)  # the rows of `points`
_WHOLE = 1  # the bin that holds every row
_MOST_BINS = 192
_ROUNDING = 1e-12  # less than this share of the variance is no residual
_CHARGE = 1.5  # for each parameter, beyond the 1 that chance adds to twice the log likelihood
# The curve is read from twelfths, as an eye would, unless they show under this share of what finer bins do.
_USUAL_BINS, _ENOUGH = 12, 0.45
# Each side of a mean's margin: so many standard errors, or this share of the curve's range if that is more.
_ERRORS, _SLACK = 1.5, 0.1


class Profiles(NamedTuple):
    """An entry for each pair. Gains are twice the log likelihood ratio of a row, less chance."""

    mean_gain: Floats  # of a curve, over one line
    spread_gain: Floats  # of a changing variance, over a constant one
    explained: Floats  # the share of the variance that lies between the bins' means
    monotone: Floats  # the share of that which a monotone curve gives
    trend: Floats  # 1 if that curve rises, and -1 if it falls
    swings: Floats  # the fewest rises and falls that pass within every mean's margin
    against: Floats  # the largest share of the rows that one move against the trend spans
    middle_noise: Floats  # the spread about the curve in the middle third, over that in the outer thirds


def read_profiles(order: Rows, ordered: Floats, by_row: Floats, softening: Floats, pairs: Pairs) -> Profiles:
    """x gives its rows in order and their values, and y its values by row and their softening."""
    rows, bins = order.shape[1], 3
    while 2 * bins <= min(rows / 3, 2.4 * math.sqrt(rows), _MOST_BINS):
        bins *= 2
    found = np.empty((pairs.size, len(Profiles._fields)))
    scratch = np.empty((2 * bins, _FREEDOM + 1)), np.empty((_STEP_ROWS + 1, bins))
    job: Any = order, ordered, by_row, softening, bin_edges(ordered, bins), *pairs, *scratch, found
    _read(*job)
    return Profiles(*found.T)


@kernel
def _read(
    order: Rows,
    ordered: Floats,
    by_row: Floats,
    softening: Floats,
    edges: Rows,
    predictors: Ints,
    responses: Ints,
    tree: Floats,
    points: Floats,
    found: Floats,
) -> None:
    finest = len(tree) // 2
    for pair in range(len(predictors)):
        predictor, response = predictors[pair], responses[pair]
        _grow_tree(order[predictor], ordered[predictor], by_row[response], edges[predictor], tree)
        rung, noise = _best_lines(tree, finest)
        found[pair, 0] = math.log(_noise(tree, index(_WHOLE), index(1))[0] / noise)
        found[pair, 1] = _spread_gain(tree, rung, finest, softening[response])
        rung = _best_means(tree, finest, noise)
        size = _list_means(tree, rung, noise, points)
        rising, falling = _monotone_fit(points, size, 1.0), _monotone_fit(points, size, -1.0)
        between = _between(tree, rung)[0]
        monotone, steps = rising if rising[0] >= falling[0] else falling
        real = max(between - (size - 1) * noise, _ROUNDING * tree[_WHOLE, _YY])
        found[pair, 2] = real / tree[_WHOLE, _YY]
        found[pair, 3] = 1 - (between - monotone - (size - steps) * noise) / real
        found[pair, 4] = trend = 1.0 if rising[0] >= falling[0] else -1.0
        found[pair, 5] = _swings(points, size)
        found[pair, 6] = _longest_move(points, size, -trend) / tree[_WHOLE, _COUNT]
        third = min(_USUAL_BINS, finest) // 3
        ends = _noise(tree, 3 * third, third)[0] + _noise(tree, 5 * third, third)[0]
        found[pair, 7] = math.sqrt(2 * _noise(tree, 4 * third, third)[0] / ends)


@reordering_kernel
def _grow_tree(order: Rows, x: Floats, y: Floats, edges: Rows, tree: Floats) -> None:
    finest = len(tree) // 2
    for at in range(finest):
        low, high, node = edges[at], edges[at + 1], tree[finest + at]
        # Sums about a value of the bin's own lose no digits to an outlier elsewhere.
        first = min(low, len(x) - 1)
        x_origin, y_origin = x[first], element(y, order[first])
        sum_x = sum_y = xx = xy = yy = 0.0
        for position in range(low, high):
            dx, dy = element(x, position) - x_origin, element(y, element(order, position)) - y_origin
            sum_x, sum_y, xx, xy, yy = sum_x + dx, sum_y + dy, xx + dx * dx, xy + dx * dy, yy + dy * dy
        per_row = 1 / max(high - low, 1)
        node[_COUNT], node[_MEAN_X] = high - low, x_origin + sum_x * per_row
        node[_MEAN_Y], node[_XX] = y_origin + sum_y * per_row, xx - sum_x * sum_x * per_row
        node[_XY], node[_YY] = xy - sum_x * sum_y * per_row, yy - sum_y * sum_y * per_row
    for at in range(finest - 1, 0, -1):
        # Bin 2 only helps to join the three thirds.
        left, right = (2 * at, 2 * at + 1) if at > 2 else (3, 4) if at == 2 else (2, 5)
        _join(tree[left], tree[right], tree[at])
    for at in range(1, len(tree)):
        node = tree[at]
        sloped = node[_XX] > 0
        node[_RESIDUAL] = max(node[_YY] - (node[_XY] / node[_XX] * node[_XY] if sloped else 0.0), 0.0)
        node[_FREEDOM] = max(node[_COUNT] - 1 - sloped, 0.0)


@kernel
def _join(left: Floats, right: Floats, both: Floats) -> None:
    count = left[_COUNT] + right[_COUNT]
    share = right[_COUNT] / max(count, 1.0)
    dx, dy, weight = right[_MEAN_X] - left[_MEAN_X], right[_MEAN_Y] - left[_MEAN_Y], left[_COUNT] * share
    both[_COUNT] = count
    both[_MEAN_X] = left[_MEAN_X] + share * dx if weight or not share else right[_MEAN_X]
    both[_MEAN_Y] = left[_MEAN_Y] + share * dy if weight or not share else right[_MEAN_Y]
    both[_XX] = left[_XX] + right[_XX] + weight * dx * dx
    both[_XY] = left[_XY] + right[_XY] + weight * dx * dy
    both[_YY] = left[_YY] + right[_YY] + weight * dy * dy


@called_kernel
def _noise(tree: Floats, first: int, count: int) -> tuple[float, float]:
    """The variance about the lines of these bins, and its degrees of freedom."""
    residual = freedom = 0.0
    for at in range(first, first + count):
        residual, freedom = residual + tree[at, _RESIDUAL], freedom + tree[at, _FREEDOM]
    least = _ROUNDING * tree[_WHOLE, _YY] / tree[_WHOLE, _COUNT]
    return max(residual / max(freedom, 1.0), least), freedom


@kernel
def _best_lines(tree: Floats, finest: int) -> tuple[int, float]:
    """The rung whose lines follow the mean best, and the variance about them. One line counts as rung 3."""
    noise, freedom = _noise(tree, index(_WHOLE), index(1))
    rows, best, rung = tree[_WHOLE, _COUNT], index(3), index(3)
    while rung <= finest:
        own_noise, own_freedom = _noise(tree, rung, rung)
        if own_freedom >= rows / 3 and rows * math.log(noise / own_noise) > _CHARGE * (freedom - own_freedom):
            best, noise, freedom = rung, own_noise, own_freedom
        rung *= 2
    return best, noise


@kernel
def _spread_gain(tree: Floats, rung: int, finest: int, soft: float) -> float:
    """What separate variances gain, on the best rung from this one on. Softened as the statistic is."""
    gain, best = 0.0, -np.inf
    while rung <= finest:
        pooled, freedom = _noise(tree, rung, rung)
        own, extra = 0.0, -1
        for at in range(rung, 2 * rung):
            if tree[at, _FREEDOM]:
                ratio = max(tree[at, _RESIDUAL] / (tree[at, _FREEDOM] * pooled), _ROUNDING)
                own -= tree[at, _FREEDOM] * (1 + soft) * math.log((ratio + soft) / (1 + soft))
                extra += 1
        if own - (1 + _CHARGE) * extra <= best and rung >= _USUAL_BINS:
            break
        if own - (1 + _CHARGE) * extra > best and extra > 0:
            gain, best = (own - extra) / freedom, own - (1 + _CHARGE) * extra
        rung *= 2
    return max(gain, 0.0)


@called_kernel
def _between(tree: Floats, rung: int) -> tuple[float, int]:
    """The sum of squares between the means of a rung's bins, and its degrees of freedom."""
    squares, freedom = 0.0, -1
    for at in range(rung, 2 * rung):
        squares += tree[at, _COUNT] * (tree[at, _MEAN_Y] - tree[_WHOLE, _MEAN_Y]) ** 2
        freedom += tree[at, _COUNT] > 0
    return squares, freedom


@kernel
def _best_means(tree: Floats, finest: int, noise: float) -> int:
    best, most, rung = index(3), -np.inf, index(3)
    while rung <= finest:
        squares, freedom = _between(tree, rung)
        if freedom and squares - (1 + _CHARGE) * freedom * noise > most:
            best, most = rung, squares - (1 + _CHARGE) * freedom * noise
        rung *= 2
    rung = min(_USUAL_BINS, best)
    while rung < best:
        squares, freedom = _between(tree, rung)
        if squares - freedom * noise >= _ENOUGH * most:
            break
        rung *= 2
    return rung


@kernel
def _list_means(tree: Floats, rung: int, noise: float, points: Floats) -> int:
    """Each bin's mean about the overall one, with its margin and its rows. Returns how many there are."""
    size, low, high = index(0), 0.0, 0.0
    for at in range(rung, 2 * rung):
        count = tree[at, _COUNT]
        if count:
            height = tree[at, _MEAN_Y] - tree[_WHOLE, _MEAN_Y]
            error = math.sqrt((tree[at, _RESIDUAL] + 5 * noise) / (tree[at, _FREEDOM] + 5) / count)
            points[_HEIGHT, size], points[_MARGIN, size], points[_ROWS, size] = height, error, count
            size, low, high = size + 1, min(low, height + error), max(high, height - error)
    errors = _ERRORS * math.sqrt(math.log(size) / math.log(_USUAL_BINS))  # more means stray further
    for at in range(size):
        points[_MARGIN, at] = max(errors * points[_MARGIN, at], _SLACK * (high - low))
    return size


@called_kernel
def _monotone_fit(points: Floats, size: int, sign: float) -> tuple[float, int]:
    """The sum of squares that the best rising or falling curve explains, and its number of steps."""
    heights, weights, steps = points[_STEP_HEIGHT], points[_STEP_ROWS], 0
    for at in range(size):
        height, weight = sign * points[_HEIGHT, at], points[_ROWS, at]
        while steps and heights[steps - 1] >= height:
            steps -= 1
            height = (height * weight + heights[steps] * weights[steps]) / (weight + weights[steps])
            weight += weights[steps]
        heights[steps], weights[steps] = height, weight
        steps += 1
    squares = 0.0
    for step in range(steps):
        squares += weights[step] * heights[step] ** 2
    return squares, steps


@kernel
def _swings(points: Floats, size: int) -> int:
    """The fewest rises and falls that pass within every point's margin."""
    swings, heading, floor, ceiling = 0, 0, -np.inf, np.inf
    for at in range(size):
        low, high = points[_HEIGHT, at] - points[_MARGIN, at], points[_HEIGHT, at] + points[_MARGIN, at]
        if heading <= 0 and low > ceiling:
            swings, heading, floor = swings + 1, 1, low
        elif heading >= 0 and high < floor:
            swings, heading, ceiling = swings + 1, -1, high
        floor, ceiling = max(floor, low), min(ceiling, high)
    return swings


@kernel
def _longest_move(points: Floats, size: int, sign: float) -> float:
    """The rows from the first bin to the last of the deepest rise, or of the deepest fall."""
    deepest = spanned = rows = 0.0
    lowest = np.inf
    for at in range(size):
        height, rows = sign * points[_HEIGHT, at], rows + points[_ROWS, at]
        if height < lowest:
            lowest, rows = height, points[_ROWS, at]
        elif height - lowest > deepest:
            deepest, spanned = height - lowest, rows
    return spanned
