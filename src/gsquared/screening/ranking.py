"""The order of a screen's pairs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gsquared.dataset.tile import Tile
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.compiler import kernel
from gsquared.screening.pair_scores import PairScores, gathered
from gsquared.screening.scoring import strength

Sort = Literal["statistic", "nonlinearity"]


@dataclass(frozen=True)
class Ranking:
    """Discoveries first, then the other scored pairs, each by falling key; then pairs without a score."""

    measure: Measure
    alpha: float
    sort: Sort = "statistic"

    def key(self, scores: PairScores) -> Floats:
        if self.sort == "statistic":
            return strength(self.measure, scores.statistic)
        # A pair with a category has no nonlinearity. Those follow the others, strongest first.
        return strength(self.measure, np.fmax(scores.details["nonlinearity"], scores.statistic - 2))

    def order(self, scores: PairScores, top: int | None = None, key: Floats | None = None) -> Ints:
        """The positions of the first `top` pairs."""
        weakness, found = -(self.key(scores) if key is None else key), scores.qvalue <= self.alpha
        ranked = []
        for group in np.flatnonzero(found), np.flatnonzero(~found):
            if top is not None and top < len(group):
                group = group[weakness[group] <= np.partition(weakness[group], top)[top]]
            group = group[weakness[group].argsort()]
            # Equal keys go by their rows, then their columns. Sorting only those on all four is faster.
            equal = weakness[group[1:]] == weakness[group[:-1]]
            places = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
            tied = group[places]
            group[places] = tied[
                np.lexsort((scores.y[tied], scores.x[tied], -scores.n[tied], weakness[tied]))
            ]
            ranked.append(group)
        return np.concatenate(ranked)[:top]

    def best(self, parts: Iterable[PairScores], top: int) -> PairScores:
        """The first `top` pairs, holding little more than those at any time."""
        leading: list[PairScores] = []
        for part in gathered(parts, top):
            both = PairScores.joined([*leading, part])
            leading = [both.take(self.order(both, top))]
        return leading[0]


def capped(scores: PairScores, order: Ints, whole: Tile, per_column: int | None) -> Ints:
    """The order, passing over a pair once either variable has appeared this often. A target is exempt."""
    if per_column is None:
        return order
    room = np.full(max(whole.xs.stop, whole.ys.stop), min(per_column, whole.size))
    for side in whole:
        if len(side) == 1:
            room[side.start] = whole.size
    allowed = np.empty(len(order), np.bool_)
    _within_cap(scores.x[order], scores.y[order], room, allowed)
    return order[allowed]


@kernel
def _within_cap(xs: Ints, ys: Ints, room: Ints, allowed: Flags) -> None:
    for pair in range(len(xs)):
        allowed[pair] = room[xs[pair]] > 0 and room[ys[pair]] > 0
        room[xs[pair]] -= allowed[pair]
        room[ys[pair]] -= allowed[pair]
