"""The checks of calibrate.py that concern classes and the test of the mean (docs/g-squared.md)."""

from itertools import combinations_with_replacement

import numpy as np
from calibrate_rows import row
from scipy.special import expit

from gsquared.inference.budget import PermutationBudget
from gsquared.inference.nulls import Exchangeable
from gsquared.inference.pvalues import pvalues
from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2

LEVELS = np.array([0.05, 1e-3])
KINDS = {
    "number": lambda rng, n: rng.normal(size=n),
    "2% flag": lambda rng, n: rng.permutation(n) < max(n // 50, 2),
    "5 levels": lambda rng, n: rng.integers(5, size=n),
    "rare levels": lambda rng, n: np.unique(rng.zipf(2, n), return_inverse=True)[1],
    "n/4 levels": lambda rng, n: rng.integers(n // 4, size=n),
}


def _events(rng, chance):
    return (rng.random(chance.shape) < chance) - chance


NOISES = {
    "normal": lambda rng, x: rng.normal(size=x.shape),
    "funnel": lambda rng, x: np.exp(0.7 * x) * rng.normal(size=x.shape),
    "skewed funnel": lambda rng, x: np.exp(x / 2) * (rng.exponential(size=x.shape) - 1),
    "Poisson residuals": lambda rng, x: rng.poisson(np.exp(x)) - np.exp(x),
    "logistic residuals": lambda rng, x: _events(rng, expit(2 * x)),
    "logistic, rare event": lambda rng, x: _events(rng, expit(1.5 * x - 3)),
}


def _ratios(found):
    return " / ".join(f"{np.mean(found <= level) / level:.2f}" for level in LEVELS)


def _block(xs, ys, categorical):
    values = np.stack([xs, ys], axis=1).reshape(2 * len(xs), -1).astype(float)
    return Block(values, np.arange(len(values) + 1), np.tile(categorical, len(xs)))


def classes(margins=10, draws=3000):
    """Each cell: the mean score of independent columns, then the ratios, at the least effort of a screen."""
    rng, measure, sizes, draws = np.random.default_rng(0), G2(), (60, 1000), int(draws)
    copies = Pairs(np.zeros(draws, np.int64), np.ones(draws, np.int64))
    row("x", "y", *(f"n = {n}" for n in sizes))
    for kinds in list(combinations_with_replacement(KINDS, 2))[1:]:
        cells, categorical = [], [kind != "number" for kind in kinds]
        for n in sizes:
            scores, found = [], []
            for _ in range(int(margins)):
                x, y = (np.tile(KINDS[kind](rng, n), (draws, 1)) for kind in kinds)
                shuffled = _block(x, rng.permuted(y, axis=1), categorical)
                scores.append(
                    measure.evaluate(measure.prepare(shuffled), Pairs.consecutive(draws), None)[:, 0]
                )
                block, budget = _block(x[:1], y[:1], categorical), PermutationBudget(10**9, 0)
                for seed in rng.integers(2**62, size=6).tolist():
                    found.append(
                        pvalues(measure, block, copies, scores[-1], Exchangeable(seed), budget).pvalue
                    )
            cells.append(f"{np.mean(scores):.3f}; {_ratios(np.array(found))}")
        row(*kinds, *cells)


def mean(batches=20):
    """The level of `part="mean"` where only the spread and the skew change with x."""
    rng, measure, size = np.random.default_rng(0), G2(part="mean"), 1000
    designs = [(30, 0), (200, 0), (2000, 0), (200, 2), (300, 5), (500, 50)]
    row("y", *(f"n = {n}" + f", {levels} levels" * bool(levels) for n, levels in designs))
    for name, noise in NOISES.items():
        cells = []
        for n, levels in designs:
            found = []
            for _ in range(int(batches)):
                x = given = rng.normal(size=(size, n))
                if levels:
                    shares = 1 / np.arange(1, levels + 1)
                    given = rng.choice(levels, x.shape, p=shares / shares.sum())
                    x = np.linspace(-1.5, 1.5, levels)[given]
                block = _block(given, noise(rng, x), [levels > 0, False])
                found.append(measure.known_pvalues(block, Pairs.consecutive(size), np.zeros(size)))
            cells.append(_ratios(np.array(found)))
        row(name, *cells)


CHECKS = classes, mean
