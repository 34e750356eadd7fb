"""The best lines that need not meet, by dynamic programming over where the last segment starts."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gsquared.measures.g2.cuts import count_starts
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.lines import (
    FIRST_ROW,
    LINE_PARTS,
    RESIDUAL,
    fit_line,
    grow_slices,
    open_slices,
    slice_space,
)
from gsquared.numerics.simd import DOUBLE_LANES, lane_max, load, minimum, splat, where_less

# Less than this share of the variance of y is rounding error, which no extra segment should chase.
_EXACT = 1e-20
_SLICES_PER_CALL = 50_000_000  # about 0.1 s, so that Ctrl-C is heard


class Split(NamedTuple):
    bounds: Rows  # 0, the first row of each later segment, and the number of rows
    residual: float  # the sum of squares

    @property
    def segments(self) -> int:
        return len(self.bounds) - 1


@dataclass(frozen=True)
class Problem:
    """Rows in order of x, to be cut at some of `edges` into segments of at least `smallest` rows."""

    x: Floats
    y: Floats
    edges: Rows  # 0, each allowed cut, and the number of rows
    smallest: int

    @classmethod
    def of(cls, x: Floats, y: Floats, smallest: int) -> "Problem":
        cuts = np.flatnonzero(x[1:] != x[:-1]) + 1
        cuts = cuts[(cuts >= smallest) & (cuts <= len(x) - smallest)]
        return cls(x, y, np.concatenate([[0], cuts, [len(x)]]).astype(np.int32), smallest)

    def tightest_bounds(self) -> Rows:
        """As many segments as there is room for."""
        bounds = [0]
        while (following := self.edges.searchsorted(np.int32(bounds[-1] + self.smallest))) < len(self.edges):
            bounds.append(self.edges[following])
        return np.array(bounds, np.int32)

    def split_at(self, bounds: Rows) -> Split:
        return Split(bounds, sum(fit_line(self.x, self.y, *span)[4] for span in pairwise(bounds.tolist())))

    def negligible(self) -> float:
        return _EXACT * len(self.y) * float(self.y.var())

    def criterion(self, residual: float, count: int, penalty: float) -> float:
        """Minus twice the log likelihood, plus the penalty. The lowest is best."""
        rows = len(self.x)
        return rows * math.log(residual + self.negligible()) + penalty * (count - 1) * math.log(rows)


def best_split(problem: Problem, count: int) -> Split:
    """The least residual with exactly `count` segments, for which there must be room."""
    x, y, edges = problem.x, problem.y, problem.edges
    if count > 2:
        return _solve(problem, count, None)
    if count == 1:
        return problem.split_at(edges[[0, -1]])
    before, after = np.zeros((2, len(edges)))
    _leading_residuals(x, y, edges, slice_space(1), before)
    _leading_residuals(-x[::-1], y[::-1].copy(), len(x) - edges[::-1], slice_space(1), after)
    return problem.split_at(edges[[0, 1 + int((before + after[::-1])[1:-1].argmin()), -1]])


def penalised_split(problem: Problem, penalty: float) -> Split:
    """The split with the lowest criterion, among all numbers of segments.

    The logarithm is concave, so that split also minimises residual + price * segments at the price
    that its own residual implies. Only the ranges of prices that could hold such a split are searched.
    """
    rate, floor = penalty * math.log(len(problem.x)) / len(problem.x), problem.negligible()
    found = [best_split(problem, 1), _solve(problem, 1, rate * floor)]
    pending = [(found[0], math.inf, found[1], 0.0)]
    while pending:
        few, high, many, low = pending.pop()
        high, low = min(high, rate * (few.residual + floor)), max(low, rate * (many.residual + floor))
        if low >= high or many.segments - few.segments < 2:
            continue
        break_even = (few.residual - many.residual) / (many.segments - few.segments)
        price = min(max(break_even, low), high)
        found.append(middle := _solve(problem, 1, price))
        if price != break_even or few.segments < middle.segments < many.segments:
            pending += [(few, high, middle, price), (middle, price, many, low)]
    return min(found, key=lambda split: problem.criterion(split.residual, split.segments, penalty))


def _solve(problem: Problem, layers: int, price: float | None) -> Split:
    """Exactly `layers` segments; or, with one layer and a price, any number at that price each."""
    edges, chunks, shift = problem.edges, len(problem.edges) - 1, int(price is None)
    space, starts = slice_space(len(edges)), np.empty(len(edges), np.int32)
    best, links = np.full((layers + shift, space.shape[1]), np.inf), np.zeros((layers, len(edges)), np.int32)
    best[0, 0] = 0
    open_slices(edges, LINE_PARTS, space)
    count_starts(edges, chunks, problem.smallest, starts)
    step = max(_SLICES_PER_CALL // (chunks * layers), 1)
    for first in range(1, chunks + 1, step):
        stop = min(first + step, chunks + 1)
        _advance(problem.x, problem.y, edges, starts, first, stop, shift, price or 0.0, space, best, links)
    path, layer = [chunks], layers - 1
    while path[-1]:
        path.append(int(edges.searchsorted(links[layer, path[-1]])))
        layer -= shift
    return problem.split_at(edges[path[::-1]])


@kernel
def _advance(
    x: Floats,
    y: Floats,
    edges: Rows,
    starts: Rows,
    first: int,
    stop: int,
    shift: int,
    price: float,
    space: Floats,
    best: Floats,
    links: Rows,
) -> None:
    """For each end and layer, add one segment to `best[layer]`, and link to the row where it starts."""
    width = space.shape[1]
    for end in range(first, stop):
        grow_slices(x, y, index(edges[end - 1]), index(edges[end]), end, space)
        latest = edges[starts[end] - 1] + 0.5
        # Of a fixed number of segments, the last can only end with the rows.
        for layer in range(len(links) - (shift if end < len(edges) - 1 else 0)):
            least, row = splat(np.inf), splat(0.0)
            for at in range(0, starts[end], DOUBLE_LANES):
                begins = load(space, FIRST_ROW * width + at)
                total = load(best, layer * width + at) + load(space, RESIDUAL * width + at)
                total = where_less(begins, latest, total, np.inf)
                row, least = where_less(total, least, begins, row), minimum(total, least)
            lowest = -lane_max(0.0 - least)
            best[layer + shift, end] = lowest + price
            links[layer, end] = -lane_max(0.0 - where_less(lowest, least, np.inf, row))


@kernel
def _leading_residuals(x: Floats, y: Floats, edges: Rows, space: Floats, residuals: Floats) -> None:
    """The residual of one line through the rows before each edge."""
    open_slices(edges[:1], index(LINE_PARTS), space)
    for end in range(1, len(edges)):
        grow_slices(x, y, index(edges[end - 1]), index(edges[end]), index(1), space)
        residuals[end] = space[RESIDUAL, 0]
