import math

import naive_g2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from reference_data import dataset, rows_of

import gsquared as gs
from gsquared.measures.g2.cuts import choose_cuts
from gsquared.studies.curves import POWER_CURVES


@pytest.mark.parametrize("row", rows_of("g2_expected.csv"), ids=lambda row: "-".join(list(row.values())[:4]))
def test_reference_values(row):
    penalty = row["penalty"] if row["penalty"] == "auto" else float(row["penalty"])
    fit = gs.g2(
        *dataset(row["dataset"]),
        margins=row["margins"],
        direction=row["direction"],
        penalty=penalty,
        max_cuts=None,
    )
    assert (fit.g2t, fit.g2m) == pytest.approx((float(row["g2t"]), float(row["g2m"])), abs=1e-9, rel=0)
    assert fit.penalty == float(row["penalty_used"])


@given(
    seed=st.integers(0, 2**32),
    n=st.integers(5, 20),
    step=st.tuples(*[st.sampled_from([1e-9, 0.3, 1])] * 2),
    margins=st.sampled_from(["normal", "raw"]),
    penalty=st.sampled_from([0, 1, 3]),
)
def test_matches_enumeration_of_all_slicings(seed, n, step, margins, penalty):
    x, noise = np.random.default_rng(seed).normal(size=(2, n))
    x, y = np.round(x / step[0]), np.round((x**2 + noise) / step[1])
    fit = gs.g2(x, y, margins=margins, penalty=penalty, direction="y|x")
    if min(np.ptp(x), np.ptp(y)) == 0:
        assert math.isnan(fit.statistic)
        return
    total, best, _ = naive_g2.g2(x, y, margins, penalty)
    if margins == "normal":
        assume(min(len(set(x)), len(set(y))) > 2)  # two values are classes
        total, best = naive_g2.stretched(total, x, y), naive_g2.stretched(best, x, y)
    assert (fit.g2t, fit.g2m) == pytest.approx((total, best), abs=1e-9, rel=0)
    assert sum(part.n for part in fit.slices) == n


def test_a_heavily_tied_response_is_stretched_to_reach_one(rng):
    x = rng.normal(size=20)
    y = np.maximum(np.abs(x) - np.quantile(np.abs(x), 0.6), 0)
    plain = naive_g2.g2(x, y)[0]
    assert plain < gs.score(x, y, direction="y|x") == pytest.approx(naive_g2.stretched(plain, x, y), abs=1e-9)


def test_slices_are_the_best_slicing_in_the_datas_units(rng):
    x = np.sort(rng.uniform(100, 200, 24))
    y = 1000 + 5 * np.abs(x - 150) + rng.normal(size=24)
    fit = gs.g2(x, y, direction="y|x")
    edges = naive_g2.g2(x, y)[2]
    assert len(edges) > 2
    for part, a, b in zip(fit.slices, edges, edges[1:], strict=False):
        slope, intercept = np.polyfit(x[a:b], y[a:b], 1)
        sd = np.std(y[a:b] - slope * x[a:b])
        assert (part.low, part.high, part.n) == (x[a], x[b - 1], b - a)
        assert (part.slope, part.intercept, part.sd) == pytest.approx((slope, intercept, sd))
    assert "x from" in repr(fit) and len(repr(fit).splitlines()) == len(fit.slices) + 2


def test_slices_of_dates_are_dates():
    weather = gs.example()
    fit = gs.g2(weather["date"], weather["temp_max"])
    assert fit.slices[0].low.date() == weather["date"][0]
    assert fit.statistic > 0.7 > 0.05 > fit.r2


@pytest.mark.parametrize("margins", ["normal", "raw"])
def test_an_exact_line_is_one_and_one_slice_is_r_squared(margins, rng):
    x, noise = rng.normal(size=(2, 300))
    line = gs.g2(x, 2 - 3 * x, margins=margins)
    assert (line.g2t, line.g2m, line.r2, len(line.slices)) == (1, 1, 1, 1)
    fit = gs.g2(x, x + noise, margins=margins, penalty=50)
    assert fit.g2t == pytest.approx(fit.r2, abs=1e-10)
    assert margins == "normal" or fit.r2 == pytest.approx(np.corrcoef(x, x + noise)[0, 1] ** 2)


@pytest.mark.parametrize("change", [lambda v: v + 1e9, lambda v: v * 1e200, lambda v: v * 1e-200])
def test_raw_margins_ignore_offset_and_scale(change, rng):
    x, noise = np.round(rng.normal(size=(2, 400)) * 2**20) / 2**20  # exact after the offset
    y = np.round((x**2 + noise) * 2**20) / 2**20
    moved = gs.g2(change(x), change(y), margins="raw")
    assert moved.g2t == pytest.approx(gs.score(x, y, margins="raw"), abs=1e-9)
    assert all(math.isfinite(part.slope) and 0 < part.sd < math.inf for part in moved.slices)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("outlier", [1e12, -1e12])
def test_raw_margins_with_a_huge_outlier(side, outlier, rng):
    data = rng.normal(size=(2, 20))
    data[1] += 3 * np.abs(data[0])
    data[side, 0] = outlier
    fit = gs.g2(*data, margins="raw", direction="y|x")
    assert (fit.g2t, fit.g2m) == pytest.approx(naive_g2.g2(*data, "raw")[:2], abs=1e-9)


def test_raw_margins_are_right_or_refuse_however_far_out_an_outlier_lies(rng):
    x, y = rng.normal(size=(2, 200))
    near, far = (
        gs.score(np.append(x[1:], value), y, margins="raw", direction="y|x") for value in (1e12, 1e120)
    )
    assert far == pytest.approx(near, abs=1e-9)
    for value in 1e200, -1.7e308:
        with pytest.raises(ValueError, match="x spans over 130 powers of ten"):
            gs.score(np.append(x[1:], value), y, margins="raw")


def test_raw_margins_resolve_tiny_noise_on_a_broken_line(rng):
    x = np.linspace(-1, 1, 20)
    y = np.abs(x) + 1e-6 * rng.normal(size=20)
    left = 1 - gs.score(x, y, margins="raw", direction="y|x")
    assert left == pytest.approx(1 - naive_g2.g2(x, y, "raw")[0], rel=1e-3)


def test_reversing_a_variable_changes_nothing_even_on_the_grid(rng):
    x = rng.normal(size=1001)
    y = np.sin(3 * x) + rng.normal(size=1001)
    for predictor in x, x.round(2), np.where(np.abs(x) < 0.5, 0, x):
        for max_cuts in 31, 256:
            both = (gs.score(sign * predictor, y, max_cuts=max_cuts) for sign in (1, -1))
            assert next(both) == pytest.approx(next(both), abs=1e-9)


@given(seed=st.integers(0, 2**32), n=st.integers(5, 400), budget=st.integers(2, 60), digits=st.integers(0, 3))
def test_kept_cuts_are_allowed_and_stand_for_all_of_them(seed, n, budget, digits):
    x = np.sort(np.random.default_rng(seed).normal(size=n).clip(-0.5).round(digits))
    smallest = math.ceil(math.sqrt(n))
    allowed = [cut for cut in range(smallest, n - smallest + 1) if x[cut] != x[cut - 1]]
    edges, weights, chunks = (part[0] for part in choose_cuts(x[None], budget))
    kept = edges[1:chunks].tolist()
    assert kept == sorted(set(kept) & set(allowed)) and len(kept) <= budget
    assert (kept[:1], kept[-1:]) == (allowed[:1], allowed[-1:])
    assert weights[1:chunks].sum() == len(allowed)


@pytest.mark.parametrize("n", [500, *(pytest.param(n, marks=pytest.mark.slow) for n in (1000, 8000))])
def test_the_grid_is_close_to_exact(n, rng):
    errors = []
    for curve in POWER_CURVES.values():
        for strength in 0.1, 0.5, 0.9:
            x = rng.random(n)
            y = (
                curve(x) / curve(np.linspace(0, 1, 10_001)).std()
                + rng.normal(size=n) * (1 / strength - 1) ** 0.5
            )
            errors.append(abs(gs.score(x, y) - gs.score(x, y, max_cuts=None)))
    assert np.median(errors) < 0.001 and np.quantile(errors, 0.95) < 0.01


@pytest.mark.parametrize("n", [5, 9, 23, 100, 291, 700, 5000, 29_000, 120_000])
@pytest.mark.parametrize("measure", ["g2", "g2m"])
def test_single_precision_screens_agree_with_single_pairs(n, measure, rng):
    x, noise = rng.normal(size=(2, n))
    partly_exact = np.where(x > 0.5, np.sin(9 * x), noise)
    shapes = [x, x**2, np.sin(20 * x), x + 1e-2 * noise, partly_exact, noise, np.where(x > 0, x + 9, noise)]
    ties = [(2 * x + noise).round(), np.maximum(x + noise, np.sort(x + noise)[-n // 5 - 1]), x == x.max()]
    table = {str(i): column for i, column in enumerate(shapes + ties)}
    for a, b, value in gs.screen(table, measure=measure, pvalues=False)["x", "y", "statistic"].iter_rows():
        assert value == pytest.approx(gs.score(table[a], table[b], measure), abs=1e-5, rel=0)


@pytest.mark.parametrize(
    ("n", "tables"), [(300, 150), (200_000, 2), pytest.param(2_000_000, 2, marks=pytest.mark.slow)]
)
def test_single_precision_holds_for_functions_that_are_mostly_zero(n, tables, rng):
    for x in rng.normal(size=(tables, n)):
        table = np.array([x, x > 2, *(np.maximum(x - cut, 0) for cut in (-0.5, 0, 0.5, 1, 1.5, 2))], float)
        single = [[gs.score(a, b) for b in table] for a in table]
        np.testing.assert_allclose(gs.matrix(table.T), single, rtol=0, atol=1e-5)


@pytest.mark.parametrize("n", [1900, 2100, 200_000, pytest.param(2_000_000, marks=pytest.mark.slow)])
def test_single_precision_keeps_the_pvalues_of_long_columns(n, rng):
    table = rng.normal(size=(n, 6))
    table[:, 1] += 4 * table[:, 0] / n**0.5
    for x, y, pvalue in gs.screen(table)["x", "y", "pvalue"].iter_rows():
        assert pvalue == pytest.approx(gs.independence_test(*table.T[[int(x), int(y)]]).pvalue, rel=0.01)


@pytest.mark.parametrize("n", [50, 10_000])
@pytest.mark.parametrize("noise", [1, 0.04])
def test_running_sums_agree_with_merged_lines(n, noise, rng, monkeypatch):
    x = rng.normal(size=n)
    y = np.where(x > 0, x, x + noise * rng.normal(size=n))
    cases = [(x, y), (x.round(1), y), (np.maximum(x, 0), y), (x, np.abs(x) + noise * y)]
    quick = [gs.score(*case) for case in cases]
    monkeypatch.setattr("gsquared.measures.g2.engine.MOST_TAME_ROWS", 0)
    assert quick == pytest.approx([gs.score(*case) for case in cases], abs=1e-9, rel=0)


@pytest.mark.parametrize("n", [7000, 60_000, 2_200_000])
def test_many_independent_rows_score_near_zero(n, rng):
    assert 0 <= gs.score(*rng.normal(size=(2, n))) < 20 / n


def test_ties_and_skew_do_not_look_like_dependence(rng):
    columns = rng.lognormal(0, 2, size=(225, 30))
    columns[:, :10] *= rng.random((225, 10)) < 0.2
    columns[:, 10:20] = rng.random((225, 10)) < 0.05
    assert gs.screen(columns, pvalues=False)["statistic"].mean() < 0.04


@pytest.mark.parametrize(
    "options",
    [
        {"margins": "rank"},
        {"penalty": -1},
        {"penalty": "best"},
        {"penalty": math.nan},
        {"max_cuts": 1},
        {"direction": "y"},
        {"part": "spread"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gs.g2(range(9), range(9), **options)
