"""The median distance between rows, found exactly without listing the distances.

It is the upper median. Where that is 0, it is the upper median of the distances that are not.
"""

import numpy as np

from gsquared.measures.distance.dense import STRIP, Entry, fill_strip, padded, strips
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.simd import element

_DIGIT_BITS = 16
_DIGITS = 1 << _DIGIT_BITS
_SQUARE = int(Entry.SQUARE)
_SECANT_STEPS = 12


def median_gaps(ordered: Floats) -> Floats:
    """For each sorted column."""
    medians = np.empty(len(ordered))
    _select_gaps(ordered, medians)
    return medians


def median_distance(values: Floats) -> float:
    """For one set, as (its columns, rows)."""
    rows = values.shape[1]
    points, count = padded(values), rows * (rows - 1) // 2
    square, equals = _select_square(points, rows, count // 2)
    if square == 0:
        square, _ = _select_square(points, rows, (count + equals) // 2)
    return square**0.5


def _select_square(points: Floats, rows: int, rank: int) -> tuple[float, int]:
    """The squared distance of this rank, and how many equal it. Each pass fixes 16 more of its bits."""
    known, strip = 0, np.empty(STRIP)
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        counts = np.zeros(_DIGITS, np.int64)
        for span in strips(rows, 2 + len(points)):
            _count_digits(points, rows, *span, known, shift, strip, strip.view(np.int64), counts)
        digit = int(counts.cumsum().searchsorted(rank, side="right"))
        rank -= int(counts[:digit].sum())
        known = known << _DIGIT_BITS | digit
    return float(np.int64(known).view(np.float64)), int(counts[digit])


@kernel
def _count_digits(
    points: Floats,
    rows: int,
    begin: int,
    end: int,
    known: int,
    shift: int,
    strip: Floats,
    bits: Ints,
    counts: Ints,
) -> None:
    for left in range(begin, end, STRIP):
        for row in range(left + 1, rows):
            fill_strip(index(_SQUARE), points, index(0), len(points), row, left, strip, index(0))
            for step in range(min(STRIP, row - left)):
                digit = np.uint64((bits[step] >> shift) - (known << _DIGIT_BITS))
                if digit < np.uint64(_DIGITS):
                    counts[digit] += 1


@kernel
def _select_gaps(ordered: Floats, medians: Floats) -> None:
    """Close in on the gap of the wanted rank by secants, then if need be by halves. Each try is O(n)."""
    rows = ordered.shape[1]
    count = rows * (rows - 1) // 2
    for column in range(len(ordered)):
        values = ordered[column]
        zeros = run = 0
        for place in range(rows - 1):
            run = (run + 1) * (values[place + 1] == values[place])
            zeros += run
        rank = count // 2 if zeros <= count // 2 else (count + zeros) // 2
        low, high = 0.0, values[rows - 1] - values[0]
        last_try, last_count, tries = 0.0, zeros, 0
        limit = 0.7 * (values[3 * rows // 4] - values[rows // 4])  # right for normal data
        while low < high:
            if tries >= _SECANT_STEPS or not low <= limit < high:
                limit = (low + high) / 2 if (low + high) / 2 < high else low
            within, largest_within, least_beyond = _count_gaps(values, limit)
            if within > rank:
                high = largest_within
            else:
                low = least_beyond
            if within == rank or within == rank + 1:
                low = high = least_beyond if within == rank else largest_within
            slope = (limit - last_try) / (within - last_count)
            last_try, last_count, tries = limit, within, tries + 1
            limit += (rank + 0.5 - within) * slope
        medians[column] = high


@kernel
def _count_gaps(values: Floats, limit: float) -> tuple[int, float, float]:
    """How many gaps are within the limit, and the nearest gap to it on each side."""
    within, largest_within, least_beyond, lower = 0, 0.0, np.inf, 0
    for upper in range(len(values)):
        value = values[upper]
        while value - element(values, lower) > limit:
            lower += 1
        within += upper - lower
        largest_within = max(largest_within, value - element(values, lower))
        if lower:
            least_beyond = min(least_beyond, value - element(values, lower - 1))
    return within, largest_within, least_beyond
