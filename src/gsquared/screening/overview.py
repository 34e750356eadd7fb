"""What a summary needs to know about all the discoveries, in memory that does not grow with them."""

from collections import Counter

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.protocol import Measure
from gsquared.measures.shapes import BY_GROUP, NONE, OSCILLATING, SHAPES, SPREAD_ONLY, U_OR_HUMP
from gsquared.numerics.arrays import Flags, Ints
from gsquared.screening.scoring import Scores, identities, joined, rows_of
from gsquared.screening.tiles import Tile
from gsquared.screening.views import Sort, View

_HELD = 500  # of each shape, in each order
_WEAK = 0.1
_CURVED = U_OR_HUMP, OSCILLATING, SPREAD_ONLY
_SORTS: tuple[Sort, Sort] = "statistic", "nonlinearity"


class Overview:
    """How many discoveries have each shape, and the leading ones of each."""

    def __init__(self, measure: Measure, whole: Tile) -> None:
        self._measure, self._whole = measure, whole
        self.counts = dict.fromkeys(SHAPES[NONE + 1 :], 0)
        self.bent = 0  # discoveries that are not monotonic, and that one line explains less than half of
        self.unscored: Counter[str] = Counter()  # by reason
        self.held: Scores = {}

    def add(self, scores: Scores) -> None:
        failed = rows_of(scores, np.isnan(scores["statistic"]))
        for reason, blamed in zip(failed["reason"], (failed["culprit"] >= 0).tolist(), strict=True):
            self.unscored[f"on the rows that they share, a column {reason}" if blamed else reason] += 1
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
                kept[rows[self._leaders(rows_of(both, rows), sort, None, _HELD)]] = True
        self.held = rows_of(both, kept)

    def missed(self, count: int) -> Scores:
        """The leading pairs that a correlation matrix would miss: bent ones, and those with a category."""
        pool = rows_of(self.held, _missed(self.held))
        if self.misses_much:
            pool = rows_of(pool, pool["statistic"] >= _WEAK)
        bent = self._varied(rows_of(pool, _bent(pool)), "nonlinearity", count)
        grouped = self._varied(rows_of(pool, ~_bent(pool)), "statistic", count)
        # A category with many levels explains much of everything, so those get a quarter of the places.
        taken = min(len(bent["n"]), count - min(len(grouped["n"]), count // 4))
        return joined([_head(bent, taken), _head(grouped, count - taken)])

    @property
    def misses_much(self) -> bool:
        return bool((self.held["statistic"][_missed(self.held)] >= _WEAK).any())

    def examples(self, shape: str | None, count: int, shown: Scores | None = None) -> Scores:
        """The leading pairs of one shape, or of all. Those already `shown` give way, if there are others."""
        pool = View((shape,) if shape else ()).matching(self.held)
        if shown is not None:
            fresh = ~np.isin(identities(pool), identities(shown))
            pool = rows_of(pool, fresh) if fresh.sum() >= count else pool
        return self._varied(pool, _SORTS[shape is not None and SHAPES.index(shape) in _CURVED], count)

    def _varied(self, pool: Scores, sort: Sort, count: int) -> Scores:
        """Leading pairs that share as few columns as can be, without reaching far down the ranking."""
        ranked = self._leaders(pool, sort, None, _HELD)
        size = self._measure.evidence(pool[sort][ranked]).clip(0)
        near = rows_of(pool, ranked[size >= size[:count].min(initial=1) / 2])
        for per_column in 1, 2, 3, None:
            if len(chosen := self._leaders(near, sort, per_column, count)) == count:
                break
        return rows_of(near, chosen)

    def _leaders(self, pool: Scores, sort: Sort, per_column: int | None, count: int) -> Ints:
        """A score from few rows owes more to luck, so each is marked down by its own uncertainty."""
        value = self._measure.evidence(pool[sort]) * (1 - 3 / np.sqrt(pool["n"])).clip(0.05)
        marked_down = pool | {"statistic": value}
        return View(per_column=per_column).order(self._measure, marked_down, self._whole, count)


def _head(scores: Scores, count: int) -> Scores:
    return {name: column[:count] for name, column in scores.items()}


def _missed(scores: Scores) -> Flags:
    return _bent(scores) | (scores["shape"] == BY_GROUP)


def _bent(scores: Scores) -> Flags:
    return np.isin(scores["shape"], _CURVED) & (scores["nonlinearity"] > scores["r2"])
