"""Products of centred n-by-n matrices, made a strip at a time. Only small ones are ever held whole."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.distance.centring import centring_weights
from gsquared.measures.stepping import steps
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel, reordering_kernel
from gsquared.numerics.logexp import exp2
from gsquared.numerics.simd import (
    DOUBLE_LANES,
    aligned_empty,
    element,
    lane_sum,
    load,
    minimum,
    splat,
    square_root,
    store,
    where_less,
)
from gsquared.numerics.standardising import near_one, padded_length

MOST_ROWS = 100_000
STRIP = 256  # columns of a matrix; a multiple of the vector's lanes
_MOST_ROWS_HELD = 1000  # for permutations, which read a matrix in the cache faster than they could make it
_COPIES = 8  # of y, each in its own order, that share the making of x's entries
_LANE_NUMBERS = np.arange(float(DOUBLE_LANES))


class Entry(IntEnum):
    """What the matrix holds for two rows."""

    SQUARE = 0  # their squared distance
    DISTANCE = 1
    GAUSSIAN = 2  # two to the power of minus their squared distance
    OVERLAP = 3  # the product, over the columns, of the smaller value


_DISTANCE, _GAUSSIAN, _OVERLAP = int(Entry.DISTANCE), int(Entry.GAUSSIAN), int(Entry.OVERLAP)


def oversized_sets(block: Block) -> dict[int, str]:
    """An objection to each set of columns, if there are too many rows to compare every two."""
    if block.n_rows <= MOST_ROWS:
        return {}
    reason = (
        f"is a set of columns, for which the limit is {MOST_ROWS:,} rows: {block.n_rows:,} would take about "
        f"{block.n_rows**2 / 1e9:,.0f} s for each statistic or permutation. Take a sample of the rows"
    )
    return dict.fromkeys(np.flatnonzero(block.widths > 1).tolist(), reason)


def near_origin(block: Block) -> Floats:
    """Each column moved to its median, and each variable as a whole scaled to a largest value near 1."""

    def rescaled(values: Floats) -> Floats:
        largest = np.maximum.reduceat(np.abs(values).max(axis=1), block.starts[:-1])
        return near_one(values, largest.repeat(block.widths)[:, None])

    values, middle = rescaled(block.values), block.n_rows // 2
    return rescaled(values - np.partition(values, middle, axis=1)[:, middle, None])


def padded(values: Floats) -> Floats:
    """A copy whose rows are filled up with zeros to a whole number of vectors."""
    rows = values.shape[1]
    copy = aligned_empty((len(values), padded_length(rows)), np.float64)
    copy[:, :rows], copy[:, rows:] = values, 0
    return copy


def strips(rows: int, matrices: int) -> Iterator[tuple[int, int]]:
    """Spans of the matrices' columns, in whole strips, each short enough to be one call of a kernel."""
    for span in steps(-(-rows // STRIP), 0.5 * STRIP * rows * matrices):
        yield span.start * STRIP, min(span.stop * STRIP, rows)


class Matrices(NamedTuple):
    """One centred matrix for each variable."""

    entry: Entry
    points: Block
    shifts: Floats  # (variables, rows): centring takes shifts[i] + shifts[j] from entry (i, j)
    diagonals: Floats  # (variables, rows), centred

    @classmethod
    def of(cls, entry: Entry, values: Floats, starts: Ints, unbiased: bool = False) -> "Matrices":
        points = Block.of_columns(values, starts)
        shape, rows = (points.size, points.n_rows), points.n_rows
        if entry is Entry.OVERLAP:
            diagonals = np.multiply.reduceat(values, starts[:-1])
        else:
            diagonals = np.full(shape, float(entry is Entry.GAUSSIAN))
        whole, sums, strip = padded(values), padded(diagonals), aligned_empty((STRIP,), np.float64)
        for span in strips(rows, len(values)):
            _add_row_sums(int(entry), whole, starts, rows, *span, strip, sums)
        per_row, overall = centring_weights(rows, unbiased)
        shifts = per_row * sums[:, :rows] - overall / 2 * sums.sum(axis=1, keepdims=True)
        return cls(entry, points, shifts, np.zeros(shape) if unbiased else diagonals - 2 * shifts)

    def products(self, pairs: Pairs, orders: Rows | None) -> Floats:
        """The sum over all entries of the product of each pair's matrices."""
        if orders is None:
            return self._own_products(pairs)[:, None]
        result = np.empty((pairs.size, len(orders)))
        for x, y, found in zip(*pairs, result, strict=True):
            if self.points.n_rows <= _MOST_ROWS_HELD:
                _permuted_products(self._whole(x), self._whole(y), orders, found)
                continue
            for first in range(0, len(orders), _COPIES):
                some = orders[first : first + _COPIES]
                against_x = Pairs(np.zeros(len(some), np.int64), np.arange(1, len(some) + 1))
                found[first : first + _COPIES] = self._reordered(x, y, some)._own_products(against_x)
        return result

    def _whole(self, variable: int) -> Floats:
        rows, points = self.points.n_rows, padded(self.points.variable(variable))
        whole = np.empty((rows, rows))
        _write_out(int(self.entry), points, self.shifts[variable], np.empty(STRIP), whole)
        np.fill_diagonal(whole, self.diagonals[variable])
        return whole

    def _reordered(self, x: int, y: int, orders: Rows) -> "Matrices":
        """x, and then a copy of y in each order."""
        rows, x_values, y_values = self.points.n_rows, self.points.variable(x), self.points.variable(y)
        values = np.vstack([x_values, y_values.take(orders, axis=1).swapaxes(0, 1).reshape(-1, rows)])
        starts = np.concatenate([[0], np.arange(len(x_values), len(values) + 1, len(y_values))])
        by_row = (np.vstack([part[x], part[y].take(orders)]) for part in (self.shifts, self.diagonals))
        return Matrices(self.entry, Block.of_columns(values, starts), *by_row)

    def _own_products(self, pairs: Pairs) -> Floats:
        points = self.points
        laid_out = padded(points.values), points.starts, padded(self.shifts), self.diagonals
        scratch, result = aligned_empty((points.size * STRIP,), np.float64), np.zeros(pairs.size)
        for span in strips(points.n_rows, len(points.values) + pairs.size // 4):
            _add_products(int(self.entry), *laid_out, *pairs, *span, scratch, result)
        return result


@kernel
def fill_strip(
    entry: int, points: Floats, first: int, last: int, row: int, left: int, strip: Floats, at: int
) -> None:
    """Write one row's part of a strip, up to the diagonal, for the variable in columns `first` to `last`."""
    length, width = points.shape[1], min(STRIP, row - left)
    for step in range(0, width, DOUBLE_LANES):
        store(strip, at + step, entry == _OVERLAP)
    for column in range(first, last):
        own, others = element(points, column * length + row), column * length + left
        if entry == _OVERLAP:
            for step in range(0, width, DOUBLE_LANES):
                store(strip, at + step, load(strip, at + step) * minimum(load(points, others + step), own))
        else:
            for step in range(0, width, DOUBLE_LANES):
                gap = load(points, others + step) - own
                store(strip, at + step, load(strip, at + step) + gap * gap)
    if entry == _GAUSSIAN:
        for step in range(0, width, DOUBLE_LANES):
            store(strip, at + step, exp2(0.0 - load(strip, at + step)))
    elif entry == _DISTANCE:
        for step in range(0, width, DOUBLE_LANES):
            store(strip, at + step, square_root(load(strip, at + step)))


@kernel
def _add_row_sums(
    entry: int, points: Floats, starts: Ints, rows: int, begin: int, end: int, strip: Floats, sums: Floats
) -> None:
    """Each entry below the diagonal is made once, and counts for its row and for its column."""
    lanes = load(_LANE_NUMBERS, 0)
    for variable in range(len(sums)):
        first, last, totals = starts[variable], starts[variable + 1], sums[variable]
        for left in range(begin, end, STRIP):
            for row in range(left + 1, rows):
                fill_strip(entry, points, first, last, row, left, strip, index(0))
                across, width = splat(0.0), min(STRIP, row - left)
                for step in range(0, width, DOUBLE_LANES):
                    found = where_less(lanes, width - step, load(strip, step), 0)
                    store(totals, left + step, load(totals, left + step) + found)
                    across += found
                totals[row] += lane_sum(across)


@kernel
def _add_products(
    entry: int,
    points: Floats,
    starts: Ints,
    shifts: Floats,
    diagonals: Floats,
    xs: Ints,
    ys: Ints,
    begin: int,
    end: int,
    scratch: Floats,
    result: Floats,
) -> None:
    lanes, length = load(_LANE_NUMBERS, 0), points.shape[1]
    for left in range(begin, end, STRIP):
        for row in range(left, diagonals.shape[1]):
            width = min(STRIP, row - left)
            for slot in range(len(shifts)):
                fill_strip(entry, points, starts[slot], starts[slot + 1], row, left, scratch, slot * STRIP)
                shift = shifts[slot, row]
                for step in range(0, width, DOUBLE_LANES):
                    at = slot * STRIP + step
                    centred = load(scratch, at) - shift - load(shifts, slot * length + left + step)
                    store(scratch, at, where_less(lanes, width - step, centred, 0))
            for pair in range(len(xs)):
                x, y, total = xs[pair], ys[pair], splat(0.0)
                for step in range(0, width, DOUBLE_LANES):
                    total += load(scratch, x * STRIP + step) * load(scratch, y * STRIP + step)
                result[pair] += 2 * lane_sum(total)
                if width < STRIP:
                    result[pair] += diagonals[x, row] * diagonals[y, row]


@kernel
def _write_out(entry: int, points: Floats, shifts: Floats, strip: Floats, whole: Floats) -> None:
    for row in range(len(whole)):
        for left in range(0, row, STRIP):
            fill_strip(entry, points, index(0), len(points), row, left, strip, index(0))
            for other in range(left, min(left + STRIP, row)):
                whole[row, other] = whole[other, row] = strip[other - left] - shifts[row] - shifts[other]


@reordering_kernel
def _permuted_products(x: Floats, y: Floats, orders: Rows, result: Floats) -> None:
    rows = len(x)
    for draw in range(len(orders)):
        order, total = orders[draw], 0.0
        for row in range(rows):
            x_row, y_row, below = row * rows, order[row] * rows, 0.0
            for other in range(row):
                below += element(x, x_row + other) * element(y, y_row + order[other])
            total += 2 * below + element(x, x_row + row) * element(y, y_row + order[row])
        result[draw] = total
