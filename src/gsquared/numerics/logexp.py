"""Base-2 logarithms and powers of whole vectors, as polynomials on the bits of each value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir

from gsquared.numerics.compiler import intrinsic
from gsquared.numerics.simd import FUSE, Vector, emit_maximum


@dataclass(frozen=True)
class _Format:
    floats: type
    integers: type
    mantissa_bits: int
    log_degree: int
    exp_degree: int


# Relative errors: under 1e-5 in float32, and under 1e-9 in float64.
_FORMATS = {32: _Format(np.float32, np.int32, 23, 6, 4), 64: _Format(np.float64, np.int64, 52, 11, 7)}
_ROOT_HALF = 0.5**0.5
_SMALLEST_POWER = -100.0


def _constant(like: Any, value: float) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


def _interpolate(function: Callable[[Any], Any], low: float, high: float, degree: int) -> list[float]:
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=(low, high))
    return list(map(float, series.convert(kind=np.polynomial.Polynomial).coef.real))


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=FUSE), c, flags=FUSE)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    terms = [_constant(x, coefficient) for coefficient in coefficients]
    while len(terms) > 7:  # Estrin's scheme: a long Horner chain would wait on itself
        odd_one = terms[-1:] if len(terms) % 2 else []
        terms = [
            _multiply_add(builder, terms[i + 1], x, terms[i]) for i in range(0, len(terms) - 1, 2)
        ] + odd_one
        x = builder.fmul(x, x)
    total = terms.pop()
    while terms:
        total = _multiply_add(builder, total, x, terms.pop())
    return total


def _bits(builder: Any, value: Any, vector: Vector) -> Any:
    return builder.bitcast(value, ir.VectorType(ir.IntType(vector.element.bitwidth), vector.lanes))


def _logarithm(vector: Vector, plus_one: bool) -> Any:
    form = _FORMATS[vector.element.bitwidth]

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        given, one = arguments[0], _constant(arguments[0], 1.0)
        bits = _bits(builder, builder.fadd(given, one) if plus_one else given, vector)
        # A mantissa between sqrt(1/2) and sqrt(2) keeps the relative error small near 1.
        lowest = _constant(bits, int(form.floats(_ROOT_HALF).view(form.integers)))
        shift = _constant(bits, form.mantissa_bits)
        exponent = builder.ashr(builder.sub(bits, lowest), shift)
        scaled = builder.sub(_bits(builder, one, vector) if plus_one else bits, builder.shl(exponent, shift))
        scaled = builder.bitcast(scaled, given.type)
        excess = builder.fsub(scaled, one)
        if plus_one:
            excess = _multiply_add(builder, given, scaled, excess)
        slope = _interpolate(
            lambda t: np.log1p(t) / (t * np.log(2)), _ROOT_HALF - 1, 2 * _ROOT_HALF - 1, form.log_degree
        )
        whole = builder.sitofp(
            builder.trunc(exponent, ir.VectorType(ir.IntType(32), vector.lanes)), given.type
        )
        return _multiply_add(builder, excess, _polynomial(builder, excess, slope), whole)

    return vector(vector), generate


@intrinsic
def log2(typing: Any, vector: Any) -> Any:
    """The logarithm of positive, finite, normal values. Anything else gives a meaningless number."""
    return _logarithm(vector, plus_one=False)


@intrinsic
def log2_1p(typing: Any, vector: Any) -> Any:
    """`log2(1 + vector)`, with all the digits of values near 0."""
    return _logarithm(vector, plus_one=True)


@intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """Two to the power of values up to 100. Values below -100 count as -100."""
    form = _FORMATS[vector.element.bitwidth]

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        value = emit_maximum(builder, arguments[0], _constant(arguments[0], _SMALLEST_POWER))
        # Adding this rounds to a whole number, which lands in the low bits as an exponent with its bias.
        rounder = _constant(value, 1.5 * 2.0**form.mantissa_bits + np.finfo(form.floats).maxexp - 1)
        rounded = builder.fadd(value, rounder)
        fraction = builder.fsub(value, builder.fsub(rounded, rounder))
        power = _polynomial(builder, fraction, _interpolate(np.exp2, -0.5, 0.5, form.exp_degree))
        whole = _bits(builder, rounded, vector)
        scale = builder.bitcast(builder.shl(whole, _constant(whole, form.mantissa_bits)), value.type)
        return builder.fmul(power, scale, flags=FUSE)

    return vector(vector), generate
