"""Distance covariance of single columns in O(n log n), by one sweep along x with running totals over y."""

from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Pairs
from gsquared.measures.distance.centring import centring_weights
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.matching import in_order_of, or_own_order
from gsquared.numerics.shuffling import inverted
from gsquared.numerics.simd import aligned_empty, element
from gsquared.numerics.standardising import exact_scale
from gsquared.numerics.wide_tree import add_at, total_below, tree_size


def sweep_nanoseconds(rows: int) -> float:
    return 150 + 1.0 * rows * rows.bit_length()


class Lines(NamedTuple):
    """Sorted columns, each moved to its median and scaled by a power of two."""

    order: Rows
    position: Rows
    values: Floats  # by position
    reach: Floats  # by position: the sum of the distances to all the other values
    total: Floats  # of each column's `reach`
    scale: Floats  # what each column was multiplied by
    own_products: Floats  # what `products` gives for each column with itself
    weights: tuple[float, float]

    @classmethod
    def of(cls, order: Rows, ordered: Floats, unbiased: bool = False) -> "Lines":
        weights = centring_weights(order.shape[1], unbiased)
        by_position, by_column = np.empty((2, *order.shape)), np.empty((3, len(order)))
        _summarise(ordered, bool(unbiased), *weights, by_position, by_column)
        return cls(order, inverted(order), *by_position, *by_column, weights)  # type: ignore[call-arg]

    def products(self, pairs: Pairs, orders: Rows | None) -> Floats:
        """The sum over all entries of the product of the two centred distance matrices."""
        orders, rows = or_own_order(orders), self.order.shape[1]
        result, size = np.empty((pairs.size, len(orders))), (tree_size(rows),)
        scratch = np.empty(rows, np.int32), aligned_empty(size, np.int32), aligned_empty(size, np.float64)
        _sweep(*self[:5], *self.weights, *pairs, orders, *scratch, result)
        return result


@kernel
def _summarise(
    ordered: Floats, unbiased: bool, per_row: float, overall: float, by_position: Floats, by_column: Floats
) -> None:
    rows = ordered.shape[1]
    for column in range(len(ordered)):
        given, values, reach = ordered[column], by_position[0, column], by_position[1, column]
        # U-centring cancels the two outermost gaps exactly. Closing them keeps an outlier's rounding out.
        low, high = (given[1], given[rows - 2]) if unbiased else (given[0], given[rows - 1])
        scale = exact_scale(max(abs(low), abs(high)))
        median, whole, squares = given[rows // 2] * scale, 0.0, 0.0
        for place in range(rows):
            values[place] = min(max(given[place], low), high) * scale - median
            whole += values[place]
            squares += values[place] * values[place]
        before = total = reach_squares = 0.0
        for place in range(rows):
            reach[place] = (2 * place - rows) * values[place] + whole - 2 * before
            before += values[place]
            total += reach[place]
            reach_squares += reach[place] * reach[place]
        raw = 2 * (rows * squares - whole * whole)
        by_column[0, column], by_column[1, column] = total, scale
        by_column[2, column] = raw - 2 * per_row * reach_squares + overall * total * total


@kernel
def _sweep(
    order: Rows,
    position: Rows,
    values: Floats,
    reach: Floats,
    total: Floats,
    per_row: float,
    overall: float,
    xs: Ints,
    ys: Ints,
    orders: Rows,
    matched: Rows,
    counts: Rows,
    sums: Floats,
    result: Floats,
) -> None:
    """In the order of x, sum |dx| |dy| is twice the sum of x (|dy| to earlier rows - |dy| to later ones)."""
    rows = len(matched)
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        x_values, x_reach, y_values, y_reach = values[x], reach[x], values[y], reach[y]
        for draw in range(len(orders)):
            in_order_of(order[x], position[y], orders[draw], matched)
            for node in range(len(counts)):
                counts[node], sums[node] = 0, 0.0
            seen = raw = shared = 0.0
            for place in range(rows):
                at = index(matched[place])
                value, to_all = element(y_values, at), element(y_reach, at)
                lower, lower_sum = total_below(counts, rows, at), total_below(sums, rows, at)
                add_at(counts, rows, at, index(1))
                add_at(sums, rows, at, value)
                to_earlier = (2 * lower - place) * value + seen - 2 * lower_sum
                seen += value
                raw += x_values[place] * (2 * to_earlier - to_all)
                shared += x_reach[place] * to_all
            result[pair, draw] = 2 * (raw - per_row * shared) + overall * total[x] * total[y]
