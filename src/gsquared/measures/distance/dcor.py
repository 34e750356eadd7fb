"""Distance correlation (Szekely, Rizzo and Bakirov 2007)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.distance.dense import Entry, Matrices, near_origin, oversized_sets
from gsquared.measures.distance.line import Lines, sweep_nanoseconds
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows

# A square below this is rounding error, which the root would magnify.
_NOISE = 1e-13
# Likewise for the length of a set's centred matrix, in units of its largest value, for each row.
_NO_LENGTH = 1e-14


class Distances(NamedTuple):
    matrices: Lines | Matrices
    inverse_lengths: Floats  # 0 for a matrix that centring leaves empty


@dataclass(frozen=True, kw_only=True)
class DistanceCorrelation(Measure[Distances]):
    """The root of the cosine between the two double-centred distance matrices.

    With `unbiased`, the cosine itself between the U-centred ones, which can be negative.
    """

    unbiased: bool = False

    name = "dcor"
    good_for = "Smooth trends of any shape, in single columns or sets"
    cost = "n log n; n^2 for sets"
    takes_sets = "both"

    def __post_init__(self) -> None:
        if not isinstance(self.unbiased, bool | np.bool_):
            raise ValueError(f"unbiased must be True or False, not {self.unbiased!r}.")

    @property
    def bounds(self) -> tuple[float, float]:  # type: ignore[override]
        return (-1, 1) if self.unbiased else (0, 1)

    @property
    def tail_root(self) -> int:
        return 2 if self.unbiased else 1

    def nanoseconds(self, rows: int) -> float:
        return sweep_nanoseconds(rows)

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-9, 1e-11 if self.unbiased else 1e-9

    def objections(self, block: Block) -> dict[int, str]:
        return oversized_sets(block)

    def prepare(self, block: Block) -> Distances:
        matrices: Lines | Matrices
        if block.has_sets:
            matrices = Matrices.of(Entry.DISTANCE, near_origin(block), block.starts, self.unbiased)
            each = np.arange(block.size)
            squares = matrices.products(Pairs(each, each), None)[:, 0]
            least = (_NO_LENGTH * block.n_rows) ** 2
        else:
            matrices = Lines.of(*block.sorted, self.unbiased)
            squares, least = matrices.own_products, 0.0
        return Distances(matrices, np.where(squares > least, squares, np.inf) ** -0.5)

    def evaluate(self, prepared: Distances, pairs: Pairs, orders: Rows | None) -> Floats:
        matrices, inverse_lengths = prepared
        cosine = matrices.products(pairs, orders)
        cosine *= (inverse_lengths[pairs.x] * inverse_lengths[pairs.y])[:, None]
        np.minimum(cosine, 1.0, out=cosine)
        return np.maximum(cosine, -1.0) if self.unbiased else np.sqrt(np.where(cosine < _NOISE, 0.0, cosine))
