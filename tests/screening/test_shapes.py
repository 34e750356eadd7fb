"""Shapes, and the views of a screen that filter, sort and cap by them."""

import itertools
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata
from shape_cases import CASES, simulated

import gsquared as gs
from gsquared.api.shapes import shape
from gsquared.measures.g2.profiles import _swings


def share_right(cases, rng, count):
    labels = [
        (CASES[case][0], shape(x, y))
        for case in cases
        for x, y in zip(*simulated(case, rng, count), strict=True)
    ]
    return np.mean([expected == found for expected, found in labels])


@pytest.mark.parametrize("label", sorted({label for label, _ in CASES.values()}))
def test_each_shape_is_named_nine_times_in_ten(label, rng):
    assert share_right([case for case in CASES if CASES[case][0] == label], rng, 40) >= 0.9


@pytest.mark.slow
def test_accuracy_of_every_case(rng):
    """Prints the figures in the manual: run with -s."""
    shares = {case: share_right([case], rng, 500) for case in CASES}
    print(*(f"{case}: {share:.1%}" for case, share in shares.items()), sep="\n")
    for label in {label for label, _ in CASES.values()}:
        assert np.mean([share for case, share in shares.items() if CASES[case][0] == label]) >= 0.9


@pytest.mark.parametrize("strength", [0.3, 0.75, 0.9])
@pytest.mark.parametrize("case", ["parabola", "funnel"])
def test_a_u_and_a_funnel_are_told_apart_at_other_strengths(case, strength, rng):
    assert Counter(map(shape, *simulated(case, rng, 30, strength=strength)))[CASES[case][0]] >= 25


def test_duplicates_groups_and_none(rng):
    x, noise = rng.normal(size=(2, 200))
    assert shape(x, np.exp(-x + noise / 20)) == "near-duplicate"
    assert shape(np.array(list("abc"))[np.digitize(x, [0, 1])], x + noise) == "by group"
    assert shape(np.tile([0, 1], 100), np.repeat(x[:100], 2)) == shape(x, np.ones(200)) == "none"
    assert shape(range(6), range(6)) == "increasing"


def test_a_weak_hump_in_residuals_is_not_taken_for_spread(rng):
    age = rng.triangular(18, 42, 70, 3000).round()
    wage = 0.04 * age - 0.00042 * age**2 + rng.standard_t(6, 3000) / 4.5
    residuals = wage - np.polyval(np.polyfit(age, wage, 1), age)
    fit = gs.g2(age, residuals)
    assert shape(age, residuals) == "U or hump" and fit.mean_part > 5 * fit.spread_part
    assert shape(age, rng.normal(size=3000) * np.exp(age / 50)) == "spread only"


def test_a_pile_at_one_end_makes_no_turn(rng):
    amount = rng.gamma(3, 5000, 5000).round(-2)
    balance = amount * rng.uniform(0.9, 0.98, 5000) * (rng.random(5000) > 0.05)
    assert shape(amount, balance) == shape(balance, amount) == "increasing"


def test_one_odd_subject_makes_no_turn(rng):
    year, level = np.tile(np.arange(12), 140), np.repeat(rng.normal(size=140), 12)
    income = np.exp(level + 0.07 * year + rng.normal(size=1680) / 8)
    income[:36] = 40 * np.exp(-0.25 * year[:36] + rng.normal(size=36) / 8)
    assert shape(year, income) == shape(income, year) == "increasing"


def test_two_values_against_a_number_with_few_values_rise(rng):
    grade = rng.binomial(24, 0.3, 8000)
    chance = (grade / 22 + rng.normal(size=25)[grade] / 15).clip(0.02, 0.98)
    term = np.where(rng.random(8000) < chance, 60, 36)
    assert shape(term, grade) == shape(grade, term) == "increasing"


def monotone_share(x, y):
    """Of what the means of twelfths explain."""
    twelfth = np.unique((rankdata(x) - 0.5) * 12 // len(x), return_inverse=True)[1]
    sizes = np.bincount(twelfth)
    means = np.bincount(twelfth, y - y.mean()) / sizes
    fits = (isotonic_regression(means, weights=sizes, increasing=way).x for way in (True, False))
    return max(sizes @ fit**2 for fit in fits) / (sizes @ means**2)


def test_a_turn_must_matter_in_size(rng):
    """With thousands of rows, small kinks, piles and group effects all exceed noise."""
    turning = []
    for case in range(90):
        x, noise = rng.normal(size=(2, 4000))
        group = (x * 8).round().astype(int)
        flaw = [rng.normal(size=200)[group] / 4, -1.3 * np.maximum(x - 1.5, 0), 1.0 * (x < -1.7)][case % 3]
        y = (x if case < 60 else x**2) + flaw + noise * rng.uniform(0.2, 1)
        if shape(group, y) in ("U or hump", "oscillating"):
            turning.append(min(monotone_share(group, y), monotone_share(y, group)) >= 0.9)
    assert len(turning) >= 28 and np.mean(turning) < 0.05


@pytest.mark.parametrize("share", [0.03, 0.5])
def test_against_two_classes_the_shape_is_that_of_the_later_class(share, rng):
    x, noise = rng.normal(size=(2, 3000))
    curves = {"increasing": x, "decreasing": -x, "U or hump": x**2, "oscillating": 2 * np.sin(5 * x)}
    for label, curve in curves.items():
        outcome = np.where(curve + noise > np.quantile(curve + noise, 1 - share), "yes", "no")
        assert shape(x, outcome) == shape(outcome, x, direction="x|y") == label


def test_a_fixed_direction_gives_its_own_shape_and_parts(rng):
    x = rng.uniform(-1, 1, 1000)
    y = x**2 + rng.normal(size=1000) / 4
    assert shape(x, y, direction="y|x") == shape(y, x, direction="x|y") == "U or hump"
    assert shape(x, y, direction="x|y") == "spread only"
    assert gs.g2(x, y, direction="y|x").spread_part < 0.1 and gs.g2(x, y, direction="x|y").mean_part < 0.1


def test_fast_waves_need_more_than_twelve_bins(rng):
    x = rng.random(5000)
    assert shape(x, np.sin(50 * np.pi * x) + rng.normal(size=5000) / 2) == "oscillating"


@pytest.mark.parametrize("case", ["step", "parabola", "two waves", "funnel"])
def test_a_shape_ignores_row_order_units_and_which_is_x(case, rng):
    for x, y in zip(*simulated(case, rng, 8), strict=True):
        x, order = x.round(2), rng.permutation(500)
        assert shape(x, y) == shape(1e200 * x[order], 1e-200 * y[order]) == shape(y, x)


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 2)), min_size=1, max_size=5))
def test_swings_are_the_fewest_of_any_path_through_the_margins(points):
    def swings(path):
        return len(list(itertools.groupby(step for step in np.sign(np.diff(path)) if step)))

    paths = itertools.product(*(range(mean - error, mean + error + 1) for mean, error in points))
    assert _swings(np.array(points, float).T.copy(), len(points)) == min(map(swings, paths))


@pytest.fixture(scope="module", autouse=True)
def small_parts(small_tiles):
    small_tiles.setattr("gsquared.screening.driver._PAIRS_AT_ONCE", 50)
    small_tiles.setattr("gsquared.screening.explaining._MOST_IN_TASK", 16)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(26, 90))
    values[1:6] = values[0] + values[1:6] / 3
    values[6:10] = values[0] ** 2 + values[6:10] / 2
    values[10] = values[10] / 4 + np.sin(4 * values[11])
    values[7, :20] = values[20, :45] = values[21, 43:] = np.nan
    side = np.array(["down", "level", "up"])[np.digitize(values[0], [-0.5, 0.5])]
    return {f"c{i}": row for i, row in enumerate(values)} | {"side": side}


@pytest.fixture(scope="module")
def whole(table, small_parts):
    return gs.screen(table, n_jobs=1)


def test_a_screen_names_its_discoveries_as_single_pairs_are_named(table, whole):
    assert set(whole["shape"]) >= {"increasing", "U or hump", "oscillating", "by group", "none", None}
    for x, y, qvalue, found in whole["x", "y", "qvalue", "shape"].rows():
        assert found == (None if qvalue is None else shape(table[x], table[y]) if qvalue <= 0.05 else "none")
    assert "shape" not in gs.screen(table, pvalues=False).columns


def plainly(whole, top=None, shape=None, sort="statistic", per_column=None, min_statistic=None):
    def key(row):
        value = row[sort] if row[sort] is not None else -9 if row["qvalue"] is None else row["statistic"] - 2
        return not (row["qvalue"] or 1) <= 0.05, -value

    seen, kept = Counter(), []
    for row in sorted(whole.rows(named=True), key=key):
        wanted = shape is None or row["shape"] in shape
        strong = min_statistic is None or (row["statistic"] or 0) >= min_statistic
        if wanted and strong and max(seen[row["x"]], seen[row["y"]]) < (per_column or np.inf):
            kept.append(row)
            seen.update([row["x"], row["y"]])
    return kept[:top]


@pytest.mark.parametrize("top", [None, 3, 70])
@pytest.mark.parametrize(
    "view",
    [
        {"shape": ["U or hump", "oscillating"]},
        {"shape": ["none", "by group"]},
        {"sort": "nonlinearity"},
        {"sort": "nonlinearity", "min_statistic": 0.7},
        {"per_column": 1},
        {"sort": "nonlinearity", "per_column": 2},
        {"shape": ["increasing"], "sort": "nonlinearity", "per_column": 2},
    ],
)
def test_views_match_plain_filtering_of_the_whole(table, whole, view, top):
    expected = plainly(whole, top, **view)
    assert expected and gs.screen(table, top=top, n_jobs=2, **view).rows(named=True) == expected


def test_a_target_is_exempt_from_the_cap(table):
    assert gs.screen(table, "c0", per_column=1).equals(gs.screen(table, "c0"))


def test_views_survive_checkpoints_and_streaming(table, whole, tmp_path, monkeypatch):
    for _ in range(2):
        found = gs.screen(table, sort="nonlinearity", top=5, checkpoint=tmp_path / "work")
        assert found.rows(named=True) == plainly(whole, 5, sort="nonlinearity")
    monkeypatch.setattr("gsquared.screening.screen.MOST_RANKED_IN_PARQUET", 8)
    gs.screen(table, shape="u-or-hump", output=tmp_path / "out.parquet")
    assert (
        pl.read_parquet(tmp_path / "out.parquet")
        .sort("x", "y")
        .equals(whole.filter(shape="U or hump").sort("x", "y"))
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "wiggly"}, "Choose from: none, near-duplicate"),
        ({"shape": "hump", "pvalues": False}, "need the p-values"),
        ({"sort": "nonlinearity", "measure": "pearson"}, "Put g2 first"),
        ({"sort": "size"}, "sort"),
        ({"per_column": 0}, "per_column"),
    ],
)
def test_mistakes_name_the_remedy(table, options, message):
    with pytest.raises(ValueError, match=message):
        gs.screen(table, **options)
