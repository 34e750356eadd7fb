"""The classical and distance measures straight from their definitions, on whole n-by-n matrices."""

import itertools

import numpy as np


def columns(x):
    return np.asarray(x, float).reshape(len(x), -1)


def signs(x):
    return np.sign(x[:, None] - x)


def mid_ranks(x):
    return (signs(x).sum(axis=1) + len(x) + 1) / 2


def cosine(a, b):
    return (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())


def pearson(x, y):
    return cosine(x - x.mean(), y - y.mean())


def spearman(x, y):
    return pearson(mid_ranks(x), mid_ranks(y))


def kendall(x, y):
    return cosine(signs(x), signs(y))


def hoeffding(x, y):
    n, r, s = len(x), mid_ranks(x), mid_ranks(y)
    q = 0.75 + ((1 + signs(x)) * (1 + signs(y))).sum(axis=1) / 4
    d1 = ((q - 1) * (q - 2)).sum()
    d2 = ((r - 1) * (r - 2) * (s - 1) * (s - 2)).sum()
    d3 = ((r - 2) * (s - 2) * (q - 1)).sum()
    return 30 * ((n - 2) * (n - 3) * d1 + d2 - 2 * (n - 2) * d3) / (n * (n - 1) * (n - 2) * (n - 3) * (n - 4))


def _xi_from_jumps(jumps, y):
    at_least = (y >= y[:, None]).sum(axis=1)
    return 1 - len(y) * jumps / (2 * (at_least * (len(y) - at_least)).sum())


def xi(x, y):
    ranks = (y <= y[:, None]).sum(axis=1)
    runs = [ranks[x == value] for value in np.unique(x)]
    within = sum(np.abs(run[:, None] - run).sum() / len(run) for run in runs)
    between = sum(np.abs(a[:, None] - b).mean() for a, b in itertools.pairwise(runs))
    return _xi_from_jumps(within + between, y)


def xi_over_every_tie_order(x, y):
    ranks = (y <= y[:, None]).sum(axis=1)
    orders = itertools.product(*(itertools.permutations(ranks[x == value]) for value in np.unique(x)))
    return np.mean([_xi_from_jumps(np.abs(np.diff(np.concatenate(order))).sum(), y) for order in orders])


def distances(x):
    return np.sqrt(((columns(x)[:, None] - columns(x)) ** 2).sum(axis=2))


def centred(a):
    return a - a.mean(axis=0) - a.mean(axis=1)[:, None] + a.mean()


def dcor(x, y):
    return np.sqrt(max(cosine(centred(distances(x)), centred(distances(y))), 0))


def unbiased_dcor(x, y):
    def u_centred(a):
        n = len(a)
        a = a - (a.sum(axis=0) + a.sum(axis=1)[:, None]) / (n - 2) + a.sum() / ((n - 1) * (n - 2))
        return a * (1 - np.eye(n))

    a, b = u_centred(distances(x)), u_centred(distances(y))
    return cosine(a, b) if min(np.abs(a).max(), np.abs(b).max()) > 1e-12 else 0.0


def genest(x, y):
    def overlap(side):
        ranks = map(mid_ranks, columns(side).T)
        return np.prod([1 - np.maximum(r[:, None], r) / len(r) for r in ranks], axis=0)

    return (centred(overlap(x)) * centred(overlap(y))).sum() / len(x)


def median_distance(x):
    found = np.sort(distances(x)[np.triu_indices(len(x), 1)])
    if found[len(found) // 2] == 0:
        found = found[found > 0]
    return found[len(found) // 2]


def hsic(x, y):
    a, b = (np.exp(-((distances(side) / median_distance(side)) ** 2)) for side in (x, y))
    return (centred(a) * centred(b)).mean()


def ecf(x, y):
    spreads = [columns(side).std(axis=0) for side in (x, y)]
    sides = [columns(side) / np.where(sd > 0, sd, 1) for side, sd in zip((x, y), spreads, strict=True)]
    a, b = (np.exp(-(distances(side) ** 2) / 2) for side in sides)
    return (centred(a) * centred(b)).sum() / len(x)


def ecf_by_integration(x, y):
    frequencies, weights = np.polynomial.hermite_e.hermegauss(80)
    a, b = (np.exp(1j * np.outer(frequencies, side / side.std())) for side in (x, y))
    gap = a @ b.T / len(x) - np.outer(a.mean(axis=1), b.mean(axis=1))
    return len(x) * weights @ np.abs(gap) ** 2 @ weights / (2 * np.pi)
