"""Filling the vector lanes with 16 responses, each in the order of its own predictor."""

import numpy as np

from gsquared.numerics.arrays import Floats, Ints, Rows, Singles
from gsquared.numerics.compiler import kernel
from gsquared.numerics.simd import SINGLE_LANES as LANES
from gsquared.numerics.simd import element, load, store, where_less

# The rows of `jobs`, which has an entry for each lane.
PAIR, DRAW, PREDICTOR, RESPONSE = range(4)

GROUP = 4
NOT_SIDE_BY_SIDE = np.empty(0, np.float32)

_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
_AT_ONCE = 256  # positions, so that each lane finds them still in the first cache


def side_by_side(by_row: Floats) -> Singles:
    """The values a row at a time, between margins of one vector. One load then reads 16 columns."""
    flat = np.zeros(by_row.size + 2 * LANES, np.float32)
    _transpose(by_row, flat[LANES:-LANES].reshape(by_row.shape[::-1]))
    return flat


@kernel
def _transpose(by_row: Floats, turned: Singles) -> None:
    for low in range(0, len(turned), _AT_ONCE // 4):
        for column in range(len(by_row)):
            for row in range(np.uint64(low), np.uint64(min(low + _AT_ONCE // 4, len(turned)))):
                turned[row, column] = by_row[column, row]


@kernel
def gather_runs(across: Singles, order: Rows, jobs: Ints, used: int, y: Singles) -> None:
    """For a square of pairs, where one predictor meets a run of neighbouring responses."""
    (columns, rows), numbers = order.shape, load(_LANE_NUMBERS, 0)
    for low in range(0, rows, _AT_ONCE):
        for lane in range(used):
            predictor, first = jobs[PREDICTOR, lane], jobs[RESPONSE, lane] - lane
            if (
                lane
                and predictor == jobs[PREDICTOR, lane - 1]
                and first == jobs[RESPONSE, lane - 1] - lane + 1
            ):
                continue
            for position in range(low, min(low + _AT_ONCE, rows)):
                found = load(across, LANES + element(order, predictor * rows + position) * columns + first)
                if lane:
                    found = where_less(numbers, lane, load(y, position * LANES), found)
                store(y, position * LANES, found)


@kernel
def gather_each(by_row: Floats, order: Rows, orders: Rows, jobs: Ints, used: int, y: Singles) -> None:
    """For any pairs. Stores to one cache line are cheaper together, so lanes are filled in groups.

    Under permutations, a group's lanes must all be of one pair.
    """
    rows, permuted = len(y), orders.shape[1] > 0
    row_lists, which = (orders, DRAW) if permuted else (order, PREDICTOR)
    for low in range(0, rows, _AT_ONCE):
        high = min(low + _AT_ONCE, rows)
        for position in range(low, high if used < LANES else low):
            store(y, position * LANES, 0.0)  # leftover bits could be denormal, and slow
        for lane in range(0, used, GROUP):
            lanes = lane, min(lane + 1, used - 1), min(lane + 2, used - 1), min(lane + 3, used - 1)
            lists, sources = _starts(jobs[which], lanes, rows), _starts(jobs[RESPONSE], lanes, rows)
            ranked = jobs[PREDICTOR, lane] * rows
            for position in range(low, high):
                place = element(order, ranked + position) if permuted else position
                for step in range(GROUP):
                    found = element(by_row, sources[step] + element(row_lists, lists[step] + place))
                    y[np.uint64(position), np.uint64(lane + step)] = found


@kernel
def _starts(numbers: Ints, lanes: tuple[int, ...], rows: int) -> tuple[int, ...]:
    return (
        numbers[lanes[0]] * rows,
        numbers[lanes[1]] * rows,
        numbers[lanes[2]] * rows,
        numbers[lanes[3]] * rows,
    )
