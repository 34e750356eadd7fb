"""ACE's R-squared behind the measure protocol."""

from dataclasses import dataclass

import numpy as np

from gsquared.measures.ace.engine import Engine
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows


@dataclass(frozen=True, kw_only=True)
class ACE(Measure[Engine]):
    """The R-squared of a smooth transform of y on a sum of smooth transforms of x's columns."""

    name = "ace"
    good_for = "The R-squared after the best smooth transforms; one response, any number of predictors"
    cost = "n log n"
    bounds = (0, 1)
    takes_sets = "x"
    symmetric = False
    # On a few distinct values the smoother now and then fits very well, which lengthens the tail.
    tail_root = 4

    def nanoseconds(self, rows: int) -> float:
        return 1000 + 120.0 * rows

    def set_nanoseconds(self, rows: int, width: int) -> float:
        return width * self.nanoseconds(rows)

    def rounding(self, rows: int) -> tuple[float, float]:
        return 1e-9, 1e-11

    def objections(self, block: Block) -> dict[int, str]:
        if not block.has_sets:
            return {}
        reason = (
            f"has too many columns for {block.n_rows:,} rows, so ace would fit any y: use adaptive or dcor"
        )
        return dict.fromkeys(np.flatnonzero(block.widths >= block.n_rows - 1).tolist(), reason)

    def prepare(self, block: Block) -> Engine:
        return Engine.prepare(block)

    def evaluate(self, prepared: Engine, pairs: Pairs, orders: Rows | None) -> Floats:
        return prepared.r_squared(pairs, orders)
