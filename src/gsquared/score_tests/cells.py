"""Cells of a few rows whose covariates are nearly alike.

A basis misses some of a rough function of several covariates, such as a tree's. Two columns that share such a
function then look related. What was missed is nearly constant in a cell, so a comparison within cells is free
of it, at a cost of one row for each cell.
"""

from dataclasses import dataclass

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.lazy import lazy

_FEWEST_IN_CELL, _FEWEST_IN_FINE_CELL = 4, 2
_CATEGORY_WEIGHT = 1e6  # so that rows are parted by their categories first


@dataclass(frozen=True, eq=False)
class Cells:
    scores: Floats  # (covariates, rows): numbers on one scale, and categories' codes
    categorical: Flags

    @lazy
    def coarse(self) -> Ints:
        """Each row's cell."""
        return self._divided(np.zeros(self.scores.shape[1], np.int64), _FEWEST_IN_CELL)

    @lazy
    def fine(self) -> Ints:
        """They remove more of what was missed, and cost about twice the rows."""
        return self._divided(self.coarse, _FEWEST_IN_FINE_CELL)

    def _divided(self, cell: Ints, fewest: int) -> Ints:
        """Cut each cell at the mean of the covariate that varies most, while both parts keep enough."""
        scores = self.scores * np.where(self.categorical, _CATEGORY_WEIGHT, 1)[:, None]
        rows, sizes = np.arange(len(cell)), np.bincount(cell)
        while True:
            centred = np.array([each - (np.bincount(cell, each) / sizes)[cell] for each in scores])
            above = centred > 1e-6
            n_above = np.array([np.bincount(cell, each) for each in above])
            spreads = np.array([np.bincount(cell, each * each) for each in centred])
            spreads *= np.minimum(n_above, sizes - n_above) >= fewest
            if not (divided := spreads.max(axis=0) > 0).any():
                return cell
            halves = 2 * cell + (above[spreads.argmax(axis=0)[cell], rows] & divided[cell])
            sizes = np.bincount(halves)
            cell, sizes = (sizes > 0).cumsum()[halves] - 1, sizes[sizes > 0]


def clumping(residuals: Floats, cell: Ints, used: float) -> float:
    """How far residuals agree within cells, in standard errors. Their fit had `used` degrees of freedom."""
    squares, sizes = residuals * residuals, np.maximum(np.bincount(cell), 1)
    sums, own, fourths = (np.bincount(cell, each) for each in (residuals, squares, squares * squares))
    agreement, variance = ((sums * sums - own) / sizes).sum(), 2 * ((own * own - fourths) / sizes**2).sum()
    # A smooth fit makes neighbours disagree, by about the freedom that it shares with the cells.
    shared_freedom = used * len(sizes) / np.hypot(used, len(sizes))
    agreement += squares.mean() * max(shared_freedom - used * len(sizes) / len(cell), 0)
    return float(agreement / np.sqrt(variance)) if variance > 0 else 0.0
