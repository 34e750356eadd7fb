"""The characteristic matrix: for each grid size, the most information that a grid of that size holds.

One pass fixes equal-sized rows on one variable and finds the best columns on the other. A division of
the sorted points is held as its edges: part `i` is places `edges[i]` to `edges[i + 1]`.
"""

import math
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.lookup import count_log_count, look_up
from gsquared.numerics.matching import in_order_of
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty, lane_max, load, maximum, splat, store
from gsquared.numerics.sorting import run_edges

_POINTS_A_CALL = 2_000_000  # rows of data times numbers of grid rows, which bounds the wait for Ctrl-C


class Axes(NamedTuple):
    """For each variable."""

    order: Rows
    place: Rows
    edges: Rows  # of its groups of equal values
    groups: Ints

    @classmethod
    def of(cls, block: Block) -> "Axes":
        order, values = block.sorted
        edges, groups = np.empty((block.size, block.n_rows + 1), np.int32), np.empty(block.size, np.int64)
        _find_groups(values, edges, groups)
        return cls(order, inverted(order), edges, groups)


class Plan(NamedTuple):
    """For each number of grid rows."""

    rows: Ints
    columns: Ints  # the most to try; each number from 2 up gives one entry
    clumps: Ints  # the most to keep
    first_entry: Ints

    @property
    def entries(self) -> int:
        return int((self.columns - 1).sum())


def characteristic_entries(axes: Axes, plan: Plan, pairs: Pairs, orders: Rows) -> Floats:
    """Shape (pairs, orders, 2, entries). Pass 0 fixes the rows on y, and pass 1 fixes them on x."""
    points = axes.order.shape[1]
    entries = np.empty((pairs.size, len(orders), 2, plan.entries))
    stride = (int(plan.clumps.max()) // DOUBLE_LANES + 2) * DOUBLE_LANES
    # Reversed and padded, so that a count is `points` less its key, and lanes past the end read zero.
    table = np.concatenate([count_log_count(points)[::-1], np.zeros(points)])
    work = np.empty((7, points + 1), np.int32)
    counts = np.empty(int(((plan.rows + 1) * (plan.clumps + DOUBLE_LANES)).max()), np.int32)
    best = aligned_empty((int(plan.columns.max()) + 1, stride), np.float64)
    step = max(_POINTS_A_CALL // points, 1)
    for first in range(0, len(plan.rows), step):
        stop_if_asked()
        part = Plan(*(numbers[first : first + step] for numbers in plan))
        _fill(*axes, *pairs, orders, *part, table, work, counts, best, entries)
    return entries


@kernel
def _find_groups(ordered: Floats, edges: Rows, groups: Ints) -> None:
    for column in range(len(ordered)):
        groups[column] = run_edges(ordered[column], edges[column])


@kernel
def _fill(
    order: Rows,
    place: Rows,
    edges: Rows,
    groups: Ints,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    grid_rows: Ints,
    grid_columns: Ints,
    most_clumps: Ints,
    first_entry: Ints,
    table: Floats,
    work: Rows,
    counts: Rows,
    best: Floats,
    entries: Floats,
) -> None:
    points = order.shape[1]
    lowest, highest, row_at, cuts, starts_clump = work[2], work[3], work[4], work[5], work[6]
    for pair in range(len(xs)):
        for draw in range(len(orders)):
            in_order_of(order[xs[pair]], place[ys[pair]], orders[draw], work[0, :points])
            for point in range(points):
                work[1, np.uint32(work[0, point])] = point
            for side in range(2):
                free, fixed = (xs[pair], ys[pair]) if side == 0 else (ys[pair], xs[pair])
                partner, found = work[side], entries[pair, draw, side]
                _span_groups(edges[free], groups[free], partner, lowest, highest)
                for size in range(len(grid_rows)):
                    rows = _equipartition(edges[fixed], groups[fixed], grid_rows[size], cuts)
                    for row in range(rows):
                        for point in range(np.uint32(cuts[row]), np.uint32(cuts[row + 1])):
                            row_at[point] = row
                    clumps = _find_clumps(edges[free], groups[free], lowest, highest, row_at, cuts)
                    if clumps > most_clumps[size]:
                        clumps = _equipartition(cuts, clumps, most_clumps[size], cuts)
                    _accumulate(partner, row_at, rows, cuts, clumps, starts_clump, counts)
                    _optimise(counts, rows, clumps, grid_columns[size], table, best)
                    for columns in range(2, grid_columns[size] + 1):
                        information = (best[columns, clumps] - best[1, clumps]) / points
                        scale = math.log(max(min(columns, rows), 2))
                        found[first_entry[size] + columns - 2] = information / scale


@kernel
def _span_groups(edges: Rows, groups: int, partner: Rows, lowest: Rows, highest: Rows) -> None:
    """The range of places that each group of equal values holds on the other variable."""
    for group in range(groups):
        low = high = partner[np.uint32(edges[group])]
        for point in range(edges[group] + 1, edges[group + 1]):
            low, high = min(low, partner[point]), max(high, partner[point])
        lowest[group], highest[group] = low, high


@kernel
def _equipartition(edges: Rows, groups: int, wanted: int, merged: Rows) -> int:
    """Merge groups into at most `wanted` bins of nearly equal size. `merged` may be `edges` itself."""
    points, closed, start = index(edges[groups]), index(0), index(0)
    merged[0] = 0
    for group in range(1, groups):
        edge = index(edges[np.uint32(group)])
        # A bin closes when the next group's middle would reach its share of the points that are left.
        if (edge + edges[np.uint32(group + 1)] - 2 * start) * (wanted - closed) >= 2 * (points - start):
            closed, start = closed + 1, edge
            merged[np.uint32(closed)] = edge
    merged[closed + 1] = points
    return closed + 1


@kernel
def _find_clumps(edges: Rows, groups: int, lowest: Rows, highest: Rows, row_at: Rows, cuts: Rows) -> int:
    """Runs of groups that lie in one grid row. A group that spans several rows stands alone."""
    clumps, previous = index(0), index(-1)
    for group in range(groups):
        low, high = row_at[np.uint32(lowest[group])], row_at[np.uint32(highest[group])]
        cuts[np.uint32(clumps)] = edges[group]
        clumps += (low != previous) | (low != high)
        previous = index(low) if low == high else index(-1)
    cuts[clumps] = edges[groups]
    return clumps


@kernel
def _accumulate(
    partner: Rows, row_at: Rows, rows: int, cuts: Rows, clumps: int, starts_clump: Rows, counts: Rows
) -> None:
    """For each grid row, and then for all together: the points before each cut."""
    stride, points = clumps + DOUBLE_LANES, cuts[clumps]
    for cell in range((rows + 1) * stride):
        counts[cell] = 0
    for point in range(points):
        starts_clump[point] = 0
    for cut in range(clumps + 1):
        starts_clump[np.uint32(cuts[cut])] = 1
        counts[np.uint32(rows * stride + cut)] = cuts[cut]
    clump = 0
    for point in range(points):
        clump += starts_clump[point]
        counts[np.uint32(row_at[np.uint32(partner[point])] * stride + clump)] += 1
    for row in range(rows):
        total = 0
        for cell in range(np.uint32(row * stride), np.uint32(row * stride + clumps + 1)):
            total += counts[cell]
            counts[cell] = total


@kernel
def _optimise(counts: Rows, rows: int, clumps: int, columns: int, table: Floats, best: Floats) -> None:
    """`best[k, t]`: the greatest log-likelihood of the rows, over the first t clumps in at most k columns.

    `best[0]` is scratch, for the log-likelihood of one column from each cut to the current one.
    """
    stride, width, points = clumps + DOUBLE_LANES, best.shape[1], len(table) // 2
    for used in range(1, columns + 1):
        best[used, 0] = 0.0
    for stop in range(1, clumps + 1):
        # The last column always ends at the last cut, so earlier cuts need one column fewer.
        most = columns if stop == clumps else columns - 1
        if most == 1:
            alone = -table[np.uint32(points - counts[np.uint32(rows * stride + stop)])]
            for row in range(rows):
                alone += table[np.uint32(points - counts[np.uint32(row * stride + stop)])]
            best[1, stop] = alone
            continue
        for start in range(0, stop, DOUBLE_LANES):
            cell = rows * stride
            gain = 0.0 - look_up(table, points - counts[np.uint32(cell + stop)], counts, cell + start)
            for row in range(rows):
                cell = row * stride
                gain += look_up(table, points - counts[np.uint32(cell + stop)], counts, cell + start)
            store(best, start, gain)
        best[1, stop] = best[0, 0]
        store(best, stop, -np.inf)
        for used in range(2, most + 1):
            top = splat(-np.inf)
            for start in range(0, stop, DOUBLE_LANES):
                top = maximum(load(best, (used - 1) * width + start) + load(best, start), top)
            best[used, stop] = lane_max(top)
