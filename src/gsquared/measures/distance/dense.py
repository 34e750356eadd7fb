"""Products of centred n-by-n matrices that are never held: their entries are made a strip at a time."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from gsquared.measures.block import Block, Pairs
from gsquared.measures.distance.centring import centring_weights
from gsquared.measures.stepping import steps
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import intrinsic, kernel
from gsquared.numerics.logexp import exp2
from gsquared.numerics.simd import (
    DOUBLE_LANES,
    aligned_empty,
    element,
    lane_sum,
    load,
    minimum,
    splat,
    store,
    where_less,
)
from gsquared.numerics.standardising import padded_length

MOST_ROWS = 100_000
STRIP = 256  # columns of a matrix; a multiple of the vector's lanes
_PERMUTED_ELEMENTS, _LEAST_PERMUTED = 30_000, 8  # in one batch of reordered copies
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
    if block.rows <= MOST_ROWS:
        return {}
    reason = (
        f"is a set of columns, for which the limit is {MOST_ROWS:,} rows: {block.rows:,} would take about "
        f"{block.rows**2 / 1e9:,.0f} s for each statistic or permutation. Take a sample of the rows"
    )
    return dict.fromkeys(np.flatnonzero(block.widths > 1).tolist(), reason)


def near_origin(block: Block) -> Floats:
    """Each column moved to its median, and each variable as a whole scaled to a largest value near 1."""

    def rescaled(values: Floats) -> Floats:
        largest = np.maximum.reduceat(np.abs(values).max(axis=1), block.starts[:-1])
        return np.ldexp(values, -np.frexp(largest)[1].repeat(block.widths)[:, None])

    values, middle = rescaled(block.values), block.rows // 2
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
        points = Block(values, starts, np.zeros(len(values), np.bool_))
        shape, rows = (points.size, points.rows), points.rows
        if entry is Entry.OVERLAP:
            diagonals = np.multiply.reduceat(values, starts[:-1])
        else:
            diagonals = np.full(shape, float(entry is Entry.GAUSSIAN))
        whole, sums = padded(values), padded(diagonals)
        for span in strips(rows, len(values)):
            _add_row_sums(int(entry), whole, starts, rows, *span, sums)
        per_row, overall = centring_weights(rows, unbiased)
        shifts = per_row * sums[:, :rows] - overall / 2 * sums.sum(axis=1, keepdims=True)
        return cls(entry, points, shifts, np.zeros(shape) if unbiased else diagonals - 2 * shifts)

    def products(self, pairs: Pairs, orders: Rows | None) -> Floats:
        """The sum over all entries of the product of each pair's matrices."""
        if orders is None:
            own = np.arange(self.points.rows, dtype=np.int32)[None]
            return self._products(pairs, own, np.zeros(pairs.size, np.int64))[:, None]
        result = np.empty(pairs.size * len(orders))
        size = max(_PERMUTED_ELEMENTS // self.points.rows, _LEAST_PERMUTED)
        for first in range(0, len(result), size):
            which, draws = np.divmod(np.arange(first, min(first + size, len(result))), len(orders))
            result[first : first + size] = self._products(pairs.take(which), orders, draws)
        return result.reshape(pairs.size, -1)

    def _products(self, pairs: Pairs, orders: Rows, draws: Ints) -> Floats:
        """Each x, and each y in each of its orders, is laid out once, however many pairs it serves."""
        rows = self.points.rows
        xs, x_slots = np.unique(pairs.x, return_inverse=True)
        copies, y_slots = np.unique(pairs.y * len(orders) + draws, return_inverse=True)
        ys, y_slots = copies // len(orders), y_slots + len(xs)
        variables = np.concatenate([xs, ys])
        moved = np.concatenate([np.tile(np.arange(rows), (len(xs), 1)), orders[copies % len(orders)]])
        columns, starts = self.points.columns_of(variables)
        values = self.points.values.take(columns[:, None] * rows + moved.repeat(np.diff(starts), axis=0))
        moved += variables[:, None] * rows
        laid_out = padded(values), starts, padded(self.shifts.take(moved)), self.diagonals.take(moved)
        scratch, result = aligned_empty((len(variables), STRIP), np.float64), np.zeros(pairs.size)
        for span in strips(rows, len(values) + pairs.size // 4):
            _add_products(int(self.entry), *laid_out, x_slots, y_slots, *span, scratch, result)
        return result


@intrinsic
def _root(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        signature = ir.FunctionType(kind, [kind])
        root = cgutils.get_or_insert_function(builder.module, signature, f"llvm.sqrt.v{vector.lanes}f64")
        return builder.call(root, arguments)

    return vector(vector), generate


@kernel
def entries(entry: int, points: Floats, first: int, last: int, row: int, other: int) -> Any:
    """For the variable in columns `first` to `last`: `row` against a vector of rows from `other` on."""
    length = points.shape[1]
    if entry == _OVERLAP:
        product = splat(1.0)
        for column in range(first, last):
            product *= minimum(load(points, column * length + other), element(points, column * length + row))
        return product
    square = splat(0.0)
    for column in range(first, last):
        gap = load(points, column * length + other) - element(points, column * length + row)
        square += gap * gap
    if entry == _GAUSSIAN:
        return exp2(0.0 - square)
    return _root(square) if entry == _DISTANCE else square


@kernel
def _add_row_sums(
    entry: int, points: Floats, starts: Ints, rows: int, begin: int, end: int, sums: Floats
) -> None:
    """Each entry below the diagonal is made once, and counts for its row and for its column."""
    lanes = load(_LANE_NUMBERS, 0)
    for variable in range(len(sums)):
        first, last, totals = starts[variable], starts[variable + 1], sums[variable]
        for left in range(begin, end, STRIP):
            for row in range(left + 1, rows):
                across = splat(0.0)
                for other in range(left, min(left + STRIP, row), DOUBLE_LANES):
                    found = where_less(lanes, row - other, entries(entry, points, first, last, row, other), 0)
                    store(totals, other, load(totals, other) + found)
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
            for slot in range(len(scratch)):
                first, last, shift = starts[slot], starts[slot + 1], shifts[slot, row]
                for step in range(0, width, DOUBLE_LANES):
                    found = entries(entry, points, first, last, row, left + step)
                    centred = found - shift - load(shifts, slot * length + left + step)
                    store(scratch, slot * STRIP + step, where_less(lanes, width - step, centred, 0))
            for pair in range(len(xs)):
                x, y, total = xs[pair], ys[pair], splat(0.0)
                for step in range(0, width, DOUBLE_LANES):
                    total += load(scratch, x * STRIP + step) * load(scratch, y * STRIP + step)
                result[pair] += 2 * lane_sum(total)
                if width < STRIP:
                    result[pair] += diagonals[x, row] * diagonals[y, row]
