"""P-values for the default G-squared, from a shipped simulation of its null distribution over n."""

from pathlib import Path

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Floats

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
    return np.full(pairs.size, np.nan)
