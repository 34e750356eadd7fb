"""Naming the shape of each discovery, in batches on the screen's own workers."""

import re
from collections.abc import Sequence

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2
from gsquared.measures.g2.shapes import NONE, SHAPES, find_shapes
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Codes, Floats
from gsquared.screening.overlap import complete_batches
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Scores

_STAGE = "Finding shapes"
_TASK_ELEMENTS, _FEWEST_IN_TASK, _MOST_IN_TASK = 2_000_000, 16, 8192
_SHORT_NAMES = {"u": "U or hump", "hump": "U or hump", "spread": "spread only", "group": "by group"}


def has_shapes(measure: Measure) -> bool:
    return isinstance(measure, G2)


def shape_names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Shapes as SHAPES spells them, from names in any case, with hyphens or spaces, and commas between."""

    def folded(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).lower()

    known = {folded(name): name for name in SHAPES} | _SHORT_NAMES
    texts = given if isinstance(given, list | tuple | set) else [] if given is None else [given]
    names = [name for text in texts for name in str(text).split(",")]
    for name in names:
        if folded(name) not in known:
            raise ValueError(f"There is no shape {name!r}. Choose from: {', '.join(SHAPES)}.")
    return tuple(sorted({known[folded(name)] for name in names}))


def with_shapes(measure: Measure, block: Block, scores: Scores, runner: Runner) -> Scores:
    """The scores with a "shape" code for each pair, if the measure has shapes and the pairs were tested."""
    if "shape" in scores or "qvalue" not in scores or not isinstance(measure, G2):
        return scores
    shapes = np.full(len(scores["n"]), NONE, np.uint8)
    found = np.flatnonzero(scores["qvalue"] <= DISCOVERY_LEVEL)
    if len(found):
        # Pairs with equally many complete rows share a batch.
        found = found[scores["n"][found].argsort(kind="stable")]
        size = min(max(_TASK_ELEMENTS // block.rows, _FEWEST_IN_TASK), _MOST_IN_TASK)
        parts = np.array_split(found, -(-len(found) // size))
        tasks = (
            (measure, predictor_first(scores, part), scores["statistic"][part], scores["r2"][part])
            for part in parts
        )
        runner.report(_STAGE, done := 0, len(found))
        for codes in runner.executor.map(_shape_part, block, tasks):
            shapes[found[done : done + len(codes)]] = codes
            runner.report(_STAGE, done := done + len(codes), len(found))
    return scores | {"shape": shapes}


def predictor_first(scores: Scores, rows: np.ndarray) -> Pairs:
    x, y, backward = scores["x"][rows], scores["y"][rows], scores["direction"][rows]
    return Pairs(np.where(backward, y, x), np.where(backward, x, y))


def _shape_part(block: Block, task: tuple[G2, Pairs, Floats, Floats]) -> Codes:
    measure, pairs, statistic, r2 = task
    shapes = np.empty(pairs.size, np.uint8)
    for at, complete, some, _ in complete_batches(block, pairs, same_rows=False):
        shapes[at] = find_shapes(measure, complete, some, statistic[at], r2[at]).codes
    return shapes
