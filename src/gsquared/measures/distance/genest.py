"""The Cramer-von Mises statistic of Genest and Remillard (2004)."""

import math
from dataclasses import dataclass

from gsquared.measures.block import Block, Pairs
from gsquared.measures.distance.dense import Entry, Matrices, oversized_sets
from gsquared.measures.distance.line import Lines, sweep_nanoseconds
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.matching import find_runs
from gsquared.numerics.ranks import mid_ranks


@dataclass(frozen=True, kw_only=True)
class Genest(Measure[Lines | Matrices]):
    """n times the integrated squared gap between the empirical copula and the product of its margins."""

    name = "genest"
    good_for = "A rank test for broad trends, in single columns or sets"
    cost = "n log n; n^2 for sets"
    bounds = (0, math.inf)
    takes_sets = "both"
    converges = False
    rank_based = True
    light_ties = 1 / 20

    def nanoseconds(self, rows: int) -> float:
        return sweep_nanoseconds(rows)

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-9, 1e-15 * rows

    def objections(self, block: Block) -> dict[int, str]:
        return oversized_sets(block)

    def prepare(self, block: Block) -> Lines | Matrices:
        if block.has_sets:
            above = 1 - mid_ranks(block.sorted) / block.n_rows
            return Matrices.of(Entry.OVERLAP, above, block.starts)
        return Lines.of(block.sorted.order, find_runs(block.sorted).middle())

    def evaluate(self, prepared: Lines | Matrices, pairs: Pairs, orders: Rows | None) -> Floats:
        products = prepared.products(pairs, orders).clip(0)
        if isinstance(prepared, Matrices):
            return products / prepared.points.n_rows
        # Once centred, 1 - max(u, v) is minus half of |u - v|, and u is a rank over n.
        scales = prepared.scale[pairs.x] * prepared.scale[pairs.y]
        return products / (4.0 * prepared.order.shape[1] ** 3 * scales[:, None])
