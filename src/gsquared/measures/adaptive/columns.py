"""The log Bayes factor of one column against another."""

import math
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.adaptive.priors import CURVES, FEATURES, GRID, MOST_BINS, Priors, priors_for
from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Codes, Floats, Ints, Rows
from gsquared.numerics.compiler import called_kernel, index, kernel
from gsquared.numerics.logexp import exp2
from gsquared.numerics.matching import or_own_order
from gsquared.numerics.simd import DOUBLE_LANES as LANES
from gsquared.numerics.simd import aligned_empty, element, lane_max, lane_sum, load, maximum, splat, store
from gsquared.numerics.sorting import run_end

# The responses: the score and its square, of y against the cells of x and then the reverse.
_RESPONSES = 4
_TERMS = _RESPONSES * CURVES + GRID * GRID


class Columns(NamedTuple):
    """A cell is a run of ranks: one value with its ties or, at large n, all that fall in one bin."""

    responses: Floats  # (columns, rows, 2): the normal score and its square, orthonormal, by row
    cell: Codes  # (columns, rows)
    layout: Ints  # for each column, its index in the rest. Columns with the same ties share one
    cells: Ints  # (layouts,)
    edges: Floats  # (layouts, bins + 1): the cells' bounds, in bins
    cosines: Floats  # (layouts, bins, GRID): their means over each cell
    priors: Priors


def prepare_columns(block: Block) -> Columns:
    bins = min(block.n_rows, MOST_BINS)
    keys, layout = np.unique(block.ties.key, return_inverse=True)
    columns = Columns(
        np.empty((*block.values.shape, 2)),
        np.empty(block.values.shape, np.uint8),
        layout,
        np.zeros(len(keys), np.int64),
        np.empty((len(keys), bins + 1)),
        aligned_empty((len(keys), bins, GRID), np.float64),
        priors_for(bins),
    )
    (order, ordered), scores = block.sorted, block.scores.ordered
    _fill(order, ordered, scores, *columns[:-1], columns.priors.integrals)
    return columns


def log_bayes_factors(columns: Columns, pairs: Pairs, orders: Rows | None) -> tuple[Floats, Floats]:
    """For each pair and order: the log Bayes factor, and sqrt(n) times the correlation of the scores."""
    orders = or_own_order(orders)
    results = np.empty((2, pairs.size, len(orders)))
    scratch = aligned_empty((4, (len(columns.priors.integrals) + 1) * GRID + _TERMS), np.float64)
    # Flat, so that one compiled product serves for them all.
    flat = columns.cosines.reshape(len(columns.cells), -1), *(part.ravel() for part in columns.priors)
    job: Any = *columns[:-2], *flat, *pairs, orders, scratch, results
    _score(*job)
    return results[0], results[1]


@kernel
def _fill(
    order: Rows,
    ordered: Floats,
    scores: Floats,
    responses: Floats,
    cell: Codes,
    layout: Ints,
    cells: Ints,
    edges: Floats,
    cosines: Floats,
    integrals: Floats,
) -> None:
    rows, bins = order.shape[1], len(integrals) - 1
    for column in range(len(order)):
        values, score, edge = ordered[column], scores[column], edges[layout[column]]
        second = third = fourth = 0.0
        for z in score:
            second, third, fourth = second + z * z / rows, third + z**3 / rows, fourth + z**4 / rows
        # With two values the square says nothing new, and a constant column says nothing at all.
        left = fourth - second * second - third * third / second
        scale, lean = (1 / math.sqrt(second), third / second) if second > 1e-30 else (0.0, 0.0)
        square_scale = 1 / math.sqrt(left) if left > 1e-9 * fourth and scale else 0.0
        count, start, last_bin = 0, 0, -1
        while start < rows:
            stop = run_end(values, index(start))
            own_bin = (start + stop) * bins // (2 * rows)
            if own_bin != last_bin:
                edge[count], count, last_bin = start * bins / rows, count + 1, own_bin
            for position in range(start, stop):
                row, z = np.uint32(order[column, position]), score[position]
                cell[column, row], responses[column, row, 0] = count - 1, z * scale
                responses[column, row, 1] = (z * z - second - lean * z) * square_scale
            start = stop
        edge[count] = bins
        if not cells[layout[column]]:
            cells[layout[column]] = count
            for own in range(count):
                for at in range(0, GRID, LANES):
                    area = _integral(integrals, edge[own + 1], at) - _integral(integrals, edge[own], at)
                    mean = area * (bins / (edge[own + 1] - edge[own]))
                    store(cosines, (layout[column] * bins + own) * GRID + at, mean)


@kernel
def _integral(integrals: Floats, edge: float, at: int) -> Floats:
    below = min(int(edge), len(integrals) - 2)
    low, high = load(integrals, below * FEATURES + at), load(integrals, (below + 1) * FEATURES + at)
    return low + (high - low) * (edge - below)


@called_kernel
def _multiply(
    a: Floats, strides: tuple[int, int], b: Floats, shape: tuple[int, int, int], out: Floats
) -> None:
    """`out = a @ b` for shapes (rows, inner) and (inner, width), four rows by two vectors at a time."""
    (rows, inner, width), (row_stride, inner_stride) = shape, strides
    for row in range(0, rows, 4):
        for at in range(0, width, 2 * LANES):
            p0 = q0 = p1 = q1 = p2 = q2 = p3 = q3 = splat(0.0)
            for k in range(inner):
                p, q, first = (
                    load(b, k * width + at),
                    load(b, k * width + at + LANES),
                    row * row_stride + k * inner_stride,
                )
                a0, a1 = element(a, first), element(a, first + row_stride)
                a2, a3 = element(a, first + 2 * row_stride), element(a, first + 3 * row_stride)
                p0, q0, p1, q1 = p0 + p * a0, q0 + q * a0, p1 + p * a1, q1 + q * a1
                p2, q2, p3, q3 = p2 + p * a2, q2 + q * a2, p3 + p * a3, q3 + q * a3
            for offset, (p, q) in enumerate(((p0, q0), (p1, q1), (p2, q2), (p3, q3))):
                store(out, (row + offset) * width + at, p)
                store(out, (row + offset) * width + at + LANES, q)


@kernel
def _square(values: Floats, count: int, factor: float) -> None:
    for at in range(0, count, LANES):
        store(values, at, load(values, at) * load(values, at) * factor)


@kernel
def _spread_to_bins(
    sums: Floats, edge: Floats, count: int, bins: int, response: int, weights: Floats
) -> None:
    """Summation by parts: each jump between two cells' mean responses multiplies the integrals there."""
    before = 0.0
    for own in range(count):
        mean = sums[own * _RESPONSES + response] * bins / (edge[own + 1] - edge[own])
        below = int(edge[own])
        weights[below * _RESPONSES + response] += (before - mean) * (below + 1 - edge[own])
        weights[(below + 1) * _RESPONSES + response] += (before - mean) * (edge[own] - below)
        before = mean


@kernel
def _score(
    responses: Floats,
    cell: Codes,
    layout: Ints,
    cells: Ints,
    edges: Floats,
    cosines: Floats,
    integrals: Floats,
    shrinkage: Floats,
    boxes: Floats,
    box_shrinkage: Floats,
    offsets: Floats,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    scratch: Floats,
    results: Floats,
) -> None:
    rows, bins = cell.shape[1], edges.shape[1] - 1
    sums, weights, waves, terms = scratch[0], scratch[1], scratch[2], scratch[3]
    patterns, by_rows, by_columns = (
        terms[_RESPONSES * CURVES :],
        (index(GRID), index(1)),
        (index(1), index(GRID)),
    )
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        x_layout, y_layout = layout[x], layout[y]
        for draw in range(len(orders)):
            for at in range(0, (bins + 1) * _RESPONSES, LANES):
                store(sums, at, 0.0)
                store(weights, at, 0.0)
            for at in range(0, cells[x_layout] * GRID, LANES):
                store(waves, at, 0.0)
            product = 0.0
            for row in range(rows):
                x_at, y_at = (
                    x * rows + row,
                    y * rows + (element(orders, draw * rows + row) if orders.shape[1] else row),
                )
                x_cell, y_cell = index(element(cell, x_at)), index(element(cell, y_at))
                product += element(responses, 2 * x_at) * element(responses, 2 * y_at)
                for part in range(2):
                    sums[np.uint64(x_cell * _RESPONSES + part)] += element(responses, 2 * y_at + part)
                    sums[np.uint64(y_cell * _RESPONSES + 2 + part)] += element(responses, 2 * x_at + part)
                for at in range(0, GRID, LANES):
                    wave = load(cosines, (y_layout * bins + y_cell) * GRID + at)
                    store(waves, x_cell * GRID + at, load(waves, x_cell * GRID + at) + wave)
            for response in range(_RESPONSES):
                own = x_layout if response < 2 else y_layout
                _spread_to_bins(sums, edges[own], cells[own], bins, response, weights)

            _multiply(
                weights,
                (index(1), index(_RESPONSES)),
                integrals,
                (index(_RESPONSES), bins, index(FEATURES)),
                sums,
            )
            _square(sums, index(_RESPONSES * FEATURES), 1 / rows)
            _multiply(
                sums,
                (index(FEATURES), index(1)),
                shrinkage,
                (index(_RESPONSES), index(FEATURES), index(CURVES)),
                terms,
            )

            square = index(GRID), index(GRID), index(GRID)
            _multiply(
                cosines[x_layout],
                by_columns,
                waves,
                (index(GRID), cells[x_layout], index(GRID)),
                sums,
            )
            _square(sums, index(GRID * GRID), 1 / rows)
            _multiply(sums, by_rows, boxes, square, weights)
            _multiply(boxes, by_columns, weights, square, patterns)
            for at in range(0, GRID * GRID, LANES):
                store(patterns, at, load(patterns, at) * load(box_shrinkage, at))

            top, total = splat(-np.inf), splat(0.0)
            for at in range(0, _TERMS, LANES):
                top = maximum(top, load(terms, at) + load(offsets, at))
            highest = lane_max(top)
            for at in range(0, _TERMS, LANES):
                total += exp2(load(terms, at) + load(offsets, at) - highest)
            results[0, pair, draw] = highest * math.log(2) + math.log(lane_sum(total))
            results[1, pair, draw] = product / math.sqrt(rows)
