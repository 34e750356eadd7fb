"""Runs ACE on many pairs and row orders, eight at a time where they share their sorted values."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.measures.ace.alternation import PHI, THETA, alternate, start_linear
from gsquared.measures.ace.windows import ROWS_PER_SLOT, lay_windows
from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Floats, Ints, Keys, Rows
from gsquared.numerics.blas import one_blas_thread
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.matching import or_own_order
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty, element

MOST_ROWS_IN_LANES = 50_000  # beyond this, eight work spaces outgrow the cache
_FEWEST_TO_SHARE = 3


class Engine(NamedTuple):
    starts: Ints
    order: Rows  # for each column, the row at each sorted position
    position: Rows  # and the position of each row
    values: Floats  # sorted, with median 0 and variance 1
    means: Floats
    inverses: Floats  # for each column, its row of the inverse of its variable's correlation matrix
    layouts: Keys  # variables with equal keys have equal sorted values

    @classmethod
    def prepare(cls, block: Block, layouts: Keys | None = None) -> "Engine":
        order, ordered = block.sorted
        position, values, means = np.empty_like(order), np.empty_like(ordered), np.empty(len(order))
        _standardise(order, ordered, position, values, means)
        inverses = np.ones((len(order), block.widths.max() if block.has_sets else 1))
        for variable in np.flatnonzero(block.widths > 1) if block.has_sets else ():
            own = slice(*block.starts[variable : variable + 2])
            by_row = np.take_along_axis(values[own], position[own], axis=1) - means[own, None]
            with one_blas_thread():
                correlations = by_row @ by_row.T / block.n_rows
                inverses[own, : len(by_row)] = np.linalg.pinv(correlations, 1e-10, hermitian=True)
        layouts = np.arange(block.size, dtype=np.uint64) if layouts is None else layouts
        return cls(block.starts, order, position, values, means, inverses, layouts)

    def r_squared(self, pairs: Pairs, orders: Rows | None) -> Floats:
        draws = 1 if orders is None else len(orders)
        result = np.empty((pairs.size, draws))
        if result.size < _FEWEST_TO_SHARE or self.order.shape[1] > MOST_ROWS_IN_LANES:
            self._run(pairs, orders, np.arange(pairs.size), 1, result)
            return result
        x, y = self.layouts[pairs.x], self.layouts[pairs.y]
        queue = np.lexsort((y, x))
        x, y = x[queue], y[queue]
        group = np.concatenate([[0], ((x[1:] != x[:-1]) | (y[1:] != y[:-1])).cumsum()])
        shared = np.bincount(group)[group] * draws >= _FEWEST_TO_SHARE
        for some, lanes in (queue[shared], DOUBLE_LANES), (queue[~shared], 1):
            if len(some):
                self._run(pairs, orders, some, lanes, result)
        return result

    def transforms(self, pair: Pairs) -> tuple[float, Floats, Floats]:
        """One pair's R-squared, and its transforms by row: x's as (columns, rows), and y's."""
        result = np.empty((1, 1))
        work = self._run(pair, None, np.arange(1), 1, result)
        x, by_row = pair.x[0], self.position[self.starts[pair.y[0]]]
        width = self.starts[x + 1] - self.starts[x]
        return float(result[0, 0]), work[PHI : PHI + width, by_row], work[THETA, by_row]

    def _run(self, pairs: Pairs, orders: Rows | None, queue: Ints, lanes: int, result: Floats) -> Floats:
        rows, width = self.order.shape[1], self.inverses.shape[1]
        series = int(PHI) + width
        if lanes == 1:
            work, small = np.empty((series, rows)), np.empty((1, width))
        else:
            work, small = aligned_empty((series, rows, lanes), np.float64), np.empty((1, width, lanes))
        _fit_queue(
            *self,
            *pairs,
            or_own_order(orders),
            queue,
            work,
            work.reshape(series, -1),
            small,
            np.empty(((1 + width) * ROWS_PER_SLOT, rows)),
            np.empty((1 + width, rows + 1), np.int32),
            np.empty((width, rows * lanes), np.int32),
            np.empty(1 + width),
            result,
        )
        return work


@kernel
def _standardise(order: Rows, ordered: Floats, position: Rows, values: Floats, means: Floats) -> None:
    rows = order.shape[1]
    for column in range(len(order)):
        given, scaled = ordered[column], values[column]
        # Halves cannot overflow when subtracted, nor their ratios when squared.
        median, reach = given[rows // 2] / 2, given[rows - 1] / 2 - given[0] / 2
        total = squares = 0.0
        for place in range(rows):
            position[column, np.uint32(order[column, place])] = place
            scaled[place] = (given[place] / 2 - median) / reach if reach else 0.0
            total += scaled[place]
            squares += scaled[place] * scaled[place]
        mean = total / rows
        scale = 1 / math.sqrt(squares / rows - mean * mean) if reach else 0.0
        for place in range(rows):
            scaled[place] *= scale
        means[column] = mean * scale


@kernel
def _fit_queue(
    starts: Ints,
    order: Rows,
    position: Rows,
    values: Floats,
    means: Floats,
    inverses: Floats,
    layouts: Keys,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    queue: Ints,
    work: Floats,
    flat: Floats,
    small: Floats,
    table: Floats,
    ties: Rows,
    links: Rows,
    slot_means: Floats,
    result: Floats,
) -> None:
    """A job is one queued pair under one order. Consecutive jobs with the same layouts share the lanes."""
    rows, draws = order.shape[1], result.shape[1]
    lanes, jobs = flat.shape[1] // rows, len(queue) * draws
    first, laid_x, laid_y = index(0), index(0), index(0)
    while first < jobs:
        x, y = xs[queue[first // draws]], ys[queue[first // draws]]
        width, count = starts[x + 1] - starts[x], 1
        while count < lanes and first + count < jobs:
            pair = queue[(first + count) // draws]
            if layouts[xs[pair]] != layouts[x] or layouts[ys[pair]] != layouts[y]:
                break
            count += 1
        for slot in range(1 + width):
            variable, laid, column = (x, laid_x, starts[x] + slot - 1) if slot else (y, laid_y, starts[y])
            if first == 0 or layouts[variable] != layouts[laid]:
                lay_windows(values[column], table, ties, slot)
                slot_means[slot] = means[column]
        laid_x, laid_y = x, y
        for lane in range(lanes):
            job = first + min(lane, count - 1)
            pair, draw = queue[job // draws], job % draws
            x_column, y_column = starts[xs[pair]], starts[ys[pair]]
            for column in range(width):
                for place in range(rows):
                    row = np.uint32(order[x_column + column, place])
                    if orders.shape[1]:
                        row = np.uint32(orders[draw, row])
                    links[column, np.uint64(place * lanes + lane)] = position[y_column, row] * lanes + lane
        start_linear(work, flat, table, links, slot_means, inverses[starts[x] : starts[x + 1]], small)
        alternate(work, flat, table, ties, links, width, small)
        y_varies = table[0, 0] != table[0, rows - 1]
        for lane in range(count):
            job = first + lane
            result[queue[job // draws], job % draws] = max(element(small, lane), 0.0) * y_varies
        first += count
