"""G-squared where one column holds classes, or both do.

Each likelihood ratio is reduced by what its number of classes would gain by chance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.g2.class_slices import score_class_slices
from gsquared.measures.g2.classes import Classes, class_score, count_classes
from gsquared.measures.g2.cuts import smallest_slice
from gsquared.measures.g2.engine import Engine
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel, reordering_kernel
from gsquared.numerics.lookup import count_log_count
from gsquared.numerics.matching import in_order_of, or_own_order
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import element
from gsquared.numerics.sorting import run_edges

# Many classes can leave little entropy that chance would not remove. A share of less than this many nats,
# or than half the entropy if that is smaller, would be mostly luck.
_LEAST_ENTROPY = 20.0
_EXACT = 1e-12
_COPY_ENTROPY, _COPY_SCORE = 0.9, 0.95  # what near copies share, and score both ways
_LIGHTLY_TIED = 0.95  # normal scores with less variance than this overstate differences of spread


class BothWays(NamedTuple):
    """Arrays of shape (pairs, orders)."""

    forward: Floats  # y given x
    backward: Floats  # x given y
    r2: Floats  # NaN with more than two classes, through which there is no line


class LevelFits(NamedTuple):
    """A number given a class. Arrays of shape (pairs, orders)."""

    r2: Floats  # the share of the variance between the classes' means
    adjusted: Floats  # the same, less what chance would give
    spread: Floats  # what separate variances add to twice the log likelihood of a row


class _JointTables(NamedTuple):
    gain: Floats  # the log likelihood ratio, less its mean by chance
    most_for_x: Floats  # what that would be if y determined x
    most_for_y: Floats
    r2: Floats


def score_classes(engine: Engine, pairs: Pairs, orders: Rows | None, direction: str) -> BothWays:
    """For pairs with classes on one side or both. A direction that is not asked for may be understated."""
    orders, x_classes, y_classes = or_own_order(orders), *(engine.holds_classes[side] for side in pairs)
    forward, backward, r2 = found = BothWays(*np.empty((3, pairs.size, len(orders))))
    if (both := x_classes & y_classes).any():
        forward[both], backward[both], r2[both] = _two_classes(engine, pairs.take(both), orders)
    if (which := ~y_classes).any():
        forward[which], backward[which], r2[which] = _class_and_number(
            engine, pairs.take(which), orders, sliced=direction != "y|x"
        )
    if (which := ~x_classes).any():
        backward[which], forward[which], r2[which] = _class_and_number(
            engine, pairs.take(which).swapped(), inverted(orders), sliced=direction != "x|y"
        )
    np.fmax(forward, r2, out=forward)
    np.fmax(backward, r2, out=backward)
    return found


def are_copies(engine: Engine, pairs: Pairs) -> Flags:
    """For pairs with a category, whether each column all but determines the other."""
    own_order, copies = or_own_order(None), np.zeros(pairs.size, np.bool_)
    x_classes, y_classes = (engine.holds_classes[side] for side in pairs)
    if (both := x_classes & y_classes).any():
        gain, most_for_x, most_for_y, _ = _cross(engine, pairs.take(both), own_order)
        copies[both] = (gain >= _COPY_ENTROPY * np.maximum(most_for_x, most_for_y))[:, 0]
    if (coded := (x_classes != y_classes) & _equally_many_values(engine, pairs)[:, 0]).any():
        forward, backward, _ = score_classes(engine, pairs.take(coded), None, "both")
        copies[coded] = np.minimum(forward, backward)[:, 0] >= _COPY_SCORE
    return copies


def fit_levels(engine: Engine, pairs: Pairs, orders: Rows | None) -> LevelFits:
    """One mean of the number y for each class of x, and one variance for each that is as large as a slice."""
    orders, rows = or_own_order(orders), engine.block.n_rows
    unexplained, gain = np.empty((2, pairs.size, len(orders)))
    scratch = smallest_slice(rows), np.empty(rows + 1, np.int32), np.empty((3, rows))
    columns = *engine.block.sorted, engine.by_row, engine.softening
    job: Any = *columns, *pairs, orders, *scratch, unexplained, gain
    _number_by_group(*job)
    freedom = rows - engine.classes.counts[pairs.x, None]
    adjusted = np.where(freedom, 1 - unexplained * (rows - 1) / np.maximum(freedom, 1), 0)
    return LevelFits(1 - unexplained, adjusted, 2 * gain / rows)


def _class_and_number(engine: Engine, pairs: Pairs, orders: Rows, sliced: bool) -> BothWays:
    block, classes, levels = engine.block, engine.classes, fit_levels(engine, pairs, orders)
    of_number = np.maximum(1 - (1 - levels.adjusted) * np.exp(-levels.spread), 0)
    r2 = np.where(classes.counts[pairs.x, None] == 2, levels.r2, np.nan)
    if not sliced:
        return BothWays(of_number, np.zeros(r2.shape), r2)
    # Normal scores that differ by class show at least this much information, of which slices miss some.
    normal = levels if engine.normal else fit_levels(engine.on_normal_scores, pairs, orders)
    variance = block.scores.variance[pairs.y, None]
    spread = np.where(variance > _LIGHTLY_TIED, normal.spread * variance, 0)
    gain = block.n_rows / 2 * (spread - np.log1p(-normal.adjusted * variance))
    of_class = np.maximum(
        class_score(gain, classes.entropy[pairs.x, None], block.n_rows),
        score_class_slices(block, classes, pairs.swapped(), inverted(orders)),
    )
    of_class[(of_number == 1) & _equally_many_values(engine, pairs)] = 1
    return BothWays(of_number, of_class, r2)


def _two_classes(engine: Engine, pairs: Pairs, orders: Rows) -> BothWays:
    table, rows = _cross(engine, pairs, orders), engine.block.n_rows
    rounding = _EXACT * rows * math.log(rows)

    def explained(response: Ints, most: Floats) -> Floats:
        determined = (most > rounding) & (table.gain > most - rounding)
        least = np.minimum(engine.classes.entropy[response, None] / 2, _LEAST_ENTROPY)
        sure = determined & ((most >= least) | _equally_many_values(engine, pairs))
        return np.where(sure, 1.0, class_score(table.gain, np.maximum(most, least), rows))

    return BothWays(explained(pairs.y, table.most_for_y), explained(pairs.x, table.most_for_x), table.r2)


def _cross(engine: Engine, pairs: Pairs, orders: Rows) -> _JointTables:
    entropy, rows = engine.classes.entropy, engine.block.n_rows
    sums, chance, r2 = cross_tabulate(*engine.block.sorted, engine.classes, pairs, orders)
    most_for_y, most_for_x = (rows * math.log(rows) - entropy[side, None] - chance for side in pairs)
    return _JointTables(sums - chance, most_for_x, most_for_y, r2)


def cross_tabulate(
    order: Rows, labels: Floats, classes: Classes, pairs: Pairs, orders: Rows | None
) -> tuple[Floats, Floats, Floats]:
    """For runs of x's sorted `labels` against y's classes: the sum of k log k, its mean by chance, and r2."""
    orders, rows = or_own_order(orders), order.shape[1]
    sums, r2 = np.empty((2, pairs.size, len(orders)))
    chance, cells = np.empty((pairs.size, 1)), np.zeros(classes.counts.max(), np.int32)
    sizes = np.empty((2, math.isqrt(2 * rows) + 1, 2), np.int64)
    scratch = count_log_count(rows), np.empty(rows + 1, np.int32), np.empty(rows, np.int32), cells, sizes
    job: Any = order, labels, classes.codes, *pairs, orders, *scratch, sums, chance[:, 0], r2
    _group_by_group(*job)
    return sums, chance, r2


def _equally_many_values(engine: Engine, pairs: Pairs) -> Flags:
    """If so, and one column determines the other, they are copies."""
    distinct = engine.block.ties.distinct
    return (distinct[pairs.x] == distinct[pairs.y])[:, None]


@reordering_kernel
def _number_by_group(
    order: Rows,
    labels: Floats,
    by_row: Floats,
    softening: Floats,
    groups: Ints,
    numbers: Ints,
    orders: Rows,
    smallest: int,
    edges: Rows,
    scratch: Floats,
    unexplained: Floats,
    gain: Floats,
) -> None:
    rows, laid_out, levels = order.shape[1], -1, 0
    sizes, squares, y = scratch[0], scratch[1], scratch[2]
    for pair in range(len(groups)):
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
            exact = residual <= 1e-15 * total
            unexplained[pair, draw] = 0.0 if exact else min(residual / total, 1.0)
            gain[pair, draw] = (
                0.0 if exact else _spread_gain(sizes[:levels], squares[:levels], smallest, soft, rows)
            )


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
    codes: Rows,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    table: Floats,
    edges: Rows,
    y: Rows,
    cells: Rows,
    sizes: Ints,
    sums: Floats,
    chance: Floats,
    r2: Floats,
) -> None:
    """The sum of k log k over the joint table, one row of it at a time, and its mean by chance."""
    rows = order.shape[1]
    for pair in range(len(xs)):
        y_levels = run_edges(labels[ys[pair]], edges)
        y_kinds, y_share = _level_sizes(edges, y_levels, sizes[1]), edges[1] / rows
        levels = run_edges(labels[xs[pair]], edges)
        x_kinds, x_share = _level_sizes(edges, levels, sizes[0]), edges[1] / rows
        chance[pair] = _expected_sum(sizes[0, :x_kinds], sizes[1, :y_kinds], table)
        variances = x_share * (1 - x_share) * y_share * (1 - y_share) if levels == y_levels == 2 else np.nan
        for draw in range(len(orders)):
            in_order_of(order[xs[pair]], codes[ys[pair]], orders[draw], y)
            total = 0.0
            for level in range(levels):
                start, size = edges[level], edges[level + 1] - edges[level]
                count_classes(y, index(start), index(start + size), y_levels, cells)
                if level == 0:
                    r2[pair, draw] = min((cells[0] / rows - x_share * y_share) ** 2 / variances, 1.0)
                # The cells in use are found through the levels of y or the rows, whichever are fewer.
                for step in range(min(y_levels, size)):
                    cell = np.uint32(step) if y_levels <= size else np.uint32(element(y, start + step))
                    total += element(table, cells[cell])
                    cells[cell] = 0
            sums[pair, draw] = total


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
