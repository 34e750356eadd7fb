"""The statistics of Heller et al. (2016) behind the measure protocol."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.heller import all_partitions, data_partitions
from gsquared.measures.heller.all_partitions import Atoms, interval_shares
from gsquared.measures.heller.data_partitions import LARGEST_LISTED
from gsquared.measures.options import require_choice, require_count
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Flags, Floats, Rows
from gsquared.numerics.matching import Runs, find_runs, or_own_order

_LARGEST_COMBINED = 10
_LARGEST_SIZE = 50
_MOST_ATOMS = 500


@dataclass(frozen=True, kw_only=True)
class Heller(Measure[Atoms | Runs]):
    """The mean score of `size` by `size` grids of the ranks, over n. With no size, of all from 2 to 10."""

    size: int | None = None
    partitions: Literal["adp", "ddp"] = "adp"
    atoms: int | None = 40
    cell_score: Literal["likelihood", "pearson"] = "likelihood"

    name = "heller"
    good_for = "A test for any shape, including local patterns and several curves at once"
    cost = "n log n"
    bounds = (0, np.inf)
    rank_based = True

    def __post_init__(self) -> None:
        require_choice("partitions", self.partitions, ("adp", "ddp"))
        require_choice("cell_score", self.cell_score, ("likelihood", "pearson"))
        require_count("size", self.size, 2, optional=True)
        if self.size is None and self.partitions == "ddp":
            raise ValueError("partitions='ddp' needs a size, such as size=3.")
        if self.size is not None and self.size > _LARGEST_SIZE:
            raise ValueError(f"size must be at most {_LARGEST_SIZE}, not {self.size}.")
        if self.partitions == "adp":
            require_count("atoms", self.atoms, self.size or 2, optional=True)

    @property
    def min_rows(self) -> int:
        size = self.size or 2
        return max(2 * size + 1 if self.partitions == "ddp" else size, 5)

    @property
    def max_rows(self) -> int:
        if self.partitions == "ddp":
            return {2: 5000, 3: 5000, 4: 500}.get(self.size or 0, 300)
        return _MOST_ATOMS if self.atoms is None or self.atoms > _MOST_ATOMS else 2**30

    def nanoseconds(self, rows: int) -> float:
        if self.partitions == "adp":
            atoms = self._atoms(rows)
            strips = 2 * atoms if self.size == 2 else atoms**2 / 2
            return 2000 + 2 * rows + 0.12 * strips * (atoms + 8) ** 2
        if self.size == 2:
            return 3000 + 0.2 * rows**2
        if self.size == 3:
            return 3000 + (4 if self.cell_score == "likelihood" else 30) * rows**2
        return 3000 + (25 * rows**3 if self.size == LARGEST_LISTED else rows**4)

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-10, 1e-12

    def objections(self, block: Block) -> dict[int, str]:
        if self.partitions == "adp":
            return {}
        reason = "has tied values, through which no grid line can be drawn: use partitions='adp'"
        return dict.fromkeys(np.flatnonzero(block.ties.key).tolist(), reason)

    def nearly_untied(self, block: Block) -> Flags:
        if self.partitions == "ddp" or self.cell_score == "pearson":
            return super().nearly_untied(block)
        # Such ties move a cut by a small part of an atom, which the null does not notice.
        atom = block.n_rows // self._atoms(block.n_rows)
        return block.ties.largest <= max(atom // 2, min(atom, 2))

    def prepare(self, block: Block) -> Atoms | Runs:
        return (
            Atoms.of(block, self._atoms(block.n_rows))
            if self.partitions == "adp"
            else find_runs(block.sorted)
        )

    def evaluate(self, prepared: Atoms | Runs, pairs: Pairs, orders: Rows | None) -> Floats:
        rows, pearson = prepared[1].shape[1], self.cell_score == "pearson"
        orders = or_own_order(orders)
        if isinstance(prepared, Runs):
            scores = data_partitions.mean_scores(prepared, int(self.size or 0), pearson, pairs, orders)
        else:
            atoms = self._atoms(rows)
            sizes = (self.size,) if self.size else tuple(range(2, min(_LARGEST_COMBINED, atoms) + 1))
            scores = all_partitions.mean_scores(
                prepared, interval_shares(atoms, sizes), pearson, pairs, orders
            )
        return np.maximum(scores, 0)

    def _atoms(self, rows: int) -> int:
        return min(self.atoms or rows, rows)
