"""A user's own Python function as a measure."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.trial import check, takes_sign
from gsquared.numerics.arrays import Floats, Rows


@dataclass(frozen=True)
class FunctionMeasure(Measure[Block]):
    """A function of two arrays as a measure. A bare function is wrapped in this, with the defaults.

    Parameters
    ----------
    function : callable
        Takes x and y, each of shape (n,), or (n, columns) for a set. Returns a number, or an object with
        a `statistic`, that is larger for stronger dependence. Several threads may call it at once.
    signed : bool, optional
        The sign is a direction, as for a correlation, so that large negative values count too.
        By default the function is tried on a rising and a falling line to find out.
    symmetric, rank_based, takes_categories : bool
        As for `Measure`. Declaring the first two where they hold makes a screen faster and more powerful.
    """

    function: Callable[[Floats, Floats], Any]
    _: KW_ONLY
    signed: bool = None  # type: ignore[assignment]
    symmetric: bool = False
    rank_based: bool = False
    takes_categories: bool = False

    name = "function"
    takes_sets = "both"
    converges = False
    sorts = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be a function of x and y, not {self.function!r}.")
        object.__setattr__(self, "name", getattr(self.function, "__name__", self.name).strip("<>"))
        if self.signed is None:
            object.__setattr__(self, "signed", False)
            # One that fails here may yet work on its owner's data. If not, it will fail there.
            with suppress(Exception):
                object.__setattr__(self, "signed", takes_sign(self))
        if self.symmetric or self.rank_based:
            check(self)

    def nanoseconds(self, rows: int) -> float:
        return 200_000 + 100.0 * rows

    def prepare(self, block: Block) -> Block:
        return block

    def evaluate(self, prepared: Block, pairs: Pairs, orders: Rows | None) -> Floats:
        own = np.arange(prepared.rows)
        result = np.empty((pairs.size, 1 if orders is None else len(orders)))
        for pair, (x, y) in enumerate(zip(*pairs, strict=True)):
            for draw, order in enumerate([own] if orders is None else orders):
                value = self.function(
                    _copied(prepared.variable(x), own), _copied(prepared.variable(y), order)
                )
                result[pair, draw] = self._number(getattr(value, "statistic", value))
        return result

    def _number(self, value: Any) -> float:
        if not isinstance(np.asarray(value, object).item() if np.size(value) == 1 else value, Real):
            raise ValueError(f"{self.name} must return one number, not {type(value).__name__}.")
        return float(np.ravel(value)[0])


def _copied(columns: Floats, rows: Any) -> Floats:
    """A copy, since the function may sort or centre its arguments in place."""
    return columns[0, rows] if len(columns) == 1 else columns.T[rows]
