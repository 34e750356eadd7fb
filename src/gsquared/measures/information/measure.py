"""The first estimator of Kraskov, Stögbauer and Grassberger (2004) behind the measure protocol."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.information.kdtree import Tree, build, count_within, find_radii
from gsquared.measures.options import require_choice, require_count, require_number
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.matching import or_own_order
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty, element
from gsquared.numerics.standardising import largest_size, near_one

_MOST_NEIGHBOURS = 500


class Scaled(NamedTuple):
    order: Rows
    ordered: Floats
    starts: Ints
    tied: Flags  # for each variable: one of its columns repeats a value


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
            ordered = near_one(ordered, largest_size(ordered))
            ordered -= ordered[:, [block.n_rows // 2]]
            spread = ordered.std(axis=1, keepdims=True)
            ordered /= np.where(spread > 0, spread, 1)
        else:
            ordered = ordered / 4  # so that no distance overflows
        return Scaled(
            order, ordered, block.starts, np.logical_or.reduceat(block.ties.key > 0, block.starts[:-1])
        )

    def evaluate(self, prepared: Scaled, pairs: Pairs, orders: Rows | None) -> Floats:
        rows, widths, orders = prepared.order.shape[1], np.diff(prepared.starts), or_own_order(orders)
        tree = Tree.empty(int((widths[pairs.x] + widths[pairs.y]).max(initial=2)), rows)
        # The digamma function at 1, 2, ..., less a constant that cancels.
        digamma = np.zeros(rows + 1)
        np.cumsum(1 / np.arange(1, rows), out=digamma[2:])
        nearest = aligned_empty((self.k + 1, DOUBLE_LANES), np.float64)
        result = np.empty((pairs.size, len(orders)))
        radii, work, counts = (
            np.empty((3, rows)),
            np.empty((4, rows), np.int32),
            np.empty((2, 3, rows), np.int32),
        )
        _estimate(*prepared, *pairs, orders, digamma, tree, nearest, radii, work, counts, result)
        return result


@kernel
def _estimate(
    order: Rows,
    ordered: Floats,
    starts: Ints,
    tied: Flags,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    digamma: Floats,
    tree: Tree,
    nearest: Floats,
    radii: Floats,
    work: Rows,
    counts: Rows,
    result: Floats,
) -> None:
    """`counts[cube]`, for the open cube or the closed one: the points in it, in its x span and in its y."""
    rows, k = order.shape[1], len(nearest) - 1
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
            cubes = 2 if tied[x] or tied[y] else 1
            if find_radii(tree, dimensions, nearest, radii) or cubes == 2:
                for cube in range(cubes):
                    count_within(tree, dimensions, radii[cube], nearest, counts[cube, 0])
            else:
                for row in range(rows):
                    counts[0, 0, row] = k
            for side in range(2):
                first, last = starts[y if side else x], starts[(y if side else x) + 1]
                dimensions = _place(order, ordered, first, last, work[side], tree, index(0))
                if dimensions > 1:
                    build(tree, dimensions)
                for cube in range(cubes):
                    found = counts[cube, 1 + side]
                    if dimensions > 1:
                        count_within(tree, dimensions, radii[cube], nearest, found)
                    else:
                        _count_on_line(ordered[first], tree.lists[0], radii[cube], radii[2], work[2:], found)
            result[pair, draw] = _average(counts[0], counts[cubes - 1], k, digamma)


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
def _count_on_line(
    values: Floats, points: Rows, radii: Floats, reach: Floats, ends: Rows, counts: Rows
) -> None:
    """Like `count_within`, for the points' sorted values. All the binary searches advance together."""
    rows = span = len(values)
    lows, highs = ends[0], ends[1]
    for place in range(rows):
        lows[place] = highs[place] = 0
        reach[place] = element(radii, points[place])
    while span > 1:
        half = span // 2
        for place in range(rows):
            centre, radius = values[place], reach[place]
            lows[place] += half * (centre - element(values, lows[place] + half - 1) >= radius)
            highs[place] += half * (element(values, highs[place] + half) - centre < radius)
        span -= half
    for place in range(rows):
        counts[np.uint32(points[place])] = highs[place] + 1 - lows[place]


@kernel
def _average(inner: Rows, outer: Rows, k: int, digamma: Floats) -> float:
    rows, total = inner.shape[1], 0.0
    for row in range(rows):
        inside, in_x, in_y = inner[0, row], inner[1, row], inner[2, row]
        more_x, more_y = outer[1, row] - in_x, outer[2, row] - in_y
        term = digamma[rows] - element(digamma, in_x) - element(digamma, in_y)
        if more_x + more_y <= 1:
            total += term + element(digamma, inside)
            continue
        # Other values tie with the k-th neighbour's. In a random order of them, the cube's mass would grow
        # by a share of `growth` that has a beta distribution. The mean log of that is approximated here,
        # exactly so for large growth.
        others = 1 - 1 / (more_x + more_y)
        growth = (1 + others * more_x / in_x) * (1 + others * more_y / in_y) - 1
        needed, gaps = k + 1 - inside, outer[0, row] + 1 - inside
        grown, spread = growth * needed / gaps, math.log(needed / gaps) - digamma[needed] + digamma[gaps]
        total += term + digamma[k] - math.log1p(grown) + (grown / (1 + grown)) ** 2 * spread
    return total / rows
