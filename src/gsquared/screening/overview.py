"""What a summary needs to know about all the discoveries, in memory that does not grow with them."""

from collections import Counter

import numpy as np

from gsquared.dataset.tile import Tile
from gsquared.measures.block import Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import BY_GROUP, NONE, OSCILLATING, SHAPES, SPREAD_ONLY, U_OR_HUMP
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.ranking import Ranking, Sort, capped
from gsquared.screening.selection import of_shapes

_HELD = 500  # of each shape, in each order
_WEAK = 0.1
_CURVED = U_OR_HUMP, OSCILLATING, SPREAD_ONLY
_SORTS: tuple[Sort, Sort] = "statistic", "nonlinearity"


class Overview:
    """How many discoveries have each shape, and the leading ones of each."""

    def __init__(self, measure: Measure, whole: Tile, alpha: float) -> None:
        self._measure, self._whole, self._ranking = measure, whole, Ranking(measure, alpha)
        self.counts = dict.fromkeys(SHAPES[NONE + 1 :], 0)
        self.bent = 0  # discoveries that are not monotonic, and that one line explains less than half of
        self.unscored: Counter[str] = Counter()  # by reason
        self.held = PairScores.blank(Pairs.consecutive(0), {})

    def add(self, scores: PairScores) -> None:
        failed = scores.take(~scores.scored)
        for reason, blamed in zip(failed.reason, (failed.culprit >= 0).tolist(), strict=True):
            self.unscored[f"on the rows that they share, a column {reason}" if blamed else reason] += 1
        found = scores.take(scores.qvalue <= self._ranking.alpha)
        both = PairScores.joined([self.held, found]) if len(self.held) else found
        if not self._measure.has_shapes:
            self.held = self._ranking.best([both], _HELD * len(SHAPES))
            return
        self.bent += int(_bent(found).sum())
        kept = np.zeros(len(both), np.bool_)
        for code, shape in enumerate(self.counts, NONE + 1):
            self.counts[shape] += int((found.details["shape"] == code).sum())
            rows = np.flatnonzero(both.details["shape"] == code)
            for sort in _SORTS:
                kept[rows[self._leaders(both.take(rows), sort, None, _HELD)]] = True
        self.held = both.take(kept)

    def missed(self, count: int) -> PairScores:
        """The leading pairs that a correlation matrix would miss: bent ones, and those with a category."""
        pool = self.held.take(_missed(self.held))
        if self.misses_much:
            pool = pool.take(pool.statistic >= _WEAK)
        bent = self._varied(pool.take(_bent(pool)), "nonlinearity", count)
        grouped = self._varied(pool.take(~_bent(pool)), "statistic", count)
        # A category with many levels explains much of everything, so those get a quarter of the places.
        taken = min(len(bent), count - min(len(grouped), count // 4))
        return PairScores.joined([bent.take(slice(taken)), grouped.take(slice(count - taken))])

    @property
    def misses_much(self) -> bool:
        return bool((self.held.statistic[_missed(self.held)] >= _WEAK).any())

    def examples(self, shape: str | None, count: int, shown: PairScores | None = None) -> PairScores:
        """The leading pairs of one shape, or of all. Those already `shown` give way, if there are others."""
        pool = of_shapes(self.held, (shape,) if shape else ())
        if shown is not None:
            fresh = ~np.isin(pool.identities, shown.identities)
            pool = pool.take(fresh) if fresh.sum() >= count else pool
        return self._varied(pool, _SORTS[shape is not None and SHAPES.index(shape) in _CURVED], count)

    def _varied(self, pool: PairScores, sort: Sort, count: int) -> PairScores:
        """Leading pairs that share as few columns as can be, without reaching far down the ranking."""
        ranked = self._leaders(pool, sort, None, _HELD)
        size = self._size(pool, sort)[ranked].clip(0)
        near = pool.take(ranked[size >= size[:count].min(initial=1) / 2])
        for per_column in 1, 2, 3, None:
            if len(chosen := self._leaders(near, sort, per_column, count)) == count:
                break
        return near.take(chosen)

    def _leaders(self, pool: PairScores, sort: Sort, per_column: int | None, count: int) -> Ints:
        """A score from few rows owes more to luck, so each is marked down by its own uncertainty."""
        marked_down = np.fmax(self._size(pool, sort) * (1 - 3 / np.sqrt(pool.n)).clip(0.05), -np.inf)
        return capped(pool, self._ranking.order(pool, key=marked_down), self._whole, per_column)[:count]

    def _size(self, pool: PairScores, sort: Sort) -> Floats:
        return self._measure.evidence(pool.statistic if sort == "statistic" else pool.details[sort])


def _missed(scores: PairScores) -> Flags:
    return _bent(scores) | (scores.details["shape"] == BY_GROUP)


def _bent(scores: PairScores) -> Flags:
    details = scores.details
    return np.isin(details["shape"], _CURVED) & (details["nonlinearity"] > details["r2"])
