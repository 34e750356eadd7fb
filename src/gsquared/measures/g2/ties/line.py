"""The permutation test of the correlation of two columns' normal scores.

Only the rows where neither column holds its mode count. Their number is hypergeometric, which is all that
makes the null lumpy, and given that number the sum of their products has known moments.
"""

import math

import numpy as np
from scipy.special import gammaln

from gsquared.measures.block import Pairs
from gsquared.measures.g2.ties.columns import DEVIATION, GAP, MEAN, REST, SCORE, SKEWNESS, Columns
from gsquared.measures.g2.ties.tails import like_normal_rows, skewed_tail
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import called_kernel, reordering_kernel
from gsquared.numerics.simd import element

_NEGLIGIBLE = 1e-3
_STRIDE = 1.2  # standard deviations. Summing a bell curve at such steps errs by under 0.3%
_ROUNDING = 1e-9
# With so few rows off the mode, one arrangement of them can hold most of a p-value this small.
_FEW_ROWS, _SMALL = 16, 0.2


def line_pvalues(columns: Columns, pairs: Pairs) -> Floats:
    found, log_factorials = np.empty(pairs.size), gammaln(np.arange(1.0, columns.order.shape[1] + 2))
    _test(*columns[:5], *pairs, log_factorials, found)
    return found


@reordering_kernel
def _test(
    order: Rows,
    ordered: Floats,
    by_row: Floats,
    mode: Rows,
    moments: Floats,
    xs: Ints,
    ys: Ints,
    log_factorials: Floats,
    found: Floats,
) -> None:
    rows = order.shape[1]
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        if mode[x, 1] - mode[x, 0] < mode[y, 1] - mode[y, 0]:
            x, y = y, x
        total, origin, ranked, scores, other = 0.0, ordered[x, mode[x, 0]], order[x], ordered[x], by_row[y]
        for low, high in (0, np.int64(mode[x, 0])), (np.int64(mode[x, 1]), rows):
            for position in range(low, high):
                total += (element(scores, position) - origin) * element(other, element(ranked, position))
        x_rest, y_rest = rows - mode[x, 1] + mode[x, 0], rows - mode[y, 1] + mode[y, 0]
        if x_rest == 1:  # it meets each row of y equally often
            least, reached = abs(total / moments[x, REST, MEAN]) - _ROUNDING, 0
            for row in range(rows):
                reached += abs(other[row]) >= least
            found[pair] = reached / rows
            continue
        found[pair] = _two_sided(total, x_rest, y_rest, moments[x], moments[y], log_factorials)
        if x_rest <= _FEW_ROWS and found[pair] < _SMALL:
            found[pair] = max(found[pair], _own_chance(ranked, scores, mode[x], other))


@called_kernel
def _two_sided(total: float, x_rest: int, y_rest: int, x: Floats, y: Floats, log_factorials: Floats) -> float:
    """Each tail is summed over the overlap of the rests, outwards from where it is likeliest to be met."""
    rows = len(log_factorials) - 1
    fewest, most, expected = max(x_rest + y_rest - rows, 0), min(x_rest, y_rest), x_rest * y_rest / rows
    variance = expected * (rows - x_rest) * (rows - y_rest) / (rows * (rows - 1))
    step, whole = x[REST, MEAN] * y[REST, MEAN], (x[SCORE, DEVIATION] * y[SCORE, DEVIATION] * rows) ** 2
    freedom = like_normal_rows(rows, max(x[SCORE, DEVIATION], y[SCORE, DEVIATION]))
    log_margins = log_factorials[x_rest] + log_factorials[rows - x_rest] - log_factorials[rows]
    log_margins += log_factorials[y_rest] + log_factorials[rows - y_rest]
    size, chance = abs(total) * (1 - _ROUNDING) - _ROUNDING, 0.0
    for sign in math.copysign(1, total), -math.copysign(1, total):
        likeliest = expected + sign * size * step * variance * (rows - 1) / whole
        start = min(max(round(likeliest), fewest), most)
        blur = _given_overlap(start, x_rest, y_rest, x[REST], y[REST])[0] / (abs(step) + _ROUNDING)
        stride = max(int(_STRIDE / math.sqrt(1 / variance + 1 / (blur * blur))), 1)
        other_side = chance
        for move in stride, -stride:
            overlap, last = start + min(move, 0), np.inf
            while fewest <= overlap <= most:
                cells = log_factorials[overlap] + log_factorials[rows - x_rest - y_rest + overlap]
                cells += log_factorials[x_rest - overlap] + log_factorials[y_rest - overlap]
                term = weight = stride * math.exp(log_margins - cells)
                shortfall = size - sign * step * (overlap - expected)
                if weight > _NEGLIGIBLE * chance:
                    deviation, skewness, gap = _given_overlap(overlap, x_rest, y_rest, x[REST], y[REST])
                    if deviation > _ROUNDING:
                        term *= skewed_tail((shortfall - gap) / deviation, sign * skewness, freedom)
                    else:
                        term *= shortfall <= 0
                chance += term
                # A small term is no reason to stop while the tail's own terms may still lie ahead.
                nearing = chance == other_side or (shortfall > 0 and sign * step * move > 0)
                nearing &= weight > _NEGLIGIBLE * chance or (expected - overlap) * move > 0
                if term <= min(_NEGLIGIBLE * chance, last) and not nearing:
                    break
                overlap, last = overlap + move, term
    return min(chance, 1.0)


@called_kernel
def _given_overlap(
    overlap: int, x_rest: int, y_rest: int, x: Floats, y: Floats
) -> tuple[float, float, float]:
    """The sum's standard deviation, its skewness to first order, and a correction for continuity."""
    x_left, y_left = 1 - overlap / x_rest, 1 - overlap / y_rest
    x_part, y_part, both = x[DEVIATION] * y[MEAN], y[DEVIATION] * x[MEAN], x[DEVIATION] * y[DEVIATION]
    x_free, y_free = 1 / max(x_rest - 1, 1), 1 / max(y_rest - 1, 1)
    of_x, of_y = x_part * x_part * x_left * x_rest * x_free, y_part * y_part * y_left * y_rest * y_free
    variance = overlap * (of_x + of_y + both * both * (1 + (overlap - 1) * x_free * y_free))
    if variance <= 0:
        return 0.0, 0.0, 0.0
    third = x[SKEWNESS] * x_part * x_left * (x_part * x_part * (2 * x_left - 1) + 3 * both * both)
    third += y[SKEWNESS] * y_part * y_left * (y_part * y_part * (2 * y_left - 1) + 3 * both * both)
    third += both * (both * both * x[SKEWNESS] * y[SKEWNESS] + 6 * x_part * y_part * x_left * y_left)
    deviation = math.sqrt(variance)
    gap = of_x * x[GAP] * abs(y[MEAN]) + of_y * y[GAP] * abs(x[MEAN]) + both * both * x[GAP] * y[GAP] / 3
    gap /= of_x + of_y + both * both
    return deviation, overlap * third / (variance * deviation), gap / 2 * min(0.5 * gap / deviation, 1)


@called_kernel
def _own_chance(order: Rows, x: Floats, mode: Rows, y: Floats) -> float:
    """The chance of the very table of counts that was seen, which no p-value can be less than."""
    rows, chance, gap = len(x), 1.0, mode[1] - mode[0]
    for drawn in range(rows - gap):
        position = drawn + gap * (drawn >= mode[0])
        value, left, in_run, in_cell = y[order[position]], 0, 1, 1
        for row in range(rows):
            left += y[row] == value
        for before in range(drawn):
            earlier = before + gap * (before >= mode[0])
            same_x, same_y = x[earlier] == x[position], y[order[earlier]] == value
            left, in_run, in_cell = left - same_y, in_run + same_x, in_cell + (same_x and same_y)
        chance *= left * in_run / ((rows - drawn) * in_cell)
    return chance
