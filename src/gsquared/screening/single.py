"""The test of one pair, and what can be asked of it afterwards."""

from dataclasses import dataclass, replace
from typing import Any

from gsquared.dataset.dataset import Dataset
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.inference.intervals import ConfidenceInterval, chance_level, confidence_interval
from gsquared.inference.nulls import Exchangeable, PermutationNull, permutation_null
from gsquared.inference.options import NullOptions
from gsquared.inference.permutation import simulate
from gsquared.inference.repeats import REPEATS_NOTE
from gsquared.inference.serial import SERIAL_NOTE, autocorrelated
from gsquared.measures.block import THE_PAIR
from gsquared.measures.protocol import ColumnKinds, Measure
from gsquared.numerics.arrays import Floats
from gsquared.numerics.lazy import lazy
from gsquared.screening.executors import Executor
from gsquared.screening.explaining import explain_pairs
from gsquared.screening.pair_scores import PairScores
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
        measure = validate_measure(measure, pair.block, THE_PAIR)
        job = Job(measure, PermutationBudget(1, pair.n_rows), testing)
        (scores,) = executor.map(lambda dataset, pairs: score_pairs(job, dataset, pairs), pair, [THE_PAIR])
        return cls(pair, measure, testing, scores)

    @property
    def note(self) -> str | None:
        if self.scores.grouped[0]:
            return REPEATS_NOTE
        serial = isinstance(self._null, Exchangeable) and autocorrelated(self.dataset.block).all()
        return SERIAL_NOTE if serial else None

    @property
    def details(self) -> dict[str, Any]:
        return self._in_words(self.measure.details, self.scores.details)

    @lazy
    def explanations(self) -> dict[str, Any]:
        scores = replace(self.scores, qvalue=self.scores.pvalue)
        found = explain_pairs(self.dataset, (self.measure, scores, DISCOVERY_LEVEL))
        return self._in_words(self.measure.explanations, found)

    def null_draws(self, most: int) -> Floats:
        return simulate(self.measure, self.dataset.block, self._null, most)

    def chance_level(self) -> float:
        return chance_level(self.measure, self.dataset.block, self._null)

    def confidence_interval(self, level: float) -> ConfidenceInterval:
        statistic = float(self.scores.statistic[0])
        return confidence_interval(self.measure, self.dataset.block, statistic, self._null, level)

    @property
    def _null(self) -> PermutationNull:
        return permutation_null(self.dataset.design, self.testing)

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
