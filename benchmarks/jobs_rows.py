"""Series, panels and lags: beside the same work on independent rows, and beside hyppo."""

from functools import partial

import numpy as np
from harness import Entrant, Race
from scipy.signal import lfilter
from workloads import installed, table

import gsquared as gs


def races():
    screen = partial(gs.screen, n_jobs=1)
    for rows, columns in (500, 200), (100, 300), (100_000, 20):
        noise, size = table(rows, columns), f"{columns} columns x {rows:,} rows"
        walks, plain = noise.cumsum(axis=0), {"independent rows": partial(screen, noise)}
        autoregressive = lfilter([1], [1, -0.5], noise, axis=0)
        who, when = np.divmod(np.arange(rows), 10)
        panel = noise + noise[who * 10]
        yield Race(f"series, {size}", partial(screen, autoregressive), plain, 1 / 1.5)
        same = {"the same, with independent_rows=True": partial(screen, walks, independent_rows=True)}
        yield Race(f"random walks, {size}", partial(screen, walks), same, 1 / 1.5)
        yield Race(f"panel, {size}", partial(screen, panel, subject=who, time=when), plain, 1 / 1.5)
        undiagnosed = {"independent_rows=True": partial(screen, noise, independent_rows=True)}
        yield Race(f"diagnosing, {size}", partial(screen, noise), undiagnosed, 1 / 1.05)
        yield Race(
            f"ten lags each way, {size}",
            partial(screen, walks, lags=10),
            {"no lags": partial(screen, walks)},
            1 / 5,
        )
    x, y = table(500, 2).T.copy()
    undiagnosed = {"independent_rows=True": partial(gs.independence_test, x, y, independent_rows=True)}
    yield Race("diagnosing, one test of 500 rows", partial(gs.independence_test, x, y), undiagnosed, 1 / 1.05)
    x, y, hyppo = x.cumsum(), y.cumsum(), installed("hyppo.time_series")
    peers = (
        {"hyppo's DcorrX, 199 resamples": Entrant(lambda: hyppo.DcorrX().test(x, y, reps=199))}
        if hyppo
        else {}
    )
    yield Race("one test of two series, 500 rows", partial(gs.independence_test, x, y, n_jobs=1), peers, 1000)
