"""The Copula Dependence Coefficient behind the measure protocol."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from gsquared.measures.ace.engine import MOST_ROWS_IN_LANES, Engine
from gsquared.measures.ace.measure import ACE
from gsquared.measures.block import Block, Pairs
from gsquared.measures.cdc.empirical import MOST_COLUMNS_TO_HALVE
from gsquared.measures.cdc.reduction import Cdf, reduced
from gsquared.measures.options import require_choice
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import get_measure
from gsquared.numerics.arrays import Floats, Rows

_MOST_ROWS = {"empirical": 2**31 - 1, "kernel": 200_000, "normal": 2**31 - 1}
_MOST_ROWS_IN_A_WIDE_SET = 2_000_000


@dataclass(frozen=True, kw_only=True)
class CDC(Measure[Any]):
    """Reduce each side to its joint distribution function, and compare the two columns by ACE.

    `compare` names another measure to use in ACE's place. The result is then on that measure's scale.
    """

    cdf: Cdf = "empirical"
    compare: str | Measure = "ace"

    name = "cdc"
    good_for = "Squared maximal correlation of two joint distribution functions; ignores outliers"
    cost = "n log n"
    bounds = (0, 1)
    takes_sets = "both"

    def __post_init__(self) -> None:
        require_choice("cdf", self.cdf, get_args(Cdf))
        for trait in "bounds", "converges", "known_null":
            object.__setattr__(self, trait, getattr(self.comparison, trait))

    @cached_property
    def comparison(self) -> Measure:
        return get_measure(self.compare)

    @property
    def signed(self) -> bool:
        return self.comparison.signed

    @property
    def light_ties(self) -> float:
        return 0.01 if self._shares_windows else 0.0

    @property
    def symmetric(self) -> bool:
        return self.comparison.symmetric

    @property
    def rank_based(self) -> bool:
        return self.cdf == "empirical"

    @property
    def tail_root(self) -> int:
        return self.comparison.tail_root

    @property
    def min_rows(self) -> int:
        return self.comparison.min_rows

    @property
    def max_rows(self) -> int:
        return min(self.comparison.max_rows, _MOST_ROWS[self.cdf])

    def nanoseconds(self, rows: int) -> float:
        if rows > _MOST_ROWS["kernel"] and self.cdf == "kernel":
            return 0.8 * rows**2  # the reduction, which is why so many rows are refused
        if self._shares_windows and rows <= MOST_ROWS_IN_LANES:
            return 300 + 25.0 * rows
        return self.comparison.nanoseconds(rows)

    def set_nanoseconds(self, rows: int, width: int) -> float:
        # Sets are reduced once, whatever the number of pairs and permutations.
        return self.comparison.nanoseconds(rows)

    def rounding(self, rows: int) -> tuple[float, float]:
        return self.comparison.rounding(rows)

    def objections(self, block: Block) -> dict[int, str]:
        if not block.has_sets:
            return {}
        wide = np.flatnonzero(block.widths > MOST_COLUMNS_TO_HALVE).tolist()
        if wide and block.n_rows > _MOST_ROWS_IN_A_WIDE_SET:
            reason = (
                f"has more than {MOST_COLUMNS_TO_HALVE} columns, for which cdc takes "
                f"{_MOST_ROWS_IN_A_WIDE_SET:,} rows: take a sample of the rows"
            )
            return dict.fromkeys(wide, reason)
        reason = (
            "has a joint distribution function that has collapsed: too few rows lie below others in every "
            "column, so cdc would be noise. Use adaptive or dcor"
        )
        return dict.fromkeys(np.flatnonzero(reduced(block, self.cdf).collapsed).tolist(), reason)

    def prepare(self, block: Block) -> Any:
        columns = reduced(block, self.cdf).block
        if self._shares_windows and not block.has_sets:
            # Columns with the same ties reduce to the same sorted values.
            return Engine.prepare(columns, block.ties.key)
        return self.comparison.prepare(columns)

    def evaluate(self, prepared: Any, pairs: Pairs, orders: Rows | None) -> Floats:
        return self.comparison.evaluate(prepared, pairs, orders)

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        if type(self.comparison).known_pvalues is Measure.known_pvalues:
            return super().known_pvalues(block, pairs, statistic)
        return self.comparison.known_pvalues(reduced(block, self.cdf).block, pairs, statistic)

    @property
    def _shares_windows(self) -> bool:
        return self.rank_based and isinstance(self.comparison, ACE)
