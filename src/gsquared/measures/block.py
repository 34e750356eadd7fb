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
from gsquared.tables.storage import SparseColumns, Values, check_dense, spans_of, take_rows, with_gaps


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

    def renumbered(self) -> tuple[Ints, "Pairs"]:
        """The variables that are used, and the pairs as places among those."""
        used, places = np.unique(np.concatenate(self), return_inverse=True)
        return used, Pairs(*places.reshape(2, -1))

    def interleaved(self) -> Ints:
        return np.stack(self, axis=1).ravel()


THE_PAIR = Pairs.consecutive(1)
_BYTES_WHEN_SORTED = 20  # for each value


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

    @staticmethod
    def holding(values: Values, starts: Ints, categorical: Flags) -> "Block":
        """A sparse block if the values are."""
        if isinstance(values, SparseColumns):
            return SparseBlock(values, starts, categorical)
        return Block(values, starts, categorical)

    @property
    def stored(self) -> Values:
        """The values as they are held. Indexing this makes no other column of a sparse block dense."""
        return self.values

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    @property
    def n_columns(self) -> int:
        return len(self.categorical)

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
        return self.size != len(self.categorical)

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
        return self.stored[self.starts[index] : self.starts[index + 1]]

    def columns_of(self, variables: Ints) -> tuple[Ints, Ints]:
        """The columns of these variables end to end, and where each variable starts among them."""
        if not self.has_sets:
            return variables, np.arange(len(variables) + 1)
        widths = self.widths[variables]
        starts = np.concatenate([[0], widths.cumsum()])
        return np.repeat(self.starts[variables] - starts[:-1], widths) + np.arange(starts[-1]), starts

    def part(self, columns: slice) -> "Block":
        """These columns as variables of their own, to be read only."""
        values, (order, ordered) = self.values[columns], self.sorted
        return Block(
            values,
            np.arange(len(values) + 1),
            self.categorical[columns],
            Sorted(order[columns], ordered[columns]),
        )

    def on_rows(self, rows: Ints) -> "Block":
        return Block.holding(take_rows(self.stored, rows), self.starts, self.categorical)

    def take(self, variables: Ints) -> "Block":
        columns, starts = self.columns_of(variables)
        known = self.known_order and Sorted(self.known_order.order[columns], self.known_order.values[columns])
        return Block(self.stored[columns], starts, self.categorical[columns], known)

    def narrowed_to(self, pairs: Pairs) -> tuple["Block", Pairs]:
        """Only the variables that these pairs use, and the pairs renumbered to match."""
        used = np.zeros(self.size, np.bool_)
        used[pairs.x] = used[pairs.y] = True
        if used.all() and not isinstance(self, SparseBlock):
            return self, pairs
        renumbered = used.cumsum() - 1
        return self.take(used.nonzero()[0]), Pairs(renumbered[pairs.x], renumbered[pairs.y])


class SparseBlock(Block):
    """A sparse table's. What is taken from it is dense, and only that reaches a measure.

    `values` and `sorted` make all of it dense, or refuse if that would not fit in memory.
    """

    def __init__(self, stored: SparseColumns, starts: Ints, categorical: Flags) -> None:
        self._stored, self.starts, self.categorical = stored, starts, categorical

    @property
    def stored(self) -> SparseColumns:
        return self._stored

    @property
    def n_rows(self) -> int:
        return self._stored.shape[1]

    @lazy
    def values(self) -> Floats:
        return np.asarray(self._stored)

    @property
    def sorted(self) -> Sorted:
        if self.known_order is None:
            check_dense(*self._stored.shape, _BYTES_WHEN_SORTED)
        return super().sorted

    @lazy
    def ties(self) -> Ties:
        parts = [self.part(span).ties for span in spans_of(self._stored)]
        return Ties(*map(np.concatenate, zip(*parts, strict=True)))

    @lazy
    def present(self) -> Ints | None:
        if not len(gappy := with_gaps(self._stored)):
            return None
        present = packed(np.ones((1, self.n_rows), np.bool_)).repeat(self.n_columns, axis=0)
        for column in gappy.tolist():
            present[column] = packed(~np.isnan(self._stored[column])[None])[0]
        return np.bitwise_and.reduceat(present, self.starts[:-1]) if self.has_sets else present

    def part(self, columns: slice) -> Block:
        values = self._stored[columns]
        return Block(values, np.arange(len(values) + 1), self.categorical[columns])
