"""Simulate the null distribution of the default G-squared without ties, and write the shipped table.

Takes about a quarter of an hour on one core. Run it after any change to the default statistic.
"""

import math

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2
from gsquared.measures.g2.null_table import LEVELS, TABLE_PATH, log_bayes_factor
from gsquared.numerics.shuffling import random_orders

# The null jumps where the smallest slice grows, at each square, so both sides of each jump are rows.
SIZES = sorted(
    {*range(10, 37), *(side**2 + step for side in range(6, 18) for step in (0, 1)), 43, 57, 73, 91}
    | {350, 450, 600, 800, 1100, 1600, 2500, 4000, 8000, 20000}
)
POOLED_BELOW = 1e-3


def simulate(rows, draws, seed):
    """Log Bayes factors of random permutations."""
    measure = G2()
    prepared = measure.prepare(Block.of_columns(np.tile(np.arange(float(rows)), (2, 1))))
    keys = np.random.default_rng([seed, rows]).integers(2**64, size=draws, dtype=np.uint64)
    batches = np.array_split(keys, math.ceil(draws * rows / 1e6))
    statistics = [
        measure.evaluate(prepared, Pairs.consecutive(1), random_orders(k, rows))[0] for k in batches
    ]
    return log_bayes_factor(np.concatenate(statistics), rows)


def summarise(rows):
    """The quantiles down to the pooling level, the mean excess beyond it, and the excesses in that unit."""
    draws = int(np.clip(15e9 / (2 * G2().nanoseconds(rows)), 4e5, 1e7))
    values = simulate(rows, draws, seed=0)
    quantiles = np.quantile(values, 1 - LEVELS[LEVELS >= POOLED_BELOW])
    excess = values[values > quantiles[-1]] - quantiles[-1]
    print(rows, draws, flush=True)
    return quantiles, excess.mean(), excess / excess.mean()


def main():
    summaries = {rows: summarise(rows) for rows in SIZES}
    lines = ["n," + ",".join(f"{level:g}" for level in LEVELS)]
    for rows, (quantiles, unit, _) in summaries.items():
        # The shape of the far tail changes slowly with n, so neighbouring rows lend their draws.
        reach = 1.0 if rows <= 12 else 1.4 if rows <= 36 else 2.5 if rows <= 300 else 6.0
        pool = np.concatenate([summaries[n][2] for n in SIZES if rows / reach <= n <= rows * reach])
        deep = np.quantile(pool, 1 - LEVELS[LEVELS < POOLED_BELOW][:-1] / POOLED_BELOW)
        last = deep[-1] + np.log(LEVELS[-2] / LEVELS[-1]) * (pool[pool > deep[-2]] - deep[-2]).mean()
        points = [*quantiles, *(quantiles[-1] + unit * np.append(deep, last))]
        lines.append(f"{rows}," + ",".join(f"{point:.5g}" for point in points))
    TABLE_PATH.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
