"""What a measure is given: a block of variables, and the pairs of them to score."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.sorting import Sorted, Ties, sort_columns, tie_patterns


class Pairs(NamedTuple):
    """Pair `i` is variable `x[i]` against variable `y[i]`."""

    x: Ints
    y: Ints

    @classmethod
    def consecutive(cls, count: int) -> "Pairs":
        """The pairs (0, 1), (2, 3), ..."""
        return cls(np.arange(0, 2 * count, 2), np.arange(1, 2 * count, 2))

    @property
    def size(self) -> int:
        return len(self.x)

    def take(self, which: Ints | Flags | slice) -> "Pairs":
        return Pairs(self.x[which], self.y[which])

    def swapped(self) -> "Pairs":
        return Pairs(self.y, self.x)

    def interleaved(self) -> Ints:
        return np.stack(self, axis=1).ravel()


@dataclass(eq=False)
class Block:
    """Variables on the same rows. A variable is one column, or a set of adjacent ones.

    A block that reaches a measure has no missing value and no constant variable.
    """

    values: Floats  # (columns, rows)
    starts: Ints  # variable v is columns starts[v] to starts[v + 1]
    categorical: Flags  # for each column: its values are codes 0, 1, ... whose order means nothing
    known_order: Sorted | None = None

    @classmethod
    def of_columns(cls, values: Floats) -> "Block":
        """Each row of `values` as one numeric variable."""
        return cls(values, np.arange(len(values) + 1), np.zeros(len(values), np.bool_))

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def widths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def widest(self) -> int:
        return int(self.widths.max()) if self.has_sets else 1

    @property
    def has_sets(self) -> bool:
        return self.size != len(self.values)

    @property
    def sorted(self) -> Sorted:
        if self.known_order is None:
            self.known_order = sort_columns(self.values)
        return self.known_order

    @cached_property
    def ties(self) -> Ties:
        return tie_patterns(self.sorted.values)

    def variable(self, index: int) -> Floats:
        """One variable's values, as (its columns, rows)."""
        return self.values[self.starts[index] : self.starts[index + 1]]

    def columns_of(self, variables: Ints) -> tuple[Ints, Ints]:
        """The columns of these variables end to end, and where each variable starts among them."""
        if not self.has_sets:
            return variables, np.arange(len(variables) + 1)
        widths = self.widths[variables]
        starts = np.concatenate([[0], widths.cumsum()])
        return np.repeat(self.starts[variables] - starts[:-1], widths) + np.arange(starts[-1]), starts

    def take(self, variables: Ints) -> "Block":
        columns, starts = self.columns_of(variables)
        known = self.known_order and Sorted(self.known_order.order[columns], self.known_order.values[columns])
        return Block(self.values[columns], starts, self.categorical[columns], known)

    def narrowed_to(self, pairs: Pairs) -> tuple["Block", Pairs]:
        """Only the variables that these pairs use, and the pairs renumbered to match."""
        used = np.zeros(self.size, np.bool_)
        used[pairs.x] = used[pairs.y] = True
        if used.all():
            return self, pairs
        renumbered = used.cumsum() - 1
        return self.take(used.nonzero()[0]), Pairs(renumbered[pairs.x], renumbered[pairs.y])
