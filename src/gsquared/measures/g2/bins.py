"""Bins of equally many rows of a predictor, which keep equal values together."""

import numpy as np

from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.compiler import kernel


def bin_edges(ordered: Floats, bins: int) -> Rows:
    """For each sorted column, the positions that bound its bins. Ties can leave some bins empty."""
    edges = np.empty((len(ordered), bins + 1), np.int32)
    _place(ordered, edges)
    return edges


@kernel
def _place(ordered: Floats, edges: Rows) -> None:
    rows, bins = ordered.shape[1], edges.shape[1] - 1
    for column in range(len(ordered)):
        values, start, stop = ordered[column], 0, 0
        for edge in range(bins):
            # A run of equal values goes to the bin that holds its middle.
            place = edge * rows // bins
            if place >= stop:
                start, stop = place, place + 1
                while start and values[start - 1] == values[place]:
                    start -= 1
                while stop < rows and values[stop] == values[place]:
                    stop += 1
            edges[column, edge] = stop if (start + stop) * bins < 2 * edge * rows else start
        edges[column, bins] = rows
