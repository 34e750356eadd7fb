"""A link's strength and shape, given its set."""

from typing import NamedTuple

import numpy as np

from gsquared.measures.g2.measure import G2
from gsquared.measures.shapes import BY_GROUP, DECREASING, INCREASING, NEAR_DUPLICATE, NONE
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.search.effects import curve_shapes
from gsquared.search.feature_table import FeatureTable, has_groups
from gsquared.search.link_tests import LinkTest, LinkTester
from gsquared.search.neighbours import DUPLICATE_R2

_STRAIGHT = 0.45  # of what the mean explains, that a line must give for the link to have a sign
_STRONG_CORRELATION, _CLEAR_DEVIANCE = 0.5, 9


class Described(NamedTuple):
    statistic: Floats
    shape: Ints
    turned: Flags  # it is read from y to x


def describe_links(table: FeatureTable, tester: LinkTester, task: tuple[list[LinkTest], Flags]) -> Described:
    """One batch of tests, and which of them are related. Only those get a shape."""
    tests, related = task
    _, fit, residuals = tester.run(tests, described=True)
    assert fit is not None and residuals is not None
    found = G2().describe_given(fit)
    turned, shapes, r2, mean = (
        found["direction"] > 0,
        np.where(related, BY_GROUP, NONE),
        found["r2"],
        found["mean_part"],
    )
    grouped = np.array(
        [has_groups(table.sources[test.x]) or has_groups(table.sources[test.y]) for test in tests]
    )
    straight = (r2 >= _STRAIGHT * mean) & (found["spread_part"] <= 3 * mean)
    # Where its set all but fixes x, the fitted curve wavers. Then the pair's own direction settles it.
    pairwise = np.array([table.score(test.x) @ table.score(test.y) for test in tests]) / table.n_rows
    straight |= (pairwise * np.sign(fit.correlation) > _STRONG_CORRELATION) & (
        r2 * table.n_rows > _CLEAR_DEVIANCE
    )
    shapes = np.where(
        related & ~grouped & straight, np.where(fit.correlation > 0, INCREASING, DECREASING), shapes
    )
    if len(curved := np.flatnonzero(related & ~grouped & ~straight)):
        values = np.empty((2 * len(curved), table.n_rows))
        values[0::2] = [
            table.sources[tests[at].y if turned[at] else tests[at].x].values for at in curved.tolist()
        ]
        values[1::2] = residuals[turned[curved] * 1, curved]
        shapes[curved] = curve_shapes(values, {name: column[curved] for name, column in found.items()})
    shapes[related & (np.where(grouped, fit.mean.min(axis=0), r2) >= DUPLICATE_R2)] = NEAR_DUPLICATE
    return Described(found["statistic"].clip(0, 1), shapes, turned)
