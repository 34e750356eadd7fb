"""Tail probabilities from moments, for use inside kernels."""

import math

from gsquared.numerics.compiler import called_kernel, kernel

_SLIGHT = 1e-3
_OF_RARITY = 0.85  # the chi-squared tail of a deviance 2 d falls somewhat faster than exp(-d)
_MOST_EXPLAINED = 1 - 1e-9


@kernel
def normal_tail(z: float) -> float:
    return 0.5 * math.erfc(z * 0.5**0.5)


@kernel
def like_normal_rows(rows: int, deviation: float) -> float:
    """How many rows of normal data would give a correlation as short a tail as these scores do.

    Few rows shorten the tail, but ties undo that: two equal classes act like three times as many rows.
    """
    return rows / deviation**6


@called_kernel
def skewed_tail(z: float, skewness: float, freedom: float) -> float:
    """The chance of `z` or more, for a standardised sum that tails off as a correlation of so many rows."""
    if skewness * z > _SLIGHT:
        z = 6 / skewness * (math.exp(math.log1p(skewness * z / 2) / 3) - 1)
    else:
        z -= skewness * z * z / (6 + 6 * abs(skewness * z))
    z += skewness / 6
    share = min(z * z / freedom, 0.9)
    if share > _SLIGHT:
        z *= math.sqrt(-math.log1p(-share) / share * (1 - 1.5 / freedom))
    return normal_tail(z)


@called_kernel
def deviance(z: float, skewness: float, kurtosis: float, rarity: float) -> float:
    """What z squared is to a normal sum: here, to the difference of two Poisson counts with these moments.

    It is no more than rare values would cost, at `rarity` nats for each unit of z.
    """
    step = math.sqrt(max(kurtosis, skewness * skewness))
    u = abs(z) * step
    # On the short side the counts have an end, which the values need not.
    most = min(z * z + 1, 2 * _OF_RARITY * rarity * (abs(z) + _SLIGHT))
    if u < _SLIGHT:
        return min(z * z, most)
    lean = skewness * math.copysign(1, z) / step  # from -1, if every step leads away from z, to 1
    if lean < _SLIGHT - 1 and u > 1 - _SLIGHT:
        return min(2 * u / (step * step), most)
    root = math.sqrt((u + lean) ** 2 + 1 - lean * lean)
    growth = (u + lean + root) / (1 + lean) if u + lean > 0 else (1 - lean) / (root - u - lean)
    return min(2 * ((u + lean) * math.log(growth) - root + 1) / (step * step), most)


@called_kernel
def pooled_tail(total: float, freedom: float, rows: float) -> float:
    """For a sum of squares between groups: the F test's p-value, by its saddlepoint approximation."""
    a, b = freedom / 2, max(rows - 1 - freedom, 1) / 2
    share = min(max(total / rows, 1e-12), _MOST_EXPLAINED)
    excess = (a + b) * share - a
    plain = excess / math.sqrt(a * b / (a + b))
    if abs(plain) < _SLIGHT:
        return normal_tail((b - a) / (3 * math.sqrt(a * b * (a + b))))
    root = math.copysign(math.sqrt(-2 * (a * math.log1p(excess / a) + b * math.log1p(-excess / b))), plain)
    return normal_tail(root + math.log(plain / root) / root)
