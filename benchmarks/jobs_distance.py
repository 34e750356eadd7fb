"""Distance correlation, Genest, HSIC and the characteristic-function statistic against dcor, hyppo and R.

No peer for `genest` or `ecf` installs, so each races the peers of the measure that it is a case of.
"""

from functools import partial

import numpy as np
from harness import Entrant, Race
from rpeer import r_peer
from workloads import PERMUTATIONS, installed, pair, pair_by_pair, table

import gsquared as gs

SAMPLE = 300


def distance_races():
    dcor, d = installed("dcor"), table()
    xs, ys = (np.ascontiguousarray(d.T[side[:SAMPLE]]) for side in np.triu_indices(100, 1))
    rowwise = {}
    if dcor:
        run = partial(dcor.rowwise, dcor.distance_correlation, xs, ys)
        rowwise["dcor.rowwise"] = Entrant(run, 4950 / SAMPLE)
    for name, target in ("dcor", 12), ("genest", 2):
        yield Race(f"{name}, all pairs of 100 x 500", partial(gs.matrix, d, name, n_jobs=1), rowwise, target)
    for rows in 1000, 100_000:
        x, y = pair(rows)
        peers = {
            f"dcor, {method}": partial(dcor.distance_correlation, x, y, method=method)
            for method in (("avl", "mergesort") if dcor else ())
        }
        for name in "dcor", "genest":
            yield Race(f"{name}, one pair of {rows:,}", partial(gs.score, x, y, name), peers, 2)
    x, y = pair(1000, 3)
    peers = r_peer("energy", "dcor(d[, 1:3], d[, 4:6])", np.column_stack([x, y]))
    peers |= {"dcor": partial(dcor.distance_correlation, x, y)} if dcor else {}
    yield Race("dcor, two sets of 3 x 1,000", partial(gs.score, x, y, "dcor"), peers, 2)
    for name, columns, sides in (
        ("dcor", None, "x, y"),
        ("genest", None, "x, y"),
        ("dcor", 3, "d[, 1:3], d[, 4:6]"),
    ):
        x, y = pair(225, columns)
        peers = r_peer("energy", f"dcov.test({sides}, R = {PERMUTATIONS})", np.column_stack([x, y]))
        if dcor:
            test = dcor.independence.distance_covariance_test
            peers["dcor"] = partial(test, x, y, num_resamples=PERMUTATIONS)
        ours = partial(gs.independence_test, x, y, name, n_resamples=PERMUTATIONS, n_jobs=1)
        yield Race(f"{name}, 1,000 permutations of 225{', sets of 3' if columns else ''}", ours, peers, 2)


def kernel_races():
    hyppo, d = installed("hyppo.independence"), table()

    def hsic(x, y):
        return hyppo.Hsic().statistic(x.reshape(len(x), -1), y.reshape(len(y), -1))

    def race(job, ours, peer):
        return Race(job, ours, {"hyppo": peer} if hyppo and peer else {}, 2)

    for name in "hsic", "ecf":
        ours = partial(gs.matrix, d, name, n_jobs=1)
        yield race(f"{name}, all pairs of 100 x 500", ours, pair_by_pair(hsic, d, 10))
        x, y = pair(1000)
        yield race(f"{name}, one pair of 1,000", partial(gs.score, x, y, name), partial(hsic, x, y))
        # hyppo would need two matrices of 80 GB.
        yield race(f"{name}, one pair of 100,000", partial(gs.score, *pair(100_000), name), None)
        x, y = pair(1000, 3)
        yield race(f"{name}, two sets of 3 x 1,000", partial(gs.score, x, y, name), partial(hsic, x, y))
        x, y = pair(225)
        ours = partial(gs.independence_test, x, y, name, n_resamples=PERMUTATIONS, n_jobs=1)
        yield race(f"{name}, 1,000 permutations of 225", ours, hyppo and partial(own_test, hyppo, x, y))


def own_test(hyppo, x, y):
    return hyppo.Hsic().test(x, y, reps=PERMUTATIONS, auto=False)


def races():
    yield from distance_races()
    yield from kernel_races()
