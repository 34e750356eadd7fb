"""G-squared where a column holds unordered categories: its levels are the slices.

Each likelihood ratio is reduced by what its number of levels would gain by chance.
"""

import math
from typing import Any

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.g2.cuts import smallest_slice
from gsquared.measures.g2.engine import Engine
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.lookup import count_log_count
from gsquared.numerics.matching import in_order_of, or_own_order
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import element
from gsquared.numerics.sorting import run_edges


def score_categories(engine: Engine, pairs: Pairs, orders: Rows | None) -> Floats:
    """The statistic for pairs with a category on one side or both, with shape (pairs, orders)."""
    block, orders, rows = engine.block, or_own_order(orders), engine.block.n_rows
    statistic, edges = np.empty((pairs.size, len(orders))), np.empty(rows + 1, np.int32)
    x_groups, y_groups = block.categorical[pairs.x], block.categorical[pairs.y]
    order, labels = block.sorted
    for chosen, swap in (x_groups & ~y_groups, False), (y_groups & ~x_groups, True):
        if len(which := np.flatnonzero(chosen)):
            job = (*pairs.swapped(), inverted(orders)) if swap else (*pairs, orders)
            space = smallest_slice(rows), edges, np.empty((3, rows))
            _number_by_group(order, labels, engine.by_row, engine.softening, which, *job, *space, statistic)
    if len(which := np.flatnonzero(x_groups & y_groups)):
        cells = np.zeros(int(labels[block.categorical, -1].max()) + 1, np.int32)
        sizes = np.empty((2, math.isqrt(2 * rows) + 1, 2), np.int64)
        scratch = count_log_count(rows), edges, np.empty(rows), cells, sizes
        crossed: Any = order, labels, block.values, which, *pairs, orders, *scratch, statistic
        _group_by_group(*crossed)
    return statistic


@reordering_kernel
def _number_by_group(
    order: Rows,
    labels: Floats,
    by_row: Floats,
    softening: Floats,
    which: Ints,
    groups: Ints,
    numbers: Ints,
    orders: Rows,
    smallest: int,
    edges: Rows,
    scratch: Floats,
    statistic: Floats,
) -> None:
    """One mean for each level, and one variance for each level that is as large as a slice."""
    rows, laid_out, levels = order.shape[1], -1, 0
    sizes, squares, y = scratch[0], scratch[1], scratch[2]
    for pair in which:
        values, soft = by_row[numbers[pair]], softening[numbers[pair]]
        if groups[pair] != laid_out:
            laid_out, levels = groups[pair], run_edges(labels[groups[pair]], edges)
        centre = total = 0.0
        for row in range(rows):
            centre += values[row]
        centre /= rows
        for row in range(rows):
            total += (values[row] - centre) ** 2
        for draw in range(len(orders)):
            in_order_of(order[groups[pair]], values, orders[draw], y)
            residual = 0.0
            for level in range(levels):
                origin, size = y[edges[level]], edges[level + 1] - edges[level]
                first = second = 0.0
                for position in range(np.uint64(edges[level]), np.uint64(edges[level + 1])):
                    first += y[position] - origin
                    second += (y[position] - origin) ** 2
                sizes[level], squares[level] = size, max(second - first * first / size, 0.0)
                residual += squares[level]
            if levels == rows or residual <= 1e-15 * total:
                statistic[pair, draw] = levels < rows
                continue
            unexplained = residual / (rows - levels) / (total / (rows - 1))
            gain = _spread_gain(sizes[:levels], squares[:levels], smallest, soft, rows)
            statistic[pair, draw] = max(1 - unexplained * math.exp(-2 * gain / rows), 0.0)


@kernel
def _spread_gain(sizes: Floats, squares: Floats, smallest: int, soft: float, rows: int) -> float:
    """What separate variances add to the log likelihood, less half of log n for each extra one."""
    large, freedom, pooled = 0, 0.0, 0.0
    for level in range(len(sizes)):
        if sizes[level] >= smallest:
            large, freedom, pooled = large + 1, freedom + sizes[level] - 1, pooled + squares[level]
    if large < 2 or pooled == 0:
        return 0.0
    gain = -(large - 1) * math.log(rows) / 2
    for level in range(len(sizes)):
        if sizes[level] >= smallest:
            ratio = squares[level] / (sizes[level] - 1) / (pooled / freedom)
            gain -= (sizes[level] - 1) / 2 * (1 + soft) * math.log(max((ratio + soft) / (1 + soft), 1e-28))
    return max(gain, 0.0)


@kernel
def _group_by_group(
    order: Rows,
    labels: Floats,
    codes: Floats,
    which: Ints,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    table: Floats,
    edges: Rows,
    y: Floats,
    cells: Rows,
    sizes: Ints,
    statistic: Floats,
) -> None:
    """The sum of k log k over the joint table, one row of it at a time. The margins' terms cancel."""
    rows = order.shape[1]
    for pair in which:
        y_kinds = _level_sizes(edges, run_edges(labels[ys[pair]], edges), sizes[1])
        levels, y_levels = run_edges(labels[xs[pair]], edges), int(labels[ys[pair], -1]) + 1
        x_kinds = _level_sizes(edges, levels, sizes[0])
        chance = _expected_sum(sizes[0, :x_kinds], sizes[1, :y_kinds], table)
        for draw in range(len(orders)):
            in_order_of(order[xs[pair]], codes[ys[pair]], orders[draw], y)
            total = 0.0
            for level in range(levels):
                start, size = edges[level], edges[level + 1] - edges[level]
                for position in range(start, start + size):
                    cells[np.uint32(element(y, position))] += 1
                # The cells in use are found through the levels of y or the rows, whichever are fewer.
                for step in range(min(y_levels, size)):
                    cell = np.uint32(step) if y_levels <= size else np.uint32(element(y, start + step))
                    total += element(table, cells[cell])
                    cells[cell] = 0
            statistic[pair, draw] = max(-math.expm1(-2 * (total - chance) / rows), 0.0)


@kernel
def _level_sizes(edges: Rows, levels: int, sizes: Ints) -> int:
    """List each size that a level has, beside the number of levels of that size, and count the sizes."""
    found = 0
    for level in range(levels):
        size, slot = edges[level + 1] - edges[level], 0
        while slot < found and sizes[slot, 0] != size:
            slot += 1
        sizes[slot, 0], sizes[slot, 1] = size, sizes[slot, 1] + 1 if slot < found else 1
        found = max(found, slot + 1)
    return found


@kernel
def _expected_sum(x_sizes: Ints, y_sizes: Ints, table: Floats) -> float:
    """The exact mean over all permutations. Half the degrees of freedom is far off for a sparse table."""
    rows, expected = len(table) - 1, 0.0
    for i in range(len(x_sizes)):
        for j in range(len(y_sizes)):
            a, b = float(x_sizes[i, 0]), float(y_sizes[j, 0])
            mean = a * b / rows
            reach = 8 * math.sqrt(mean * (1 - a / rows) * (1 - b / rows)) + 16
            # A cell's count is hypergeometric; its probabilities follow from one another up to a factor.
            weight, mass, total = 1.0, 0.0, 0.0
            for count in range(int(max(0.0, a + b - rows, mean - reach)), int(min(a, b, mean + reach)) + 1):
                mass += weight
                total += weight * element(table, count)
                weight *= (a - count) * (b - count) / ((count + 1) * (rows - a - b + count + 1))
                if weight > 1e200:
                    weight, mass, total = weight / 1e200, mass / 1e200, total / 1e200
            expected += x_sizes[i, 1] * y_sizes[j, 1] * total / mass
    return expected
