import datetime as dt
import math
from itertools import combinations, pairwise

import numpy as np
import pytest

from gsquared.api.segmented import segmented_regression


def residual(design, y):
    return float(((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2).sum())


def exhaustive(x, y, smallest):
    """For each number of segments, the least residual over every slicing."""
    order = np.argsort(x)
    x, y, n = x[order], y[order], len(x)
    cost = {
        (a, b): residual(np.c_[np.ones(b - a), x[a:b]], y[a:b])
        for a, b in combinations(range(n + 1), 2)
        if b - a >= smallest
    }
    cuts = [i for i in range(smallest, n - smallest + 1) if x[i] != x[i - 1]]
    best = {}
    for count in range(1, n // smallest + 1):
        for chosen in combinations(cuts, count - 1):
            total = sum(cost.get(span, math.inf) for span in pairwise([0, *chosen, n]))
            if total < best.get(count, math.inf):
                best[count] = total
    return best


def hinged_r2(x, y, knots):
    design = np.column_stack([np.ones(len(x)), x, *(np.maximum(x - knot, 0) for knot in knots)])
    return 1 - residual(design, y) / (len(y) * y.var())


def small_sample(seed, n=22):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=n).round(1 if seed % 3 == 0 else 9)
    return x, np.sin(9 * x) + rng.choice([0.05, 0.3, 1]) * rng.normal(size=n)


@pytest.mark.parametrize("seed", range(15))
def test_fits_match_exhaustive_search(seed):
    x, y = small_sample(seed)
    best, total = exhaustive(x, y, 4), len(y) * y.var()
    for count, least in best.items():
        fit = segmented_regression(x, y, segments=count, min_size=4)
        assert len(fit.segments) == count
        assert fit.r2 == pytest.approx(1 - least / total, abs=1e-11)
        assert ((y - fit.predict(x)) ** 2).sum() == pytest.approx(least)
    for penalty in 0, 1, 2, 3, 6:
        count = min(best, key=lambda k: len(y) * math.log(best[k]) + penalty * (k - 1) * math.log(len(y)))
        assert segmented_regression(x, y, penalty=penalty, min_size=4).r2 == pytest.approx(
            1 - best[count] / total
        )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("count", [2, 3])
def test_no_knots_on_a_grid_beat_the_continuous_fit(seed, count):
    x, y = small_sample(seed, 30)
    fit = segmented_regression(x, y, segments=count, continuous=True, min_size=4)
    assert fit.r2 == pytest.approx(hinged_r2(x, y, fit.breakpoints))
    grid = combinations(np.linspace(0.001, 0.999, 400 if count == 2 else 35), count - 1)
    allowed = (knots for knots in grid if np.bincount(np.searchsorted(knots, x), minlength=count).min() >= 4)
    assert fit.r2 >= max(hinged_r2(x, y, knots) for knots in allowed) - 1e-9


@pytest.mark.parametrize("noise, tolerance", [(0, 1e-8), (0.1, 0.1)])
def test_continuous_fit_recovers_known_breakpoints(noise, tolerance):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 500)
    y = np.interp(x, [0, 2, 5, 7.5, 10], [0, 3, 1, 1.2, 5]) + noise * rng.normal(size=500)
    fit = segmented_regression(x, y, continuous=True)
    assert fit.breakpoints == pytest.approx([2, 5, 7.5], abs=tolerance)
    for knot, (left, right) in zip(fit.breakpoints, pairwise(fit.segments), strict=True):
        assert left.intercept + left.slope * knot == pytest.approx(right.intercept + right.slope * knot)
        assert fit.predict(knot) == pytest.approx(left.intercept + left.slope * knot)


@pytest.mark.parametrize("continuous", [False, True])
def test_lines_units_dates_and_gaps(continuous):
    x = np.arange(100.0)
    assert segmented_regression(x, 0.1 * x + 7, continuous=continuous).breakpoints == ()
    assert segmented_regression(x, 0 * x + 3, continuous=continuous).predict(500) == 3
    y = np.abs(x - 40.5)
    for scale in 1e-200, 1e200:
        fit = segmented_regression((x + 1e9) * scale, (y + 1e6) * scale, segments=2, continuous=continuous)
        assert fit.breakpoints[0] / scale - 1e9 == pytest.approx(40.5, abs=1e-4)
    days = np.datetime64("2020-01-01") + np.arange(100)
    fit = segmented_regression(days, np.where(x == 3, np.nan, y), continuous=continuous)
    assert fit.n == 99
    assert abs(fit.breakpoints[0] - dt.datetime(2020, 2, 10, 12)) < dt.timedelta(seconds=1)
    assert fit.predict(dt.date(2020, 1, 1)) == pytest.approx(40.5)
    with pytest.raises(ValueError, match="fit was to dates"):
        fit.predict([1.0])


@pytest.mark.parametrize(
    "x, options, message",
    [
        (np.arange(16.0), {"segments": 5}, "room for 4 segments"),
        (np.arange(16.0), {"segments": 0}, "whole number"),
        (np.ones(16), {}, "constant"),
        (np.r_[np.inf, 1:16], {}, "infinite"),
        (list("abcd") * 4, {}, "categories"),
        (np.eye(16)[:, :2], {}, "not sets"),
        (np.arange(150_000.0), {}, "Round x"),
    ],
)
def test_bad_input_is_explained(x, options, message):
    with pytest.raises(ValueError, match=message):
        segmented_regression(x, np.sin(np.arange(len(x))), **options)
