"""The shape of one pair."""

from typing import Any

from gsquared.api.pairs import independence_test
from gsquared.dataset.options import NanPolicy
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

    Examples
    --------
    >>> import gsquared as gs
    >>> x, y = gs.simulate("quadratic", 500, strength=0.5)
    >>> gs.shape(x, y)
    'U or hump'
    """
    result = independence_test(x, y, "g2", nan_policy=nan_policy, **options)
    return result.explanations.get("shape", SHAPES[NONE])
