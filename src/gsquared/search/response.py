"""A target as the search fits it: a number on a well-behaved scale, or indicators of its classes."""

from dataclasses import dataclass

import numpy as np

from gsquared.numerics.arrays import Floats
from gsquared.score_tests.features import features_of, standardised
from gsquared.search.feature_table import Source, is_discrete

_NEARLY_NORMAL = 0.96  # the correlation with its normal scores from which a scale is kept
_MOST_CLASSES = 32


@dataclass(frozen=True, eq=False)
class Response:
    values: Floats  # (responses, rows), centred and uncorrelated
    dimensions: float
    has_spread: bool
    classes: Floats | None = None  # the commonest first; of two, only the later. None for a number
    loadings: Floats | None = (
        None  # (classes, 1 + responses): each one's share, and its slope on each response
    )

    @classmethod
    def of(cls, target: Source) -> "Response":
        values, low, high = target.values, target.values.min(), target.values.max()
        if ((values == low) | (values == high)).all():
            classes = np.array([high])
        elif target.categorical:
            sizes = np.bincount(values.astype(np.int64))
            classes = (-sizes).argsort(kind="stable")[: min(np.count_nonzero(sizes), _MOST_CLASSES)] * 1.0
        else:
            return cls(steadied(values)[None], 1.0, not is_discrete(target))
        indicators = (values == classes[:, None]) * 1.0
        indicators -= (shares := indicators.mean(axis=1, keepdims=True))
        squares, axes = np.linalg.eigh(indicators @ indicators.T)
        axes, scale = axes[:, squares > 1e-9 * squares[-1]][:, ::-1], (len(values) / squares.sum()) ** 0.5
        dimensions = float(squares.sum() ** 2 / (squares**2).sum())
        return cls(axes.T @ indicators * scale, dimensions, False, classes, np.hstack([shares, axes / scale]))

    def shares(self, values: Floats) -> Floats:
        """What (responses, rows) on this scale amount to, as (classes, rows)."""
        assert self.loadings is not None
        return self.loadings[:, :1] + self.loadings[:, 1:] @ values


def steadied(values: Floats) -> Floats:
    """The values or their logarithms if either is nearly normal, since sums then stay sums; else scores."""
    scores = np.ascontiguousarray(features_of(values)[:, 0])
    scales = [standardised(values), *([standardised(np.log(values))] if values.min() > 0 else [])]
    likeness = [float(scale @ scores) / len(values) for scale in scales]
    return scales[int(np.argmax(likeness))] if max(likeness) > _NEARLY_NORMAL else scores


def spread_of(residual: Floats) -> Floats:
    """The normal score of a residual's size."""
    return np.ascontiguousarray(features_of(np.abs(residual))[:, 0])
