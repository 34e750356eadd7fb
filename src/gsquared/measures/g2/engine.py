"""One direction of G-squared for a batch of pairs, on whichever kernel suits each."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2 import lanes, precise
from gsquared.measures.g2.cuts import Cuts, choose_cuts, smallest_slice
from gsquared.measures.g2.margins import normal_margins, raw_margins
from gsquared.numerics.arrays import Floats, Ints, Rows, Singles
from gsquared.numerics.matching import or_own_order

AUTO_PENALTIES = np.arange(1, 9) / 2


class Fits(NamedTuple):
    """Arrays of shape (pairs, orders)."""

    log_unexplained: Floats  # log2(1 - G2)
    r2: Floats


@dataclass(eq=False)
class Engine:
    """A block's columns, each ready to be the predictor (x of a pair) or the response (y)."""

    block: Block
    by_row: Floats
    ordered: Floats
    softening: Floats
    cuts: Cuts
    normal: bool

    @classmethod
    def prepare(cls, block: Block, normal: bool, max_cuts: int | None) -> "Engine":
        margins = normal_margins(block) if normal else raw_margins(block)
        return cls(block, *margins, choose_cuts(block.sorted.values, max_cuts), normal)

    def fit(self, pairs: Pairs, orders: Rows | None, penalty: float | str, best_only: bool) -> Fits:
        if not isinstance(penalty, str):
            return self._run(pairs, orders, penalty, penalty, best_only)
        chosen = self.automatic_penalty(pairs, orders)
        fits = Fits(np.empty(chosen.shape), np.empty(chosen.shape))
        for value in np.unique(chosen):
            for whole, part in zip(fits, self._run(pairs, orders, value, value, best_only), strict=True):
                np.copyto(whole, part, where=chosen == value)
        return fits

    def automatic_penalty(self, pairs: Pairs, orders: Rows | None) -> Floats:
        """The empirical Bayes choice for each pair and order. A draw goes to the smallest."""
        # Each cut's extra factor (2 pi / n)^(3/2), written as a penalty.
        extra = 3 * (1 - math.log(2 * math.pi) / math.log(self.block.rows))
        losses = np.stack(
            [self._run(pairs, orders, p + extra, p, False, marginal=True)[0] for p in AUTO_PENALTIES]
        )
        return AUTO_PENALTIES[losses.argmin(axis=0)]

    def best_edges(self, pair: Pairs, penalty: float) -> Ints:
        """The sorted positions that bound the slices of one pair's best slicing."""
        space = precise.workspace(self.cuts.edges.shape[1])
        self._run(pair, None, penalty, penalty, True, space=space)
        path = [int(self.cuts.chunks[pair.x[0]])]
        while path[-1]:
            path.append(int(space[1][1, path[-1]]))
        return self.cuts.edges[pair.x[0], path[::-1]].astype(np.int64)

    @cached_property
    def _single_precision(self) -> Singles:
        return self.by_row.astype(np.float32)

    def _run(
        self,
        pairs: Pairs,
        orders: Rows | None,
        penalty: float,
        prior_penalty: float,
        best_only: bool,
        *,
        marginal: bool = False,
        space: tuple[Floats, Rows] | None = None,
    ) -> Fits:
        rows, edges = self.block.rows, self.cuts.edges.shape[1]
        orders = or_own_order(orders)
        shape = pairs.size, len(orders)
        fits = Fits(np.full(shape, np.nan), np.empty(shape))
        weights = (max(rows ** (-value / 2), 1e-300) for value in (penalty, prior_penalty))
        job = (
            *(self.ordered, self.block.sorted.order, self.softening, *self.cuts),
            *(*pairs, orders, smallest_slice(rows), *weights, best_only),
        )
        suits_lanes = self.normal and rows <= lanes.MAX_ROWS and edges <= lanes.MAX_EDGES
        # Rounding could tip the choice between two penalties, so that choice is made in float64.
        if suits_lanes and not marginal and fits.r2.size >= lanes.MIN_LANES:
            patterns = self.block.ties.key
            queue = patterns[pairs.x].argsort(kind="stable")
            scratch = lanes.workspace(rows, edges)
            in_lanes: Any = self._single_precision, *job, patterns, queue, *scratch, *fits
            lanes.score_pairs(*in_lanes)
        one_by_one: Any = self.by_row, *job, np.empty(rows), *(space or precise.workspace(edges)), *fits
        precise.score_pairs(*one_by_one)
        return fits
