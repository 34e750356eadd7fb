"""The columns that are worked out only for the pairs that are kept, such as the shape."""

from dataclasses import replace
from typing import Any

import numpy as np

from gsquared.dataset.batches import pair_batches
from gsquared.dataset.dataset import Dataset
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import get_measure
from gsquared.screening.conditioning import is_conditional, shapes_given
from gsquared.screening.pair_scores import PAIRWISE, PARTIAL_CORRELATION, REVERSED, PairScores, blank_columns
from gsquared.screening.runner import Runner

_CLEAR_SIGN = 2  # standard errors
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
        # Pairs with equally many complete rows share a batch.
        scored = scored[scores.n[scored].argsort(kind="stable")]
        size = min(max(_TASK_ELEMENTS // dataset.n_rows, _FEWEST_IN_TASK), _MOST_IN_TASK)
        parts = np.array_split(scored, -(-len(scored) // size))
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
    partial, remarks = scores.details[PARTIAL_CORRELATION] * np.sqrt(scores.n), scores.remarks.copy()
    if len(clear := np.flatnonzero(single & ~(scores.qvalue > alpha) & (np.abs(partial) > _CLEAR_SIGN))):
        plain = runner.statistics(
            get_measure("spearman"), dataset, scores.pairs.take(clear), scores.lag[clear], adjusted=False
        )
        remarks[clear[-np.sign(partial[clear]) * plain * np.sqrt(scores.n[clear]) > _CLEAR_SIGN]] |= REVERSED
    return replace(scores, remarks=remarks, details=scores.details | {PAIRWISE: pairwise})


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
    return columns
