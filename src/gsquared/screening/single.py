"""The test of one pair, and what can be asked of it afterwards."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsquared.dataset.batches import as_scored
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.tied_groups import grouping_variables
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.inference.intervals import (
    ConfidenceInterval,
    confidence_interval,
    half_sample_statistics,
    halving,
)
from gsquared.inference.nulls import PermutationNull, check_permutable, permutation_null, structured_null
from gsquared.inference.options import MAX_RESAMPLES, NullOptions
from gsquared.inference.permutation import simulate
from gsquared.inference.row_checks import RowCheck
from gsquared.measures.block import THE_PAIR, Block
from gsquared.measures.protocol import ONE_WAY, ColumnKinds, Measure
from gsquared.numerics.arrays import Floats
from gsquared.numerics.groups import codes_of
from gsquared.numerics.lazy import lazy
from gsquared.screening.conditioning import check_measure, is_conditional
from gsquared.screening.executors import Executor, Threads
from gsquared.screening.explaining import explain_pairs, named_classes, with_one_way, with_pairwise
from gsquared.screening.pair_scores import (
    COPIES,
    GROUPS,
    PAIRWISE,
    REVERSED,
    THIN,
    PairScores,
    remarks_in_words,
)
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job, score_pairs
from gsquared.screening.validation import validate_measure

# With covariates or strata, each simulated statistic is a whole fit: so many at most, and at least.
_ADJUSTED_DRAWS, _FEWEST_DRAWS, _ADJUSTED_ROWS = 200, 20, 1_000_000


@dataclass(eq=False)
class PairTest:
    dataset: Dataset
    measure: Measure
    testing: NullOptions
    scores: PairScores

    @classmethod
    def run(cls, pair: Dataset, measure: Measure, testing: NullOptions, executor: Executor) -> "PairTest":
        check_measure(measure, pair, testing)
        check_permutable(pair.design, testing, pair.n_rows)
        measure = validate_measure(measure, pair.block, THE_PAIR)
        job = Job(measure, PermutationBudget(1, pair.n_rows), testing)
        (scores,) = executor.map(lambda dataset, pairs: score_pairs(job, dataset, pairs), pair, [THE_PAIR])
        return cls(pair, measure, testing, scores)

    @lazy
    def scored(self) -> Dataset:
        """The pair on the rows that gave its statistic."""
        return as_scored(self.dataset, int(self.scores.lag[0]))

    @property
    def rows(self) -> str:
        """What the rows were taken to be."""
        if self._checked:
            return self.dataset.rows_in_words
        return {COPIES: "copies, counted once", GROUPS: "groups that share a value"}.get(
            self.scores.remarks[0] & (COPIES | GROUPS), "independent"
        )

    @property
    def details(self) -> dict[str, Any]:
        return self._in_words(self.measure.details, self.scores.details)

    def pvalues_by_lag(self) -> Floats | None:
        return RowCheck.of(self.dataset, self.measure.feature_set).pvalues_by_lag(THE_PAIR)

    @lazy
    def explanations(self) -> dict[str, Any]:
        scores = replace(self.scores, qvalue=self.scores.pvalue)
        found = explain_pairs(self.dataset, (self.measure, scores, DISCOVERY_LEVEL))
        found |= (
            with_one_way(self.measure, self.dataset, scores, 1, Runner(Threads(1))).details
            | self._with_pairwise.details
        )
        extra: ColumnKinds = {name: float for name in (*ONE_WAY, PAIRWISE) if name in found}
        words = self._in_words(self.measure.explanations | extra, found)
        classes = "shape" in found and named_classes(self.dataset, 0, 1, found["shape"][0])
        return words | ({"classes": classes} if classes else {})

    @property
    def note(self) -> str | None:
        related = self.scores.pvalue[0] <= DISCOVERY_LEVEL and is_conditional(self.measure, self.dataset)
        return remarks_in_words(
            int((self._with_pairwise if related else self.scores).remarks[0]) & (REVERSED | THIN)
        )

    @lazy
    def _with_pairwise(self) -> PairScores:
        return with_pairwise(self.measure, self.dataset, self.scores, DISCOVERY_LEVEL, Runner(Threads(1)))

    def null_draws(self, most: int) -> Floats:
        pair, null = self._permutable
        if pair.design.covariate_block() is None:
            return simulate(self.measure, pair.block, null, most)
        y, found = pair.block.starts[1], []
        for order in null.permutations(pair.n_rows, 0, min(most, self._affordable(_ADJUSTED_DRAWS))):
            values = np.vstack([pair.block.values[:y], pair.block.values[y:, order]])
            found.append(
                self._statistic(pair.with_block(Block(values, pair.block.starts, pair.block.categorical)))
            )
        return self.measure.evidence(np.array(found))

    def chance_level(self) -> float:
        """The size of statistic that independence exceeds one time in twenty."""
        draws = self.null_draws(MAX_RESAMPLES)
        return (
            float(np.quantile(draws[~np.isnan(draws)], 0.95, method="higher"))
            if np.isfinite(draws).any()
            else np.nan
        )

    def confidence_interval(self, level: float) -> ConfidenceInterval:
        pair, null = self._permutable
        if not self.measure.converges or self.measure.uses_row_order:
            halves = np.empty(0)
        elif pair.design.covariate_block() is None:
            halves = half_sample_statistics(self.measure, pair.block, null)
        else:
            orders = halving(null, pair.n_rows).permutations(
                pair.n_rows, 0, self._affordable(_ADJUSTED_DRAWS // 2)
            )
            halves = np.array(
                [self._statistic(pair.on_rows(np.sort(order[: len(order) // 2]))) for order in orders]
            )
        return confidence_interval(
            self.measure, pair.n_rows, float(self.scores.statistic[0]), halves[~np.isnan(halves)], level
        )

    def _statistic(self, pair: Dataset) -> float:
        """Of a pair that has been shifted by its lag already."""
        pair.design = replace(pair.design, max_lag=0, independent=True)
        return float(
            score_pairs(
                Job(self.measure, PermutationBudget(1, pair.n_rows), details=False), pair, THE_PAIR
            ).statistic[0]
        )

    def _affordable(self, draws: int) -> int:
        return min(max(_ADJUSTED_ROWS // self.dataset.n_rows, _FEWEST_DRAWS), draws)

    @property
    def _checked(self) -> bool:
        structured = self.dataset.diagnosis.structured
        return structured and bool(
            RowCheck.of(self.dataset, self.measure.feature_set).applies_to(THE_PAIR)[0]
        )

    @lazy
    def _permutable(self) -> tuple[Dataset, PermutationNull]:
        pair = self.scored
        if self.scores.remarks[0] & GROUPS:
            group = codes_of(pair.block.values[grouping_variables(pair.block, THE_PAIR)[0]])
            pair = replace(pair, design=replace(pair.design, subject=group)).on_rows(
                group.argsort(kind="stable")
            )
        elif not self._checked or self.testing.block_size:
            return pair, permutation_null(pair.design, self.testing)
        return pair, structured_null(pair, self.testing)

    def _in_words(self, kinds: ColumnKinds, columns: dict[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, kind in kinds.items():
            value = columns[name][0]
            if kind is not list:
                found[name] = kind[int(value)] if isinstance(kind, tuple) else float(value)
            elif self.dataset.block.has_sets:
                members = self.dataset.members("xy".index(name[0]))
                found[name] = [members[position] for position in value if position >= 0]
        return found
