"""What the smoother's running lines need to know of the abscissa, worked out once for all responses.

A line's value at a point is `a * sum(r) + c * sum(x * r)` over its window, where a and c depend on x alone.
Each abscissa in use has a slot: `ROWS_PER_SLOT` rows of a table, and one row that lists its ties.
"""

import numpy as np

from gsquared.measures.ace.lanes import read, write
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import called_kernel, index, kernel

# A slot's rows: x itself, then a, c and the leave-one-out factor 1 / (1 - h), each for the three spans.
ON_SUM, ON_PRODUCTS, LEAVE_OUT, ROWS_PER_SLOT = 1, 4, 7, 10

_FLAT = 1e-3  # a window whose spread is below this share of the interquartile range gets no slope
_UNDERFLOW = 1e-290
_FULL_LEVERAGE = 1e-9  # a point with 1 - h below this decides its own fit, so its residual is 0/0


@kernel
def half_width(rows: int, span: int) -> int:
    """For spans 0, 1 and 2, which cover 5%, 20% and 50% of the rows."""
    return max((rows + 20) // 40 if span == 0 else (rows + 5) // 10 if span == 1 else (rows + 2) // 4, 2)


@called_kernel
def pool_ties(work: Floats, first: int, count: int, ties: Rows, slot: int) -> None:
    """Replace each of `count` series by its mean within each group of equal abscissas."""
    for group in range(ties[slot, 0]):
        start, stop = ties[slot, 2 * group + 1], ties[slot, 2 * group + 2]
        share = 1 / (stop - start)
        for series in range(first, first + count):
            total = read(work, series, start) + read(work, series, stop - 1)
            for position in range(start + 1, stop - 1):
                total += read(work, series, position)
            for position in range(start, stop):
                write(work, series, position, total * share)


@called_kernel
def lay_windows(x: Floats, table: Floats, ties: Rows, slot: int) -> None:
    """Fill a slot for the sorted values `x`."""
    rows, base = len(x), slot * ROWS_PER_SLOT
    groups = start = 0
    for stop in range(1, rows + 1):
        table[base, stop - 1] = x[stop - 1]
        if stop == rows or x[stop] != x[start]:
            if stop - start > 1:
                ties[slot, 2 * groups + 1], ties[slot, 2 * groups + 2] = start, stop
                groups += 1
            start = stop
    ties[slot, 0] = groups

    low, high = rows // 4 - 1, 3 * (rows // 4) - 1
    while x[high] == x[low] and high - low < rows - 1:
        low, high = max(low - 1, 0), min(high + 1, rows - 1)
    flat = _FLAT * (x[high] - x[low])
    for span in range(3):
        row = base + span
        factor = table[row + LEAVE_OUT]
        _weigh(x, half_width(rows, span), flat * flat, table[row + ON_SUM], table[row + ON_PRODUCTS], factor)
        pool_ties(table, row + LEAVE_OUT, index(1), ties, slot)
        for position in range(rows):
            factor[position] = 1 / factor[position] if factor[position] > _FULL_LEVERAGE else 0.0


@kernel
def _weigh(x: Floats, half: int, flat: float, on_sum: Floats, on_products: Floats, slack: Floats) -> None:
    """Each point's a, c and 1 - h.

    Windows that share a point are summed outwards from it. Nothing is ever taken back out of a sum,
    so a distant value leaves no rounding error in the windows that do not hold it.
    """
    rows, width = len(x), 2 * half + 1
    share, last = 1 / width, rows - width
    for first in range(0, last + 1, width):
        anchor = x[first + width - 1]
        total = squares = 0.0
        for start in range(first + width - 1, first - 1, -1):
            gap = x[np.uint64(start)] - anchor
            total, squares = total + gap, squares + gap * gap
            if start <= last:  # parked at the window's centre until the loop below
                on_sum[np.uint64(start + half)], on_products[np.uint64(start + half)] = total, squares
        total = squares = 0.0
        for start in range(first, min(first + width, last + 1)):
            centre, gap = start + half, x[np.uint64(start + width - 1)] - anchor
            total, squares = total + gap, squares + gap * gap
            shift = (total + on_sum[np.uint64(centre)]) * share
            spread = squares + on_products[np.uint64(centre)] - shift * shift * width
            precision = 1 / spread if spread > flat + _UNDERFLOW else 0.0
            for position in range(0 if start == 0 else centre, rows if start == last else centre + 1):
                point = np.uint64(position)
                distance = x[point] - anchor - shift
                slope = distance * precision
                on_sum[point], on_products[point] = share - slope * (anchor + shift), slope
                slack[point] = 1 - share - slope * distance
