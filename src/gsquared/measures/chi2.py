"""Pearson's chi-squared statistic on a grid of the ranks."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from gsquared.measures.block import Block, Pairs
from gsquared.measures.options import require_count, require_number
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Codes, Floats, Ints, Rows
from gsquared.numerics.compiler import index, kernel
from gsquared.numerics.matching import or_own_order
from gsquared.numerics.sorting import run_end

_MOST_BINS, _MOST_DEFAULT_BINS, _ROWS_PER_CELL = 256, 10, 5
# Tables this full and this large follow the chi-squared distribution far into the tail.
_FORMULA_ROWS_PER_CELL, _FORMULA_FREEDOM = 50, 9


class Binned(NamedTuple):
    codes: Codes  # (columns, rows)
    sizes: Floats  # (columns, bins)


@dataclass(frozen=True, kw_only=True)
class ChiSquared(Measure[Binned]):
    """Chi-squared on `bins` by `bins` cells of equal rank width. Equal values share their mid-rank's bin."""

    bins: int | None = None

    name = "chi2"
    good_for = "The classical test on a grid of the ranks; a baseline"
    cost = "n log n"
    bounds = (0, math.inf)
    converges = False
    rank_based = True

    def __post_init__(self) -> None:
        require_count("bins", self.bins, 2, optional=True)
        require_number("bins", self.bins or 2, 2, _MOST_BINS)

    def nanoseconds(self, rows: int) -> float:
        return 30 + 0.7 * rows + self._bins_for(rows) ** 2

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-10, 1e-13 * rows

    def prepare(self, block: Block) -> Binned:
        bins = self._bins_for(block.n_rows)
        binned = Binned(np.empty(block.values.shape, np.uint8), np.zeros((block.size, bins)))
        _bin(*block.sorted, *binned)
        return binned

    def evaluate(self, prepared: Binned, pairs: Pairs, orders: Rows | None) -> Floats:
        orders = or_own_order(orders)
        result, cells = np.empty((pairs.size, len(orders))), np.empty(prepared.sizes.shape[1] ** 2, np.int32)
        _score(*prepared, *pairs, orders, cells, result)
        return result

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        sizes = self.prepare(block).sizes
        steps, smallest = (sizes > 0).sum(axis=1) - 1, sizes.min(axis=1, where=sizes > 0, initial=np.inf)
        freedom = steps[pairs.x] * steps[pairs.y]
        full = smallest[pairs.x] * smallest[pairs.y] >= _FORMULA_ROWS_PER_CELL * block.n_rows
        return np.where(full & (freedom >= _FORMULA_FREEDOM), chdtrc(freedom, statistic), np.nan)

    def _bins_for(self, rows: int) -> int:
        return int(self.bins or min(max(math.isqrt(rows // _ROWS_PER_CELL), 2), _MOST_DEFAULT_BINS))


@kernel
def _bin(order: Rows, ordered: Floats, codes: Codes, sizes: Floats) -> None:
    rows, bins = order.shape[1], sizes.shape[1]
    for column in range(len(order)):
        start = 0
        while start < rows:
            stop = run_end(ordered[column], index(start))
            code = (start + stop) * bins // (2 * rows)
            for place in range(start, stop):
                codes[column, np.uint32(order[column, place])] = code
            sizes[column, code] += stop - start
            start = stop


@kernel
def _score(
    codes: Codes, sizes: Floats, xs: Ints, ys: Ints, orders: Rows, cells: Rows, result: Floats
) -> None:
    rows, bins = codes.shape[1], sizes.shape[1]
    for pair in range(len(xs)):
        x, y, x_sizes, y_sizes = codes[xs[pair]], codes[ys[pair]], sizes[xs[pair]], sizes[ys[pair]]
        for draw in range(len(orders)):
            for cell in range(len(cells)):
                cells[cell] = 0
            for row in range(rows):
                other = np.uint32(orders[draw, row]) if orders.shape[1] else np.uint32(row)
                cells[np.uint32(x[row] * bins + y[other])] += 1
            total = 0.0
            for across in range(bins):
                for down in range(bins):
                    product = x_sizes[across] * y_sizes[down]
                    gap = float(cells[np.uint32(across * bins + down)]) * rows - product
                    total += gap * gap / max(product, 1.0)
            result[pair, draw] = total / rows
