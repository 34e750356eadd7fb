"""Kinds of column, and ways to get many data sets of two independent ones."""

import numpy as np
from scipy.special import gammaln

from gsquared.dataset.tile import Tile
from gsquared.inference.budget import PermutationBudget
from gsquared.inference.nulls import Exchangeable
from gsquared.inference.pvalues import pvalues
from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2

COLUMNS = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "rounded": lambda rng, n: (2 * rng.normal(size=n)).round(),
    "Poisson": lambda rng, n: rng.poisson(3, n),
    "five-point scale": lambda rng, n: rng.choice(5, n, p=[0.05, 0.1, 0.2, 0.3, 0.35]),
    "genotype": lambda rng, n: rng.binomial(2, rng.uniform(0.02, 0.5), n),
    "80% zeros": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.2),
    "97% zeros": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.03),
    "rare at both ends": lambda rng, n: rng.choice(3, n, p=[0.04, 0.92, 0.04]),
    "coin": lambda rng, n: rng.random(n) < 0.5,
    "3% flag": lambda rng, n: rng.random(n) < 0.03,
    "5 levels": lambda rng, n: rng.integers(5, size=n),
    "rare levels": lambda rng, n: np.unique(rng.zipf(2, n), return_inverse=True)[1],
    "n/4 levels": lambda rng, n: rng.integers(n // 4, size=n),
}
_MARGINS, _SIDE = 25, 500


def column(kind, rng, n):
    while np.ptp(values := COLUMNS[kind](rng, n) * 1.0) == 0:
        pass
    return values


def one_against_many(x, ys, categorical):
    """A block and its pairs."""
    block = Block(np.vstack([x, ys]) * 1.0, np.arange(len(ys) + 2), np.repeat(categorical, [1, len(ys)]))
    return block, Tile(range(1), range(1, len(ys) + 1)).pairs()


def tested(block, pairs, measure=None, seed=0):
    """The statistics, and their p-values at the least effort that any screen spends."""
    measure = measure or G2()
    statistic = measure.evaluate(measure.prepare(block), pairs, None)[:, 0]
    least = PermutationBudget(10**9, rows=0)
    return statistic, pvalues(measure, block, pairs, statistic, Exchangeable(seed), least).pvalue


def null_rates(kinds, n, rng, levels, count, measure=None):
    """The mean statistic of independent columns, and the share of p-values up to each level, over the level.

    Shuffled columns of one kind are set against those of the other. Any two such pairs are independent.
    """
    side = min(_SIDE, round(count**0.5))
    pairs, below, means = Tile(range(side), range(side, 2 * side)).pairs(), [], []
    categorical = np.repeat([kind.endswith("levels") for kind in kinds], side)
    for _ in range(max(count // pairs.size, 1)):
        margins = [np.resize([column(kind, rng, n) for _ in range(_MARGINS)], (side, n)) for kind in kinds]
        block = Block(rng.permuted(np.vstack(margins), axis=1), np.arange(2 * side + 1), categorical)
        statistic, found = tested(block, pairs, measure, int(rng.integers(2**62)))
        below.append([np.mean(found <= level) for level in levels])
        means.append(statistic.mean())
    return np.mean(means), np.mean(below, axis=0) / levels


def every_table(x_sizes, y_sizes, categorical, most_values=2e6):
    """Each table of counts with these margins, as a pair, and its chance. None if there are too many."""
    n, tables = sum(x_sizes), np.zeros((1, 0), int)
    left = np.array([y_sizes])
    for size in x_sizes:
        for place in range(len(y_sizes)):
            unplaced = size - tables[:, tables.shape[1] - place :].sum(axis=1)
            low, high = (
                (unplaced - left[:, place + 1 :].sum(axis=1)).clip(0),
                np.minimum(unplaced, left[:, place]),
            )
            choices = high - low + 1
            if choices.sum() * n > most_values:
                return None
            cell = np.arange(choices.sum()) + np.repeat(low - choices.cumsum() + choices, choices)
            tables, left = (
                np.column_stack([tables.repeat(choices, axis=0), cell]),
                left.repeat(choices, axis=0),
            )
            left[:, place] -= cell
    margins = gammaln(np.append(x_sizes, y_sizes) + 1).sum() - gammaln(n + 1)
    ys = np.resize(np.arange(len(y_sizes)), tables.size).repeat(tables.ravel()).reshape(-1, n)
    x = np.arange(len(x_sizes)).repeat(x_sizes)
    return *one_against_many(x, ys, categorical), np.exp(margins - gammaln(tables + 1).sum(axis=1))


def exact_ratios(block: Block, pairs: Pairs, chances):
    """Each p-value that the moments give, and the exact chance of one so small, over it."""
    measure = G2()
    found = measure.tied_pvalues(block, pairs, measure.evaluate(measure.prepare(block), pairs, None)[:, 0])
    order = found.argsort()[: np.count_nonzero(found >= 0)]
    found = found[order].clip(1e-300)
    return found, chances[order].cumsum() / found
