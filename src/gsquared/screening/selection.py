"""Which pairs a screen keeps, and in what order."""

from dataclasses import dataclass

import numpy as np

from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.options import require_count, require_number
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.screening.scoring import Scores, strengths

# A strength and a p-value that enough pairs are known to match on both counts.
Bar = tuple[float, float]


@dataclass(frozen=True)
class Keep:
    top: int | None = None
    min_statistic: float | None = None
    max_qvalue: float | None = None

    def __post_init__(self) -> None:
        require_count("top", self.top, optional=True)
        if self.min_statistic is not None:
            require_number("min_statistic", self.min_statistic, -1)
        if self.max_qvalue is not None:
            require_number("max_qvalue", self.max_qvalue, 0, 1)

    def passes(self, measure: Measure, scores: Scores, qvalues: Floats | None) -> Flags:
        """Given p-values in place of q-values, it says which pairs could yet pass."""
        passing = np.ones(len(scores["n"]), np.bool_)
        if self.min_statistic is not None:
            passing &= measure.evidence(scores["statistic"]) >= self.min_statistic
        if self.max_qvalue is not None and qvalues is not None:
            passing &= qvalues <= self.max_qvalue
        return passing


def outranked(measure: Measure, scores: Scores, bars: tuple[Bar, ...]) -> Flags:
    """Pairs that cannot reach the top, wherever the cut-off for a discovery turns out to lie."""
    strength, beaten = strengths(measure, scores), np.zeros(len(scores["n"]), np.bool_)
    for least_strength, largest_pvalue in bars:
        beaten |= (strength < least_strength) & ~(scores.get("pvalue", np.ones(1)) < largest_pvalue)
    return beaten


class Leaders:
    """The strongest pairs so far and the most significant, which set the bars for later tiles."""

    def __init__(self, top: int | None) -> None:
        self._top = top
        self._points = [np.empty((2, 0))]
        self._waiting = 0
        self.bars: tuple[Bar, ...] = ()

    def add(self, measure: Measure, scores: Scores, final: Flags) -> None:
        if self._top is None:
            return
        points = np.stack([strengths(measure, scores), scores.get("pvalue", np.zeros(len(final)))])
        self._points.append(points[:, final & (points[0] > -np.inf)])
        self._waiting += self._points[-1].shape[1]
        if self._waiting > (self._top // 4 if self.bars else self._top):
            points = np.concatenate(self._points, axis=1)
            groups = [key.argpartition(self._top - 1)[: self._top] for key in (-points[0], points[1])]
            self.bars = tuple((points[0, group].min(), points[1, group].max()) for group in groups)
            self._points, self._waiting = [points[:, np.union1d(*groups)]], 0


def own_bars(measure: Measure, scores: Scores, final: Flags, top: int) -> tuple[Bar, ...]:
    leaders = Leaders(top)
    leaders.add(measure, scores, final)
    return leaders.bars


def ranking(measure: Measure, scores: Scores, top: int | None) -> Ints:
    """Discoveries first, then the other scored pairs, each strongest first; then pairs without a score."""
    weakness = -strengths(measure, scores)
    found = scores["qvalue"] <= DISCOVERY_LEVEL if "qvalue" in scores else np.zeros(len(weakness), np.bool_)
    ranked = []
    for group in np.flatnonzero(found), np.flatnonzero(~found):
        if top is not None and top < len(group):
            group = group[weakness[group] <= np.partition(weakness[group], top)[top]]
        group = group[weakness[group].argsort()]
        # Equal strengths go by their rows, then their columns. Sorting only those on all keys is faster.
        equal = weakness[group[1:]] == weakness[group[:-1]]
        places = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
        tied = group[places]
        group[places] = tied[
            np.lexsort((scores["y"][tied], scores["x"][tied], -scores["n"][tied], weakness[tied]))
        ]
        ranked.append(group)
    return np.concatenate(ranked)[:top]
