"""Simulated pairs with covariates. Each case gives x, y and z, the last as (rows, covariates)."""

import numpy as np

CURVES = (lambda v: v, np.square, lambda v: v**3, np.tanh, lambda v: np.exp(-np.abs(v)))


def post_nonlinear(rng, z, e):
    return CURVES[rng.integers(len(CURVES))](z.sum(axis=1) / z.shape[1] ** 0.5 + e)


def wave(frequency):
    return lambda rng, z, e: np.exp(-(z[:, 0] ** 2) / 2) * np.sin(frequency * z[:, 0]) + 0.3 * e


def normal(count):
    return lambda rng, n: rng.normal(size=(n, count))


# The covariates, and the rule by which a column follows from them and its own noise.
NULLS = {
    **{f"post-nonlinear ({k})": (normal(k), post_nonlinear) for k in (1, 3, 8)},
    "slow wave (1)": (normal(1), wave(2)),
    "fast wave (1)": (normal(1), wave(6)),
    "one wave (7)": (normal(7), lambda rng, z, e: np.sin(2 * np.pi * z[:, 0]) + e),
    "spread (2)": (normal(2), lambda rng, z, e: np.exp(0.7 * z[:, 0]) * e),
    "product (3)": (normal(3), lambda rng, z, e: z[:, 0] * z[:, 1] + 0.7 * e),
    "tight (1)": (normal(1), lambda rng, z, e: z[:, 0] + 0.1 * e),
    "tight (3)": (normal(3), lambda rng, z, e: z.sum(axis=1) + 0.2 * e),
    "skewed (2)": (lambda rng, n: rng.lognormal(size=(n, 2)), lambda rng, z, e: z.sum(axis=1) + e),
    "counts (1)": (normal(1), lambda rng, z, e: rng.poisson(np.exp(z[:, 0])) * 1.0),
    "sparse counts (1)": (normal(1), lambda rng, z, e: rng.poisson(np.exp(z[:, 0] - 3)) * 1.0),
    "binary (3)": (normal(3), lambda rng, z, e: (z.sum(axis=1) + e > 1) * 1.0),
    "step (2)": (normal(2), lambda rng, z, e: 2 * (z[:, 0] > 0.3) + e),
    "radius (3)": (normal(3), lambda rng, z, e: (z**2).sum(axis=1) + 1.5 * e),
}


def correlated(rng, n):
    return rng.normal(size=(n, 1)) + rng.normal(size=(n, 3)) / 3


def with_codes(rng, n):
    return np.column_stack([rng.normal(size=n), rng.integers(5, size=n), rng.random(n) < 0.3])


# The basis was not chosen with these in view.
UNTUNED_NULLS = {
    "correlated covariates (3)": (
        correlated,
        lambda rng, z, e: z[:, 0] * z[:, 1] + 2 * (z[:, 1] - z[:, 2]) + e,
    ),
    "codes and a flag (3)": (with_codes, lambda rng, z, e: np.sin(3 * z[:, 1]) + z[:, 0] * z[:, 2] + e),
    "ratio (2)": (
        lambda rng, n: rng.gamma(3, size=(n, 2)),
        lambda rng, z, e: z[:, 0] / z[:, 1] * np.exp(e / 2),
    ),
    "largest (3)": (normal(3), lambda rng, z, e: z.max(axis=1) + e / 2),
    "five-point scale (2)": (normal(2), lambda rng, z, e: (z.sum(axis=1) + e).round().clip(-2, 2)),
    "zero or positive (2)": (normal(2), lambda rng, z, e: (z[:, 0] + e > 0.5) * rng.lognormal(z[:, 1])),
}


def null_columns(rng, case, n, count=2):
    covariates, rule = case
    z = covariates(rng, n)
    noise = rng.normal(size=(count, n))
    if case is NULLS["one wave (7)"]:
        noise[0] /= 10
    return np.array([rule(rng, z, e) for e in noise]), z


EFFECTS = {
    "line": lambda rng, x, z, b, e: b + e + 0.18 * x,
    "parabola": lambda rng, x, z, b, e: b + e + 0.14 * x**2,
    "wave": lambda rng, x, z, b, e: b + e + 0.26 * np.sin(3 * x),
    "step": lambda rng, x, z, b, e: b + e + 0.5 * (x > 1),
    "changes with a covariate": lambda rng, x, z, b, e: b + e + 0.24 * x * z[:, 2],
    "spread": lambda rng, x, z, b, e: b + np.exp(0.17 * x) * e,
    "heavy tails": lambda rng, x, z, b, e: b + 0.28 * x + rng.standard_t(2, len(x)),
    "binary": lambda rng, x, z, b, e: (b + 0.416 * np.abs(x) + e > 0.5) * 1.0,
    "counts": lambda rng, x, z, b, e: rng.poisson(np.exp(0.5 * b + 0.17 * x)) * 1.0,
    "post-nonlinear": None,
}


def related_columns(rng, effect, n=500):
    z = rng.normal(size=(n, 3))
    if EFFECTS[effect] is None:
        shared = 0.55 * rng.normal(size=n)
        return np.array([post_nonlinear(rng, z, shared + rng.normal(size=n)) for _ in "xy"]), z
    x = 0.6 * z[:, 0] + 0.8 * rng.normal(size=n)
    return np.array([x, EFFECTS[effect](rng, x, z, np.sin(z[:, 0]) + 0.5 * z[:, 1], rng.normal(size=n))]), z
