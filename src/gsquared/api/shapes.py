"""The shape of one pair."""

from typing import Any

import numpy as np

from gsquared.api.observations import NanPolicy
from gsquared.api.pairs import IndependenceResult, independence_test
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.block import THE_PAIR
from gsquared.measures.shapes import NONE, SHAPES


def shape(x: Any, y: Any, *, nan_policy: NanPolicy = "omit", **options: Any) -> str:
    """Name the shape of the relationship between two variables.

    Parameters
    ----------
    x, y : list, array, or pandas, Polars or Arrow column
    nan_policy : {"omit", "raise"}
        Leave out the rows with a missing value, or refuse them.
    **options
        Those of `g2` and `independence_test`.

    Returns
    -------
    str
        "near-duplicate", "increasing", "decreasing", "U or hump", "oscillating", "spread only" or
        "by group"; or "none" if G-squared's p-value is above 0.05.
    """
    return shape_of(independence_test(x, y, "g2", nan_policy=nan_policy, **options)) or SHAPES[NONE]


def shape_of(result: IndependenceResult) -> str | None:
    """The shape of a tested pair, unless its measure has none or it could not be scored."""
    if not result._tested or not (measure := result._tested[0]).has_shapes:
        return None
    if result.pvalue > DISCOVERY_LEVEL:
        return SHAPES[NONE]
    block = result._tested[1]
    described = measure.describe(measure.prepare(block), THE_PAIR)
    return SHAPES[measure.explain(block, THE_PAIR, described, np.ones(1, np.bool_))["shape"][0]]
