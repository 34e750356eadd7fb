"""What a summary needs to know about all the discoveries, in memory that does not grow with them."""

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.g2.shapes import BY_GROUP, NONE, OSCILLATING, SHAPES, SPREAD_ONLY, U_OR_HUMP
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags
from gsquared.screening.scoring import Scores, joined, rows_of
from gsquared.screening.tiles import Tile
from gsquared.screening.views import Sort, View

_HELD = 500  # of each shape, in each order
_PER_COLUMN = 2
_SORTS: tuple[Sort, Sort] = "statistic", "nonlinearity"


class Overview:
    """How many discoveries have each shape, and the leading ones of each."""

    def __init__(self, measure: Measure, whole: Tile) -> None:
        self._measure, self._whole = measure, whole
        self.counts = dict.fromkeys(SHAPES[NONE + 1 :], 0)
        self.bent = 0  # discoveries that are not monotonic, and that one line explains less than half of
        self.held: Scores = {}

    def add(self, scores: Scores) -> None:
        found = rows_of(scores, scores["qvalue"] <= DISCOVERY_LEVEL)
        both = joined([self.held, found]) if self.held else found
        if "shape" not in both:
            self.held = View().leading(self._measure, [both], _HELD * len(SHAPES))
            return
        self.bent += int(_bent(found).sum())
        kept = np.zeros(len(both["n"]), np.bool_)
        for code, shape in enumerate(self.counts, NONE + 1):
            self.counts[shape] += int((found["shape"] == code).sum())
            rows = np.flatnonzero(both["shape"] == code)
            for sort in _SORTS:
                kept[rows[View(sort=sort).order(self._measure, rows_of(both, rows), self._whole, _HELD)]] = (
                    True
                )
        self.held = rows_of(both, kept)

    def missed(self, count: int) -> Scores:
        """The leading pairs that a correlation matrix would miss: bent ones, and those with a category."""
        rows = _bent(self.held) | (self.held["shape"] == BY_GROUP)
        pool = rows_of(self.held, rows)
        unseen = pool["statistic"] - np.nan_to_num(pool["r2"])
        return self._varied(pool | {"nonlinearity": unseen}, "nonlinearity", count)

    def examples(self, shape: str | None, count: int) -> Scores:
        """The leading pairs of one shape, or of all."""
        if shape is None:
            return self._varied(self.held, "statistic", count)
        curved = SHAPES.index(shape) in (U_OR_HUMP, OSCILLATING, SPREAD_ONLY)
        return self._varied(View((shape,)).matching(self.held), _SORTS[curved], count)

    def _varied(self, pool: Scores, sort: Sort, count: int) -> Scores:
        return rows_of(pool, View((), sort, _PER_COLUMN).order(self._measure, pool, self._whole, count))


def _bent(scores: Scores) -> Flags:
    curved = np.isin(scores["shape"], (U_OR_HUMP, OSCILLATING, SPREAD_ONLY))
    return curved & (scores["nonlinearity"] > scores["r2"])
