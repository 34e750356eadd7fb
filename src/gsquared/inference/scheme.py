"""How rows may be rearranged under the null hypothesis."""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gsquared.measures.options import require_count
from gsquared.numerics.arrays import Flags, Ints, Rows
from gsquared.numerics.shuffling import random_orders

MAX_RESAMPLES = 10_000_000


def root_seed(rng: Any) -> int:
    """One number from anything that `numpy.random.default_rng` takes."""
    return int(np.random.default_rng(rng).integers(2**62))


@dataclass(frozen=True)
class Scheme:
    """The permutations of a test. Order number k depends only on the seed, k and the rows' structure."""

    seed: int
    n_resamples: int | None = None
    block_size: int | None = None
    strata: Ints | None = field(default=None, compare=False)  # a code for each row

    def __post_init__(self) -> None:
        require_count("n_resamples", self.n_resamples, optional=True)
        require_count("block_size", self.block_size, optional=True)
        if (self.n_resamples or 0) > MAX_RESAMPLES:
            raise ValueError(
                f"n_resamples is limited to {MAX_RESAMPLES:,}. Leave it out for smaller p-values."
            )

    @property
    def exchangeable(self) -> bool:
        return self.strata is None and self.block_size in (None, 1)

    def on_rows(self, kept: Flags | None) -> "Scheme":
        return self if kept is None or self.strata is None else replace(self, strata=self.strata[kept])

    def orders(self, rows: int, start: int, stop: int) -> Rows:
        keys = np.arange(self.seed + start, self.seed + stop, dtype=np.uint64)
        if self.exchangeable:
            return random_orders(keys, rows)
        grouped, unit_of_row, stratum_of_unit = self.units(rows)
        # Units keep their rows together, and move only within their stratum.
        places = random_orders(keys, len(stratum_of_unit)) + stratum_of_unit * len(stratum_of_unit)
        moved = places.argsort(axis=1)
        sizes = np.bincount(unit_of_row)
        shifts = (sizes.cumsum() - sizes)[moved] - (sizes[moved].cumsum(axis=1) - sizes[moved])
        sources = np.repeat(shifts.ravel(), sizes[moved].ravel()).reshape(-1, rows) + np.arange(rows)
        orders = np.empty(sources.shape, np.int32)
        orders[:, grouped] = grouped[sources]
        return orders

    def log_order_count(self, rows: int) -> float:
        if self.exchangeable:
            return math.lgamma(rows + 1)
        return sum(math.lgamma(units + 1) for units in np.bincount(self.units(rows)[2]))

    def units(self, rows: int) -> tuple[Ints, Ints, Ints]:
        """The rows grouped by stratum, the unit (row or block) of each of those, and each unit's stratum."""
        strata = np.zeros(rows, np.int64) if self.strata is None else self.strata
        grouped = strata.argsort(kind="stable")
        stratum = strata[grouped]
        opens_unit = (np.arange(rows) - stratum.searchsorted(stratum)) % min(self.block_size or 1, rows) == 0
        return grouped, opens_unit.cumsum() - 1, stratum[opens_unit]


def all_orders(rows: int) -> Rows:
    return np.array(list(itertools.permutations(range(rows))), np.int32)
