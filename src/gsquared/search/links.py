"""Pairs of a network's columns, and the order in which they are listed."""

from typing import NamedTuple

import numpy as np

from gsquared.measures.shapes import NONE
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.search.neighbours import NeighbourSearch

_SUGGESTIVE = 0.05  # a p-value


class Links(NamedTuple):
    """Equally long arrays. x is the end that says more of the other, and the shape is read along it."""

    x: Ints
    y: Ints
    statistic: Floats
    pvalue: Floats
    qvalue: Floats
    shape: Ints  # an index into SHAPES
    given: Ints  # an index into a list of sets of columns, of which the first is empty

    def take(self, which: Ints | Flags | slice) -> "Links":
        return Links._make(column[which] for column in self)

    def with_every_other_pair(self, n_columns: int) -> "Links":
        """They were not candidates, and so count as no link at all."""
        others = np.triu(np.ones((n_columns, n_columns), np.bool_), 1)
        others[self.x, self.y] = others[self.y, self.x] = False
        xs, ys = others.nonzero()
        rest = xs, ys, *(np.full(len(xs), value) for value in (0.0, 1.0, 1.0, NONE, 0))
        return Links._make(map(np.concatenate, zip(self, rest, strict=True)))

    def ranked(self, alpha: float, neighbours: NeighbourSearch) -> "Links":
        """Discoveries by their strength; then, by the evidence pair by pair, the near misses and the rest."""
        found = self.qvalue <= alpha
        key = (
            self.statistic
            if found.all()
            else np.where(found, self.statistic, neighbours.promise_of(self.x, self.y))
        )
        return self.take(np.lexsort((-key, ~found & (self.pvalue > _SUGGESTIVE), ~found)))
