"""Simulated series: unrelated ones that ordinary tests mistake for related, and related ones."""

import numpy as np
from scipy.signal import lfilter


def autoregression(rng, n, coefficient):
    return lfilter([(1 - coefficient**2) ** 0.5], [1, -coefficient], rng.normal(size=n + 200))[200:]


def walk(rng, n):
    steps = rng.normal(size=n).cumsum()
    return (steps - steps.mean()) / steps.std()


def season(rng, n, period):
    return 1.5 * np.sin(2 * np.pi * np.arange(n) / period) + rng.normal(size=n)


def garch(rng, n):
    values, variance = rng.normal(size=n + 100).tolist(), 1.0
    for row, shock in enumerate(values):
        values[row] = shock * variance**0.5
        variance = 0.05 + 0.15 * values[row] ** 2 + 0.8 * variance
    return np.array(values[100:])


# Each draws one column. Two draws are independent.
NULL_SERIES = {
    "AR(1) at 0.5": lambda rng, n: autoregression(rng, n, 0.5),
    "AR(1) at 0.9": lambda rng, n: autoregression(rng, n, 0.9),
    "random walk": walk,
    "random walk with drift": lambda rng, n: (0.3 + rng.normal(size=n)).cumsum(),
    "twice-summed noise": lambda rng, n: rng.normal(size=n).cumsum().cumsum(),
    "moving average": lambda rng, n: np.convolve(rng.normal(size=n + 9), np.ones(10), "valid"),
    "trend plus noise": lambda rng, n: np.linspace(0, 4, n) + rng.normal(size=n),
    "season of 12 rows": lambda rng, n: season(rng, n, 12),
    "season of a third": lambda rng, n: season(rng, n, n / 3),
    "GARCH": garch,
    "growing variance": lambda rng, n: np.linspace(0.3, 3, n) * rng.normal(size=n),
    "counts": lambda rng, n: rng.poisson(np.exp(autoregression(rng, n, 0.9))) * 1.0,
    "rain": lambda rng, n: (autoregression(rng, n, 0.8) > 0.4) * rng.exponential(size=n),
    "binary states": lambda rng, n: (rng.random(n) < 0.07).cumsum() % 2 * 1.0,
    "five batches": lambda rng, n: rng.normal(size=5)[np.arange(n) * 5 // n] + rng.normal(size=n),
    "level shift": lambda rng, n: 2.0 * (np.arange(n) >= n // 2) + rng.normal(size=n),
}
MEMORIES = {name: NULL_SERIES[name] for name in ("AR(1) at 0.5", "AR(1) at 0.9", "random walk")}
EFFECTS = {
    "line": lambda x, e: 0.25 * x + e,
    "parabola": lambda x, e: 0.22 * x**2 + e,
    "wave": lambda x, e: 0.4 * np.sin(3 * x) + e,
    "spread": lambda x, e: np.exp(0.3 * x) * e,
}


def related_series(rng, memory, effect, n=300):
    x = MEMORIES[memory](rng, n)
    return x, EFFECTS[effect](x, MEMORIES[memory](rng, n))
