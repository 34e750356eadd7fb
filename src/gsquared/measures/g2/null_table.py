"""P-values for the default G-squared, from a shipped simulation of its null distribution over n."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Flags, Floats
from gsquared.numerics.scores import quantile_densities

# Made by scripts/make_null_table.py: for each n, the log Bayes factor at each of these p-values.
TABLE_PATH = Path(__file__).with_name("null_table.csv")
LEVELS = np.array(
    [
        *(0.999, 0.99, 0.97, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05),
        *(0.03, 0.02, 0.01, 5e-3, 2e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6),
    ]
)
# Past the table the tail is exponential, with its last scale stretched by this to err on the safe side.
_STRETCH = 1.15


def log_bayes_factor(statistic: Floats, rows: int) -> Floats:
    return -rows / 2 * np.log1p(-np.minimum(statistic, 1 - 1e-16))


def tabled_pvalues(block: Block, pairs: Pairs, statistic: Floats) -> Floats:
    """NaN where a pair's ties are too heavy for the table, or its rows too few."""
    if block.n_rows < _table()[0, 0]:
        return np.full(pairs.size, np.nan)
    pvalues = untied_pvalues(statistic, block.n_rows)
    if block.ties.key.any() or block.categorical.any():
        light = lightly_tied(block)
        pvalues[~(light[pairs.x] & light[pairs.y])] = np.nan
    return pvalues


def untied_pvalues(statistic: Floats, rows: int) -> Floats:
    evidence, log_levels = _curve(rows)
    return np.exp(np.interp(log_bayes_factor(statistic, rows), evidence, log_levels))


def lightly_tied(block: Block) -> Flags:
    """The columns that the table serves. Ties lower the null, but these by little."""
    rows, ties = block.n_rows, block.ties
    return _tied_within(block, 0.01, 0.2) & (ties.distinct >= min(rows / 2, 50))


def moderately_tied(block: Block) -> Flags:
    """The columns for which the table still errs on the safe side, though by up to ten times."""
    return _tied_within(block, 0.1, 0.3) & (block.n_rows >= 20)


def _tied_within(block: Block, extra_softening: float, share: float) -> Flags:
    untied_variance = block.n_rows * (np.diff(quantile_densities(block.n_rows)) ** 2).sum()
    soft = block.scores.variance * (extra_softening + 1 / untied_variance) > 1
    return soft & (block.ties.largest <= share * block.n_rows) & ~block.categorical


@cache
def _table() -> Floats:
    return np.loadtxt(TABLE_PATH, delimiter=",", skiprows=1)


@lru_cache(maxsize=1024)
def _curve(rows: int) -> tuple[Floats, Floats]:
    """Log Bayes factors and their log p-values. Past the last n the null only falls, so that row serves."""
    sizes, quantiles = np.log(_table()[:, 0]), _table()[:, 1:]
    evidence = np.array([np.interp(np.log(rows), sizes, column) for column in quantiles.T])
    # With few rows the orders close to a line make the far tail heavier than the pooled draws show.
    evidence[-1] += 1.1 * (9 / rows) ** 4 * (evidence[-1] - evidence[-2])
    scale = (_STRETCH + 100 / rows**2) * (evidence[-1] - evidence[-2]) / np.log(LEVELS[-2] / LEVELS[-1])
    far = 700  # nats beyond the table, at which a p-value underflows
    return np.r_[0, evidence, evidence[-1] + far * scale], np.r_[0, np.log(LEVELS), np.log(LEVELS[-1]) - far]
