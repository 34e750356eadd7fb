"""Simulated pairs of each shape, with the noise set so that G-squared is near a chosen value."""

import numpy as np

import gsquared as gs


def in_mean(curve):
    return lambda x, noise, level: curve(x) / curve(x).std() * level + noise


CASES = {
    "line": ("increasing", in_mean(lambda x: x)),
    "step": ("increasing", in_mean(lambda x: x > 0.5)),
    "exponential": ("increasing", in_mean(lambda x: np.exp(6 * x))),
    "root": ("increasing", in_mean(lambda x: x**0.25)),
    "falling line": ("decreasing", in_mean(lambda x: -x)),
    "falling sigmoid": ("decreasing", in_mean(lambda x: np.tanh(10 - 20 * x))),
    "parabola": ("U or hump", in_mean(lambda x: (x - 0.5) ** 2)),
    "lopsided parabola": ("U or hump", in_mean(lambda x: (x - 0.35) ** 2)),
    "tent": ("U or hump", in_mean(lambda x: -np.abs(x - 0.5))),
    "bump": ("U or hump", in_mean(lambda x: np.exp(-100 * (x - 0.5) ** 2))),
    "one wave": ("oscillating", in_mean(lambda x: np.sin(2 * np.pi * x))),
    "two waves": ("oscillating", in_mean(lambda x: np.sin(4 * np.pi * x))),
    "eight waves": ("oscillating", in_mean(lambda x: np.sin(16 * np.pi * x))),
    "funnel": ("spread only", lambda x, noise, level: np.exp(2 * level * x) * noise),
    "jump in spread": ("spread only", lambda x, noise, level: (1 + 4 * level * (x > 0.5)) * noise),
    "bow tie": ("spread only", lambda x, noise, level: np.abs(x - 0.5) ** level * noise),
}


def simulated(case, rng, count, rows=500, strength=0.5):
    """`count` pairs, as two arrays of shape (count, rows)."""
    make = CASES[case][1]
    x, noise = rng.random((count, rows)), rng.normal(size=(count, rows))
    low, high = 0.0, 6.0
    for _ in range(8):
        level = (low + high) / 2
        found = np.mean([gs.score(x[i], make(x[i], noise[i], level)) for i in range(8)])
        low, high = (level, high) if found < strength else (low, level)
    return x, make(x, noise, level)
