"""What a measure is given: a block of variables, and the pairs of them to score."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.bits import packed
from gsquared.numerics.lazy import lazy
from gsquared.numerics.scores import NormalScores, normal_scores
from gsquared.numerics.sorting import Sorted, Ties, sort_columns, tie_patterns, unsorted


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

    def without(self, variables: Iterable[int]) -> Flags:
        """Which pairs have none of these."""
        listed = list(variables)
        return ~np.isin(self.x, listed) & ~np.isin(self.y, listed)

    def turned(self, which: Flags) -> "Pairs":
        return Pairs(np.where(which, self.y, self.x), np.where(which, self.x, self.y))

    def interleaved(self) -> Ints:
        return np.stack(self, axis=1).ravel()


THE_PAIR = Pairs.consecutive(1)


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
    def of_columns(cls, values: Floats, starts: Ints | None = None) -> "Block":
        """Each row of `values` as a numeric column, and a variable of its own unless `starts` groups them."""
        starts = np.arange(len(values) + 1) if starts is None else starts
        return cls(values, starts, np.zeros(len(values), np.bool_))

    @classmethod
    def of_sorted(cls, columns: Sorted, categorical: Flags) -> "Block":
        return cls(unsorted(columns), np.arange(len(categorical) + 1), categorical, columns)

    @property
    def n_rows(self) -> int:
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

    @lazy
    def ties(self) -> Ties:
        return tie_patterns(self.sorted.values)

    @lazy
    def scores(self) -> NormalScores:
        return normal_scores(self.sorted)

    @lazy
    def present(self) -> Ints | None:
        """For each variable, a bit for each row that it has, in 64-bit words. None if no value is missing."""
        present = self.values == self.values
        if present.all():
            return None
        if self.has_sets:
            present = np.logical_and.reduceat(present, self.starts[:-1])
        return packed(present)

    def winsorised(self, count: int) -> "Block":
        """With the `count` least and greatest numbers of each column replaced by the next."""
        ordered = self.sorted.values
        pulled = self.values.clip(ordered[:, [count]], ordered[:, [-1 - count]])
        return Block(np.where(self.categorical[:, None], self.values, pulled), self.starts, self.categorical)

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
