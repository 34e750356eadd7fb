"""The checks of calibrate.py that concern classes and the test of the mean (docs/g-squared.md)."""

from itertools import combinations_with_replacement

import numpy as np
from calibrate_rows import row
from calibrate_ties import in_words
from scipy.special import expit
from tied_cases import null_rates

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2

LEVELS = np.array([0.05, 1e-3])
KINDS = "continuous", "3% flag", "5 levels", "rare levels", "n/4 levels"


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
    return in_words(np.mean(found <= level) / level for level in LEVELS)


def _block(xs, ys, categorical):
    values = np.stack([xs, ys], axis=1).reshape(2 * len(xs), -1).astype(float)
    return Block(values, np.arange(len(values) + 1), np.tile(categorical, len(xs)))


def classes(count=250_000):
    """Each cell: the mean score of independent columns, then the ratios, at the least effort of a screen."""
    rng, sizes = np.random.default_rng(0), (60, 1000)
    row("x", "y", *(f"n = {n:,}" for n in sizes))
    for kinds in list(combinations_with_replacement(KINDS, 2))[1:]:
        found = (null_rates(kinds, n, rng, LEVELS, int(count)) for n in sizes)
        row(*kinds, *(f"{score:.3f}; {in_words(ratios)}" for score, ratios in found))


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
