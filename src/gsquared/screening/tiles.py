"""Cutting a job into tiles of pairs. The cut never depends on the number of workers."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gsquared.dataset.overlap import complete_rows
from gsquared.dataset.tile import Tile
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.tables.limits import check_memory, how_many_fit

Part = TypeVar("Part")

# A tile is long enough to hide its overhead, and there are enough of them to keep every thread busy.
_SHORTEST_NANOSECONDS, _LONGEST_NANOSECONDS, _TILES = 4e6, 2e8, 32
_REGROUPED_PAIRS = 250_000
_MOST_REGROUPED_ROWS = 32_500  # a longer pair with gaps is a batch by itself anyway
_MOST_PAIRS = 256 * 256
_ELEMENTS = 32_000_000  # in a tile's copy of its variables
_BYTES_PER_VALUE, _LEAST_SORTED_BYTES = 50, 32  # of that copy, once prepared: usually, and at the least
_UNSORTED_BYTES = 8
_SIFTED_COST = 0.2  # of scoring a pair
_WIDE_ENOUGH = 16  # to share the work of preparing each variable, and to fill the vector lanes


@dataclass(frozen=True)
class Tiling:
    whole: Tile
    height: int
    width: int  # among all pairs, the height is a multiple of it
    copies: bool = True  # False if a tile copies only the variables that are new to it

    @classmethod
    def plan(cls, whole: Tile, measure: Measure, block: Block, *, sifted: bool = False) -> "Tiling":
        """The fastest cut, made finer only if one of its tiles would not fit in memory."""
        tiling = cls._fastest(
            whole, block, measure.work(block.n_rows, block.widest) * (_SIFTED_COST if sifted else 1)
        )
        while tiling.height * tiling.width > 1 and not how_many_fit(tiling.bytes_each(block), 1):
            tiling = cls(whole, -(-tiling.height // 2), -(-tiling.width // 2))
        least = tiling._values_each(block) * (_LEAST_SORTED_BYTES if measure.sorts else _UNSORTED_BYTES)
        check_memory(least, f"Scoring {block.n_rows:,} rows", "Use a sample of the rows.")
        return tiling

    def bytes_each(self, block: Block) -> int:
        return _BYTES_PER_VALUE * self._values_each(block)

    def _values_each(self, block: Block) -> int:
        return min((self.height * self.copies + self.width) * block.widest, block.n_columns) * block.n_rows

    @classmethod
    def _fastest(cls, whole: Tile, block: Block, cost: float) -> "Tiling":
        duration = min(max(whole.size * cost / _TILES, _SHORTEST_NANOSECONDS), _LONGEST_NANOSECONDS)
        narrowest = min(_WIDE_ENOUGH, max(len(whole.xs), len(whole.ys)) // 4)
        pairs = min(max(duration / cost, narrowest**2 if whole.xs == whole.ys else narrowest, 1), _MOST_PAIRS)
        longest = most_variables(block)
        side = math.isqrt(int(pairs))
        if whole.xs == whole.ys:
            side = _even(len(whole.xs), min(side, longest))
            return cls(whole, side, side)
        width = min(max(side, int(pairs) // max(len(whole.xs), 1)), max(len(whole.ys), 1), longest)
        return cls(
            whole, _even(len(whole.xs), min(int(pairs) // width, longest)), _even(len(whole.ys), width)
        )

    def __iter__(self) -> Iterator[Tile]:
        return (tile for tile in self.with_diagonal() if tile.size)

    def with_diagonal(self) -> Iterator[Tile]:
        xs, ys = self.whole
        for top in range(0, len(xs), self.height):
            for left in range(top if xs == ys else 0, len(ys), self.width):
                passing = ys[left : left + self.width]
                if xs != ys or left >= top + self.height:
                    yield Tile(xs[top : top + self.height], passing)
                    continue
                if left > top:
                    yield Tile(xs[top:left], passing)
                yield Tile(passing, passing)


def most_variables(block: Block) -> int:
    """Along one side of a tile that copies them."""
    return max(int(_ELEMENTS * block.size / max(2 * block.n_columns * block.n_rows, 1)), 2)


def regrouped(block: Block, parts: Iterable[Pairs]) -> Iterator[Pairs]:
    """Parts of the same sizes. If values are missing, pairs with equally many rows are brought together.

    Each number of rows in a part is a batch of its own, and small batches spend their time in Python.
    """
    if block.present is None or block.n_rows > _MOST_REGROUPED_ROWS:
        yield from parts
        return
    for some in bundles(parts, lambda part: part.size, _REGROUPED_PAIRS):
        pairs = Pairs(*np.concatenate(some, axis=1))
        missing = block.n_rows - complete_rows(block, pairs)
        order = missing.astype(np.min_scalar_type(block.n_rows)).argsort(kind="stable")
        ends = np.cumsum([part.size for part in some])
        yield from map(pairs.take, np.split(order, ends[:-1]))


def bundles(parts: Iterable[Part], size_of: Callable[[Part], int], least: int) -> Iterator[list[Part]]:
    """Consecutive parts, in lists whose sizes add up to `least` or more, except the last."""
    waiting, count = [], 0
    for part in parts:
        waiting.append(part)
        count += size_of(part)
        if count >= least:
            yield waiting
            waiting, count = [], 0
    if waiting:
        yield waiting


def _even(count: int, most: int) -> int:
    """The size of equal parts, none above `most`."""
    return max(math.ceil(count / max(math.ceil(count / max(most, 1)), 1)), 1)
