"""Friedman's super smoother (1984), with the bass enhancement of 5 that ACE uses.

Responses are averaged within tied abscissas before each running line. That gives the line's mean over
every order of the ties, so no order is ever chosen.
"""

import numpy as np

from gsquared.measures.ace.lanes import absolute, read, write, zeros
from gsquared.measures.ace.windows import LEAVE_OUT, ON_PRODUCTS, ON_SUM, ROWS_PER_SLOT, half_width, pool_ties
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.simd import element, maximum, minimum, where_less

# Series of the work space. Fits and errors take three each. As NumPy integers they compile no extra copies.
RESPONSE, SPARE, _FITS, _ERRORS, SMOOTHED = np.array([0, 1, 2, 5, 5])
SMOOTHER_SERIES = 8

_TWEETER, _MIDRANGE = np.arange(2)
_NARROW, _MIDDLE, _WIDE = 0.05, 0.2, 0.5
_DRAW = 1e-11  # errors this close are equal, so that rounding never chooses a span
_LARGEST_RATIO = 10.0  # exceeded only where both smoothed errors are negative


@kernel
def super_smooth(work: Floats, table: Floats, ties: Rows, slot: int) -> None:
    """Smooth the series RESPONSE, of variance about 1 or less, into SMOOTHED."""
    rows = work.shape[1]
    for position in range(rows):
        write(work, SPARE, position, read(work, RESPONSE, position))
    pool_ties(work, SPARE, ties, slot)
    for span in range(3):
        _running_line(work, _FITS + span, table, ties, slot, span)
    for span in range(3):
        factors = (slot * ROWS_PER_SLOT + LEAVE_OUT + span) * rows
        for position in range(rows):
            residual = read(work, RESPONSE, position) - read(work, _FITS + span, position)
            write(work, SPARE, position, absolute(residual) * element(table, factors + position))
        pool_ties(work, SPARE, ties, slot)
        _running_line(work, _ERRORS + span, table, ties, slot, _MIDRANGE)

    for position in range(rows):
        narrow, middle = read(work, _ERRORS, position), read(work, _ERRORS + 1, position)
        wide, best = read(work, _ERRORS + 2, position), minimum(narrow, middle)
        chosen = where_less(middle + _DRAW, narrow, _MIDDLE, _NARROW)
        ratio = minimum(maximum(best / wide, 0.0), _LARGEST_RATIO)
        square = ratio * ratio
        pull = where_less(best + _DRAW, wide, square * square * ratio, 0.0)
        pull = where_less(wide + _DRAW, best, 1.0, pull)
        write(work, SPARE, position, chosen + (_WIDE - chosen) * pull)
    _running_line(work, _ERRORS, table, ties, slot, _MIDRANGE)

    for position in range(rows):
        excess = minimum(maximum(read(work, _ERRORS, position), _NARROW), _WIDE) - _MIDDLE
        other = where_less(excess, 0.0, read(work, _FITS, position), read(work, _FITS + 2, position))
        share = excess * where_less(excess, 0.0, 1 / (_NARROW - _MIDDLE), 1 / (_WIDE - _MIDDLE))
        fit = read(work, _FITS + 1, position)
        write(work, SPARE, position, fit + share * (other - fit))
    _running_line(work, SMOOTHED, table, ties, slot, _TWEETER)


@kernel
def _running_line(work: Floats, into: int, table: Floats, ties: Rows, slot: int, span: int) -> None:
    """Smooth the series SPARE with one span.

    The window slides outwards from the median, where x is 0, so outlying x enter the sums last.
    """
    rows = work.shape[1]
    half, centre = half_width(rows, span), rows // 2
    x = slot * ROWS_PER_SLOT * rows
    on_sum, on_products = x + (ON_SUM + span) * rows, x + (ON_PRODUCTS + span) * rows
    central_total = central_products = zeros(work)
    for position in range(centre - half, centre + half + 1):
        value = read(work, SPARE, position)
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
            leaving, entering = read(work, SPARE, old), read(work, SPARE, new)
            total += entering - leaving
            products += entering * element(table, x + new) - leaving * element(table, x + old)
            position += step
        for _ in range(half + 1):
            fit = total * element(table, on_sum + position) + products * element(
                table, on_products + position
            )
            write(work, into, position, fit)
            position += step
    pool_ties(work, into, ties, slot)
