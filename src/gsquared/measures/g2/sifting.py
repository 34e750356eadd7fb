"""Ruling out pairs on coarser grids of cuts, at a tenth of the cost of scoring them."""

import math
from collections.abc import Callable

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.null_table import lightly_tied, untied_pvalues
from gsquared.measures.g2.windows import best_window
from gsquared.numerics.arrays import Floats

# With fewer rows the full grid is small, and with more the time goes on reading them.
SIFTED_ROWS = range(150, 4001)
# For each grid: its cuts, and the power of the level that a pair's p-value there must come within twice of.
_GRIDS = (32, 0.25), (96, 0.5)


def sift(block: Block, pairs: Pairs, level: float, on_grid: Callable[[int, Block, Pairs], Floats]) -> Floats:
    """As `Measure.sift`, given a way to score pairs with so many cuts."""
    rough, light, rows = np.full(pairs.size, np.nan), lightly_tied(block), block.n_rows
    if not len(left := np.flatnonzero(light[pairs.x] & light[pairs.y])):
        return rough
    block, pairs = block.narrowed_to(pairs.take(left))
    # By chance, the best window reaches this about as often as the root of the level.
    doubtful = np.flatnonzero(
        best_window(block, pairs) < 4.4 + 0.5 * math.log(rows) - 0.575 * math.log(level)
    )
    for cuts, power in _GRIDS:
        if len(doubtful):
            pvalues = untied_pvalues(on_grid(cuts, block, pairs.take(doubtful)), rows)
            large = pvalues > 2 * level**power
            rough[left[doubtful[large]]], doubtful = pvalues[large], doubtful[~large]
    return rough
