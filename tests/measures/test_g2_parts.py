"""The parts that the mean and the spread play, and the test of the mean alone."""

import math
import pickle

import naive_g2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from scipy.special import expit
from scipy.stats import binom

import gsquared as gs
from gsquared.measures.block import THE_PAIR, Block
from gsquared.measures.g2.bins import bin_edges
from gsquared.measures.g2.mean_alone import contrasts
from gsquared.measures.g2.profiles import read_profiles
from gsquared.measures.registry import get_measure

LABELS = np.array([f"level {i}" for i in range(50)])


@given(seed=st.integers(0, 2**32), n=st.integers(5, 90), bins=st.integers(1, 40), digits=st.integers(0, 3))
def test_bins_hold_equal_values_by_their_middle_rank(seed, n, bins, digits):
    x = np.sort(np.random.default_rng(seed).normal(size=n).clip(-0.5).round(digits))
    assert (
        np.diff(bin_edges(x[None], bins)[0]).tolist()
        == np.bincount(naive_g2.bin_of(x, bins), minlength=bins).tolist()
    )


def test_a_profile_matches_fits_to_its_bins(rng):
    """This curve is steep enough that the finest rung, of twelve bins, is the best."""
    x = np.sort(rng.normal(size=96).round(2))
    y = np.sin(np.linspace(0, 16, 96)) + x / 2 + rng.normal(size=96) * np.geomspace(0.003, 0.1, 96)
    block, bins = Block.of_columns(np.array([x, y])), naive_g2.bin_of(x, 12)
    found = read_profiles(*block.sorted, block.values, np.zeros(2), THE_PAIR)
    sizes = np.bincount(bins)
    residuals = sizes * [naive_g2.residual_variance(x[bins == at], y[bins == at]) for at in range(12)]
    noise, means = residuals.sum() / 72, np.bincount(bins, y - y.mean()) / sizes
    bartlett = -(sizes - 2) @ np.log(residuals / (sizes - 2) / noise)
    rising, real = isotonic_regression(means, weights=sizes), sizes @ means**2 - 11 * noise
    expected = {
        "mean_gain": math.log(naive_g2.residual_variance(x, y) * 96 / 94 / noise),
        "spread_gain": (bartlett - 11) / 72,
        "explained": real / (96 * y.var()),
        "monotone": (sizes @ rising.x**2 - (len(rising.weights) - 1) * noise) / real,
        "trend": 1,
    }
    assert {name: getattr(found, name)[0] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("predictor", ["number", "labels", "two labels"])
@pytest.mark.parametrize(("shift", "stretch"), [(1, 0), (0, 0.6), (1, 0.6)])
def test_parts_follow_the_mean_and_the_spread(predictor, shift, stretch, rng):
    levels = {"number": 50, "labels": 5, "two labels": 2}[predictor]
    codes = rng.integers(levels, size=4000)
    x = (codes - codes.mean()) / codes.std()
    y = shift * x + np.exp(stretch * x) * rng.normal(size=4000)
    given, scores = (
        codes if predictor == "number" else LABELS[codes],
        naive_g2.margin(y.round(1), "normal")[0],
    )
    variances = np.array([scores[codes == code].var() for code in range(levels)])
    mean, spread = (
        1 - variances.mean() / scores.var(),
        1 - np.exp(np.log(variances).mean()) / variances.mean(),
    )
    fit = gs.g2(given, y, direction="y|x")
    assert (fit.mean_part, fit.spread_part) == pytest.approx((mean, spread), abs=0.03)
    fit = gs.g2(given, y)
    assert (fit.mean_part > 0.25, fit.spread_part > 0.07) == (shift > 0, stretch > 0)


@pytest.mark.parametrize("options", [{}, {"direction": "x|y"}, {"margins": "raw"}, {"part": "mean"}], ids=str)
def test_parts_make_up_the_statistic_alike_in_screens_and_fits(options, rng):
    x, noise, other = rng.normal(size=(3, 200))
    table = {"x": x, "copy": x, "noise": noise, "funnel": np.exp(x) * noise, "bend": x**2 + other}
    table |= {"flag": x + other > 1, "side": np.where(noise > 0, "up", "down"), "size": np.abs(x)}
    table |= {
        "group": LABELS[np.digitize(x + noise, [-1, 1])],
        "gappy": np.where(other > 1, np.nan, x * other),
    }
    for row in gs.screen(table, **options).rows(named=True):
        fit = gs.g2(table[row["x"]], table[row["y"]], **options)
        parts = row["mean_part"], row["spread_part"]
        assert min(parts) >= 0 and 1 - (1 - parts[0]) * (1 - parts[1]) == pytest.approx(row["statistic"])
        assert (fit.mean_part, fit.spread_part) == pytest.approx(parts, abs=1e-3), row


def test_a_fit_keeps_its_parts_when_pickled_and_a_constant_has_none(rng):
    x, noise = rng.normal(size=(2, 300))
    fit = gs.g2(x, np.exp(x) * noise)
    assert pickle.loads(pickle.dumps(fit)).spread_part == fit.spread_part > 0.3
    assert math.isnan(gs.g2(x, np.ones(300)).mean_part)


@pytest.mark.parametrize("digits", [1, 9])
def test_the_terms_of_the_mean_match_their_definition(digits, rng):
    x = rng.normal(size=150).round(digits)
    y = x**2 + rng.exponential(size=150) * np.exp(x / 2)
    engine = get_measure("g2", part="mean").prepare(Block.of_columns(np.array([x, y])))
    found = contrasts(engine.block, engine.standardised, THE_PAIR, None)
    expected = naive_g2.mean_terms(x, y, 12)
    np.testing.assert_allclose([found.term_squares[0, 0], found.term_evidence[0, 0]], expected, atol=1e-6)


def test_the_mean_alone_is_a_share_of_the_variance_in_any_units(rng):
    codes = rng.integers(8, size=5000)
    x, noise = codes + rng.random(5000), rng.normal(size=5000)
    for predictor, curve in (x, np.sin(x)), (LABELS[codes], np.sin(2.0 * codes)):
        y = curve / curve.std() + noise
        result = gs.independence_test(predictor, y, part="mean")
        assert result.statistic == pytest.approx(0.5, abs=0.03)
        assert result.pvalue < 1e-100 and result.pvalue_method == "formula"
        again = gs.score(1e200 * (y + 1000), predictor, part="mean", direction="x|y")
        assert again == pytest.approx(result.statistic)


def logistic_residuals(x, rng):
    chance = expit(1.5 * x - 2)
    return (rng.random(x.shape) < chance) - chance


CONSTANT_MEANS = {
    "funnel": lambda x, rng: np.exp(x) * rng.normal(size=x.shape),
    "skewed funnel": lambda x, rng: np.exp(x / 2) * (rng.exponential(size=x.shape) - 1),
    "counts": lambda x, rng: rng.poisson(np.exp(x)) - np.exp(x),
    "logistic": logistic_residuals,
}


@pytest.mark.parametrize("kind", CONSTANT_MEANS)
@pytest.mark.parametrize("levels", [None, 4, 40])
def test_the_test_of_the_mean_holds_its_level_when_the_spread_changes(kind, levels, rng):
    codes = rng.integers(levels or 1, size=400)
    x = np.linspace(-1.5, 1.5, levels)[codes] if levels else rng.normal(size=400)
    responses = CONSTANT_MEANS[kind](np.tile(x, (1000, 1)), rng).T
    frame = gs.screen(responses, LABELS[codes] if levels else x, part="mean", direction="x|y")
    for level in 0.05, 0.005:
        assert (frame["pvalue"] <= level).sum() <= binom.ppf(0.999, 1000, level)


def test_residuals_of_a_logistic_model_show_what_it_left_out(rng):
    table = dict(zip(["fitted well", "bent", "unrelated"], rng.normal(size=(3, 4000)), strict=True))
    straight = 1.5 * table["fitted well"] - 1
    outcome = rng.random(4000) < expit(straight + 0.5 * table["bent"] ** 2)
    chance = expit(straight[:, None] + 0.5 * table["bent"][:200] ** 2).mean(axis=1)
    shapes = dict(gs.screen(table, outcome - chance, part="mean")["x", "shape"].rows())
    assert shapes == {"bent": "U or hump", "fitted well": "none", "unrelated": "none"}
