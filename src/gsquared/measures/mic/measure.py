"""MIC and TIC (Reshef et al. 2011, 2016) behind the measure protocol."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.mic.characteristic import Axes, Plan, characteristic_entries
from gsquared.measures.options import require_choice, require_number
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats, Ints, Rows
from gsquared.numerics.matching import or_own_order

_LONGEST_NANOSECONDS = 120e9


class _Matrix(NamedTuple):
    """How to compute the characteristic matrix, and to put it together from the two passes."""

    plan: Plan
    # For each of its entries, two indices into the passes laid end to end. It is the larger of the two.
    sources: Ints


@dataclass(frozen=True, kw_only=True)
class MIC(Measure[Axes]):
    """The maximal information coefficient: the largest entry of the characteristic matrix."""

    estimator: Literal["equicharacteristic", "classic"] = "equicharacteristic"
    alpha: float = 0.6
    c: float = 15.0
    diagonal: Literal["larger", "x"] = "larger"

    name = "mic"
    good_for = "Strength of a curve of any shape, from 0 to 1; weak as a test"
    cost = "n^1.6"
    bounds = (0, 1)
    rank_based = True
    total: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_choice("estimator", self.estimator, ("equicharacteristic", "classic"))
        require_choice("diagonal", self.diagonal, ("larger", "x"))
        require_number("c", self.c, 1)
        require_number("alpha", self.alpha, 0)
        if self.alpha == 0 or 1 < self.alpha < 4:
            raise ValueError(
                f"alpha must be a power above 0 and up to 1, or a number of cells from 4, not {self.alpha!r}."
            )

    @property
    def symmetric(self) -> bool:
        return self.diagonal == "larger" or self.estimator == "classic"

    @property
    def max_rows(self) -> int:
        return _most_rows(self)

    def nanoseconds(self, rows: int) -> float:
        cells = self._cells(rows)
        per_cell = np.log(cells) * (0.3 if self.estimator == "equicharacteristic" else 0.3 + cells / 500)
        return float(1000 + 5 * rows * cells + min(self.c * cells, 4 * rows) ** 2 * per_cell * 0.7)

    def nearly_untied(self, block: Block) -> Flags:
        # Ties only take cuts away, so the untied null errs on the safe side, and for these barely.
        return block.ties.largest <= max(
            block.n_rows / (4 * self._cells(block.n_rows)), 1 + (block.n_rows >= 100)
        )

    def prepare(self, block: Block) -> Axes:
        return Axes.of(block)

    def evaluate(self, prepared: Axes, pairs: Pairs, orders: Rows | None) -> Floats:
        rows = prepared.order.shape[1]
        plan, sources = _matrix(self, rows)
        passes = characteristic_entries(prepared, plan, pairs, or_own_order(orders))
        entries = passes.reshape(*passes.shape[:2], 2 * passes.shape[3])[:, :, sources].max(axis=2)
        return (entries.mean(axis=2) if self.total else entries.max(axis=2)).clip(0, 1)

    def _cells(self, rows: int) -> float:
        return max(rows**self.alpha if self.alpha <= 1 else min(self.alpha, rows), 4)


@dataclass(frozen=True, kw_only=True)
class TIC(MIC):
    """The total information coefficient: the mean entry of the characteristic matrix."""

    diagonal: Literal["larger", "x"] = "x"

    name = "tic"
    good_for = "A test for curves of any shape, on the same grids as mic"
    total = True


@lru_cache(maxsize=256)
def _matrix(measure: MIC, points: int) -> _Matrix:
    cells, classic = measure._cells(points), measure.estimator == "classic"
    rows = np.arange(2, int(cells / 2) + 1)
    allowed = (cells / rows).astype(np.int64)
    columns = allowed if classic else np.minimum(rows, allowed)
    first = np.cumsum(columns - 1) - (columns - 1)
    plan = Plan(rows, columns, np.minimum(float(measure.c) * allowed, points).astype(np.int64), first)
    entry, second_pass = np.arange(plan.entries), plan.entries
    rows_of, columns_of = rows.repeat(columns - 1), entry - first.repeat(columns - 1) + 2
    if classic:
        return _Matrix(plan, np.array([entry, second_pass + first[columns_of - 2] + rows_of - 2]))
    square, oblong = entry[rows_of == columns_of], entry[rows_of != columns_of]
    rival = square if measure.diagonal == "larger" else second_pass + square
    sources = [np.concatenate([oblong, second_pass + oblong, last]) for last in (second_pass + square, rival)]
    return _Matrix(plan, np.array(sources))


@lru_cache(maxsize=16)
def _most_rows(measure: MIC) -> int:
    round_sizes = (digit * 10**power for power in range(8, 1, -1) for digit in (5, 2, 1))
    return next((rows for rows in round_sizes if measure.nanoseconds(rows) <= _LONGEST_NANOSECONDS), 100)
