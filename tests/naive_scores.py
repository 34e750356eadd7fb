"""The parts of the score tests, written slowly from their definitions."""

import numpy as np
from scipy.stats import chi2, norm, rankdata


def gram_schmidt(columns):
    done = []
    for column in np.array(columns, float).T:
        for earlier in done:
            column = column - earlier * np.mean(earlier * column)
        size = np.mean(column**2)
        done.append(column / size**0.5 if size > 1e-8 else 0 * column)
    return np.array(done).T


def features(values, fine=2000):
    u = (np.arange(len(values) * fine) + 0.5) / (len(values) * fine)
    curves = np.column_stack(
        [norm.ppf(u), np.abs(norm.ppf(u)), *(np.cos(np.pi * k * u) for k in range(3, 9))]
    )
    spans = zip(rankdata(values, "min") - 1, rankdata(values, "max"), strict=True)
    means = np.array([curves[low * fine : high * fine].mean(axis=0) for low, high in spans])
    return gram_schmidt(means - means.mean(axis=0))


def burg(series, order):
    """The reflection coefficients shared by several series, and each one's errors of prediction."""
    ahead, behind, reflections = list(series), list(series), []
    starts = [[] for _ in series]
    for _ in range(order):
        pairs = [(f[1:], b[:-1]) for f, b in zip(ahead, behind, strict=True)]
        k = 2 * sum(f @ b for f, b in pairs) / sum(f @ f + b @ b for f, b in pairs)
        starts = [
            [value * (1 - k * k) ** 0.5 for value in (*start, *f[:1])]
            for start, f in zip(starts, ahead, strict=True)
        ]
        ahead, behind = [f - k * b for f, b in pairs], [b - k * f for f, b in pairs]
        reflections.append(k)
    return np.array(reflections), np.concatenate(
        [[*start, *f] for start, f in zip(starts, ahead, strict=True)]
    )


def deviance(a, b, freedom, n, clusters=None):
    """Of one term, with no guards."""
    products = a * b
    r2 = (products.sum() / n) ** 2
    variance = max((products**2).sum() / (1 + 2 * r2), n)
    found = -(freedom - 1.5) * np.log(1 - r2 * n / variance)
    if clusters is not None:
        totals = np.bincount(clusters, products)
        found = min(found, -(len(totals) - 1.5) * np.log(1 - totals.mean() ** 2 / np.mean(totals**2)))
    return found


def mean_inverse_pvalue(deviances, terms):
    pvalues = [chi2.sf(deviances @ pool, pool.sum()) for pool in terms.pools]
    return np.average(1 / np.array(pvalues), weights=terms.weights)


def exchangeability_pvalue(scores, groups):
    def evidence(feature):
        n, variance = len(feature), feature.var()
        lags = range(1, min(12, n // 5) + 1)
        products = [feature[lag:] * feature[:-lag] for lag in lags]
        z = np.array([each.sum() / max((each**2).sum(), n * variance**2) ** 0.5 for each in products])
        k = groups.max() + 1
        between = (np.bincount(groups, feature) ** 2 / np.bincount(groups)).sum() / variance
        between = k + (between - k) / (1 - k / n) ** 0.5
        return (
            0.9 / norm.sf(z[0])
            + 0.1 / norm.cdf(z[0])
            + 1 / chi2.sf(z @ z, len(z))
            + 1 / chi2.sf(between, k - 1)
        ) / 3

    level = scores - scores.mean()
    return min(1 / (0.7 * evidence(level) + 0.3 * evidence(np.abs(level) - np.abs(level).mean())), 1)


def share_between_tied_groups(x, y):
    groups = [y[x == value] for value in np.unique(x) if (x == value).sum() > 1]
    sizes, means, errors = np.array([(len(g), g.mean(), g.var(ddof=1) / len(g)) for g in groups]).T
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    chance = (errors[1:] + errors[:-1]) * (1 + 4 * np.sqrt(3 * (weights**2).sum()) / weights.sum())
    return np.average(np.diff(means) ** 2 - chance, weights=weights) / (2 * y.var())
