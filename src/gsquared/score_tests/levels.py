"""A category with more levels than features, against what covariates leave of another column."""

import numpy as np
from scipy.special import log_ndtr

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import group_means
from gsquared.score_tests.terms import chi_squared_deviate


def level_effects(level: Ints, residuals: Floats, freedom: float) -> tuple[float, float]:
    """The adjusted share of (rows, responses) that the levels explain, and the log of 1 / p for the first.

    The levels are not themselves adjusted, so both are too small if the covariates predict them.
    """
    residuals = residuals - residuals.mean(axis=0)
    means, sizes = group_means(np.column_stack([residuals, residuals[:, 0] ** 2]), level)
    means, own_variance, sizes = means[sizes > 0, :-1], means[sizes > 0, -1], sizes[sizes > 0]
    total, count = float((residuals**2).sum()), len(sizes)
    if count < 2 or freedom <= count or not total:
        return 0.0, 0.0
    left = 1 - float(sizes @ (means**2).sum(axis=1)) / total
    # A small level's own variance is too unsure to use alone, and the common one may be too small for it.
    variance = np.maximum(own_variance, np.mean(residuals[:, 0] ** 2))
    deviance = float((sizes * means[:, 0] ** 2 / variance).sum()) * freedom / len(level)
    evidence = -float(log_ndtr(-chi_squared_deviate(np.array(deviance), np.array(count - 1.0))))
    return max(1 - left * freedom / (freedom - count + 1), 0.0), evidence
