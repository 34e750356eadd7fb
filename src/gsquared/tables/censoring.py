"""Values at a limit, such as <1.0, >500, "not detected" and "trace"."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Limit(IntEnum):
    NONE = 0
    BELOW = 1
    ABOVE = 2
    UNDETECTED = 3
    # ND is "not detected" in a laboratory, and "no data" elsewhere.
    ND = 4
    TRACE = 5
    # 90+ is a limit among ages, and 3+ is a level beside 0, 1 and 2.
    OR_MORE = 6


_NAMED = r"(?:the )?(?:[lu]?lo[dqlr]|[mi]?dl|m?[rq]l|ld|lq|(?:limit|detect|quanti|range)[a-z ]*)"
# Whole cells, in lower case.
LIMIT_WORDS = {
    Limit.BELOW: rf"<=? ?[a-z][a-z. ]*|(?:below|under|less than) {_NAMED}"
    r"|b[dq]l|bl[dq]|blo[dq]|l?lo[dq]|oor ?<",
    Limit.ABOVE: rf">=? ?[a-z][a-z. ]*|(?:above|over|greater than) {_NAMED}|alq|aloq|uloq|tntc|oor ?>",
    Limit.UNDETECTED: r"(?:[a-z]+ )?(?:not|non|none|un)[ -]?detect(?:ed|able)?",
    Limit.ND: r"n\.?d\.?|n\.n\.",
    Limit.TRACE: r"traces?|tr\.?|t",
}


def is_measurement(numbers: NDArray[np.float64]) -> bool:
    """As opposed to the few whole numbers of a scale or a set of labels."""
    return bool((numbers != np.floor(numbers)).any()) or len(np.unique(numbers)) > 10


def implausible_limits(values: NDArray[np.float64], limits: NDArray[np.uint8]) -> list[Limit]:
    """The kinds of limit that make no sense beside a column's measured values."""
    measured = values[np.isfinite(values) & (limits == Limit.NONE)]
    if not measured.size:
        return list(Limit)[1:]
    low, middle, high = measured.min(), np.quantile(measured, 0.5, method="lower"), measured.max()
    # In PCR, "not detected" lies above the measured cycles. Nothing but the range hints at those.
    if low < 0 or (low > 5 and middle > 15 and high <= 50):
        found = [Limit.UNDETECTED, Limit.ND, Limit.TRACE]
    else:
        found = [] if is_measurement(measured) and low <= 0.6 * middle else [Limit.ND]
    return found + [Limit.OR_MORE] * (len(np.unique(measured)) <= 10 and Limit.BELOW not in limits)


def place_at_limits(values: NDArray[np.float64], limits: NDArray[np.uint8]) -> None:
    """Give the cells at each limit one value beyond the measured ones, in place.

    One value, so that limits that differ between batches do not pass for a relationship.
    """
    levels = np.unique(values[np.isfinite(values)])
    with np.errstate(over="ignore", invalid="ignore"):
        step = np.median(np.diff(levels)) if len(levels) > 1 else 1.0
        below = np.isin(limits, (Limit.BELOW, Limit.UNDETECTED, Limit.ND))
        least = levels[levels > 0][0] if levels[-1] > 0 else 1.0
        # Half the limit is the custom. It leaves a count of "<5" above the true zeros.
        values[below] = levels[0] - step if levels[0] < 0 or (values[below] <= 0).any() else least / 2
        values[limits == Limit.TRACE] = 0.75 * least
        values[np.isin(limits, (Limit.ABOVE, Limit.OR_MORE))] = levels[-1] + step
