"""Tiles for a job whose adjusted columns do not all fit in memory.

A band of variables stays adjusted while the others pass by it, a few at a time.
"""

from dataclasses import replace

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.tile import Tile
from gsquared.inference.adjusting import Adjuster
from gsquared.inference.conditional import ConditionalTest
from gsquared.inference.row_checks import RowCheck
from gsquared.measures.protocol import Measure
from gsquared.score_tests.comparisons import Comparison
from gsquared.screening.conditioning import is_conditional
from gsquared.screening.tiles import Tiling, most_variables

_WIDTH = 16


def plan_tiles(
    measure: Measure, dataset: Dataset, whole: Tile, *, tested: bool, sifted: bool = False
) -> Tiling:
    tiling, block = Tiling.plan(whole, measure, dataset.block, sifted=sifted), dataset.block
    if not (fitting := variables_held(measure, dataset, tested=tested)):
        return tiling
    # Given covariates, a tile needs only its adjusted columns. Otherwise it copies the values too.
    copies = dataset.design.covariates is None or bool(dataset.design.max_lag)
    width = max(min(_WIDTH, fitting // 4, tiling.width), 1)
    height = min(fitting - width, most_variables(block) if copies else block.size) // width * width
    if min(map(len, whole)) > width and height > tiling.height:
        return replace(tiling, height=height, width=width, copies=copies)
    if copies or whole.xs == whole.ys:
        return tiling
    # Against a few targets, a larger tile would only hold more columns at once.
    return replace(tiling, height=min(tiling.height, fitting), width=min(tiling.width, fitting))


def variables_held(measure: Measure, dataset: Dataset, *, tested: bool) -> int | None:
    """How many neighbouring variables can stay adjusted at once; None if all can."""
    comparisons: list[Comparison] = []
    if is_conditional(measure, dataset):
        comparisons.append(ConditionalTest.of(dataset, measure.feature_set).comparison)
    if dataset.design.max_lag or (tested and dataset.diagnosis.structured):
        comparisons += RowCheck.of(dataset, measure.feature_set).comparisons
    if not comparisons:
        return None
    adjuster = Adjuster.of(dataset, measure.feature_set)
    sizes = np.sum([adjuster.bytes_each(comparison) for comparison in comparisons], axis=0)
    before = np.append(0, sizes.cumsum())[dataset.block.starts]
    stops = before.searchsorted(before + adjuster.room, "right") - 1
    short = np.flatnonzero(stops < dataset.block.size)
    return max(int((stops[short] - short).min()), 1) if len(short) else None
