"""G-squared straight from its definition, by listing every slicing."""

import itertools
import math

import numpy as np
from scipy.integrate import quad
from scipy.special import logsumexp
from scipy.stats import norm


def groups(values):
    """For each distinct value: its rows, and the mean and variance of a normal over its quantiles."""
    for value in np.unique(values):
        low, high = norm.ppf([np.mean(values < value), np.mean(values <= value)])
        rows = values == value
        moments = [quad(lambda z, k=k: z**k * math.exp(-z * z / 2), low, high)[0] for k in (0, 1, 2)]
        mean = moments[1] / moments[0]
        yield rows, mean, moments[2] / moments[0] - mean**2


def margin(values, margins):
    result, hidden = np.array(values, float), 0.0
    for rows, mean, variance in groups(values):
        if margins == "normal":
            result[rows] = mean
        if margins == "normal" or rows.sum() > 1:
            hidden += rows.mean() * variance
    return result, hidden / (1 - hidden)


def residual_variance(x, y):
    x, y = x - x.mean(), y - y.mean()
    return np.mean((y - (x * (x @ y) / (x @ x) if np.ptp(x) else 0)) ** 2)


def slicings(x, start=0):
    n, smallest = len(x), math.ceil(math.sqrt(len(x)))
    yield (start, n)
    for cut in range(start + smallest, n - smallest + 1):
        if x[cut] != x[cut - 1]:
            yield from ((start, *rest) for rest in slicings(x, cut))


def g2(x, y, margins="normal", penalty=3.0):
    """G2t, G2m and the best slicing, for y given x."""
    order = np.argsort(x)
    (x, _), (y, soft) = margin(x[order], margins), margin(y[order], margins)
    n, line = len(x), residual_variance(x, y)
    if line < 1e-20:
        return 1.0, 1.0, (0, n)
    every = list(slicings(x))
    log_weights = np.array([-penalty * (len(edges) - 2) / 2 * math.log(n) for edges in every])
    log_ratios = np.full(len(every), n / 2 * math.log(y.var() / line))
    for index, edges in enumerate(every):
        for a, b in itertools.pairwise(edges):
            ratio = residual_variance(x[a:b], y[a:b]) / line
            log_ratios[index] -= (b - a) / 2 * (1 + soft) * math.log((ratio + soft) / (1 + soft))
    weighted = log_weights + log_ratios
    total = 1 - math.exp(-2 / n * (logsumexp(weighted) - logsumexp(log_weights)))
    return total, 1 - math.exp(-2 / n * weighted.max()), every[weighted.argmax()]
