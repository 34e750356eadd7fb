"""Hoeffding's D (Hoeffding 1948), times 30."""

from dataclasses import dataclass

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import reordering_kernel
from gsquared.numerics.matching import Runs, find_runs, in_order_of, or_own_order
from gsquared.numerics.quadrants import Scratch, count_quadrants, quadrant_scratch
from gsquared.numerics.simd import element


@dataclass(frozen=True, kw_only=True)
class Hoeffding(Measure[Runs]):
    """30 times the mean squared gap between the joint distribution function and the margins' product."""

    name = "hoeffding"
    good_for = "A rank test for broad trends, monotone or not, in data with few ties"
    cost = "n log n"
    bounds = (-2, 1)  # -0.5 without ties; the least is -59/32, at five rows
    rank_based = True
    light_ties = 1 / 50

    def nanoseconds(self, rows: int) -> float:
        return 150 + 0.7 * rows * rows.bit_length()

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-10, 1e-12

    def prepare(self, block: Block) -> Runs:
        return find_runs(block.sorted)

    def evaluate(self, prepared: Runs, pairs: Pairs, orders: Rows | None) -> Floats:
        orders = or_own_order(orders)
        result = np.empty((pairs.size, len(orders)))
        _hoeffding(prepared, *pairs, orders, quadrant_scratch(prepared.order.shape[1]), result)
        return result


@reordering_kernel
def _hoeffding(runs: Runs, xs: Ints, ys: Ints, orders: Rows, scratch: Scratch, result: Floats) -> None:
    order, position, start, stop, tied = runs
    matched, tree, quarters = scratch
    n = float(len(matched))  # its fifth power overflows an integer from 6,209 rows
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        x_start, x_stop, y_start, y_stop = start[x], stop[x], start[y], stop[y]
        for draw in range(len(orders)):
            in_order_of(order[x], position[y], orders[draw], matched)
            count_quadrants(matched, tied[x] | tied[y], x_stop, y_start, y_stop, tree, quarters)
            total = 0.0
            for place in range(len(matched)):
                # The other rows below this one: in x, in y and in both.
                at = matched[place]
                r = 0.5 * (x_start[place] + x_stop[place] - 1)
                s = 0.5 * (element(y_start, at) + element(y_stop, at) - 1)
                q = 0.25 * quarters[place]
                total += (n - 2) * (n - 3) * q * (q - 1) + (r - 1) * (s - 1) * (r * s - 2 * (n - 2) * q)
            result[pair, draw] = min(30 * total / (n * (n - 1) * (n - 2) * (n - 3) * (n - 4)), 1.0)
