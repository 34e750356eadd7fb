"""The test of Heller, Heller and Gorfine (2013), on the ranks of the distances from each point."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.stepping import steps
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.matching import or_own_order
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import aligned_empty, element
from gsquared.numerics.standardising import near_one
from gsquared.numerics.wide_tree import add_at, total_below, tree_size

# Distances this close are equal: on a lattice such as 0.1, 0.2, 0.3 they differ only by rounding.
_JUST_UNDER = 1 - 1e-10
_MOST_RANKS_KEPT = 16_000_000
_RANKS_A_BLOCK = 500_000


class Lines(NamedTuple):
    """Each column in sorted order, between two infinite values that stop a walk outwards."""

    order: Rows
    place: Rows
    ordered: Floats


class Scratch(NamedTuple):
    tree: Rows
    reciprocals: Floats  # of the product of two margins that add up to n - 2; 0 if either is empty

    @classmethod
    def of(cls, rows: int) -> "Scratch":
        inside = np.arange(rows + 1.0) - 2
        products = inside * (rows - 2 - inside)
        reciprocals = np.divide(1, products, out=np.zeros(rows + 1), where=products > 0)
        return cls(aligned_empty((tree_size(rows),), np.int32), reciprocals)


@dataclass(frozen=True, kw_only=True)
class HHG(Measure[Block | Lines]):
    """The sum of chi-squared over the 2 by 2 tables that each pair of rows makes of the others."""

    name = "hhg"
    good_for = "A test for any shape, for sets too; strong on circles, crosses and clusters"
    cost = "n^2 log n"
    bounds = (0, math.inf)
    takes_sets = "both"
    converges = False
    max_rows = 20_000

    def nanoseconds(self, rows: int) -> float:
        return 500 + rows**2 * (7 + 0.7 * math.log2(rows))

    def prepare(self, block: Block) -> Block | Lines:
        if block.has_sets:
            return block
        order, values = block.sorted
        ordered = np.empty((block.size, block.n_rows + 2))
        ordered[:, 0], ordered[:, -1] = -np.inf, np.inf
        np.divide(values, 2, out=ordered[:, 1:-1])  # so that no distance overflows
        return Lines(order, inverted(order), ordered)

    def evaluate(self, prepared: Block | Lines, pairs: Pairs, orders: Rows | None) -> Floats:
        orders = or_own_order(orders)
        if isinstance(prepared, Block):
            sides = (map(prepared.variable, pair) for pair in zip(*pairs, strict=True))
            return np.array([_score_sets(x, y, orders) for x, y in sides]).reshape(pairs.size, len(orders))
        rows, result = prepared.order.shape[1], np.zeros((pairs.size, len(orders)))
        scratch, distances, work = Scratch.of(rows), np.empty(rows), np.empty((5, rows), np.int32)
        for centres in steps(rows, max(result.size, 1) * self.nanoseconds(rows) / rows):
            first, stop, _ = centres.indices(rows)
            _score_lines(*prepared, *pairs, orders, first, stop, *scratch, distances, work, result)
        return result


def _score_sets(x: Floats, y: Floats, orders: Rows) -> Floats:
    rows, totals = x.shape[1], np.zeros(len(orders))
    everyone, scratch = np.arange(rows, dtype=np.int32), Scratch.of(rows)
    x, y = (near_one(side, np.abs(side).max()).T.copy() for side in (x, y))
    blocks = np.array_split(everyone, math.ceil(rows**2 / _RANKS_A_BLOCK))
    kept = None
    if len(orders) > 1 and rows**2 <= _MOST_RANKS_KEPT:
        kept = np.concatenate([_rank_distances(y, centres)[1] for centres in blocks])
    for centres in blocks:
        x_ranks = _rank_distances(x, centres)
        for draw, given in enumerate(orders):
            stop_if_asked()
            order = given if len(given) else everyone
            y_ranks = _rank_distances(y, order[centres])[1] if kept is None else kept[order[centres]]
            totals[draw] += _score_ranks(
                *x_ranks, y_ranks, centres, order, *scratch, np.empty(rows, np.int32)
            )
    return totals


def _rank_distances(points: Floats, centres: Rows) -> tuple[Rows, Rows]:
    """For each centre: the rows from nearest to farthest, and by row how many are no farther."""
    from scipy.spatial.distance import cdist

    distances = cdist(points[centres], points)
    nearest_first = distances.argsort(axis=1).astype(np.int32)
    ranks = np.empty_like(nearest_first)
    _rank_each(np.take_along_axis(distances, nearest_first, axis=1), nearest_first, ranks)
    return nearest_first, ranks


@kernel
def _rank_each(distances: Floats, nearest_first: Rows, ranks: Rows) -> None:
    for centre in range(len(ranks)):
        _rank(distances[centre], nearest_first[centre], ranks[centre])


@kernel
def _rank(distances: Floats, nearest_first: Rows, ranks: Rows) -> None:
    rank, beyond = len(ranks), np.inf
    for step in range(len(ranks) - 1, -1, -1):
        distance = element(distances, step)
        rank = step + 1 if distance < beyond * _JUST_UNDER else rank
        ranks[np.uint32(element(nearest_first, step))], beyond = rank, distance


@kernel
def _walk_out(order: Rows, ordered: Floats, place: int, distances: Floats, nearest_first: Rows) -> None:
    """Sort the distances from one place by merging those on its two sides.

    One merge runs from the nearest and one from the farthest, so that neither waits for the other.
    """
    rows, centre = len(order), ordered[place + 1]
    down, up, low, high = place + 1, place + 2, 1, rows
    for step in range((rows + 1) // 2):
        below, above = centre - element(ordered, down), element(ordered, up) - centre
        go_down = below <= above
        distances[step] = min(below, above)
        nearest_first[step] = element(order, up - 1 + go_down * (down - up))
        down, up = down - go_down, up + 1 - go_down
        below, above = centre - element(ordered, low), element(ordered, high) - centre
        from_low = (below > above) | (high <= place + 1)
        distances[np.uint32(rows - 1 - step)] = max(below, above)
        nearest_first[np.uint32(rows - 1 - step)] = element(order, high - 1 + from_low * (low - high))
        low, high = low + from_low, high - 1 + from_low


@kernel
def _score_lines(
    order: Rows,
    place: Rows,
    ordered: Floats,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    first: int,
    stop: int,
    tree: Rows,
    reciprocals: Floats,
    distances: Floats,
    work: Rows,
    result: Floats,
) -> None:
    x_nearest, x_ranks, y_nearest, y_ranks, permuted = work[0], work[1], work[2], work[3], work[4]
    for centre in range(first, stop):
        for pair in range(len(xs)):
            x, y = xs[pair], ys[pair]
            if pair == 0 or x != xs[pair - 1]:
                _walk_out(order[x], ordered[x], index(place[x, centre]), distances, x_nearest)
                _rank(distances, x_nearest, x_ranks)
            for draw in range(len(orders)):
                partner = orders[draw, centre] if orders.shape[1] else centre
                _walk_out(order[y], ordered[y], index(place[y, partner]), distances, y_nearest)
                _rank(distances, y_nearest, y_ranks)
                for row in range(orders.shape[1]):
                    permuted[row] = element(y_ranks, orders[draw, row])
                matched = permuted if orders.shape[1] else y_ranks
                result[pair, draw] += _sum_tables(x_nearest, x_ranks, matched, centre, tree, reciprocals)


@kernel
def _score_ranks(
    x_nearest: Rows,
    x_ranks: Rows,
    y_ranks: Rows,
    centres: Rows,
    order: Rows,
    tree: Rows,
    reciprocals: Floats,
    permuted: Rows,
) -> float:
    total = 0.0
    for at in range(len(centres)):
        for row in range(len(order)):
            permuted[row] = y_ranks[at, np.uint32(order[row])]
        total += _sum_tables(x_nearest[at], x_ranks[at], permuted, index(centres[at]), tree, reciprocals)
    return total


@kernel
def _sum_tables(
    x_nearest: Rows, x_ranks: Rows, y_ranks: Rows, centre: int, tree: Rows, reciprocals: Floats
) -> float:
    """Chi-squared summed over the tables of one centre. Every count includes it and the other row."""
    rows, entered, total = len(x_nearest), 0, 0.0
    for node in range(len(tree)):
        tree[node] = 0
    for step in range(rows):
        row = x_nearest[step]
        in_x, in_y = index(element(x_ranks, row)), index(element(y_ranks, row))
        while entered < in_x:
            add_at(tree, rows, index(element(y_ranks, element(x_nearest, entered)) - 1), index(1))
            entered += 1
        if row != centre:
            excess = float((rows - 2) * (total_below(tree, rows, in_y) - 2) - (in_x - 2) * (in_y - 2))
            total += excess * excess * (element(reciprocals, in_x) * element(reciprocals, in_y))
    return total * (rows - 2)
