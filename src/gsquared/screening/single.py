"""The test of one pair, and what can be asked of it afterwards."""

from dataclasses import dataclass, replace
from typing import Any

from gsquared.dataset.batches import as_scored
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.tied_groups import grouping_variables
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.inference.intervals import ConfidenceInterval, chance_level, confidence_interval
from gsquared.inference.nulls import PermutationNull, check_permutable, permutation_null, structured_null
from gsquared.inference.options import NullOptions
from gsquared.inference.permutation import simulate
from gsquared.inference.row_checks import RowCheck
from gsquared.measures.block import THE_PAIR, Block
from gsquared.measures.protocol import ColumnKinds, Measure
from gsquared.numerics.arrays import Floats
from gsquared.numerics.groups import codes_of
from gsquared.numerics.lazy import lazy
from gsquared.screening.executors import Executor
from gsquared.screening.explaining import explain_pairs
from gsquared.screening.pair_scores import GROUPS, PairScores
from gsquared.screening.scoring import Job, score_pairs
from gsquared.screening.validation import validate_measure


@dataclass(eq=False)
class PairTest:
    dataset: Dataset
    measure: Measure
    testing: NullOptions
    scores: PairScores

    @classmethod
    def run(cls, pair: Dataset, measure: Measure, testing: NullOptions, executor: Executor) -> "PairTest":
        pair.check_sets(measure)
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
        return ("independent", "copies, counted once", "groups that share a value")[self.scores.repeats[0]]

    @property
    def details(self) -> dict[str, Any]:
        return self._in_words(self.measure.details, self.scores.details)

    def pvalues_by_lag(self) -> Floats | None:
        return RowCheck.of(self.dataset, self.measure.feature_set).pvalues_by_lag(THE_PAIR)

    @lazy
    def explanations(self) -> dict[str, Any]:
        scores = replace(self.scores, qvalue=self.scores.pvalue)
        found = explain_pairs(self.dataset, (self.measure, scores, DISCOVERY_LEVEL))
        return self._in_words(self.measure.explanations, found)

    def null_draws(self, most: int) -> Floats:
        return simulate(self.measure, *self._permutable, most)

    def chance_level(self) -> float:
        return chance_level(self.measure, *self._permutable)

    def confidence_interval(self, level: float) -> ConfidenceInterval:
        block, null = self._permutable
        return confidence_interval(self.measure, block, float(self.scores.statistic[0]), null, level)

    @property
    def _checked(self) -> bool:
        structured = self.dataset.diagnosis.structured
        return structured and bool(
            RowCheck.of(self.dataset, self.measure.feature_set).applies_to(THE_PAIR)[0]
        )

    @lazy
    def _permutable(self) -> tuple[Block, PermutationNull]:
        pair = self.scored
        if self.scores.repeats[0] == GROUPS:
            group = codes_of(pair.block.values[grouping_variables(pair.block, THE_PAIR)[0]])
            pair = replace(pair, design=replace(pair.design, subject=group)).on_rows(
                group.argsort(kind="stable")
            )
        elif not self._checked or self.testing.block_size:
            return pair.block, permutation_null(pair.design, self.testing)
        return pair.block, structured_null(pair, self.testing)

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
