"""Tests and screens given covariates, beside causal-learn."""

from functools import partial

import numpy as np
from harness import Entrant, Race
from workloads import installed, table

import gsquared as gs


def confounded(rows, columns, covariates=3):
    values = table(rows, columns + covariates)
    z = values[:, columns:]
    return values[:, :columns] + (0.6 * np.sin(z[:, 0]) + 0.5 * z[:, -1])[:, None], z


def causal_learn(method, pair, z):
    options = {"rcit": False} if method == "rcit" else {}
    return lambda: installed("causallearn.utils.cit").CIT(np.hstack([pair, z]), method, **options)(
        0, 1, range(2, 2 + z.shape[1])
    )


def races():
    pair, z = confounded(500, 2)
    test = partial(gs.independence_test, *pair.T, given=z, n_jobs=1)
    for name, method, target in ("KCI", "kci", 50), ("RCoT", "rcit", 5):
        peers = {name: Entrant(causal_learn(method, pair, z))} if installed("causallearn") else {}
        yield Race(f"one test, 500 rows, three covariates, beside {name}", test, peers, target)
    columns, z = confounded(500, 200)
    plain = {"without given": partial(gs.screen, columns, n_jobs=1)}
    yield Race(
        "all pairs of 200 columns x 500 rows, three covariates",
        partial(gs.screen, columns, given=z, n_jobs=1),
        plain,
        0.5,
    )
    for rows in 10_000, 100_000, 1_000_000:
        pair, z = confounded(rows, 2)
        yield Race(
            f"one test, {rows:,} rows, three covariates",
            partial(gs.independence_test, *pair.T, given=z, n_jobs=1),
        )
