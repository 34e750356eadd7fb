"""The columns that are worked out only for the pairs that are kept, such as the shape."""

from dataclasses import replace
from typing import Any

import numpy as np

from gsquared.dataset.batches import pair_batches
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.variables import named_class
from gsquared.measures.protocol import ONE_WAY, Measure
from gsquared.measures.registry import get_measure
from gsquared.measures.shapes import BY_GROUP, NONE, OSCILLATING, SPREAD_ONLY, U_OR_HUMP
from gsquared.numerics.arrays import Floats, Ints
from gsquared.screening.bands import variables_held
from gsquared.screening.conditioning import is_conditional, shapes_given
from gsquared.screening.pair_scores import PAIRWISE, PARTIAL_CORRELATION, REVERSED, PairScores, blank_columns
from gsquared.screening.runner import Runner

_CLEAR_DIRECTION = 0.1  # a correlation has one from this size, and from two standard errors
_STAGE = "Finding shapes"
_TASK_ELEMENTS, _FEWEST_IN_TASK, _MOST_IN_TASK = 2_000_000, 16, 8192


def explained(
    measure: Measure, dataset: Dataset, scores: PairScores, alpha: float, runner: Runner
) -> PairScores:
    """The scores with the measure's `explanations` among their details."""
    if measure.explanations.keys() <= scores.details.keys():
        return scores
    columns = blank_columns(
        {n: kind for n, kind in measure.explanations.items() if n not in scores.details}, len(scores)
    )
    if len(scored := np.flatnonzero(scores.scored)):
        if is_conditional(measure, dataset) and (band := variables_held(measure, dataset, tested=False)):
            xs, ys = np.sort(scores.pairs.take(scored), axis=0)
            scored = scored[np.lexsort((ys, xs // max(band * 3 // 4, 1)))]
        parts = _parts(dataset, scores, scored)
        tasks = ((measure, scores.take(part), alpha) for part in parts)
        runner.report(_STAGE, done := 0, len(scored))
        for found, part in zip(runner.executor.map(explain_pairs, dataset, tasks), parts, strict=True):
            for name, column in columns.items():
                column[part] = found[name]
            runner.report(_STAGE, done := done + len(part), len(scored))
    return replace(scores, details=scores.details | columns)


def with_pairwise(
    measure: Measure, dataset: Dataset, scores: PairScores, alpha: float, runner: Runner
) -> PairScores:
    """Given covariates or strata: add the statistic without them, and remark on any reversal."""
    if not is_conditional(measure, dataset):
        return scores
    pairwise, single = (
        np.full(len(scores), np.nan),
        (dataset.block.widths[scores.x] == 1) & (dataset.block.widths[scores.y] == 1),
    )
    pairwise[single] = runner.statistics(
        measure, dataset, scores.pairs.take(single), scores.lag[single], adjusted=False
    )
    partial, remarks = scores.details[PARTIAL_CORRELATION], scores.remarks.copy()
    least = np.maximum(2 / np.sqrt(np.maximum(scores.n, 1)), _CLEAR_DIRECTION)
    if len(clear := np.flatnonzero(single & ~(scores.qvalue > alpha) & (np.abs(partial) > least))):
        plain = runner.statistics(
            get_measure("spearman"), dataset, scores.pairs.take(clear), scores.lag[clear], adjusted=False
        )
        remarks[clear[-np.sign(partial[clear]) * plain > least[clear]]] |= REVERSED
    return replace(scores, remarks=remarks, details=scores.details | {PAIRWISE: pairwise})


def with_one_way(
    measure: Measure, dataset: Dataset, scores: PairScores, alpha: float, runner: Runner
) -> PairScores:
    """For the related pairs: how much each side explains the other."""
    if not measure.has_directions or ONE_WAY[0] in scores.details or dataset.design.strata is not None:
        return scores
    found, related = np.full((2, len(scores)), np.nan), np.flatnonzero(scores.qvalue <= alpha)
    if len(related):
        parts = _parts(dataset, scores, related)
        tasks = ((measure, scores.take(part)) for part in parts)
        for part, ways in zip(parts, runner.executor.map(_one_way, dataset, tasks), strict=True):
            found[:, part] = ways
    return replace(scores, details=scores.details | dict(zip(ONE_WAY, found, strict=True)))


def named_classes(dataset: Dataset, x: int, y: int, shape: int) -> str | None:
    """The classes that a shape's direction refers to, such as "default=Yes"."""
    if shape in (NONE, BY_GROUP, SPREAD_ONLY):
        return None
    columns = (dataset.columns_of(variable)[0] for variable in (x, y))
    return ", ".join(f"{each.name}={label}" for each in columns if (label := named_class(each))) or None


def _parts(dataset: Dataset, scores: PairScores, chosen: Ints) -> list[Ints]:
    # Pairs with equally many complete rows share a batch.
    size = min(max(_TASK_ELEMENTS // dataset.n_rows, _FEWEST_IN_TASK), _MOST_IN_TASK)
    return np.array_split(chosen[scores.n[chosen].argsort(kind="stable")], -(-len(chosen) // size))


def _one_way(dataset: Dataset, task: tuple[Measure, PairScores]) -> Floats:
    measure, scores = task
    found = np.empty((2, len(scores)))
    for at, block, pairs, *_ in pair_batches(dataset, scores.pairs, scores.lag):
        found[:, at] = measure.one_way(block, pairs)
    return found


def explain_pairs(dataset: Dataset, task: tuple[Measure, PairScores, float]) -> dict[str, Any]:
    measure, scores, alpha = task
    columns, related = blank_columns(measure.explanations, len(scores)), scores.qvalue <= alpha
    if is_conditional(measure, dataset):
        return scores.details | (
            {"shape": shapes_given(measure, dataset, scores, related)} if columns else {}
        )
    described = scores.details | {"statistic": scores.statistic}
    for at, block, pairs, *_ in pair_batches(dataset, scores.pairs, scores.lag):
        found = measure.explain(block, pairs, {name: described[name][at] for name in described}, related[at])
        for name, column in columns.items():
            column[at] = found[name]
    if measure.has_shapes and (diagnosis := dataset.diagnosis).structured:
        # Subjects that are numbered have no order for a curve to follow.
        with_subject = diagnosis.is_subject[scores.x] | diagnosis.is_subject[scores.y]
        columns["shape"][with_subject & np.isin(columns["shape"], (U_OR_HUMP, OSCILLATING))] = BY_GROUP
    return columns
