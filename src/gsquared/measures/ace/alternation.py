"""The alternating loop of Breiman and Friedman (1985), with the start and stopping rules of R's acepack.

Series are held in y's sorted order. Slot 0 is y, and slot 1 + j is predictor j. `links[j]` gives, for each
position and lane in that predictor's order, the matching element of a series in y's.
"""

import numpy as np

from gsquared.measures.ace.lanes import read, write, zeros
from gsquared.measures.ace.smoother import RESPONSE, SMOOTHED, SMOOTHER_SERIES, SPARE, super_smooth
from gsquared.measures.ace.windows import ROWS_PER_SLOT
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import called_kernel, index, kernel
from gsquared.numerics.simd import element, lane_max, maximum, minimum, square_root, where_less

# y's transform, the sum of the predictors' transforms, and the first of those.
THETA, _TOTAL, PHI = np.array(range(SMOOTHER_SERIES, SMOOTHER_SERIES + 3))

_TOLERANCE, _MOST_ROUNDS = 0.01, 20
_VANISHED = 1e-20  # a variance that is only rounding error


@called_kernel
def start_linear(
    work: Floats, flat: Floats, table: Floats, links: Rows, means: Floats, inverse: Floats, slopes: Floats
) -> None:
    """Set the transforms to the least-squares fit. `inverse` inverts the predictors' correlation matrix."""
    rows, width, zero = work.shape[1], len(inverse), zeros(work)
    for position in range(rows):
        write(work, THETA, position, zero + (element(table, position) - means[0]))
        write(work, _TOTAL, position, zero)
    for column in range(width):
        x, mean, covariance = (1 + column) * ROWS_PER_SLOT * rows, means[1 + column], zero
        for position in range(rows):
            write(work, SPARE, position, zero + (element(table, x + position) - mean))
        _scatter(flat, SPARE, PHI + column, links, column)
        for position in range(rows):
            covariance += read(work, PHI + column, position) * read(work, THETA, position)
        write(slopes, 0, column, covariance / rows)
    for column in range(width):
        slope = zero
        for other in range(width):
            slope += read(slopes, 0, other) * inverse[column, other]
        for position in range(rows):
            phi = read(work, PHI + column, position) * slope
            write(work, PHI + column, position, phi)
            write(work, _TOTAL, position, read(work, _TOTAL, position) + phi)


@called_kernel
def alternate(
    work: Floats, flat: Floats, table: Floats, ties: Rows, links: Rows, width: int, result: Floats
) -> None:
    """Improve the transforms in turn, and write each lane's R-squared to `result[0, 0]`."""
    rows, zero = work.shape[1], zeros(work)
    rsq = final = zero
    running, last, before = zero + 1.0, zero - 1e30, zero - 1e30
    for _ in range(_MOST_ROUNDS):
        sweeping = running
        for _ in range(_MOST_ROUNDS):
            opening = rsq
            for column in range(width):
                for position in range(rows):
                    others = read(work, _TOTAL, position) - read(work, PHI + column, position)
                    write(work, SPARE, position, read(work, THETA, position) - others)
                _gather(flat, SPARE, RESPONSE, links, column)
                super_smooth(work, table, ties, 1 + column)
                _centre_smoothed(work)
                score = 1.0 - _mean_square_gap(work, RESPONSE, SMOOTHED)
                bar = where_less(0.0, sweeping, rsq, np.inf)
                rsq = where_less(bar, score, score, rsq)
                _scatter(flat, SMOOTHED, SPARE, links, column)
                for position in range(rows):
                    old = read(work, PHI + column, position)
                    new = where_less(bar, score, read(work, SPARE, position), old)
                    write(work, PHI + column, position, new)
                    write(work, _TOTAL, position, read(work, _TOTAL, position) - old + new)
            sweeping = where_less(_TOLERANCE, rsq - opening, sweeping, 0.0)
            if width == 1 or lane_max(sweeping) == 0:
                break

        for position in range(rows):
            write(work, RESPONSE, position, read(work, _TOTAL, position))
        super_smooth(work, table, ties, index(0))
        variance = _centre_smoothed(work)
        scale = 1.0 / square_root(variance)
        for position in range(rows):
            theta = read(work, SMOOTHED, position) * scale
            write(work, THETA, position, where_less(_VANISHED, variance, theta, read(work, THETA, position)))
        rsq = 1.0 - _mean_square_gap(work, THETA, _TOTAL)

        final = where_less(0.0, running, rsq, final)
        moved = maximum(rsq, maximum(last, before)) - minimum(rsq, minimum(last, before))
        running = where_less(_TOLERANCE, moved, running, 0.0)
        if lane_max(running) == 0:
            break
        last, before = rsq, last
    write(result, 0, 0, final)


@kernel
def _centre_smoothed(work: Floats) -> Floats:
    """Returns the variance of the smoothed series."""
    rows = work.shape[1]
    total = squares = zeros(work)
    for position in range(rows):
        total += read(work, SMOOTHED, position)
    mean = total / rows
    for position in range(rows):
        value = read(work, SMOOTHED, position) - mean
        write(work, SMOOTHED, position, value)
        squares += value * value
    return squares / rows


@kernel
def _mean_square_gap(work: Floats, first: int, second: int) -> Floats:
    total = zeros(work)
    for position in range(work.shape[1]):
        gap = read(work, first, position) - read(work, second, position)
        total += gap * gap
    return total / work.shape[1]


@kernel
def _gather(flat: Floats, source: int, into: int, links: Rows, column: int) -> None:
    for place in range(links.shape[1]):
        flat[np.uint64(into), place] = flat[np.uint64(source), np.uint32(links[column, place])]


@kernel
def _scatter(flat: Floats, source: int, into: int, links: Rows, column: int) -> None:
    for place in range(links.shape[1]):
        flat[np.uint64(into), np.uint32(links[column, place])] = flat[np.uint64(source), place]
