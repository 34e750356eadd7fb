"""A target as the search fits it: a number on a well-behaved scale, or indicators of its classes."""

from dataclasses import dataclass

import numpy as np

from gsquared.numerics.arrays import Floats
from gsquared.score_tests.features import features_of, standardised
from gsquared.search.feature_table import Source, is_discrete, levels_of

_NEARLY_NORMAL = 0.96  # the correlation with its normal scores from which a scale is kept
_MOST_CLASSES = 32


@dataclass(frozen=True, eq=False)
class Response:
    values: Floats  # (responses, rows), centred and uncorrelated
    dimensions: float
    has_spread: bool

    @classmethod
    def of(cls, target: Source) -> "Response":
        if target.categorical and np.count_nonzero(sizes := np.bincount(level := levels_of(target.values))) > 2:
            common = (-sizes).argsort(kind="stable")[:_MOST_CLASSES]
            indicators = (level == common[:, None]) - sizes[common, None] / len(level)
            variances, axes = np.linalg.eigh(indicators @ indicators.T)
            live = variances > 1e-9 * variances[-1]
            values = (axes[:, live].T @ indicators)[::-1] * (len(level) / variances.sum()) ** 0.5
            return cls(values, float(variances.sum() ** 2 / (variances**2).sum()), False)
        return cls(steadied(target.values)[None], 1.0, not is_discrete(target))


def steadied(values: Floats) -> Floats:
    """The values or their logarithms if either is nearly normal, since sums then stay sums. Or else scores."""
    scores = np.ascontiguousarray(features_of(values)[:, 0])
    scales = [standardised(values), *([standardised(np.log(values))] if values.min() > 0 else [])]
    likeness = [float(scale @ scores) / len(values) for scale in scales]
    return scales[int(np.argmax(likeness))] if max(likeness) > _NEARLY_NORMAL else scores


def spread_of(residual: Floats) -> Floats:
    """The normal score of a residual's size."""
    return np.ascontiguousarray(features_of(np.abs(residual))[:, 0])
