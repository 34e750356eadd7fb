"""The one function that scores and tests pairs, whatever runs it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gsquared.dataset.batches import pair_batches
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.overlap import Batch
from gsquared.dataset.tied_groups import grouping_variables
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.nulls import PermutationNull, permutation_null
from gsquared.inference.options import NullOptions
from gsquared.inference.pvalues import SCORE_TEST, pvalues
from gsquared.inference.row_checks import RowCheck, tied_groups_pvalue
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import ONE_WAY, ColumnKinds, Measure
from gsquared.measures.stepping import describe_in_steps
from gsquared.measures.stratified import Stratified
from gsquared.measures.usability import NO_VALUE, is_built_in, objections, size_objection
from gsquared.numerics.arrays import Floats, Ints, Rows
from gsquared.numerics.groups import codes_of
from gsquared.numerics.meter import metered
from gsquared.screening.conditioning import is_conditional, needs_permutations, score_given
from gsquared.screening.failures import with_failures_noted
from gsquared.screening.forecast import work_of_pair
from gsquared.screening.pair_scores import COPIES, GROUPS, PARTIAL_CORRELATION, THIN, PairScores
from gsquared.screening.usable import on_every_row, thin_variables

_SUSPECT = 0.1  # a larger p-value is too large to need a check for groups


@dataclass(frozen=True)
class Job:
    """What is wanted of every pair. It is small, and travels with each task."""

    measure: Measure
    budget: PermutationBudget
    testing: NullOptions | None = None  # None for no p-values
    details: bool = True
    # Score an asymmetric measure both ways round, and keep the stronger at twice its p-value.
    either_way: bool = False
    adjusted: bool = True  # False ignores the covariates and strata


def score_pairs(job: Job, dataset: Dataset, pairs: Pairs, lags: Rows | None = None) -> PairScores:
    """Score each pair on its complete rows. A pair that cannot be scored gets a reason.

    If the design has lags and none are given, each pair is scored at its best.
    """
    measure, block = job.measure, dataset.block
    conditional = job.adjusted and is_conditional(measure, dataset)
    blank = partial(PairScores.blank, details=_detail_kinds(measure, conditional) if job.details else {})
    if not pairs.size:
        return blank(pairs)

    def score(some: slice) -> PairScores:
        return _scored(
            job, dataset, blank(pairs.take(some)), None if lags is None else lags[some], conditional
        )

    with metered(lambda: pairs.size * work_of_pair(measure, block, job.testing, job.budget), pairs.size):
        if job.budget.pairs > 1 and not is_built_in(measure):
            return with_failures_noted(score, blank, block, pairs)
        return score(slice(None))


def _scored(
    job: Job, dataset: Dataset, scores: PairScores, lags: Rows | None, conditional: bool
) -> PairScores:
    measure, design, pairs = job.measure, dataset.design, Pairs(scores.x.copy(), scores.y.copy())
    checked = np.zeros(pairs.size)
    if lags is not None:
        scores.lag[:] = lags
    elif design.max_lag or (job.testing and dataset.diagnosis.structured):
        checked, scores.lag[:] = RowCheck.of(dataset, measure.feature_set).check(pairs)
    if conditional:
        _score_conditionally(job, dataset, scores)
    else:
        _score_batches(job, dataset, scores, checked)
        if job.either_way and design.max_lag:
            scores.lag[scores.x != pairs.x] *= -1
    if job.testing:
        _apply_checks(scores, checked)
    return scores


def _detail_kinds(measure: Measure, conditional: bool) -> ColumnKinds:
    if not conditional:
        return measure.details
    parts = {name: kind for name, kind in measure.explanations.items() if name != "shape"}
    return (
        measure.details
        | parts
        | dict.fromkeys([PARTIAL_CORRELATION, *ONE_WAY * measure.has_directions], float)
    )


def _score_batches(job: Job, dataset: Dataset, scores: PairScores, checked: Floats) -> None:
    design = dataset.design
    null = permutation_null(design, job.testing) if job.testing else None
    strata = design.strata if job.adjusted else None
    for batch in pair_batches(
        dataset, Pairs(scores.x.copy(), scores.y.copy()), scores.lag, same_rows=strata is not None
    ):
        scores.n[batch.positions] = batch.block.n_rows
        if not (usable := _without_unusable(job.measure, batch, scores)):
            continue
        own = job
        if strata is not None:
            own = replace(
                job, measure=Stratified(job.measure, strata if batch.kept is None else strata[batch.kept])
            )
        if null:
            _mark_thin(usable, scores)
        _score_batch(own, usable, null and null.on_rows(batch.kept), scores)
        if batch.copies:
            scores.remarks[batch.positions] |= COPIES
        elif null and not design.independent and design.subject is None and strata is None:
            _check_tied_groups(job.measure, dataset, usable, scores, checked)


def _score_conditionally(job: Job, dataset: Dataset, scores: PairScores) -> None:
    usable, thin = on_every_row(job.measure, dataset, scores.pairs)
    scores.n[usable], rest = dataset.n_rows, np.flatnonzero(~usable)
    scores.remarks[usable & thin] |= THIN
    independent = replace(dataset, design=replace(dataset.design, independent=True))
    for batch in pair_batches(independent, scores.pairs.take(rest), scores.lag[rest]) if len(rest) else ():
        batch = batch._replace(positions=rest[batch.positions])
        scores.n[batch.positions] = batch.block.n_rows
        if kept := _without_unusable(job.measure, batch, scores):
            usable[kept.positions] = True
            _mark_thin(kept, scores)
    if not usable.any():
        return
    if job.either_way:
        both = [
            replace(scores, x=x, y=y, lag=sign * scores.lag).take(np.flatnonzero(usable))
            for x, y, sign in ((scores.x, scores.y, 1), (scores.y, scores.x, -1))
        ]
        for way in both:
            score_given(job.measure, dataset, way, np.arange(len(way)), False)
        turn = np.flatnonzero(usable)[both[1].statistic > both[0].statistic]
        scores.x[turn], scores.y[turn], scores.lag[turn] = scores.y[turn], scores.x[turn], -scores.lag[turn]
    score_given(job.measure, dataset, scores, np.flatnonzero(usable), job.testing is not None)
    if job.testing and len(
        permuted := np.flatnonzero(scores.scored & needs_permutations(dataset, scores.pairs, job.testing))
    ):
        within = PairScores.blank(scores.pairs.take(permuted), {})
        within.lag[:] = scores.lag[permuted]
        _score_batches(
            replace(job, details=False, either_way=False), dataset, within, np.zeros(len(permuted))
        )
        within.pvalue[~within.scored] = 1
        scores.set_tests(permuted, within)


def _mark_thin(batch: Batch, scores: PairScores) -> None:
    if (thin := thin_variables(batch.block)).any():
        scores.remarks[_positions(batch, scores)[thin[batch.pairs.x] | thin[batch.pairs.y]]] |= THIN


def _check_tied_groups(
    measure: Measure, dataset: Dataset, batch: Batch, scores: PairScores, checked: Floats
) -> None:
    suspect = (scores.pvalue[batch.positions] <= _SUSPECT) & (checked[batch.positions] == 0)
    if not np.count_nonzero(suspect):
        return
    suspect &= ~dataset.diagnosis.with_clock(scores.pairs.take(batch.positions))
    block, pairs, positions = batch.block, batch.pairs.take(suspect), _positions(batch, scores)[suspect]
    grouping = grouping_variables(block, pairs)
    for place in np.flatnonzero(grouping >= 0).tolist():
        pair = block.take(np.array([pairs.x[place], pairs.y[place]]))
        checked[positions[place]] = tied_groups_pvalue(
            pair, codes_of(block.values[grouping[place]]), measure.feature_set
        )
        scores.remarks[positions[place]] |= GROUPS


def _apply_checks(scores: PairScores, checked: Floats) -> None:
    scores.plain_pvalue[:] = scores.pvalue
    if np.count_nonzero(larger := checked > scores.pvalue):
        scores.pvalue[larger], scores.method[larger], scores.unsettled_after[larger] = (
            checked[larger],
            SCORE_TEST,
            0,
        )


def strength(measure: Measure, statistic: Floats) -> Floats:
    """The evidence, and minus infinity where there is none."""
    return np.fmax(measure.evidence(statistic), -np.inf)


def _without_unusable(measure: Measure, batch: Batch, scores: PairScores) -> Batch | None:
    if reason := size_objection(measure, batch.block.n_rows):
        scores.reason[batch.positions] = reason
        return None
    found = objections(measure, batch.block)
    if not found:
        return batch
    reasons, unusable = np.empty(batch.block.size, object), np.zeros(batch.block.size, np.bool_)
    reasons[list(found)], unusable[list(found)] = list(found.values()), True
    positions = _positions(batch, scores)
    for in_dataset, in_batch in (scores.y, batch.pairs.y), (scores.x, batch.pairs.x):
        failed = positions[unusable[in_batch]]
        scores.reason[failed], scores.culprit[failed] = (
            reasons[in_batch[unusable[in_batch]]],
            in_dataset[failed],
        )
    usable = ~unusable[batch.pairs.x] & ~unusable[batch.pairs.y]
    if not usable.any():
        return None
    return Batch(
        positions[usable], *batch.block.narrowed_to(batch.pairs.take(usable)), batch.kept, batch.copies
    )


def _score_batch(job: Job, batch: Batch, null: PermutationNull | None, scores: PairScores) -> None:
    measure, block, pairs, positions = job.measure, batch.block, batch.pairs, batch.positions
    prepared = measure.prepare(block)
    found = _describe(job, prepared, block, pairs)
    if job.either_way:
        other = _describe(job, prepared, block, pairs.swapped())
        turn = strength(measure, other["statistic"]) > strength(measure, found["statistic"])
        found = {name: np.where(turn, other[name].T, found[name].T).T for name in found}
        scores.x[positions], scores.y[positions] = scores.pairs.take(positions).turned(turn)
        pairs = pairs.turned(turn)
    scores.statistic[positions] = statistic = found.pop("statistic")
    for name, values in found.items():
        scores.details[name][positions] = values
    if np.count_nonzero(undefined := np.isnan(statistic)):
        positions = _positions(batch, scores)
        scores.reason[positions[undefined]] = NO_VALUE
        positions, pairs, statistic = positions[~undefined], pairs.take(~undefined), statistic[~undefined]
    if null and pairs.size:
        tested = pvalues(measure, block, pairs, statistic, null, job.budget)
        scores.pvalue[positions] = np.minimum(tested.pvalue * (1 + job.either_way), 1)
        scores.method[positions], scores.unsettled_after[positions] = tested.method, tested.unsettled_after


def _describe(job: Job, prepared: Any, block: Block, pairs: Pairs) -> dict[str, Any]:
    describe = job.measure.describe if job.details else partial(Measure.describe, job.measure)
    return describe_in_steps(job.measure, partial(describe, prepared), block, pairs)


def _positions(batch: Batch, scores: PairScores) -> Ints:
    return np.arange(len(scores))[batch.positions]
