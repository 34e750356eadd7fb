"""A rectangle or triangle of pairs."""

import math
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Pairs

_SAMPLED = 8


class Tile(NamedTuple):
    """Each variable of `xs` against each of `ys`; or, if the two are the same, each pair within them."""

    xs: range
    ys: range

    @property
    def size(self) -> int:
        return math.comb(len(self.xs), 2) if self.xs == self.ys else len(self.xs) * len(self.ys)

    def sample(self) -> Pairs:
        """A few pairs from all over the tile."""
        xs, ys = (np.linspace(side[0], side[-1], _SAMPLED).round().astype(np.int64) for side in self)
        pairs = Pairs(*np.unique([xs, np.roll(ys, _SAMPLED // 2)], axis=1).copy())
        return pairs.take(pairs.x != pairs.y)

    def pairs(self, *, diagonal: bool = False) -> Pairs:
        xs, ys = np.arange(self.xs.start, self.xs.stop), np.arange(self.ys.start, self.ys.stop)
        pairs = Pairs(xs.repeat(len(ys)), np.tile(ys, len(xs)))
        return pairs.take(pairs.x < pairs.y + diagonal) if self.xs == self.ys else pairs
