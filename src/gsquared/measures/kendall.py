"""Kendall's tau-b."""

from dataclasses import dataclass

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.pearson import Spearman, normal_theory_holds
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.compiler import kernel
from gsquared.numerics.matching import Runs, find_runs, in_order_of, or_own_order
from gsquared.numerics.quadrants import Scratch, count_quadrants, quadrant_scratch


@dataclass(frozen=True, kw_only=True)
class Kendall(Measure[Runs]):
    """Concordant less discordant pairs of rows, over the geometric mean of each column's untied pairs."""

    name = "kendall"
    good_for = "Rising or falling curves, as the share of pairs of rows that agree; suits ties"
    cost = "n log n"
    bounds = (-1, 1)
    signed = True
    feature_set = "rank"
    rank_based = True
    tail_root = 1

    def nanoseconds(self, rows: int) -> float:
        return 150 + 0.6 * rows * rows.bit_length()

    def prepare(self, block: Block) -> Runs:
        return find_runs(block.sorted)

    def evaluate(self, prepared: Runs, pairs: Pairs, orders: Rows | None) -> Floats:
        orders = or_own_order(orders)
        result = np.empty((pairs.size, len(orders)))
        _tau(prepared, *pairs, orders, quadrant_scratch(prepared.order.shape[1]), result)
        return result

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        """The normal curve with the exact variance under ties. Tau's tails are Spearman's, to first order."""
        from scipy.special import erfc

        n, runs = float(block.n_rows), find_runs(block.sorted)
        # Over the signs of the differences between rows: their squares, and the products that share a row.
        squares = 2.0 * runs.start.sum(axis=1, dtype=np.int64)
        shared = ((2 * runs.middle() - n - 1) ** 2).sum(axis=1) / squares - 1
        variance = (4 * shared[pairs.x] * shared[pairs.y] / (n - 2) + 2) / (n * (n - 1))
        holds = normal_theory_holds(Spearman().prepare(block), pairs)
        return np.where(holds, erfc(np.abs(statistic) / np.sqrt(2 * variance)), np.nan)


@kernel
def _tau(runs: Runs, xs: Ints, ys: Ints, orders: Rows, scratch: Scratch, result: Floats) -> None:
    order, position, start, stop, tied = runs
    matched, tree, quarters = scratch
    rows = len(matched)
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        x_untied = y_untied = 0
        for place in range(rows):
            x_untied += start[x, place]
            y_untied += start[y, place]
        most = np.sqrt(float(x_untied) * float(y_untied))
        for draw in range(len(orders)):
            in_order_of(order[x], position[y], orders[draw], matched)
            count_quadrants(matched, tied[x] | tied[y], stop[x], start[y], stop[y], tree, quarters)
            # A concordant pair holds 4 quarters in all, a tied one 2 and a discordant one none.
            excess = -rows * (rows - 1)
            for place in range(rows):
                excess += quarters[place]
            result[pair, draw] = min(max(excess / (2 * most), -1.0), 1.0)
