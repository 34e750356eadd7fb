"""Chatterjee's xi (Chatterjee 2021)."""

import math
from dataclasses import dataclass

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.matching import Runs, find_runs, in_order_of, or_own_order
from gsquared.numerics.simd import element

_LIGHT_TIES = 0.01  # the share of the rows that repeat an earlier value
_FEWEST_ROWS_FOR_THEORY = 100
# Of the null distribution, times sqrt(n): that of |u - v|, double-centred and negated, for uniform u and v.
_SKEWNESS = 90**1.5 / 1890


@dataclass(frozen=True, kw_only=True)
class Xi(Measure[Runs]):
    """How little the rank of y jumps between neighbours in x, averaged over all orders of tied x."""

    name = "xi"
    good_for = "How nearly y is a function of x, however wiggly; not symmetric"
    cost = "n log n"
    bounds = (-1, 1)
    symmetric = False
    rank_based = True

    def nanoseconds(self, rows: int) -> float:
        return 100 + 2.0 * rows

    def prepare(self, block: Block) -> Runs:
        return find_runs(block.sorted)

    def evaluate(self, prepared: Runs, pairs: Pairs, orders: Rows | None) -> Floats:
        orders, rows = or_own_order(orders), prepared.order.shape[1]
        result = np.empty((pairs.size, len(orders)))
        scratch = np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty((rows + 2, 3))
        _xi(prepared, *pairs, orders, scratch, result)
        return result

    def nearly_untied(self, block: Block) -> Flags:
        return block.n_rows - block.ties.distinct <= _LIGHT_TIES * block.n_rows

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        """A gamma curve with the null's variance and skewness. The usual normal one is too light."""
        from scipy.special import gammaincc

        n, untied = block.n_rows, self.nearly_untied(block)
        holds = untied[pairs.x] & untied[pairs.y] & (n >= _FEWEST_ROWS_FOR_THEORY)
        deviation = math.sqrt((n - 2) * (4 * n - 7) / (10 * (n - 1) ** 2 * (n + 1)))
        shape, pvalues = 4 * n / _SKEWNESS**2, np.full(pairs.size, np.nan)
        pvalues[holds] = gammaincc(shape, (shape + statistic[holds] / deviation * math.sqrt(shape)).clip(0))
        return pvalues


@reordering_kernel
def _xi(
    runs: Runs, xs: Ints, ys: Ints, orders: Rows, scratch: tuple[Rows, Rows, Floats], result: Floats
) -> None:
    order, position, start, stop, tied = runs
    matched, run_of, totals = scratch
    rows = len(matched)
    for pair in range(len(xs)):
        x, y = xs[pair], ys[pair]
        ranks, spread = stop[y], 0.0
        for place in range(rows):
            spread += float(start[y, place]) * (rows - start[y, place])
        for draw in range(len(orders)):
            in_order_of(order[x], position[y], orders[draw], matched)
            if tied[x]:
                jumps = _mean_jumps(matched, start[x], stop[x], ranks, run_of, totals)
            else:
                if tied[y]:
                    for place in range(rows):
                        matched[place] = element(ranks, matched[place])
                whole = 0
                for place in range(rows - 1):
                    whole += abs(matched[place + 1] - matched[place])
                jumps = float(whole)
            result[pair, draw] = 1 - rows * jumps / (2 * spread)


_SHARE, _COUNT, _RANKS = 0, 1, 2


@kernel
def _mean_jumps(matched: Rows, x_start: Rows, x_stop: Rows, ranks: Rows, run_of: Rows, runs: Floats) -> float:
    """The expected sum of the jumps, when each run of equal x comes in a random order.

    Two rows of a run of t are neighbours with chance 2 / t, and rows of adjacent runs of s and t with chance
    1 / (s t). Going up y, each run keeps the count and the rank sum of its rows so far.
    """
    last = 0
    for place in range(len(matched)):
        last += x_start[place] == place
        run_of[np.uint32(matched[place])] = last
        runs[last, _SHARE] = 1 / (x_stop[place] - x_start[place])
    runs[0, _SHARE] = runs[last + 1, _SHARE] = 0.0
    for run in range(last + 2):
        runs[run, _COUNT] = runs[run, _RANKS] = 0.0
    total = 0.0
    for place in range(len(matched)):
        rank, own = ranks[place], np.uint32(run_of[place])
        before, after = np.uint32(own - 1), np.uint32(own + 1)
        within = runs[own, _COUNT] * rank - runs[own, _RANKS]
        back = (runs[before, _COUNT] * rank - runs[before, _RANKS]) * runs[before, _SHARE]
        ahead = (runs[after, _COUNT] * rank - runs[after, _RANKS]) * runs[after, _SHARE]
        total += (2 * within + back + ahead) * runs[own, _SHARE]
        runs[own, _COUNT] += 1
        runs[own, _RANKS] += rank
    return total
