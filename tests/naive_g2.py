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


def stretched(value, x, y):
    """The upper half of the range that a heavily tied response allows, stretched to 1."""
    (x, _), (y, soft) = margin(x, "normal"), margin(y, "normal")
    ceiling = 1 - residual_variance(x, y) / y.var() * (soft / (1 + soft)) ** (1 + soft)
    return np.interp(value, [0, ceiling / 2, ceiling], [0, ceiling / 2, 1]) if soft > 0.2 else value


def entropy(labels):
    """Summed over the rows."""
    return -sum(count * math.log(count / len(labels)) for count in np.unique(labels, return_counts=True)[1])


def class_score(gain, most, n):
    def discounted(nats):
        return nats**2 / (nats + 1) if nats > 0 else 0

    return min(max(1 - math.exp(-2 * gain / n), discounted(gain) / discounted(most)), 1)


def level_fit(labels, y):
    """A number given a class: the adjusted R-squared of the means, and what separate variances gain."""
    y, soft = margin(y, "normal")
    n, parts = len(y), [y[labels == label] for label in set(labels)]
    within = sum(part.var() * len(part) for part in parts) / (n - len(parts))
    large, gain = [part for part in parts if len(part) >= math.sqrt(n)], 0
    if len(large) > 1 and (squares := sum(part.var() * len(part) for part in large)) > 1e-12:
        pooled = squares / sum(len(part) - 1 for part in large)
        for part in large:
            ratio = (part.var(ddof=1) / pooled + soft) / (1 + soft)
            gain -= (len(part) - 1) / 2 * (1 + soft) * math.log(ratio)
        gain = max(gain - (len(large) - 1) * math.log(n) / 2, 0)
    return 1 - within / y.var(ddof=1), gain


def number_given_class(labels, y):
    adjusted, gain = level_fit(labels, y)
    return max(1 - (1 - adjusted) * math.exp(-2 * gain / len(y)), 0)


def class_given_number(x, labels):
    """By listing every way to cut between the values of x."""
    n, whole, fits = len(x), entropy(labels), []
    for size in range(len(cuts := np.unique(x)[1:]) + 1):
        penalty = size * (len(set(labels)) - 1 + math.log(n) / 2)
        for chosen in itertools.combinations(cuts, size):
            slices = np.searchsorted(chosen, x, "right")
            fits.append((whole - sum(entropy(labels[slices == h]) for h in set(slices)) - penalty, penalty))
    (gain, penalty), (adjusted, spread), variance = (
        max(fits),
        level_fit(labels, x),
        margin(x, "normal")[0].var(),
    )
    by_levels = spread * variance * (variance > 0.95) - n / 2 * math.log(1 - adjusted * variance)
    return max(class_score(gain, whole - penalty, n), class_score(by_levels, whole, n))


def bin_of(x, bins):
    """Equal values share the bin of their middle rank."""
    return np.array([(np.sum(x < value) + np.sum(x <= value)) * bins // (2 * len(x)) for value in x])


def mean_terms(x, y, terms):
    """What each smooth term of the test of the mean explains, and its squared z-score."""
    n, bins, scores = len(x), bin_of(x, min(64, len(x))), margin(x, "normal")[0]
    columns = np.ones((n, terms + 1))
    for at in set(bins):
        rows, middle = bins == at, (np.mean(bins < at) + np.mean(bins <= at)) / 2
        cosines = np.cos(np.pi * np.arange(3, terms + 1) * middle)
        columns[rows, 1:] = [scores[rows].mean(), (scores[rows] ** 2).mean(), *cosines]
    products = np.linalg.qr(columns)[0][:, 1:] * ((y - y.mean()) / y.std())[:, None]
    total, squares, cubes = ((products**power).sum(axis=0) for power in (1, 2, 3))
    return total**2, total**2 / np.maximum(np.maximum(squares, squares - total * cubes / squares), 1)
