"""The Hilbert-Schmidt independence criterion, and the characteristic-function statistic that it equals."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.distance.dense import Entry, Matrices, near_origin, oversized_sets
from gsquared.measures.distance.grid import Grids
from gsquared.measures.distance.medians import median_distance, median_gaps
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.standardising import largest_size, near_one, unit_columns

# Distances in these units turn exp(-d^2) into a power of two.
_TO_BASE_TWO = math.log(2) ** -0.5


class Kernels(NamedTuple):
    matrices: Grids | Matrices
    weight: float  # of the sum of their product


@dataclass(frozen=True, kw_only=True)
class HSIC(Measure[Kernels]):
    """The biased estimate of Gretton et al. (2005), with each side's kernel exp(-(d / median d)^2)."""

    name = "hsic"
    good_for = "Smooth patterns of any shape, in single columns or sets; resists outliers"
    cost = "n log n; n^2 for sets"
    bounds = (0.0, 1.0)
    takes_sets = "both"

    def nanoseconds(self, rows: int) -> float:
        return 1000 + 55.0 * rows

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-8, 1e-13

    def objections(self, block: Block) -> dict[int, str]:
        return oversized_sets(block)

    def prepare(self, block: Block) -> Kernels:
        weight = block.n_rows**-2.0
        if block.has_sets:
            values = near_origin(block)
            for variable in np.split(values, block.starts[1:-1]):
                variable *= _TO_BASE_TWO / (median_distance(variable) or 1.0)
            return Kernels(Matrices.of(Entry.GAUSSIAN, values, block.starts), weight)
        order, ordered = block.sorted
        # An exact change of scale, so that no gap overflows.
        ordered = near_one(ordered, largest_size(ordered))
        return Kernels(Grids.of(order, ordered, median_gaps(ordered)), weight)

    def evaluate(self, prepared: Kernels, pairs: Pairs, orders: Rows | None) -> Floats:
        return np.maximum(prepared.matrices.products(pairs, orders) * prepared.weight, 0.0)


@dataclass(frozen=True, kw_only=True)
class ECF(HSIC):
    """n times the squared gap between the joint characteristic function and the product of the margins'.

    The columns are standardised, and the gap is averaged over standard normal frequencies. That makes it
    n times HSIC with the kernel exp(-d^2 / 2).
    """

    name = "ecf"
    good_for = "A test for smooth patterns about a standard deviation wide, in single columns or sets"
    bounds = (0.0, math.inf)
    converges = False

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-8, 1e-13 * rows

    def prepare(self, block: Block) -> Kernels:
        rows = block.n_rows
        width = math.sqrt(2 / rows)  # a column of length 1 has a standard deviation of 1 / sqrt(rows)
        if block.has_sets:
            values = unit_columns(block.values)[:, :rows] * (_TO_BASE_TWO / width)
            return Kernels(Matrices.of(Entry.GAUSSIAN, values, block.starts), 1 / rows)
        order, ordered = block.sorted
        ordered = np.ascontiguousarray(unit_columns(ordered)[:, :rows])
        return Kernels(Grids.of(order, ordered, np.full(block.size, width)), 1 / rows)
