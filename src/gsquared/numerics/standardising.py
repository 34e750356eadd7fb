"""Centring and scaling that neither overflow nor lose the digits of values far from zero."""

import math
from typing import Any, NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats
from gsquared.numerics.compiler import kernel, reordering_kernel
from gsquared.numerics.simd import DOUBLE_LANES, aligned_empty

_ALL_BUT_SIGN = 2**63 - 1


def near_one(values: Floats, largest: Any) -> Floats:
    """The values times the power of two that brings `largest` just under 1, which changes no digit."""
    return np.ldexp(values, -np.frexp(largest)[1])


def largest_size(ordered: Floats) -> Floats:
    """Of each sorted column, as (columns, 1)."""
    return np.maximum(-ordered[:, :1], ordered[:, -1:])


def exact_unit(values: Floats) -> float:
    """A power of two as large as the values, to divide them by before squaring."""
    return math.ldexp(0.5, math.frexp(np.abs(values).max())[1])


def padded_length(rows: int) -> int:
    """The least whole number of vectors that holds this many values, in values."""
    return rows + -rows % DOUBLE_LANES


class Standardiser(NamedTuple):
    """Columns as they were given, and how to bring each to mean 0 and length 1."""

    values: Floats
    terms: Floats  # (columns, 4): the arguments of `standardised`

    @classmethod
    def of(cls, values: Floats) -> "Standardiser":
        terms = np.empty((len(values), 4))
        _find_terms(values, terms)
        return cls(values, terms)

    def units(self) -> Floats:
        units = aligned_empty((len(self.values), padded_length(self.values.shape[1])), np.float64)
        _write_units(*self, units)
        return units


def unit_columns(values: Floats) -> Floats:
    """Each column with mean 0 and length 1, then zeros up to `padded_length`. A constant becomes 0."""
    return Standardiser.of(values).units()


@kernel
def standardised(value: Any, scale: float, origin: float, mean: float, shrink: float) -> Any:
    """For a number or a vector. The origin is one of the values, so taking it off first rounds little."""
    return (value * scale - origin - mean) * shrink


@kernel
def exact_scale(largest: float) -> float:
    """A power of two that brings `largest` near 1. Multiplying by it rounds nothing."""
    return math.ldexp(1.0, min(max(-math.frexp(largest)[1], -1022), 1022))


@reordering_kernel
def _find_terms(values: Floats, terms: Floats) -> None:
    rows = values.shape[1]
    for column in range(len(values)):
        given = values[column]
        largest = 0  # compared as bits, since a maximum of floats does not vectorise
        for row in range(rows):
            largest = max(largest, int(np.float64(given[row]).view(np.int64)) & _ALL_BUT_SIGN)
        scale = exact_scale(np.int64(largest).view(np.float64))
        origin, total, squares = given[0] * scale, 0.0, 0.0
        for row in range(rows):
            total += standardised(given[row], scale, origin, 0.0, 1.0)
        mean = total / rows
        for row in range(rows):
            squares += standardised(given[row], scale, origin, mean, 1.0) ** 2
        terms[column, 0], terms[column, 1], terms[column, 2] = scale, origin, mean
        terms[column, 3] = 1 / math.sqrt(squares) if squares else 0.0


@kernel
def terms_of(terms: Floats, column: int) -> tuple[float, float, float, float]:
    return terms[column, 0], terms[column, 1], terms[column, 2], terms[column, 3]


@kernel
def _write_units(values: Floats, terms: Floats, units: Floats) -> None:
    rows = values.shape[1]
    for column in range(len(values)):
        own = terms_of(terms, column)
        for row in range(rows):
            units[column, row] = standardised(values[column, row], *own)
        for row in range(rows, units.shape[1]):
            units[column, row] = 0.0
