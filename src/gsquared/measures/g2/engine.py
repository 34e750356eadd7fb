"""One direction of G-squared for a batch of pairs, on whichever kernel suits each."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2 import lanes, precise
from gsquared.measures.g2.classes import Classes, number_classes
from gsquared.measures.g2.cuts import Cuts, choose_cuts, smallest_slice
from gsquared.measures.g2.gathering import NOT_SIDE_BY_SIDE, side_by_side
from gsquared.measures.g2.margins import normal_margins, raw_margins
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows, Singles
from gsquared.numerics.lazy import lazy
from gsquared.numerics.lines import MOST_TAME_ROWS
from gsquared.numerics.matching import or_own_order
from gsquared.numerics.standardising import largest_size, near_one

AUTO_PENALTIES = np.arange(1, 9) / 2
# Normal scores are softened more than this if there are only two or three, or half the rows share an end.
_HEAVY_TIES = 0.2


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

    @lazy
    def heavy_ties(self) -> bool:
        return self.normal and bool(np.count_nonzero(self.softening > _HEAVY_TIES))

    @lazy
    def holds_classes(self) -> Flags:
        """Raw margins keep to the paper, and take two values for numbers however they are coded."""
        if not self.heavy_ties and not np.count_nonzero(self.block.categorical):
            return self.block.categorical
        two = self.block.ties.distinct == 2
        return self.block.categorical | two if self.normal else self.block.categorical & ~two

    @lazy
    def has_levels(self) -> Flags:
        """Categories of more than two levels, even if these rows hold fewer: their order means nothing."""
        return self.block.categorical & (self.block.sorted.values[:, -1] > 1)

    @lazy
    def classes(self) -> Classes:
        return number_classes(self.block, self.holds_classes)

    @lazy
    def standardised(self) -> Floats:
        """The values themselves, with a mean of 0 and a variance of 1."""
        values = near_one(self.block.values, largest_size(self.block.sorted.values))
        values -= values.mean(axis=1, keepdims=True)
        return values / values.std(axis=1, keepdims=True)

    @lazy
    def on_normal_scores(self) -> "Engine":
        return Engine(self.block, *normal_margins(self.block), self.cuts, True)

    def fit(self, pairs: Pairs, orders: Rows | None, penalty: float | str, best_only: bool) -> Fits:
        fits = self._fit(pairs, orders, penalty, best_only)
        if self.heavy_ties and (tied := self.softening[pairs.y] > _HEAVY_TIES).any():
            fits.log_unexplained[tied] = _stretched(
                fits.log_unexplained[tied], fits.r2[tied], self.softening[pairs.y[tied], None]
            )
        return fits

    def _fit(self, pairs: Pairs, orders: Rows | None, penalty: float | str, best_only: bool) -> Fits:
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
        extra = 3 * (1 - math.log(2 * math.pi) / math.log(self.block.n_rows))
        losses = np.stack(
            [self._run(pairs, orders, p + extra, p, False, marginal=True)[0] for p in AUTO_PENALTIES]
        )
        return AUTO_PENALTIES[losses.argmin(axis=0)]

    def penalty_for(self, pair: Pairs, penalty: float | str) -> float:
        return float(self.automatic_penalty(pair, None)[0, 0] if isinstance(penalty, str) else penalty)

    def best_edges(self, pair: Pairs, penalty: float) -> Ints:
        """The sorted positions that bound the slices of one pair's best slicing."""
        space = precise.workspace(self.cuts.edges.shape[1])
        self._run(pair, None, penalty, penalty, True, space=space)
        path = [int(self.cuts.chunks[pair.x[0]])]
        while path[-1]:
            path.append(int(space[1][1, path[-1]]))
        return self.cuts.edges[pair.x[0], path[::-1]].astype(np.int64)

    @property
    def tame(self) -> bool:
        return self.normal and self.block.n_rows <= MOST_TAME_ROWS

    @lazy
    def _side_by_side(self) -> Singles:
        return side_by_side(self.by_row)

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
        rows, edges = self.block.n_rows, self.cuts.edges.shape[1]
        dense = orders is None and pairs.size > 2 * self.block.size
        orders = or_own_order(orders)
        fits = Fits(np.empty((pairs.size, len(orders))), np.empty((pairs.size, len(orders))))
        fits.log_unexplained.fill(np.nan)
        weights = max(rows ** (-penalty / 2), 1e-300), max(rows ** (-prior_penalty / 2), 1e-300)
        columns = self.by_row, self.ordered, self.block.sorted.order, self.softening, *self.cuts
        job = *columns, *pairs, orders, smallest_slice(rows), *weights, best_only, *fits
        suits_lanes = self.normal and rows <= lanes.MAX_ROWS and edges <= lanes.MAX_EDGES
        # Rounding could tip the choice between two penalties, so that choice is made in float64.
        if suits_lanes and not marginal and fits.r2.size >= lanes.MIN_LANES:
            patterns = self.block.ties.key
            queue = np.lexsort((pairs.x, patterns[pairs.x]))
            across = self._side_by_side if dense else NOT_SIDE_BY_SIDE
            in_lanes: Any = *job, across, patterns, queue, *lanes.workspace(rows, edges)
            lanes.score_pairs(*in_lanes)
            if not math.isnan(fits.log_unexplained.max()):
                return fits
        one_by_one: Any = *job, self.tame, np.empty(rows), *(space or precise.workspace(edges))
        precise.score_pairs(*one_by_one)
        return fits


def _stretched(log_unexplained: Floats, r2: Floats, softening: Floats) -> Floats:
    """Softening keeps even an exact fit under a ceiling. The upper half of that range is stretched to 1."""
    ceiling = 1 - (1 - r2) * (softening / (1 + softening)) ** (1 + softening)
    unexplained = np.exp2(log_unexplained)
    lift = (1 - ceiling) * np.maximum(2 * (1 - unexplained) / ceiling - 1, 0)
    return np.where(lift > 0, np.log2(np.maximum(unexplained - lift, 1e-300)), log_unexplained)
