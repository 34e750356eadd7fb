"""The first estimator of Kraskov, Stögbauer and Grassberger (2004) behind the measure protocol."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.information.kdtree import Tree, build, count_within, find_radii
from gsquared.measures.options import require_choice, require_count, require_number
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.matching import or_own_order
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty, element

_MOST_NEIGHBOURS = 500


class Scaled(NamedTuple):
    order: Rows
    ordered: Floats
    starts: Ints


@dataclass(frozen=True, kw_only=True)
class MutualInformation(Measure[Scaled]):
    """Mutual information in nats, from each point's distance to its k-th nearest neighbour."""

    k: int = 3
    scaling: Literal["sd", "none"] = "sd"

    name = "mi"
    good_for = "Shared information in nats, for any shape and for sets; noisy when dependence is weak"
    cost = "n log n"
    bounds = (-math.inf, math.inf)
    takes_sets = "both"

    def __post_init__(self) -> None:
        require_count("k", self.k)
        require_number("k", self.k, 1, _MOST_NEIGHBOURS)
        require_choice("scaling", self.scaling, ("sd", "none"))

    @property
    def min_rows(self) -> int:
        return max(self.k + 2, 5)

    def nanoseconds(self, rows: int) -> float:
        return 500 + rows * (10 * math.log2(rows) + 10 * self.k + self.k**2)

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-10, 1e-12

    def prepare(self, block: Block) -> Scaled:
        order, ordered = block.sorted
        if self.scaling == "sd":
            # Working from the sorted values, and around their median, keeps rounding free of the row order.
            largest = np.maximum(-ordered[:, :1], ordered[:, -1:])
            ordered = np.ldexp(ordered, -np.frexp(largest)[1])
            ordered -= ordered[:, [block.rows // 2]]
            spread = ordered.std(axis=1, keepdims=True)
            ordered /= np.where(spread > 0, spread, 1)
        else:
            ordered = ordered / 4  # so that no distance overflows
        return Scaled(order, ordered, block.starts)

    def evaluate(self, prepared: Scaled, pairs: Pairs, orders: Rows | None) -> Floats:
        rows, widths, orders = prepared.order.shape[1], np.diff(prepared.starts), or_own_order(orders)
        tree = Tree.empty(int((widths[pairs.x] + widths[pairs.y]).max(initial=2)), rows)
        # The digamma function at 1, 2, ..., less a constant that cancels.
        digamma = np.zeros(rows + 1)
        np.cumsum(1 / np.arange(1, rows), out=digamma[2:])
        nearest = aligned_empty((self.k + 1, DOUBLE_LANES), np.float64)
        result = np.empty((pairs.size, len(orders)))
        lengths, work = np.empty((2, rows)), np.empty((4, rows), np.int32)
        _estimate(*prepared, *pairs, orders, digamma, tree, nearest, lengths, work, result)
        return result


@kernel
def _estimate(
    order: Rows,
    ordered: Floats,
    starts: Ints,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    digamma: Floats,
    tree: Tree,
    nearest: Floats,
    lengths: Floats,
    work: Rows,
    result: Floats,
) -> None:
    rows, k = order.shape[1], len(nearest) - 1
    radii, counts = lengths[0], work[2]
    for row in range(rows):
        work[0, row] = work[1, row] = row
    for draw in range(len(orders)):
        # `work[side]` gives the point that each row of that side belongs to.
        for row in range(orders.shape[1]):
            work[1, np.uint32(orders[draw, row])] = row
        for pair in range(len(xs)):
            x, y = xs[pair], ys[pair]
            dimensions = _place(order, ordered, starts[x], starts[x + 1], work[0], tree, index(0))
            dimensions = _place(order, ordered, starts[y], starts[y + 1], work[1], tree, dimensions)
            build(tree, dimensions)
            total = digamma[rows] + digamma[k]
            if find_radii(tree, dimensions, nearest, radii):
                count_within(tree, dimensions, radii, nearest, counts)
                total = digamma[rows] + _mean_at(digamma, counts)
            for side in range(2):
                first, last = starts[y if side else x], starts[(y if side else x) + 1]
                if last - first == 1:
                    for place in range(rows):
                        lengths[1, place] = element(radii, element(work[side], order[first, place]))
                    _count_on_line(ordered[first], lengths[1], work[3], counts)
                else:
                    build(tree, _place(order, ordered, first, last, work[side], tree, index(0)))
                    count_within(tree, last - first, radii, nearest, counts)
                total -= _mean_at(digamma, counts)
            result[pair, draw] = total


@kernel
def _place(order: Rows, ordered: Floats, first: int, last: int, point_of: Rows, tree: Tree, axis: int) -> int:
    """Make these columns the tree's dimensions from `axis` on, and return the next dimension."""
    values, lists = tree.values, tree.lists
    for column in range(first, last):
        for place in range(order.shape[1]):
            point = element(point_of, order[column, place])
            lists[axis, place], values[axis, np.uint32(point)] = point, ordered[column, place]
        axis += 1
    return axis


@kernel
def _count_on_line(values: Floats, radii: Floats, lows: Rows, counts: Rows) -> None:
    """The sorted values strictly within each one's radius. All the binary searches advance together."""
    rows = span = len(values)
    for place in range(rows):
        lows[place] = counts[place] = 0
    while span > 1:
        half = span // 2
        for place in range(rows):
            centre, radius = values[place], radii[place]
            lows[place] += half * (centre - element(values, lows[place] + half - 1) >= radius)
            counts[place] += half * (element(values, counts[place] + half) - centre < radius)
        span -= half
    for place in range(rows):
        counts[place] += 1 - lows[place]


@kernel
def _mean_at(table: Floats, counts: Rows) -> float:
    origin, total = table[counts[0]], 0.0
    for count in counts:
        total += element(table, count) - origin
    return origin + total / len(counts)
