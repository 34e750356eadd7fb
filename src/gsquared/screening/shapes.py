"""Naming the shape of each discovery, in batches on the screen's own workers."""

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import NONE
from gsquared.numerics.arrays import Codes
from gsquared.screening.overlap import complete_batches
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Scores, rows_of

_STAGE = "Finding shapes"
_TASK_ELEMENTS, _FEWEST_IN_TASK, _MOST_IN_TASK = 2_000_000, 16, 8192


def with_shapes(measure: Measure, block: Block, scores: Scores, runner: Runner) -> Scores:
    """The scores with a "shape" code for each pair, if the measure has shapes and the pairs were tested."""
    if "shape" in scores or "qvalue" not in scores or not measure.has_shapes:
        return scores
    shapes = np.full(len(scores["n"]), NONE, np.uint8)
    found = np.flatnonzero(scores["qvalue"] <= DISCOVERY_LEVEL)
    if len(found):
        # Pairs with equally many complete rows share a batch.
        found = found[scores["n"][found].argsort(kind="stable")]
        size = min(max(_TASK_ELEMENTS // block.rows, _FEWEST_IN_TASK), _MOST_IN_TASK)
        parts = np.array_split(found, -(-len(found) // size))
        tasks = ((measure, rows_of(scores, part)) for part in parts)
        runner.report(_STAGE, done := 0, len(found))
        for codes in runner.executor.map(_shape_part, block, tasks):
            shapes[found[done : done + len(codes)]] = codes
            runner.report(_STAGE, done := done + len(codes), len(found))
    return scores | {"shape": shapes}


def _shape_part(block: Block, task: tuple[Measure, Scores]) -> Codes:
    measure, scores = task
    shapes = np.empty(len(scores["n"]), np.uint8)
    for at, complete, some, _ in complete_batches(block, Pairs(scores["x"], scores["y"]), same_rows=False):
        shapes[at] = measure.explain(
            complete, some, {name: scores[name][at] for name in scores}, np.ones(some.size, np.bool_)
        )["shape"]
    return shapes
