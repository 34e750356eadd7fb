"""G-squared and the adaptive test against dcor, the fastest Python peer for dependence of any shape."""

from functools import partial

import dcor
import numpy as np
from harness import Entrant, Race
from scipy.stats import chatterjeexi

import gsquared as gs


def rowwise(table, sample=100):
    """dcor on a sample of the pairs, scaled to all of them."""
    columns = np.ascontiguousarray(table.T)
    x, y = np.triu_indices(len(columns), 1)
    run = partial(dcor.rowwise, dcor.distance_correlation, columns[x[:sample]], columns[y[:sample]])
    return {"dcor.rowwise": Entrant(run, len(x) / sample)}


def xi_loop(table, sample=300):
    pairs = np.transpose(np.triu_indices(table.shape[1], 1))
    sample = min(sample, len(pairs))

    def run():
        for both in pairs[:: len(pairs) // sample][:sample]:
            pair = table[:, both]
            if len(pair := pair[~np.isnan(pair).any(axis=1)]) > 3:
                chatterjeexi(*pair.T)

    return {"a loop over SciPy's xi": Entrant(run, len(pairs) / sample)}


def screens(rng):
    for rows, columns in (100, 400), (500, 200), (5000, 150):
        table, size = rng.normal(size=(rows, columns)), f"{columns} columns x {rows:,} rows"
        plain = partial(gs.matrix, table, n_jobs=1)
        yield Race(f"g2, all pairs, {size}", plain, rowwise(table, 50_000 // rows), 15)
        yield Race(
            f"g2 on two threads, {size}", partial(gs.matrix, table, n_jobs=2), {"one thread": plain}, 1.8
        )
        gappy = np.where(rng.random(table.shape) < 0.3, np.nan, table)
        yield Race(
            f"g2 with 30% missing, {size}", partial(gs.matrix, gappy, n_jobs=1), {"complete": plain}, 1 / 3
        )
        untested = {"screen without": partial(gs.screen, table, n_jobs=1, pvalues=False)}
        yield Race(f"g2 screen with p and q, {size}", partial(gs.screen, table, n_jobs=1), untested, 1 / 1.3)
        if rows == 500:
            yield Race(
                f"adaptive, all pairs, {size}",
                partial(gs.matrix, table, "adaptive", n_jobs=1),
                {"g2": plain},
                1,
            )


def untuned(rng):
    factors = rng.normal(size=(1000, 5)) @ rng.normal(size=(5, 100)) + 2 * rng.normal(size=(1000, 100))
    tables = {
        "15 rows x 500 columns": rng.normal(size=(15, 500)),
        "a million rows x 8 columns": rng.normal(size=(1_000_000, 8)),
        "1,000 x 100, all related and skewed": np.exp(factors / 3),
        "1,000 x 100, already sorted": np.sort(factors, axis=0),
        "1,000 x 100, tied counts": rng.poisson(3, (1000, 100)) * 1.0,
        "1,000 x 100, half missing": np.where(rng.random(factors.shape) < 0.5, np.nan, factors),
    }
    for label, table in tables.items():
        peer = xi_loop(table, 2 if len(table) > 10_000 else 300)
        yield Race(f"g2 screen with p and q, {label}", partial(gs.screen, table, n_jobs=1), peer, 2)


def pairs(rng):
    for rows, target in (225, 1), (1000, 2), (100_000, 5):
        x, y = rng.normal(size=(2, rows))
        peer = {"dcor": partial(dcor.distance_correlation, x, y)}
        yield Race(f"g2, one pair, n = {rows:,}", partial(gs.score, x, y), peer, target)
    both = rng.normal(size=(2, 10_000_000))
    yield Race(
        "g2, one pair, n = 10 million", partial(gs.score, *both), {"argsort of both": both.argsort}, 1 / 4
    )
    x, y = rng.normal(size=(2, 225))
    peer = {"dcor": partial(dcor.independence.distance_covariance_test, x, y, num_resamples=1000)}
    yield Race(
        "g2, 1,000 permutations, n = 225",
        partial(gs.independence_test, x, y, n_resamples=1000, n_jobs=1),
        peer,
        3,
    )
    x, y = rng.normal(size=(2, 2000, 10))
    y[:, 0] += x[:, 0]
    peer = {
        "dcor, 1,000 permutations": partial(
            dcor.independence.distance_covariance_test, x, y, num_resamples=1000
        )
    }
    yield Race(
        "adaptive test, 10 columns against 10, n = 2,000",
        partial(gs.independence_test, x, y, n_jobs=1),
        peer,
        10,
    )


def kernel(rng):
    """Permutations of one pair, where the work is nearly all in the lanes kernel."""
    x, y = rng.normal(size=(2, 225))
    starts, ends = np.meshgrid(*[np.r_[0, 15:211, 225]] * 2)
    slices = 2 * 4096 * np.count_nonzero(ends - starts >= 15)
    test = partial(gs.independence_test, x, y, n_resamples=4096, n_jobs=1)
    yield Race("g2 kernel, a billion slices at n = 225", Entrant(test, 1e9 / slices))


def races():
    for group in kernel, screens, untuned, pairs:
        yield from group(np.random.default_rng(0))
