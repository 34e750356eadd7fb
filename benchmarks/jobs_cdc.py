"""ACE and CDC against R's acepack, and the joint distribution function against comparing all rows."""

import math

import numba
import numpy as np
from harness import Entrant, Race
from rpeer import r_peer

import gsquared as gs

_RANKED = "d <- apply(d, 2, rank, ties.method = 'max') / nrow(d)"


@numba.njit
def _count_plainly(a, b, c, rows):
    """Three columns, without branches, so that the comparisons vectorise."""
    counts = np.empty(rows)
    for row in range(rows):
        count = 0
        for other in range(len(a)):
            count += (a[other] <= a[row]) & (b[other] <= b[row]) & (c[other] <= c[row])
        counts[row] = count
    return counts


def _curve(rng, n):
    x = rng.normal(size=n)
    return np.c_[x, np.sin(2 * x) + rng.normal(size=n)]


def _sets(rng, n, width):
    X = rng.normal(size=(n, width))
    return X, X**2 + rng.normal(size=(n, width))


def races():
    rng = np.random.default_rng(0)
    for n in 225, 1000, 10_000, 100_000:
        x, y = (pair := _curve(rng, n)).T.copy()
        peer = r_peer("acepack", "ace(x, y)", pair)
        yield Race(f"ace, one pair, n = {n:,}", lambda x=x, y=y: gs.score(x, y, "ace"), peer, 2)

    table, sample = rng.normal(size=(500, 100)), 15
    loop = f"{_RANKED}; for (j in 2:{sample}) for (i in 1:(j - 1)) ace(d[, i], d[, j])"
    scale = 100 * 99 / math.comb(sample, 2)
    for label, columns in ("", table), (", rounded to 0.1", table.round(1)):
        yield Race(
            f"cdc, 9,900 ordered pairs of 100 columns by 500 rows{label}",
            lambda columns=columns: gs.matrix(columns, "cdc", n_jobs=1),
            r_peer("acepack", loop, columns[:, :sample], scale),
            5,
        )

    for n in 225, 500:
        x, y = (pair := _curve(rng, n)).T.copy()
        yield Race(
            f"cdc, 1,000 permutations, n = {n}",
            lambda x=x, y=y: gs.independence_test(x, y, "cdc", n_resamples=1000, n_jobs=1),
            r_peer("acepack", f"{_RANKED}; for (k in 1:200) ace(d[, 1], sample(d[, 2]))", pair, 5),
            5,
        )

    X, Y = _sets(rng, 100_000, 3)
    sides = X.T.copy(), Y.T.copy()
    plain = Entrant(lambda: [_count_plainly(*side, 2000) for side in sides], 100_000 / 2000)
    name = "cdc, 3 columns against 3, n = "
    yield Race(f"{name}100,000", lambda: gs.score(X, Y, "cdc"), {"all rows with all rows": plain}, 20)
    large = _sets(rng, 1_000_000, 3)
    smaller = {"20 times ours at 100,000": Entrant(lambda: gs.score(X, Y, "cdc"), 20)}
    yield Race(f"{name}1,000,000", lambda: gs.score(*large, "cdc"), smaller, 1)
    wide = _sets(rng, 100_000, 6)
    yield Race("cdc, 6 columns against 6, n = 100,000", lambda: gs.score(*wide, "cdc"))
