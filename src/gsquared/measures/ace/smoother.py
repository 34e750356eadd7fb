"""Friedman's super smoother (1984), with the bass enhancement of 5 that ACE uses.

Responses are averaged within tied abscissas before each running line. That gives the line's mean over
every order of the ties, so no order is ever chosen.
"""

import numpy as np

from gsquared.measures.ace.lanes import read, write, zeros
from gsquared.measures.ace.windows import LEAVE_OUT, ON_PRODUCTS, ON_SUM, ROWS_PER_SLOT, half_width, pool_ties
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import called_kernel, index
from gsquared.numerics.simd import absolute, element, maximum, minimum, where_less

# Series of the work space. Fits, errors and residuals take three each, and a series that is done with is
# used again. As NumPy integers they compile no extra copies of a kernel.
RESPONSE, _FITS, _ERRORS, _RESIDUALS, _SPANS, SMOOTHED, SPARE = np.array([0, 1, 4, 5, 4, 4, 7])
SMOOTHER_SERIES = 8

_TWEETER, _MIDRANGE = np.array([0, 1])
_NARROW, _MIDDLE, _WIDE = 0.05, 0.2, 0.5
_DRAW = 1e-11  # errors this close are equal, so that rounding never chooses a span
_LARGEST_RATIO = 10.0  # exceeded only where both smoothed errors are negative


@called_kernel
def super_smooth(work: Floats, table: Floats, ties: Rows, slot: int) -> None:
    """Smooth the series RESPONSE, of variance about 1 or less, into SMOOTHED."""
    rows, one, three = work.shape[1], index(1), index(3)
    for position in range(rows):
        write(work, SPARE, position, read(work, RESPONSE, position))
    pool_ties(work, SPARE, one, ties, slot)
    for span in range(3):
        _running_line(work, SPARE, _FITS + span, table, slot, span)
    pool_ties(work, _FITS, three, ties, slot)
    for span in range(3):
        factors = (slot * ROWS_PER_SLOT + LEAVE_OUT + span) * rows
        for position in range(rows):
            residual = read(work, RESPONSE, position) - read(work, _FITS + span, position)
            write(work, _RESIDUALS + span, position, absolute(residual) * element(table, factors + position))
    pool_ties(work, _RESIDUALS, three, ties, slot)
    for span in range(3):
        _running_line(work, _RESIDUALS + span, _ERRORS + span, table, slot, _MIDRANGE)
    pool_ties(work, _ERRORS, three, ties, slot)

    for position in range(rows):
        narrow, middle = read(work, _ERRORS, position), read(work, _ERRORS + 1, position)
        wide, best = read(work, _ERRORS + 2, position), minimum(narrow, middle)
        chosen = where_less(middle + _DRAW, narrow, _MIDDLE, _NARROW)
        ratio = minimum(maximum(best / wide, 0.0), _LARGEST_RATIO)
        square = ratio * ratio
        pull = where_less(best + _DRAW, wide, square * square * ratio, 0.0)
        pull = where_less(wide + _DRAW, best, 1.0, pull)
        write(work, SPARE, position, chosen + (_WIDE - chosen) * pull)
    _running_line(work, SPARE, _SPANS, table, slot, _MIDRANGE)
    pool_ties(work, _SPANS, one, ties, slot)

    for position in range(rows):
        excess = minimum(maximum(read(work, _SPANS, position), _NARROW), _WIDE) - _MIDDLE
        other = where_less(excess, 0.0, read(work, _FITS, position), read(work, _FITS + 2, position))
        share = excess * where_less(excess, 0.0, 1 / (_NARROW - _MIDDLE), 1 / (_WIDE - _MIDDLE))
        fit = read(work, _FITS + 1, position)
        write(work, SPARE, position, fit + share * (other - fit))
    _running_line(work, SPARE, SMOOTHED, table, slot, _TWEETER)
    pool_ties(work, SMOOTHED, one, ties, slot)


@called_kernel
def _running_line(work: Floats, source: int, into: int, table: Floats, slot: int, span: int) -> None:
    """Smooth one series with one span.

    The window slides outwards from the median, where x is 0, so outlying x enter the sums last.
    """
    rows = work.shape[1]
    half, centre = half_width(rows, span), rows // 2
    x = slot * ROWS_PER_SLOT * rows
    on_sum, on_products = x + (ON_SUM + span) * rows, x + (ON_PRODUCTS + span) * rows
    central_total = central_products = zeros(work)
    for position in range(centre - half, centre + half + 1):
        value = read(work, source, position)
        central_total += value
        central_products += value * element(table, x + position)
    for step in range(-1, 2, 2):
        total, products, position = central_total, central_products, centre
        reach = centre if step < 0 else rows - 1 - centre
        for _ in range(reach - half):
            fit = total * element(table, on_sum + position) + products * element(
                table, on_products + position
            )
            write(work, into, position, fit)
            old, new = position - step * half, position + step * (half + 1)
            leaving, entering = read(work, source, old), read(work, source, new)
            total += entering - leaving
            products += entering * element(table, x + new) - leaving * element(table, x + old)
            position += step
        for _ in range(half + 1):
            fit = total * element(table, on_sum + position) + products * element(
                table, on_products + position
            )
            write(work, into, position, fit)
            position += step
