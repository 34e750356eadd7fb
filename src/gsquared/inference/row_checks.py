"""The score test that each pair needs, given what its rows are.

A pair's p-value is the larger of this one and its measure's ordinary one, so a check can only withhold a
discovery. That matters: whitening relates independent columns in a table that is sorted by their sum.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.diagnosis import Structure
from gsquared.inference.adjusting import Adjuster
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.measures.protocol import FeatureSet
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.groups import codes_of, edges_of
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.adjusted import AdjustedColumn, AdjustedColumns
from gsquared.score_tests.comparisons import Between, Comparison, Within
from gsquared.score_tests.features import N_FEATURES, block_features
from gsquared.score_tests.terms import as_pvalue, log_mean_exp

# A mean of 1 / p is nearly a p-value. This covers the rest, and what adjusting leaves behind.
_CAUTION = 1.3
_BETWEEN_WEIGHT = 0.35
# Subjects' totals give a variance that needs no model, but a test with only as many rows as subjects.
_SHORT_SUBJECT = 7  # rows, too few to fit a subject's memory
_ROWS_AT_A_TIME = 20  # enough to give the mean of all subjects
_FEWEST_CLUSTERS, _PLENTY_OF_CLUSTERS, _LONG_SUBJECT = 5, 30, 25


class Checked(NamedTuple):
    pvalue: Floats  # 0 for a pair that needs no check
    lag: Ints


class RowCheck:
    """The checks of one dataset."""

    def __init__(self, dataset: Dataset, adjuster: Adjuster) -> None:
        self._block, self._design, self._diagnosis = dataset.block, dataset.design, dataset.diagnosis
        self._adjuster = adjuster

    @classmethod
    def of(cls, dataset: Dataset, feature_set: FeatureSet) -> "RowCheck":
        return dataset.remembered(
            ("row check", feature_set), lambda: cls(dataset, Adjuster.of(dataset, feature_set))
        )

    def check(self, pairs: Pairs) -> Checked:
        checked, max_lag = Checked(np.zeros(pairs.size), np.zeros(pairs.size, np.int64)), self._design.max_lag
        for chosen, by_lag in self._evidence_by_lag(pairs):
            checked.pvalue[chosen] = as_pvalue(log_mean_exp(by_lag, np.ones(by_lag.shape[1])), _CAUTION)
            if max_lag:
                # A draw goes to the shortest lag.
                lags = np.arange(-max_lag, max_lag + 1)
                checked.lag[chosen] = lags[(by_lag - 1e-9 * np.abs(lags)).argmax(axis=1)]
        return checked

    def pvalues_by_lag(self, pair: Pairs) -> Floats | None:
        """One pair's p-value at each lag, before allowing for the search."""
        return next((as_pvalue(by_lag[0], _CAUTION) for _, by_lag in self._evidence_by_lag(pair)), None)

    def applies_to(self, pairs: Pairs) -> Flags:
        return np.logical_or.reduce([chosen for chosen, _ in self._plans(pairs)])

    @property
    def comparisons(self) -> list[Comparison]:
        """Those of a pair that has no clock."""
        return list(self._plans(Pairs.consecutive(0))[0][1])

    def _evidence_by_lag(self, pairs: Pairs) -> Iterator[tuple[Flags, Floats]]:
        max_lag = self._design.max_lag
        for chosen, weights in self._plans(pairs):
            if not (some := pairs.take(chosen)).size:
                continue
            evidence = np.full((some.size, 2 * max_lag + 1, len(weights)), np.nan)
            for place, comparison in enumerate(weights):
                lags = slice(max_lag - comparison.max_lag, max_lag + comparison.max_lag + 1)
                evidence[:, lags, place] = self._adjuster.log_evidence(comparison, some)
            yield chosen, _pooled(evidence, np.array(list(weights.values())))

    def _plans(self, pairs: Pairs) -> list[tuple[Flags, dict[Comparison, float]]]:
        """Which pairs are compared in which ways, and each way's weight."""
        found, structure = self._diagnosis, self._diagnosis.structure
        checked = found.both_dependent(pairs) | bool(self._design.max_lag)
        checked &= ~found.is_subject[pairs.x] & ~found.is_subject[pairs.y]
        with_clock = found.with_clock(pairs)
        if structure is Structure.SERIES:
            return [(checked & ~with_clock, {self._within: 1})]
        both_ways = {self._within: 1 - _BETWEEN_WEIGHT, self._between: _BETWEEN_WEIGHT}
        if structure is Structure.TIMES:
            return [(checked & ~with_clock, both_ways)]
        by_time = self._same_for_all_subjects[pairs.x] | self._same_for_all_subjects[pairs.y]
        enough = self._groups[-1] + 1 >= _FEWEST_CLUSTERS
        return [
            (checked & ~with_clock & ~by_time, both_ways),
            (checked & ~with_clock & by_time, {self._between_times: 1}),
            # Whether the subjects agree on how a column moved with the clock.
            (
                checked & with_clock & enough,
                {self._with_time: 1 - _BETWEEN_WEIGHT, self._between: _BETWEEN_WEIGHT},
            ),
        ]

    @lazy
    def _groups(self) -> Ints:
        design = self._design
        if design.subject is not None:
            return design.subject
        return (
            codes_of(design.time)
            if design.time is not None and design.times_repeat
            else np.zeros(self._block.n_rows, np.int64)
        )

    @lazy
    def _within(self) -> Comparison:
        count, panel = int(self._groups[-1]) + 1, self._diagnosis.structure is Structure.PANEL
        clustered = count >= _PLENTY_OF_CLUSTERS or (
            count >= _FEWEST_CLUSTERS and self._block.n_rows < _LONG_SUBJECT * count
        )
        serial = bool(self._design.max_lag) or not clustered or self._block.n_rows >= _SHORT_SUBJECT * count
        time = self._design.time
        shared = _shared_times(time, count) if panel and time is not None else None
        steps = self._design.series_of_rows(self._block.n_rows)[1]
        return Within(
            self._groups,
            steps,
            serial,
            shared_times=shared,
            clustered=clustered,
            max_lag=self._design.max_lag,
        )

    @lazy
    def _with_time(self) -> Comparison:
        return Within(self._groups, np.arange(self._block.n_rows), serial=False, clustered=True)

    @lazy
    def _between(self) -> Comparison:
        return self._between_times if self._diagnosis.structure is Structure.TIMES else Between(self._groups)

    @lazy
    def _between_times(self) -> Comparison:
        time = self._design.time
        return Between(self._groups if time is None else time, serial=True, max_lag=self._design.max_lag)

    @lazy
    def _same_for_all_subjects(self) -> Flags:
        """The variables that depend on the time alone, such as a national index in a panel of states."""
        block, time = self._block, self._design.time
        if time is None or self._diagnosis.structure is not Structure.PANEL:
            return np.zeros(block.size, np.bool_)
        order = time.argsort(kind="stable")
        firsts = edges_of(time[order])[:-1]

        def constant(values: Floats) -> bool:
            return not (np.fmax.reduceat(values, firsts) > np.fmin.reduceat(values, firsts)).any()

        return np.logical_and.reduceat(
            [constant(values[order]) for values in block.stored], block.starts[:-1]
        )


def _shared_times(time: Ints, n_subjects: int) -> Ints:
    """Times with few rows, as of irregular visits, join their neighbours. A lone row is its own mean."""
    _, place, sizes = np.unique(time, return_inverse=True, return_counts=True)
    fewest, joined, held, count = min(-(-n_subjects // 4), _ROWS_AT_A_TIME), [], 0, 0
    for size in sizes.tolist():
        joined.append(count)
        held += size
        if held >= fewest:
            held, count = 0, count + 1
    return np.array(joined)[place]


def tied_groups_pvalue(pair: Block, group: Ints, feature_set: FeatureSet) -> float:
    """The test of a complete pair whose rows come in groups that no column names."""
    between = Between(group)
    terms = between.terms(N_FEATURES if feature_set == "curves" else 1)
    both = [AdjustedColumn.of(block_features(pair, side, feature_set), between, terms) for side in (0, 1)]
    evidence = AdjustedColumns(both, between, terms).evidence(THE_PAIR).log_evidence
    return float(as_pvalue(np.nan_to_num(evidence), _CAUTION)[0, 0])


def _pooled(evidence: Floats, weights: Floats) -> Floats:
    """The weighted mean over the comparisons that could be made. With none there is no evidence."""
    if len(weights) == 1:
        return np.nan_to_num(evidence[..., 0])
    live = ~np.isnan(evidence)
    return log_mean_exp(np.where(live, evidence, 0), np.where(live, weights, 1e-300))
