"""Where each row stands in sorted order, and which places of two columns share a row."""

import numpy as np

from gsquared.numerics.arrays import Rows
from gsquared.numerics.compiler import kernel


def orders_or_own(orders: Rows | None, rows: int) -> Rows:
    """The orders given, or the one order that leaves every row where it is."""
    return np.arange(rows, dtype=np.int32)[None] if orders is None else orders


@kernel
def match_places(x_order: Rows, order: Rows, y_place: Rows, partner: Rows) -> None:
    """For each place in x's sorted order, the place in y's of the row that `order` matches with it."""
    for place in range(len(x_order)):
        partner[place] = y_place[np.uint32(order[np.uint32(x_order[place])])]
