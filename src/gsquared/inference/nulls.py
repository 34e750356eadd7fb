"""Permutation nulls: the ways in which rows may be rearranged if two variables are independent."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.design import Design
from gsquared.inference.arranging import arranged, distinct_nulls
from gsquared.inference.options import NullOptions
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.messages import InputError, Option
from gsquared.numerics.arrays import Flags, Ints, Keys, Rows
from gsquared.numerics.shuffling import random_orders

_FEWEST_ROWS, _FEWEST_PERMUTATIONS, _LEAST_MOVABLE = 5, 20, 0.1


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
    subject: Ints | None = None  # if given, each subject's run of rows is a unit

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

    def movable_share(self, n_rows: int) -> float:
        """The share of the units that are not alone in their stratum."""
        stratum_of_unit = self._units(n_rows)[2]
        return float(np.mean(np.bincount(stratum_of_unit)[stratum_of_unit] > 1))

    def _units(self, n_rows: int) -> tuple[Ints, Ints, Ints]:
        """The rows grouped by stratum, the unit of each of those, and each unit's stratum."""
        strata = np.zeros(n_rows, np.int64) if self.strata is None else self.strata
        grouped = strata.argsort(kind="stable")
        stratum = strata[grouped]
        opens_unit = (np.arange(n_rows) - stratum.searchsorted(stratum)) % min(self.block_size, n_rows) == 0
        if self.subject is not None:
            opens_unit = (np.diff(self.subject[grouped], prepend=-1) != 0) | (
                np.diff(stratum, prepend=-1) != 0
            )
        return grouped, opens_unit.cumsum() - 1, stratum[opens_unit]


class CircularShifts(PermutationNull):
    """One series is turned against the other, as if on a ring, by at least a tenth of its length."""

    def permutations(self, n_rows: int, start: int, stop: int) -> Rows:
        # Multiples of the golden ratio spread evenly however many are taken.
        turns = (np.arange(start, stop) * (5**0.5 - 1) / 2 + self.seed % 1000 / 1000) % 1
        shifts = ((0.1 + 0.8 * turns) * n_rows).astype(np.int32).clip(1)
        return (np.arange(n_rows, dtype=np.int32) + shifts[:, None]) % np.int32(n_rows)

    def log_count(self, n_rows: int) -> float:
        return math.log(n_rows)


def permutation_null(design: Design, options: NullOptions) -> PermutationNull:
    """The null of the measure's ordinary test."""
    if design.strata is None and options.block_size in (None, 1):
        return Exchangeable(options.seed, options.n_resamples)
    return Restricted(options.seed, options.n_resamples, options.block_size or 1, design.strata)


def structured_null(pair: Dataset, options: NullOptions) -> PermutationNull:
    """Permutations that keep a complete pair's own memory. They show its chance level, and are no test."""
    design = pair.design
    if design.subject is not None:
        return Restricted(options.seed, options.n_resamples, strata=design.strata, subject=design.subject)
    return CircularShifts(options.seed, options.n_resamples)


def check_permutable(design: Design, options: NullOptions, n_rows: int) -> None:
    null = permutation_null(design, options)
    if not isinstance(null, Restricted) or n_rows < _FEWEST_ROWS:
        return
    if null.log_count(n_rows) < math.log(_FEWEST_PERMUTATIONS) or null.movable_share(n_rows) < _LEAST_MOVABLE:
        if null.strata is None or null.block_size > 1:
            raise InputError(
                Option("block_size", null.block_size), " leaves too few blocks to permute. Make it smaller."
            )
        groups = len(np.unique(null.strata))
        text = f" puts {n_rows:,} rows into {groups:,} groups, which leaves almost nothing to permute."
        raise InputError(Option("strata"), text, " Give wider groups or, for a date, ", Option("time"), ".")
