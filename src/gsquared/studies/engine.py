"""The one simulation engine: batches of data sets, scored by any measures on any executor."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from gsquared.inference.permutation import threshold_to_match
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.measures.options import require_count, require_number
from gsquared.measures.protocol import Measure
from gsquared.measures.stepping import evaluate_in_steps
from gsquared.measures.usability import CONSTANT, check_sets, objections, size_objection
from gsquared.numerics.arrays import Floats
from gsquared.screening.runner import Runner
from gsquared.screening.validation import validate_measure
from gsquared.studies.relationships import Relationship, get_relationship

Measures = Mapping[str, Measure]  # by the label that each has in tables and figures

MAX_ROWS = 1_000_000
_MAX_REPLICATIONS = 1_000_000
_BATCH_ROWS, _BATCH_SETS = 2**16, 256
_LEAST_NULL_TAIL = 10  # null draws beyond the critical value


@dataclass(frozen=True)
class Case:
    """One kind of data set."""

    relationship: Relationship
    n: int
    strength: float
    shuffled: bool = False  # y is permuted, which makes it independent of x and keeps both margins
    first_response: bool = False  # only the first column of y is kept

    @cached_property
    def sets(self) -> tuple[bool, bool]:
        """Whether x, and whether y, has several columns."""
        x, y = self.relationship.draw(np.random.default_rng(0), 1, 2, self.strength)
        return len(x) > 1, len(y) > 1 and not self.first_response

    @property
    def plain(self) -> bool:
        """One column a side, and no ties."""
        return not any(self.sets) and self.strength < 1 and self.relationship.distortion is None

    def block(self, seed: int, batch: int, count: int) -> Block:
        """`count` data sets, as consecutive pairs. They depend on nothing but the case and the arguments."""
        identity = f"{self.relationship.name} {self.n} {self.strength:.9g} {self.shuffled} {seed} {batch}"
        rng = np.random.default_rng(int.from_bytes(hashlib.sha256(identity.encode()).digest()))
        x, y = self.relationship.draw(rng, count, self.n, self.strength)
        if self.shuffled:
            y = np.take_along_axis(y, rng.random((1, count, self.n)).argsort(), axis=2)
        y = y[:1] if self.first_response else y
        values = np.empty((count, len(x) + len(y), self.n))
        np.concatenate([x, y], out=values.swapaxes(0, 1))
        starts = np.cumsum([0, *[len(x), len(y)] * count])
        return Block.of_columns(values.reshape(-1, self.n), starts)


@dataclass(frozen=True)
class Simulation:
    runner: Runner
    seed: int
    replications: int
    # A null that serves many cases shifts them all alike, so it gets this many times the replications.
    shared_null_factor: int = 20

    def __post_init__(self) -> None:
        require_count("replications", self.replications, 2)
        require_number("replications", self.replications, 2, _MAX_REPLICATIONS)

    def statistics(self, cases: Sequence[Case], measures: Measures) -> Iterator[dict[str, Floats]]:
        """For each case, each measure's value on the same data sets. It is NaN where y came out constant."""
        measures = checked(cases, measures)
        return self._run([(case, self.replications, tuple(measures)) for case in cases], measures)

    def power(self, cases: Sequence[Case], measures: Measures, level: float = 0.05) -> list[dict[str, float]]:
        """For each case, the share of data sets in which each measure's test finds dependence.

        The null distribution comes from further data sets of the same case, with y permuted.
        """
        require_number("level", level, 1e-4, 0.5)
        measures = checked(cases, measures)
        draws = max(self.replications, round(_LEAST_NULL_TAIL / level))
        ranked = tuple(label for label, measure in measures.items() if measure.rank_based)
        # Untied ranks have one null for each n, whatever the relationship.
        untied = [ranked if case.plain else () for case in cases]
        sizes = sorted({case.n for case, labels in zip(cases, untied, strict=True) if labels})
        shared_draws = max(self.shared_null_factor * self.replications, draws)
        work = [(Case(get_relationship("linear"), n, 0), shared_draws, ranked) for n in sizes]
        for case, shared in zip(cases, untied, strict=True):
            own = tuple(label for label in measures if label not in shared)
            work += [(case, self.replications, tuple(measures)), (replace(case, shuffled=True), draws, own)]
        results = self._run(work, measures)
        shared_limits = {n: _critical_values(next(results), measures, level) for n in sizes}
        powers = []
        for case in cases:
            found = next(results)
            limits = shared_limits.get(case.n, {}) | _critical_values(next(results), measures, level)
            thresholds = {
                label: threshold_to_match(measures[label], case.n, values) for label, values in found.items()
            }
            powers.append(
                {label: float((threshold > limits[label]).mean()) for label, threshold in thresholds.items()}
            )
        return powers

    def _run(
        self, work: Sequence[tuple[Case, int, tuple[str, ...]]], measures: Measures
    ) -> Iterator[dict[str, Floats]]:
        batches = [batch_sizes(case.n, count) if labels else [] for case, count, labels in work]
        tasks = (
            (case, labels, batch, count)
            for (case, _, labels), counts in zip(work, batches, strict=True)
            for batch, count in enumerate(counts)
        )
        results = self._with_progress(
            self.runner.executor.map(_score_batch, (self.seed, dict(measures)), tasks), sum(map(len, batches))
        )
        for (_, _, labels), counts in zip(work, batches, strict=True):
            parts = list(islice(results, len(counts)))
            yield dict(zip(labels, np.hstack(parts), strict=True)) if parts else {}

    def _with_progress(self, results: Iterator[Floats], total: int) -> Iterator[Floats]:
        self.runner.report("Simulating", 0, total)
        for done, result in enumerate(results, 1):
            self.runner.report("Simulating", done, total)
            yield result


def batch_sizes(rows: int, count: int) -> list[int]:
    size = min(max(_BATCH_ROWS // rows, 1), _BATCH_SETS)
    return [min(size, count - first) for first in range(0, count, size)]


def checked(cases: Sequence[Case], measures: Measures) -> Measures:
    """The measures once tried. What one cannot take is refused before any work is spent."""
    for case in cases:
        require_count("n", case.n)
        require_number("n", case.n, 1, MAX_ROWS)
        require_number("strength", case.strength, 0, 1)
        for measure in measures.values():
            check_sets(measure, *case.sets)
            if reason := size_objection(measure, case.n):
                raise ValueError(f"With n = {case.n:,} there are {reason}.")
    sample = cases[0].block(seed=0, batch=0, count=1)
    return {label: validate_measure(measure, sample, THE_PAIR) for label, measure in measures.items()}


def score_block(measure: Measure, block: Block) -> Floats:
    """The statistic of each consecutive pair."""
    result, usable = np.full(block.size // 2, np.nan), np.ones(block.size // 2, np.bool_)
    for variable, reason in objections(measure, block).items():
        if reason != CONSTANT:
            raise ValueError(f"The simulated {'xy'[variable % 2]} {reason}.")
        usable[variable // 2] = False
    if usable.any():
        block, pairs = block.narrowed_to(Pairs.consecutive(len(result)).take(usable))
        prepared = measure.prepare(block)
        result[usable] = evaluate_in_steps(measure, prepared, block.n_rows, pairs, None, block.widest)[:, 0]
    return result


def _score_batch(shared: tuple[int, Measures], task: tuple[Case, tuple[str, ...], int, int]) -> Floats:
    (seed, measures), (case, labels, batch, count) = shared, task
    block = case.block(seed, batch, count)
    return np.stack([score_block(measures[label], block) for label in labels])


def _critical_values(null: dict[str, Floats], measures: Measures, level: float) -> dict[str, float]:
    """What the evidence must exceed for (1 + null draws as large) / (1 + draws) to be at most the level."""
    limits = {}
    for label, values in null.items():
        evidence = np.sort(np.where(np.isnan(values), -np.inf, measures[label].evidence(values)))
        limits[label] = float(evidence[-int(level * (len(values) + 1) + 1e-9)])
    return limits
