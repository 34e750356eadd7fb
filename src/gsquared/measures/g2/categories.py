"""G-squared where a column holds unordered categories: its levels are the slices.

Each likelihood ratio is reduced by what its number of levels would gain by chance.
"""

import math

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.g2.cuts import smallest_slice
from gsquared.measures.g2.engine import Engine
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.sorting import run_end


def score_categories(engine: Engine, pairs: Pairs, orders: Rows | None) -> Floats:
    """The statistic for pairs with a category on one side or both, with shape (pairs, orders)."""
    block = engine.block
    orders = np.arange(block.rows, dtype=np.int32)[None] if orders is None else orders
    statistic = np.empty((pairs.size, len(orders)))
    x_groups, y_groups = block.categorical[pairs.x], block.categorical[pairs.y]
    order, labels = block.sorted
    for chosen, swap in (x_groups & ~y_groups, False), (y_groups & ~x_groups, True):
        if chosen.any():
            some = pairs.take(chosen)
            result = np.empty((some.size, len(orders)))
            job = (*some.swapped(), inverted(orders)) if swap else (*some, orders)
            smallest, scratch = smallest_slice(block.rows), np.empty((2, block.rows))
            _number_by_group(order, labels, engine.by_row, engine.softening, *job, smallest, scratch, result)
            statistic[chosen] = result
    if (chosen := x_groups & y_groups).any():
        some = pairs.take(chosen)
        result = np.empty((some.size, len(orders)))
        counts = np.zeros((2, int(labels[block.categorical, -1].max()) + 1), np.int64)
        _group_by_group(order, labels, block.values, *some, orders, counts, result)
        statistic[chosen] = result
    return statistic


@kernel
def _number_by_group(
    order: Rows,
    labels: Floats,
    by_row: Floats,
    softening: Floats,
    groups: Ints,
    numbers: Ints,
    orders: Rows,
    smallest: int,
    scratch: Floats,
    statistic: Floats,
) -> None:
    """One mean for each level, and one variance for each level that is as large as a slice."""
    rows = order.shape[1]
    sizes, squares = scratch[0], scratch[1]
    for pair in range(len(groups)):
        rank_row, label = order[groups[pair]], labels[groups[pair]]
        values, soft = by_row[numbers[pair]], softening[numbers[pair]]
        centre = total = 0.0
        for value in values:
            centre += value / rows
        for value in values:
            total += (value - centre) ** 2
        for draw in range(len(orders)):
            levels, start, residual = 0, index(0), 0.0
            while start < rows:
                stop = run_end(label, start)
                origin = values[orders[draw, rank_row[start]]]
                first = second = 0.0
                for position in range(start, stop):
                    value = values[np.uint32(orders[draw, np.uint32(rank_row[position])])] - origin
                    first += value
                    second += value * value
                sizes[levels], squares[levels] = (
                    stop - start,
                    max(second - first * first / (stop - start), 0.0),
                )
                residual += squares[levels]
                levels, start = levels + 1, stop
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
    xs: Ints,
    ys: Ints,
    orders: Rows,
    counts: Ints,
    statistic: Floats,
) -> None:
    """The joint table against the product of its margins, one row of the table at a time."""
    rows = order.shape[1]
    margin, cell = counts[0], counts[1]
    for pair in range(len(xs)):
        rank_row, label, code = order[xs[pair]], labels[xs[pair]], codes[ys[pair]]
        for value in code:
            margin[int(value)] += 1
        chance = _expected_log_ratio(_level_sizes(label), _level_sizes(labels[ys[pair]]), rows)
        for draw in range(len(orders)):
            log_ratio, start = 0.0, index(0)
            while start < rows:
                stop = run_end(label, start)
                for position in range(start, stop):
                    cell[int(code[orders[draw, rank_row[position]]])] += 1
                for position in range(start, stop):
                    level = int(code[orders[draw, rank_row[position]]])
                    if cell[level]:
                        log_ratio += cell[level] * math.log(
                            cell[level] / margin[level] * rows / (stop - start)
                        )
                        cell[level] = 0
                start = stop
            statistic[pair, draw] = max(-math.expm1(-2 * (log_ratio - chance) / rows), 0.0)
        for value in code:
            margin[int(value)] = 0


@kernel
def _level_sizes(labels: Floats) -> Ints:
    """Each size that a level has, in one row, and the number of levels of that size, in another."""
    sizes = np.zeros((2, int(math.sqrt(2 * len(labels))) + 1), np.int64)
    found, start = 0, index(0)
    while start < len(labels):
        stop = run_end(labels, start)
        slot = 0
        while slot < found and sizes[0, slot] != stop - start:
            slot += 1
        sizes[0, slot] = stop - start
        sizes[1, slot] += 1
        found, start = max(found, slot + 1), stop
    return sizes[:, :found]


@kernel
def _expected_log_ratio(x_sizes: Ints, y_sizes: Ints, rows: int) -> float:
    """The exact mean over all permutations. Half the degrees of freedom is far off for a sparse table."""
    expected = 0.0
    for i in range(x_sizes.shape[1]):
        for j in range(y_sizes.shape[1]):
            a, b = float(x_sizes[0, i]), float(y_sizes[0, j])
            mean = a * b / rows
            reach = 8 * math.sqrt(mean * (1 - a / rows) * (1 - b / rows)) + 16
            # A cell's count is hypergeometric; its probabilities follow from one another up to a factor.
            weight, mass, total = 1.0, 0.0, 0.0
            for count in range(int(max(0.0, a + b - rows, mean - reach)), int(min(a, b, mean + reach)) + 1):
                mass += weight
                total += weight * count * math.log(count / mean) if count else 0.0
                weight *= (a - count) * (b - count) / ((count + 1) * (rows - a - b + count + 1))
                if weight > 1e200:
                    weight, mass, total = weight / 1e200, mass / 1e200, total / 1e200
            expected += x_sizes[1, i] * y_sizes[1, j] * total / mass
    return expected
