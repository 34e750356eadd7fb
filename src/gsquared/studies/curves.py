"""The curves on the unit interval that the papers simulate from."""

from collections.abc import Callable

import numpy as np

from gsquared.numerics.arrays import Floats

Curve = Callable[[Floats], Floats]

_STEPS = np.array([0.287, 0.796, 0.290, 0.924, 0.717])


def _cubic(x: Floats) -> Floats:
    return ((32 * x - 12) * x - 3) * x


# Table 3 of the supplement to Wang, Jiang and Liu (2017), with its misprints corrected.
POWER_CURVES: dict[str, Curve] = {
    "linear": lambda x: x,
    "quadratic": lambda x: (x - 1 / 2) ** 2,
    "cubic": lambda x: _cubic(x - 1 / 3),
    "radical": lambda x: x**0.25,
    "low freq sine": lambda x: np.sin(2 * np.pi * x),
    "triangle": lambda x: np.maximum(x, 1 - x),
    "high freq sine": lambda x: np.sin(8 * np.pi * x),
    "piecewise constant": lambda x: _STEPS[np.searchsorted([0.2, 0.4, 0.6, 0.8], x)],
    "unimodal cubic": lambda x: _cubic(x - 2 / 3),
    "low order polynomial": lambda x: x**4 * (1 - x),
    "high order polynomial": lambda x: x * (1 - x) ** 9,
    "reciprocal": lambda x: 1 / (x + 0.5),
    "L-shaped": lambda x: np.where(x <= 0.9, x / 90, 90 * x - 81),
    "lopsided L-shaped": lambda x: np.interp(x, [0, 0.005, 0.01, 1], [0, 1, 0.01, 0]),
    "spike": lambda x: np.interp(x, [0, 0.05, 0.1, 1], [0, 1, 0.1, 0]),
    "sigmoid": lambda x: np.interp(x, [0.4, 0.6], [0, 1]),
    "medium freq sine": lambda x: np.sin(4 * np.pi * x),
    "very high freq sine": lambda x: np.sin(16 * np.pi * x),
    "sine with drift": lambda x: np.sin(2 * np.pi * (2 * x - 1)) + (2 * x - 1) / 2,
    "varying freq sine": lambda x: np.sin(4 * np.pi * x * (1 + x)),
}


def _rippled(height: float, frequency: float) -> Curve:
    return lambda x: height * np.sin(frequency * (2 * x - 1)) + 1.1 * (2 * x - 1)


# Table 1 of the same supplement, with its misprints corrected.
EQUITABILITY_CURVES: dict[str, Curve] = {
    "line": POWER_CURVES["linear"],
    "quadratic": POWER_CURVES["quadratic"],
    "cubic": lambda x: np.polyval([4, 1, -4, 0], 2.4 * x - 1.3),
    "exponential 10": lambda x: 10 ** (10 * x),
    "exponential 2": lambda x: 2 ** (2 * x),
    "L-shaped": lambda x: np.where(x <= 0.99, x / 99, 1),
    "lopsided L-shaped": POWER_CURVES["lopsided L-shaped"],
    "spike": POWER_CURVES["spike"],
    "sigmoid": lambda x: np.interp(x, [0.49, 0.51], [0, 1]),
    "linear + high freq periodic": _rippled(0.1, 10.6),
    "linear + high freq periodic 2": _rippled(0.2, 10.6),
    "linear + low freq periodic": _rippled(0.2, 4),
    "linear + medium freq periodic": lambda x: np.sin(10 * np.pi * x) + x,
    "high freq sine": POWER_CURVES["high freq sine"],
    "non-Fourier freq sine": lambda x: np.sin(9 * np.pi * x),
    "very high freq sine": POWER_CURVES["very high freq sine"],
    "varying freq sine": lambda x: np.sin(6 * np.pi * x * (1 + x)),
    "high freq cosine": lambda x: np.cos(14 * np.pi * x),
    "non-Fourier freq cosine": lambda x: np.cos(7 * np.pi * x),
    "varying freq cosine": lambda x: np.cos(5 * np.pi * x * (1 + x)),
}

# The eight types of Simon and Tibshirani (2011), each with the factor on its noise.
SIMON_TIBSHIRANI_CURVES: dict[str, tuple[Curve, float]] = {
    "linear": (POWER_CURVES["linear"], 1),
    "quadratic": (lambda x: 4 * (x - 1 / 2) ** 2, 1),
    "cubic": (lambda x: 4 * _cubic(x - 1 / 3), 10),
    "slow sine": (POWER_CURVES["medium freq sine"], 2),
    "fast sine": (POWER_CURVES["very high freq sine"], 1),
    "fourth root": (POWER_CURVES["radical"], 1),
    "circle": (lambda x: np.sqrt(1 - (2 * x - 1) ** 2), 1 / 4),  # with a random sign
    "step": (lambda x: np.where(x > 1 / 2, 1.0, 0.0), 5),
}

# Section 3 of Jiang and Ding: the columns of y from three columns of x.
NON_ADDITIVE_CURVES: dict[str, Callable[[Floats, Floats, Floats], list[Floats]]] = {
    "A1": lambda a, b, c: [a * b, b * c, c * a],
    "A2": lambda a, b, c: [b * a + np.log(c**2) * b**2 + np.sin(a) * (c - 5) ** 2],
    "A3": lambda a, b, c: [np.log(a**2) * b + c, np.log(b**2) * np.sin(a) + a**2, np.log(c**2) * a],
    "A4": lambda a, b, c: [
        np.cos(b * (1 + a) * c),
        np.sin(6 * np.pi * b**2),
        np.sin(b) * np.cos(c * (1 + b)),
    ],
    "A5": lambda a, b, c: [
        np.cos(a) * np.cos(b) + a * b,
        np.sin(b) * np.sin(c) + b * c,
        np.cos(c) * np.sin(a) + a * c,
    ],
    "A6": lambda a, b, c: [a, b**2, c**3],
    "A7": lambda a, b, c: [
        np.sin(b) * 2**c + 3 * b * a**3,
        4 * b * np.log(a**2) + a**2,
        np.sin(c) * np.log(a) + 4 * a**2,
    ],
    "A8": lambda a, b, c: [
        2 * a * b + a**3 * np.sin(b),
        np.cos(b) + 5 * b * np.log(a**2) + a**2,
        np.sin(b) * np.log(c) + 5 * b,
    ],
}
