"""Centring and scaling that neither overflow nor lose the digits of values far from zero."""

import math

import numpy as np

from gsquared.numerics.arrays import Floats
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty

_ALL_BUT_SIGN = 2**63 - 1


def padded_length(rows: int) -> int:
    """The least whole number of vectors that holds this many values, in values."""
    return rows + -rows % DOUBLE_LANES


def unit_columns(values: Floats) -> Floats:
    """Each column with mean 0 and length 1, then zeros up to `padded_length`. A constant becomes 0."""
    units = aligned_empty((len(values), padded_length(values.shape[1])), np.float64)
    _standardise(values, units)
    return units


@kernel
def exact_scale(largest: float) -> float:
    """A power of two that brings `largest` near 1. Multiplying by it rounds nothing."""
    return math.ldexp(1.0, min(max(-math.frexp(largest)[1], -1022), 1022))


@reordering_kernel
def _standardise(values: Floats, units: Floats) -> None:
    rows = values.shape[1]
    for column in range(len(values)):
        given, unit = values[column], units[column]
        largest = 0  # compared as bits, since a maximum of floats does not vectorise
        for row in range(rows):
            largest = max(largest, int(np.float64(given[row]).view(np.int64)) & _ALL_BUT_SIGN)
        scale = exact_scale(np.int64(largest).view(np.float64))
        for row in range(rows):
            unit[row] = given[row] * scale
        origin, total, squares = unit[0], 0.0, 0.0
        for row in range(rows):
            unit[row] -= origin
        for row in range(rows):
            total += unit[row]
        mean = total / rows
        for row in range(rows):
            unit[row] -= mean
            squares += unit[row] * unit[row]
        shrink = 1 / math.sqrt(squares) if squares else 0.0
        for row in range(rows):
            unit[row] *= shrink
        for row in range(rows, len(unit)):
            unit[row] = 0.0
