"""Permutation nulls: the ways in which rows may be rearranged if two variables are independent."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from gsquared.dataset.design import Design
from gsquared.inference.arranging import arranged, distinct_nulls
from gsquared.inference.options import NullOptions
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Ints, Keys, Rows
from gsquared.numerics.shuffling import random_orders


@dataclass(frozen=True, eq=False)
class PermutationNull(ABC):
    """Permutation number k depends only on the seed, on k and on the rows' structure."""

    seed: int
    n_resamples: int | None = None

    @abstractmethod
    def permutations(self, n_rows: int, start: int, stop: int) -> Rows:
        """Those with these numbers, each as a row."""

    @abstractmethod
    def log_count(self, n_rows: int) -> float:
        """The logarithm of how many permutations there are."""

    def on_rows(self, kept: Flags | None) -> "PermutationNull":
        return self

    def distinct(self, measure: Measure, block: Block, pairs: Pairs) -> tuple[Pairs, Ints]:
        """One pair to stand for each null distribution, and the index of each pair's among those."""
        return pairs, np.arange(pairs.size)

    def to_permute(self, measure: Measure, block: Block, pairs: Pairs) -> tuple[Block, Pairs]:
        return block.narrowed_to(pairs)

    def _keys(self, start: int, stop: int) -> Keys:
        return np.arange(self.seed + start, self.seed + stop, dtype=np.uint64)


class Exchangeable(PermutationNull):
    """Any order of the rows is as likely as any other. Only this null has tables and formulas."""

    def permutations(self, n_rows: int, start: int, stop: int) -> Rows:
        return random_orders(self._keys(start, stop), n_rows)

    def log_count(self, n_rows: int) -> float:
        return math.lgamma(n_rows + 1)

    def distinct(self, measure: Measure, block: Block, pairs: Pairs) -> tuple[Pairs, Ints]:
        return distinct_nulls(measure, block, pairs)

    def to_permute(self, measure: Measure, block: Block, pairs: Pairs) -> tuple[Block, Pairs]:
        if measure.uses_row_order:
            return block.narrowed_to(pairs)
        return arranged(measure, block, pairs), Pairs.consecutive(pairs.size)


@dataclass(frozen=True, eq=False)
class Restricted(PermutationNull):
    """Runs of `block_size` rows move as units, and only within their stratum."""

    block_size: int = 1
    strata: Ints | None = None  # a code for each row

    def on_rows(self, kept: Flags | None) -> "Restricted":
        return self if kept is None or self.strata is None else replace(self, strata=self.strata[kept])

    def permutations(self, n_rows: int, start: int, stop: int) -> Rows:
        grouped, unit_of_row, stratum_of_unit = self._units(n_rows)
        n_units = len(stratum_of_unit)
        moved = (random_orders(self._keys(start, stop), n_units) + stratum_of_unit * n_units).argsort(axis=1)
        sizes = np.bincount(unit_of_row)
        shifts = (sizes.cumsum() - sizes)[moved] - (sizes[moved].cumsum(axis=1) - sizes[moved])
        sources = np.repeat(shifts.ravel(), sizes[moved].ravel()).reshape(-1, n_rows) + np.arange(n_rows)
        permutations = np.empty(sources.shape, np.int32)
        permutations[:, grouped] = grouped[sources]
        return permutations

    def log_count(self, n_rows: int) -> float:
        return sum(math.lgamma(units + 1) for units in np.bincount(self._units(n_rows)[2]))

    def _units(self, n_rows: int) -> tuple[Ints, Ints, Ints]:
        """The rows grouped by stratum, the unit of each of those, and each unit's stratum."""
        strata = np.zeros(n_rows, np.int64) if self.strata is None else self.strata
        grouped = strata.argsort(kind="stable")
        stratum = strata[grouped]
        opens_unit = (np.arange(n_rows) - stratum.searchsorted(stratum)) % min(self.block_size, n_rows) == 0
        return grouped, opens_unit.cumsum() - 1, stratum[opens_unit]


def permutation_null(design: Design, options: NullOptions) -> PermutationNull:
    """The null of the measure's ordinary test."""
    if design.strata is None and options.block_size in (None, 1):
        return Exchangeable(options.seed, options.n_resamples)
    return Restricted(options.seed, options.n_resamples, options.block_size or 1, design.strata)
