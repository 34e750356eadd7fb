"""Scoring and testing what covariates leave of each pair."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.inference.adjusting import Adjuster, column_pairs, mean_over_columns
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import FeatureSet, PartialFit
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.score_tests.adjusted import AdjustedColumns, Evidence
from gsquared.score_tests.conditional import Given
from gsquared.score_tests.features import N_FEATURES
from gsquared.score_tests.levels import level_effects
from gsquared.score_tests.shares import Shares, mean_shares, shares
from gsquared.score_tests.terms import as_pvalue

_CAUTION = 1.15  # a mean of 1 / p is nearly a p-value, and this covers the rest
_LEAST_FREEDOM = 4
_CLUMPED, _VERY_CLUMPED = 2.0, 5.0  # the sum of two columns' standard errors
_WORTH_CHECKING = 1.0  # log evidence
_MOST_COPIED = 100_000_000  # bytes


class Conditioned(NamedTuple):
    """For each pair."""

    fit: PartialFit
    pvalue: Floats
    too_few_rows: Flags
    determined: Flags  # (2, pairs): the covariates all but fix x, or y


class ConditionalTest:
    def __init__(self, dataset: Dataset, feature_set: FeatureSet) -> None:
        self._block, self._design, self._feature_set = dataset.block, dataset.design, feature_set
        self._adjuster = Adjuster.of(dataset, feature_set)
        assert self._adjuster.covariates is not None
        subject, step = (
            dataset.design.series_of_rows(dataset.n_rows)
            if dataset.design.max_lag
            else (np.zeros(dataset.n_rows, np.int64), np.arange(dataset.n_rows))
        )
        self.comparison = Given(
            subject,
            step,
            self._adjuster.covariates.modifiers,
            feature_set == "curves",
            dataset.design.max_lag,
            None if dataset.design.max_lag else self._adjuster.covariates.cells,
        )

    @classmethod
    def of(cls, dataset: Dataset, feature_set: FeatureSet) -> "ConditionalTest":
        return dataset.remembered(("conditional", feature_set), partial(cls, dataset, feature_set))

    def run(self, pairs: Pairs, lags: Rows, tested: bool) -> Conditioned:
        """Of two sets, the fit is that of their most strongly related columns."""
        crossed, firsts = column_pairs(self._block, pairs)
        lags = lags if firsts is None else lags.repeat(np.diff(firsts, append=crossed.size))
        columns, local = self._adjuster.columns(self.comparison, crossed)
        # The sums behind the evidence also give a discrete column's shares.
        summed = columns.evidence(local) if tested or columns.discrete.any() else None
        freedom, ways = columns.freedom(local), self._both_ways(columns, crossed, local, lags, summed)
        mean, spread = np.array([way.mean for way in ways]), np.array([way.spread for way in ways])
        spread *= ~columns.discrete[[local.y, local.x]]
        evidence = np.zeros(crossed.size)
        if tested and summed:
            evidence = summed.log_evidence[np.arange(crossed.size), lags + self._design.max_lag]
            self._check_within_cells(columns, local, evidence)
        self._add_many_levels(columns, crossed, local, lags, freedom, mean, evidence)
        fit, determined = (
            PartialFit(ways[0].correlation, mean, spread),
            columns.determined[[local.x, local.y]],
        )
        if firsts is not None:
            unusable = determined.any(axis=0) | (freedom < _LEAST_FREEDOM)
            evidence = mean_over_columns(np.where(unusable, np.nan, evidence), firsts)
            weakness = np.where(unusable, 2, ((1 - mean) * (1 - spread)).min(axis=0))
            best = np.lexsort(
                (weakness, np.arange(len(firsts)).repeat(np.diff(firsts, append=crossed.size)))
            )[firsts]
            fit, freedom, determined = (
                PartialFit(*(part[..., best] for part in fit)),
                freedom[best],
                determined[:, best],
            )
        caution = _CAUTION if self.comparison.curves or firsts is not None else 1
        return Conditioned(
            fit, as_pvalue(np.nan_to_num(evidence), caution), freedom < _LEAST_FREEDOM, determined
        )

    def partial_residuals(self, pairs: Pairs, lags: Rows) -> Floats:
        """For pairs of columns, as (pairs, rows): what is left of y, with x's fitted effect put back.

        It is in y's normal scores, or in its standard deviations for a correlation, and on x's rows.
        """
        columns, local = self._adjuster.columns(self.comparison, pairs)
        slopes, n_rows = self._shares(columns, pairs, local, lags).slopes, self._block.n_rows
        found, features = np.full((pairs.size, n_rows), np.nan), {}
        for place, (x, own_x, own_y, lag) in enumerate(
            zip(pairs.x.tolist(), *local, lags.tolist(), strict=True)
        ):
            if x not in features:
                features = {x: self._adjuster.unadjusted(x)}
            raw = features[x]
            position = self.comparison.layout.position[raw.rows]
            y, adjusted = (
                columns[own_y].features(1, position + lag)[0],
                columns[own_x].features(N_FEATURES, position),
            )
            explained = np.einsum("ij,j->i", raw.values, columns[own_x].mixing @ slopes[place])
            explained -= np.einsum("ji,j->i", adjusted, slopes[place, : len(adjusted)])
            found[place, raw.rows] = np.where(y != 0, (y + explained) / columns[own_y].mixing[0, 0], np.nan)
        return found

    def _check_within_cells(self, columns: AdjustedColumns, pairs: Pairs, evidence: Floats) -> None:
        """Where the basis seems to have missed something of both columns, keep the weaker evidence."""
        if (cells := self.comparison.cells) is None:
            return
        clumping = (columns.clumping[pairs.x] + columns.clumping[pairs.y]) * (evidence > _WORTH_CHECKING)
        if len(doubted := np.flatnonzero((clumping > _CLUMPED) & (clumping <= _VERY_CLUMPED))):
            self._check(columns, pairs, doubted, cells.coarse, evidence)
        if len(doubted := np.flatnonzero(clumping > _VERY_CLUMPED)):
            self._check(columns, pairs, doubted, cells.fine, evidence)

    def _check(
        self, columns: AdjustedColumns, pairs: Pairs, doubted: Ints, cells: Ints, evidence: Floats
    ) -> None:
        copied = sum(columns[each].values.nbytes for each in pairs.take(doubted).renumbered()[0].tolist())
        for part in np.array_split(doubted, min(copied // _MOST_COPIED + 1, len(doubted))):
            used, local = pairs.take(part).renumbered()
            within = [columns[each].within(cells, self.comparison.layout.position) for each in used.tolist()]
            found = AdjustedColumns(within, self.comparison, columns.terms).evidence(local).log_evidence[:, 0]
            evidence[part] = np.minimum(evidence[part], np.nan_to_num(found).clip(_WORTH_CHECKING))

    def _both_ways(
        self, columns: AdjustedColumns, pairs: Pairs, local: Pairs, lags: Rows, summed: Evidence | None
    ) -> list[Shares]:
        if not self.comparison.curves:
            return [self._shares(columns, pairs, local, lags)] * 2
        n_rows, ways = self._block.n_rows, []
        whole = (lags == 0) & (columns.shared_rows(local) == n_rows)
        for side, way in enumerate([(pairs, local, lags), (pairs.swapped(), local.swapped(), -lags)]):
            known = whole & columns.discrete[way[1].y] & ~self._block.categorical[way[0].y]
            if summed is None or not known.any():
                ways.append(self._shares(columns, *way))
                continue
            correlations = summed.totals[:, columns.terms.with_first(side)].astype(np.float64) / n_rows
            ways.append(mean_shares(correlations, columns.freedom(local)))
            if not known.all():
                rest = self._shares(columns, way[0].take(~known), way[1].take(~known), way[2][~known])
                for into, part in zip(ways[-1], rest, strict=True):
                    into[~known] = part
        return ways

    def _shares(self, columns: AdjustedColumns, pairs: Pairs, local: Pairs, lags: Rows) -> Shares:
        responses = np.ones(len(columns.discrete), np.int64)
        if self.comparison.curves and (classes := self._block.categorical[pairs.y]).any():
            responses[local.y[classes]] = (_levels(self._block, pairs.y[classes]) - 1).clip(1, N_FEATURES)
        span = self.comparison.layout.spans[0]
        return shares(columns.adjusted, span, local, lags.astype(np.int64), responses, columns.freedom(local))

    def _add_many_levels(
        self,
        columns: AdjustedColumns,
        pairs: Pairs,
        local: Pairs,
        lags: Rows,
        freedom: Floats,
        mean: Floats,
        evidence: Floats,
    ) -> None:
        """A few features hold only part of such a category. Its levels' means hold the rest."""
        block, position = self._block, self.comparison.layout.position
        if not self.comparison.curves or not block.categorical.any():
            return
        for way, (xs, ys, own_ys) in enumerate([(*pairs, local.y), (*pairs.swapped(), local.x)]):
            for place in np.flatnonzero(_levels(block, xs) > N_FEATURES + 1).tolist():
                count = N_FEATURES if block.categorical[ys[place]] else 1
                residuals = columns[own_ys[place]].features(count, position + (1 - 2 * way) * lags[place]).T
                if (rows := (residuals[:, 0] != 0) & ~np.isnan(codes := block.stored[xs[place]])).any():
                    level = codes[rows].astype(np.int64)
                    share, own = level_effects(level, residuals[rows].astype(np.float64), freedom[place])
                    mean[way, place] = max(mean[way, place], share)
                    evidence[place] = np.logaddexp(np.nan_to_num(evidence[place]), own) - np.log(2)


def _levels(block: Block, columns: Ints) -> Ints:
    """Of each column that is a category, and 0 for the others."""
    levels = np.zeros(block.n_columns, np.int64)
    for column in np.unique(columns[block.categorical[columns]]).tolist():
        levels[column] = np.fmax.reduce(block.stored[column], initial=0) + 1
    return levels[columns]
