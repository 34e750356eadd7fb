"""A user's own Python function as a measure."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.meter import spend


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
        By default it is found by trial, on the data rearranged to rise and to fall.
    symmetric, rank_based, takes_categories : bool
        As for `Measure`. Declaring the first two where they hold makes a screen faster and more powerful.
    uses_row_order : bool, optional
        As for `Measure`. By default it is allowed for, unless the function is rank-based.

    Examples
    --------
    >>> import gsquared as gs
    >>> import numpy as np
    >>> def agreement(x, y):
    ...     return np.mean(np.sign(x - np.median(x)) * np.sign(y - np.median(y)))
    >>> measure = gs.FunctionMeasure(agreement, symmetric=True, rank_based=True)
    >>> gs.score([1, 2, 3, 4, 5, 6], [2, 1, 3, 9, 8, 7], measure)
    1.0
    """

    function: Callable[[Floats, Floats], Any]
    _: KW_ONLY
    signed: bool = None  # type: ignore[assignment]
    symmetric: bool = False
    rank_based: bool = False
    takes_categories: bool = False
    uses_row_order: bool = None  # type: ignore[assignment]

    name = "function"
    takes_sets = "both"
    converges = False
    sorts = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be a function of x and y, not {self.function!r}.")
        object.__setattr__(self, "name", getattr(self.function, "__name__", self.name).strip("<>"))
        if self.uses_row_order is None:
            object.__setattr__(self, "uses_row_order", not self.rank_based)

    def nanoseconds(self, rows: int) -> float:
        return 200_000 + 100.0 * rows

    def prepare(self, block: Block) -> Block:
        return block

    @on_one_blas_thread
    def evaluate(self, prepared: Block, pairs: Pairs, orders: Rows | None) -> Floats:
        own, cost = np.arange(prepared.n_rows), self.work(prepared.n_rows, prepared.widest)
        result = np.empty((pairs.size, 1 if orders is None else len(orders)))
        for pair, (x, y) in enumerate(zip(*pairs, strict=True)):
            for draw, order in enumerate([own] if orders is None else orders):
                stop_if_asked()
                value = self.function(
                    _copied(prepared.variable(x), own), _copied(prepared.variable(y), order)
                )
                result[pair, draw] = self._number(getattr(value, "statistic", value))
                spend(cost)
        return result

    def _number(self, value: Any) -> float:
        if not isinstance(np.asarray(value, object).item() if np.size(value) == 1 else value, Real):
            raise ValueError(f"{self.name} must return one number, not {type(value).__name__}.")
        return float(np.ravel(value)[0])


def _copied(columns: Floats, rows: Any) -> Floats:
    """A copy, since the function may sort or centre its arguments in place."""
    return columns[0, rows] if len(columns) == 1 else columns.T[rows]
