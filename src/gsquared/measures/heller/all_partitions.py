"""ADP: the mean score over all grids whose cuts fall between atoms, which are equal runs of ranks.

The grids are never listed. Each rectangle is scored once, and weighted by the share of the grids that
have it as a cell: the product of the shares of its two sides.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.lookup import count_log_count, look_up
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty, lane_sum, load, splat


class Atoms(NamedTuple):
    """For each variable."""

    edges: Rows  # atom `a` is sorted places edges[a] to edges[a + 1]; ties can leave it empty
    by_row: Rows

    @classmethod
    def of(cls, block: Block, count: int) -> "Atoms":
        atoms = cls(np.empty((block.size, count + 1), np.int32), np.empty(block.values.shape, np.int32))
        _divide(*block.sorted, *atoms)
        return atoms


@lru_cache(maxsize=64)
def interval_shares(atoms: int, sizes: tuple[int, ...]) -> Floats:
    """`[a, b - 1]`: the share of an axis's divisions that have atoms a to b as a part, padded with zeros.

    Several sizes are averaged, each weighted by the reciprocal of its number of cuts.
    """
    start, stop = np.arange(atoms)[:, None], np.arange(1, atoms + 1)
    inner_ends = (start > 0) * 1 + (stop < atoms)
    free_gaps = atoms - (stop - start) - inner_ends
    shares = np.zeros((atoms, math.ceil(atoms / DOUBLE_LANES) * DOUBLE_LANES))
    for size in sizes:
        share = comb(free_gaps, size - 1 - inner_ends) / comb(atoms - 1, size - 1)
        shares[:, :atoms] += np.triu(share) / (size - 1)
    return shares / sum(1 / (size - 1) for size in sizes)


def mean_scores(atoms: Atoms, shares: Floats, pearson: bool, pairs: Pairs, orders: Rows) -> Floats:
    rows, (count, padded) = atoms.by_row.shape[1], shares.shape
    table = np.zeros(2 * rows + 1)  # a rectangle turned inside out has a negative count, and scores zero
    table[rows:] = np.arange(rows + 1.0) ** 2 if pearson else count_log_count(rows)
    result = np.empty((pairs.size, len(orders)))
    weights = aligned_empty((2, count, padded), np.float64)
    below, strip = np.empty((count + 1, padded + 1), np.int32), np.empty(padded + 1, np.int32)
    _score(*atoms, shares, pearson, *pairs, orders, table, weights, below, strip, result)
    return result


@kernel
def _divide(order: Rows, ordered: Floats, edges: Rows, by_row: Rows) -> None:
    rows, atoms = order.shape[1], edges.shape[1] - 1
    for column in range(len(order)):
        values, start, stop = ordered[column], index(0), index(0)
        edges[column, 0], edges[column, atoms] = 0, rows
        for atom in range(1, atoms):
            wanted = atom * rows // atoms
            if wanted >= stop:
                start, stop = wanted, wanted + 1
                while start > 0 and values[start - 1] == values[wanted]:
                    start -= 1
                while stop < rows and values[stop] == values[wanted]:
                    stop += 1
            # A cut among equal values moves to their nearer end, provided that it still divides the rows.
            down = stop == rows or (start > 0 and wanted - start <= stop - wanted)
            edges[column, atom] = start if down else stop
        for atom in range(atoms):
            for place in range(edges[column, atom], edges[column, atom + 1]):
                by_row[column, np.uint32(order[column, place])] = atom


@kernel
def _score(
    edges: Rows,
    by_row: Rows,
    shares: Floats,
    pearson: bool,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    table: Floats,
    weights: Floats,
    below: Rows,
    strip: Rows,
    result: Floats,
) -> None:
    rows = by_row.shape[1]
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        margins = _weigh(edges[x], shares, pearson, table, weights[0])
        margins += _weigh(edges[y], shares, pearson, table, weights[1])
        for draw in range(len(orders)):
            _count_below(by_row[x], by_row[y], orders[draw], below)
            cells = _sum_rectangles(below, weights[0], weights[1], table, strip)
            result[pair, draw] = cells - 1 if pearson else (cells - margins + table[-1]) / rows


@kernel
def _weigh(edges: Rows, shares: Floats, pearson: bool, table: Floats, weights: Floats) -> float:
    """Fill in each interval's weight, and return the mean over divisions of the table's sum over parts."""
    atoms, rows, total = len(shares), len(table) // 2, 0.0
    for start in range(atoms):
        for last in range(shares.shape[1]):
            width = edges[last + 1] - edges[start] if start <= last < atoms else 0
            share = shares[start, last] if width else 0.0
            weights[start, last] = share / width if pearson and width else share
            total += share * table[np.uint32(rows + width)]
    return total


@kernel
def _count_below(x: Rows, y: Rows, order: Rows, below: Rows) -> None:
    for i in range(below.shape[0]):
        for j in range(below.shape[1]):
            below[i, j] = 0
    for row in range(len(x)):
        partner = np.uint32(order[row] if len(order) else row)
        below[np.uint32(x[row] + 1), np.uint32(y[partner] + 1)] += 1
    for i in range(1, below.shape[0]):
        total = 0
        for j in range(below.shape[1]):
            total += below[i, j]
            below[i, j] = total + below[i - 1, j]


@kernel
def _sum_rectangles(below: Rows, x_weights: Floats, y_weights: Floats, table: Floats, strip: Rows) -> float:
    (atoms, padded), zero, total = y_weights.shape, len(table) // 2, splat(0.0)
    for left in range(atoms):
        for right in range(left + 1, atoms + 1):
            if x_weights[left, right - 1] == 0:
                continue
            for edge in range(len(strip)):
                strip[edge] = below[right, edge] - below[left, edge]
            in_strip = splat(0.0)
            for tops in range(0, padded, DOUBLE_LANES):
                for bottom in range(min(tops + DOUBLE_LANES, atoms)):
                    scores = look_up(table, zero - strip[bottom], strip, tops + 1)
                    in_strip += scores * load(y_weights, bottom * padded + tops)
            total += in_strip * x_weights[left, right - 1]
    return lane_sum(total)
