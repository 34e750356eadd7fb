"""The columns that are worked out only for the pairs that are kept, such as the shape."""

from dataclasses import replace
from typing import Any

import numpy as np

from gsquared.dataset.batches import pair_batches
from gsquared.dataset.dataset import Dataset
from gsquared.measures.protocol import Measure
from gsquared.screening.pair_scores import PairScores, blank_columns
from gsquared.screening.runner import Runner

_STAGE = "Finding shapes"
_TASK_ELEMENTS, _FEWEST_IN_TASK, _MOST_IN_TASK = 2_000_000, 16, 8192


def explained(
    measure: Measure, dataset: Dataset, scores: PairScores, alpha: float, runner: Runner
) -> PairScores:
    """The scores with the measure's `explanations` among their details."""
    if measure.explanations.keys() <= scores.details.keys():
        return scores
    columns = blank_columns(measure.explanations, len(scores))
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


def explain_pairs(dataset: Dataset, task: tuple[Measure, PairScores, float]) -> dict[str, Any]:
    measure, scores, alpha = task
    columns, related = blank_columns(measure.explanations, len(scores)), scores.qvalue <= alpha
    described = scores.details | {"statistic": scores.statistic}
    for at, block, pairs, *_ in pair_batches(dataset, scores.pairs, scores.lag):
        found = measure.explain(block, pairs, {name: described[name][at] for name in described}, related[at])
        for name, column in columns.items():
            column[at] = found[name]
    return columns
