"""DDP: the mean score over the grids whose lines pass through data points, for untied data.

Ranks count from 1, with the borders at 0 and n + 1. `below[a, b]` counts the points at or below x rank
a and y rank b.
"""

import numpy as np
from scipy.special import comb

from gsquared.measures.block import Pairs
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.lookup import count_log_count
from gsquared.numerics.matching import Runs, in_order_of

LARGEST_LISTED = 4  # up to this size each grid is scored in turn; beyond it, each cell


def mean_scores(points: Runs, size: int, pearson: bool, pairs: Pairs, orders: Rows) -> Floats:
    rows = points.order.shape[1]
    table, result = count_log_count(rows), np.empty((pairs.size, len(orders)))
    y_at, x_at = np.zeros((2, rows + 2), np.int32)
    below, lines = np.zeros((rows + 1, rows + 1), np.int32), np.empty((2, size + 1), np.int32)
    if size > LARGEST_LISTED:
        ways = comb(np.arange(rows + 1)[:, None], size - 1 - np.arange(5))
    for pair, draw in np.ndindex(result.shape):
        in_order_of(points.order[pairs.x[pair]], points.position[pairs.y[pair]], orders[draw], y_at[1:-1])
        _count_below(y_at, x_at, below)
        if size == 3 and not pearson:
            result[pair, draw] = _three_by_three(y_at, below, table)
        elif size <= LARGEST_LISTED:
            result[pair, draw] = _by_grid(y_at, below, pearson, table, *lines)
        else:
            result[pair, draw] = size**2 * _by_cell(y_at, x_at, below, rows - size + 1, pearson, table, ways)
    return result / rows


@kernel
def _count_below(y_at: Rows, x_at: Rows, below: Rows) -> None:
    """Also turns the places in `y_at` into ranks, and fills `x_at` with their inverse."""
    for x in range(1, len(below)):
        y_at[x] += 1
        y, previous, current = y_at[x], below[x - 1], below[x]
        x_at[y] = x
        for rank in range(len(current)):
            current[rank] = previous[rank] + (rank >= y)


@kernel
def _inside(below: Rows, left: int, right: int, bottom: int, top: int) -> int:
    return below[right - 1, top - 1] - below[left, top - 1] - below[right - 1, bottom] + below[left, bottom]


@kernel
def _cell_score(count: int, area: int, free: int, pearson: bool, table: Floats) -> float:
    expected = area / free
    return (count - expected) ** 2 / expected if pearson else table[count] - count * np.log(expected)


@kernel
def _three_by_three(y_at: Rows, below: Rows, table: Floats) -> float:
    """The usual case of `_by_grid`, spelled out: four counts and the margins give all nine cells."""
    rows, total, grids = len(below) - 1, 0.0, 0
    at = np.uint32
    for left in range(2, rows - 2):
        for right in range(left + 2, rows):
            bottom, top = min(y_at[at(left)], y_at[at(right)]), max(y_at[at(left)], y_at[at(right)])
            if bottom < 2 or top - bottom < 2 or top == rows:
                continue
            west, centre, east = left - 1, right - left - 1, rows - right
            south, middle, north = bottom - 1, top - bottom - 1, rows - top
            south_west = below[at(left - 1), at(bottom - 1)]
            north_west = west - below[at(left - 1), at(top)]
            south_east = south - below[at(right), at(bottom - 1)]
            north_east = east - top + below[at(right), at(top)]
            middle_west, middle_east = west - south_west - north_west, east - south_east - north_east
            corners = (table[at(south_west)] + table[at(north_west)]) + (
                table[at(south_east)] + table[at(north_east)]
            )
            sides = (table[at(middle_west)] + table[at(south - south_west - south_east)]) + (
                table[at(middle_east)] + table[at(north - north_west - north_east)]
            )
            margins = table[at(west)] + table[at(centre)] + table[at(east)]
            margins += table[at(south)] + table[at(middle)] + table[at(north)]
            total += corners + sides + table[at(middle - middle_west - middle_east)] - margins
            grids += 1
    return total / grids + table[rows - 2] if grids else 0.0


@kernel
def _by_grid(y_at: Rows, below: Rows, pearson: bool, table: Floats, xs: Rows, ys: Rows) -> float:
    """The mean score of the grids that have no empty row or column."""
    rows, size, total, grids = len(below) - 1, len(xs) - 1, 0.0, 0
    for line in range(size):
        xs[line] = 2 * line
    xs[size], ys[0], ys[size] = rows + 1, 0, rows + 1
    while xs[size - 1] < rows:
        for line in range(1, size):
            slot = line
            while ys[slot - 1] > y_at[xs[line]]:
                ys[slot] = ys[slot - 1]
                slot -= 1
            ys[slot] = y_at[xs[line]]
        proper = True
        for line in range(size):
            proper &= ys[line + 1] - ys[line] > 1
        grids += proper
        for i in range(size if proper else 0):
            for j in range(size):
                left, right, bottom, top = index(xs[i]), index(xs[i + 1]), index(ys[j]), index(ys[j + 1])
                count, area = (
                    _inside(below, left, right, bottom, top),
                    (right - left - 1) * (top - bottom - 1),
                )
                total += _cell_score(count, area, rows - size + 1, pearson, table)
        line = size - 1
        while line > 1 and xs[line] + 2 * (size - line) > rows:
            line -= 1
        xs[line] += 1
        for later in range(line + 1, size):
            xs[later] = xs[later - 1] + 2
    return total / grids if grids else 0.0


@kernel
def _by_cell(
    y_at: Rows, x_at: Rows, below: Rows, free: int, pearson: bool, table: Floats, ways: Floats
) -> float:
    """The mean score of the cells that have an area, over all grids.

    Up to four points draw a cell's sides. A grid's other points must lie beyond its corners:
    `ways[k, fixed]` is the number of ways to choose them from k.
    """
    rows, total, cells = len(below) - 1, 0.0, 0.0
    for left in range(rows):
        for right in range(left + 2, rows + 2):
            # A border has no point, and its entry of 0 lies inside no cell.
            y_left, y_right = y_at[left], y_at[right]
            for bottom in range(rows):
                if left < x_at[bottom] < right:
                    continue
                for top in range(bottom + 2, rows + 2):
                    if bottom < y_left < top or bottom < y_right < top:
                        break
                    if left < x_at[top] < right:
                        continue
                    fixed = (left > 0) + (right <= rows)
                    fixed += bottom > 0 and bottom != y_left and bottom != y_right
                    fixed += top <= rows and top != y_left and top != y_right
                    width, height = right - left - 1, top - bottom - 1
                    count = _inside(below, left, right, bottom, top)
                    grids = ways[rows - width - height + count - fixed, fixed]
                    total += grids * _cell_score(count, width * height, free, pearson, table)
                    cells += grids
    return total / cells
