"""What a summary needs to know about all the discoveries, in memory that does not grow with them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.measures.block import Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import get_measure
from gsquared.measures.shapes import (
    BY_GROUP,
    NEAR_DUPLICATE,
    NONE,
    OSCILLATING,
    SHAPES,
    SPREAD_ONLY,
    U_OR_HUMP,
)
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.screening.pair_scores import THIN, PairScores
from gsquared.screening.ranking import Ranking, Sort, capped
from gsquared.screening.runner import Runner
from gsquared.tables.code_like import looks_like_codes, names_a_code
from gsquared.tables.table import Kind

_HELD = 500  # of each shape, in each order
_WEAK = 0.1
_LOW_CORRELATION = 0.5
_CURVED = U_OR_HUMP, OSCILLATING, SPREAD_ONLY
_SORTS: tuple[Sort, Sort] = "statistic", "nonlinearity"
_BENT = "bent"  # a detail of the held pairs


class Overview:
    """How many discoveries have each shape, and the leading ones of each."""

    def __init__(self, measure: Measure, dataset: Dataset, alpha: float) -> None:
        self._measure, self._dataset, self._ranking = measure, dataset, Ranking(measure, alpha)
        self.counts = dict.fromkeys(SHAPES[NONE + 1 :], 0)
        self.bent = 0  # discoveries that are not monotonic, and whose correlations are low
        self.unscored: Counter[str] = Counter()  # by reason
        self.held = PairScores.blank(Pairs.consecutive(0), {})
        self.code_like = _code_like(dataset)
        self._cluster = np.arange(dataset.block.size)  # near-duplicates share a number

    def add(self, scores: PairScores, runner: Runner) -> None:
        failed = scores.take(~scores.scored)
        for reason, blamed in zip(failed.reason, (failed.culprit >= 0).tolist(), strict=True):
            self.unscored[f"on the rows that they share, a column {reason}" if blamed else reason] += 1
        found = scores.take(scores.qvalue <= self._ranking.alpha)
        if not self._measure.has_shapes:
            self.held = self._ranking.best([self._with_held(found)], _HELD * len(SHAPES))
            return
        found = replace(found, details=found.details | {_BENT: self._bent(found, runner)})
        self.bent += int(found.details[_BENT].sum())
        self._join(found.take((found.details["shape"] == NEAR_DUPLICATE) & self.may_headline(found)))
        both = self._with_held(found)
        kept = np.zeros(len(both), np.bool_)
        for code, shape in enumerate(self.counts, NONE + 1):
            self.counts[shape] += int((found.details["shape"] == code).sum())
            rows = np.flatnonzero(both.details["shape"] == code)
            for sort in _SORTS:
                kept[rows[self._leaders(both.take(rows), sort, None, _HELD)]] = True
        self.held = both.take(kept)

    def may_headline(self, scores: PairScores) -> Flags:
        """Not pairs that rest on a few rows, on numbers that may be codes, or on whose a row is."""
        diagnosis = self._dataset.diagnosis
        subjects = np.flatnonzero(diagnosis.is_subject & diagnosis.structured)
        left_out = {*self.code_like.tolist(), *subjects.tolist()} - {self._dataset.target}
        return (scores.remarks & THIN == 0) & scores.pairs.without(left_out)

    def clusters(self) -> list[Ints]:
        """Variables that are joined by a chain of near-duplicates, the largest cluster first."""
        order = self._cluster.argsort(kind="stable")
        every = np.split(order, np.flatnonzero(np.diff(self._cluster[order])) + 1)
        return sorted((each for each in every if len(each) > 1), key=lambda each: (-len(each), each[0]))

    def missed(self, count: int) -> PairScores:
        """The leading pairs that a correlation matrix would miss: bent ones, and those with a category."""
        pool = self._missed()
        if self.misses_much:
            pool = pool.take(pool.statistic >= _WEAK)
        bent = self._varied(pool.take(pool.details[_BENT]), "nonlinearity", count)
        grouped = self._varied(pool.take(~pool.details[_BENT]), "statistic", count)
        # A category with many levels explains much of everything, so those get a quarter of the places.
        taken = min(len(bent), count - min(len(grouped), count // 4))
        return PairScores.joined([bent.take(slice(taken)), grouped.take(slice(count - taken))])

    @property
    def misses_much(self) -> bool:
        return bool((self._missed().statistic >= _WEAK).any())

    def examples(self, count: int) -> PairScores:
        """The strongest pairs that may headline, with few columns in common."""
        return self._varied(self.held.take(self.may_headline(self.held)), "statistic", count)

    def strongest_distinct(self, count: int) -> PairScores:
        """The strongest pairs outside the clusters, with one pair for any two clusters."""
        ends = np.sort(self._cluster[np.array(self.held.pairs)], axis=0)
        apart = np.flatnonzero((ends[0] != ends[1]) & self.may_headline(self.held))
        ranked = apart[self._ranking.order(self.held.take(apart))]
        firsts = np.unique(ends[0, ranked] << 32 | ends[1, ranked], return_index=True)[1]
        return self.held.take(ranked[np.sort(firsts)[:count]])

    def _with_held(self, found: PairScores) -> PairScores:
        return PairScores.joined([self.held, found]) if len(self.held) else found

    def _bent(self, scores: PairScores, runner: Runner) -> Flags:
        """Pearson's r can be high where the ranks' is low, from a few extreme rows. Both must be low."""
        details = scores.details
        bent: Flags = np.isin(details["shape"], _CURVED) & (details["nonlinearity"] > details["r2"])
        for name in "pearson", "spearman":
            if len(left := np.flatnonzero(bent)):
                pairs, lags = scores.pairs.take(left), scores.lag[left]
                correlation = runner.statistics(get_measure(name), self._dataset, pairs, lags)
                bent[left] = ~(np.abs(correlation) >= _LOW_CORRELATION)
        return bent

    def _join(self, duplicates: PairScores) -> None:
        xs, ys = duplicates.pairs
        while (apart := self._cluster[xs] != self._cluster[ys]).any():
            xs, ys = xs[apart], ys[apart]
            first, second = np.sort(self._cluster[[xs, ys]], axis=0)
            np.minimum.at(self._cluster, second, first)
            while ((lower := self._cluster[self._cluster]) != self._cluster).any():
                self._cluster = lower

    def _missed(self) -> PairScores:
        held = self.held
        return held.take(
            (held.details[_BENT] | (held.details["shape"] == BY_GROUP)) & self.may_headline(held)
        )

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
        order = self._ranking.order(pool, key=marked_down)
        return capped(pool, order, self._dataset.whole, per_column)[:count]

    def _size(self, pool: PairScores, sort: Sort) -> Floats:
        return self._measure.evidence(pool.statistic if sort == "statistic" else pool.details[sort])


def _code_like(dataset: Dataset) -> Ints:
    if dataset.block.has_sets:
        return np.empty(0, np.int64)
    named = (
        variable
        for variable, column in enumerate(dataset.columns)
        if column.kind is Kind.NUMBER and names_a_code(column.name)
    )
    return np.array(
        [v for v in named if looks_like_codes(dataset.names[v], dataset.block.stored[v])], np.int64
    )
