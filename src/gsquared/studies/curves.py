"""The curves on the unit interval that the papers simulate from."""

from collections.abc import Callable

import numpy as np

from gsquared.numerics.arrays import Floats

Curve = Callable[[Floats], Floats]

_STEPS = np.array([0.287, 0.796, 0.290, 0.924, 0.717])


def _cubic(x: Floats) -> Floats:
    return 32 * x**3 - 12 * x**2 - 3 * x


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
