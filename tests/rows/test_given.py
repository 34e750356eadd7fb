"""Dependence given covariates and within strata."""

import naive_scores as naive
import numpy as np
import polars as pl
import pytest
from conditional_cases import EFFECTS, NULLS, null_columns, related_columns
from hypothesis import given as drawn
from hypothesis import strategies as st
from matplotlib.figure import Figure
from polars.testing import assert_frame_equal
from scipy.stats import rankdata
from structured_cases import autoregression, walk

import gsquared as gs
from gsquared.measures.block import THE_PAIR
from gsquared.score_tests.cells import Cells, clumping
from gsquared.score_tests.ladders import Curves, IndexCurves
from gsquared.score_tests.projection import Basis
from gsquared.score_tests.shares import shares

pytestmark = pytest.mark.filterwarnings("ignore:The rows are")
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def residuals(columns, design):
    design = np.column_stack([np.ones(len(design)), design])
    return columns - design @ np.linalg.lstsq(design, columns, rcond=None)[0]


@pytest.fixture
def reversing(rng):
    """Within each site x and y rise together, and across the sites they fall."""
    site, (x, noise) = rng.integers(3, size=300), rng.normal(size=(2, 300))
    return pl.DataFrame({"x": x + 3 * site, "y": x + noise - 4 * site, "site": np.array(list("abc"))[site]})


@drawn(rng=seeds, absorbed=st.booleans())
def test_a_basis_gives_the_residuals_of_least_squares(rng, absorbed):
    first, second, columns = rng.normal(size=(3, 50, 4))
    second[:, 1], level = first @ [1, 2, 3, 4], rng.integers(5 if absorbed else 1, size=50)
    basis = Basis(50, level)
    for block in first, second:
        basis.extend(block.copy())
    design = np.column_stack([first, second, level[:, None] == np.unique(level)])
    assert basis.residuals(columns.copy()) == pytest.approx(residuals(columns, design), abs=1e-5)
    assert basis.leverages() == pytest.approx(np.diag(design @ np.linalg.pinv(design)), abs=1e-4)
    assert basis.size == pytest.approx(np.linalg.matrix_rank(design), abs=1e-3)


@drawn(rng=seeds, size=st.floats(0, 1))
def test_the_best_rung_has_the_largest_gain_less_its_charge(rng, size):
    z = rng.normal(size=300)
    ladder = Curves(z, z, z[:, None])
    column = residuals((size * np.sin(3 * z) + rng.normal(size=300))[:, None], z)
    squares = (column**2).sum(axis=0)
    left = np.array(
        [(residuals(column, ladder.terms(0, rung, slice(None)).by_row()) ** 2).sum() for rung in ladder.rungs]
    )
    gains = 298 * np.log(squares / left) - 1.3 * ladder.rungs - 2 * (2 * ladder.rungs) ** 0.5
    best = min(gains.argmax() + (gains.max() > 40), len(gains) - 1)
    expected = (ladder.rungs[best], gains.max()) if gains.max() > 0 else (0, 0)
    assert ladder.best_rung(column, slice(None), squares, 298, 0) == pytest.approx(expected, abs=0.05)


@drawn(rng=seeds)
def test_cells_are_small_and_hold_neighbours_of_one_category(rng):
    n = rng.integers(200, 900)
    scores = np.array([*rng.normal(size=(2, n)), rng.integers(3, size=n)])
    cell = Cells(scores, np.array([False, False, True])).coarse
    members = [scores[:, cell == each] for each in range(cell.max() + 1)]
    assert all(4 <= each.shape[1] <= 20 and not np.ptp(each[2]) for each in members)
    assert np.mean([each[:2].var(axis=1).mean() for each in members]) < 0.25


@drawn(rng=seeds)
def test_clumping_is_the_standardised_sum_over_pairs_in_a_cell(rng):
    residuals, cell = rng.normal(size=60), rng.permutation(60) // 5
    products = np.outer(residuals, residuals) * ((cell[:, None] == cell) - np.eye(60)) / 5
    assert clumping(residuals, cell, 0) == pytest.approx(products.sum() / (2 * (products**2).sum()) ** 0.5)


def test_a_rough_function_that_both_columns_share_is_no_relationship(rng):
    z = np.array([rng.integers(40, size=2000), rng.integers(12, size=2000)], float)
    rough = 0.35 * rng.normal(size=(40, 12))[z[0].astype(int), z[1].astype(int)]
    columns = rough + rng.normal(size=(20, 2000))
    columns[1] += 0.25 * (columns[0] - rough)
    found = gs.screen(columns.T, given=z.T)
    assert (found["qvalue"] <= 0.05).sum() == 1 and (found["pvalue"] <= 0.05).mean() < 0.1


@pytest.mark.parametrize("n", [1000, 30_000])
def test_a_term_of_the_index_gains_about_one_by_chance(n, rng):
    explained = IndexCurves(rng.normal(size=n)).explained(rng.normal(size=(n, 3)), slice(None))
    assert explained.mean() == pytest.approx(1, abs=0.3)


@drawn(rng=seeds)
def test_shares_are_adjusted_r_squared(rng):
    x = naive.gram_schmidt(np.column_stack([np.ones(160), rng.normal(size=(160, 8))]))[:, 1:]
    y = x @ np.linspace(1, 0.5, 8) + np.exp(x[:, 0] / 2) * rng.normal(size=160)
    values = np.array([x.T, [y] * 8], np.float32)
    found = shares(values, np.array([0, 160]), THE_PAIR, np.zeros(1, int), np.ones(2, int), np.array([159.0]))
    left = y - x @ (x.T @ y / 160)
    assert found.mean[0] == pytest.approx(1 - (left @ left / 151) / (y @ y / 159), abs=1e-4)
    size = np.minimum(np.abs(left), 3.5 * np.mean(left**2) ** 0.5)
    squares = np.corrcoef(size, x.T)[0, 1:] ** 2
    choices = [(1 - (1 - squares[:k].sum()) * 159 / (159 - k)) / 0.88 for k in (1, 2, 4, 8)]
    assert min(abs(found.spread[0] - max(choice, 0)) for choice in choices) < 1e-4


@pytest.mark.parametrize("case", NULLS)
def test_what_covariates_explain_is_not_left(case, rng):
    columns, z = null_columns(rng, NULLS[case], 300, 24)
    frame = gs.screen(columns.T, given=z)
    assert (frame["pvalue"] <= 0.05).mean() < 0.12 and frame["statistic"].mean() < 0.02


def test_what_is_left_is_found(rng):
    cases = [related_columns(rng, effect) for effect in EFFECTS for _ in range(15)]
    assert np.mean([gs.independence_test(*pair, given=z).pvalue <= 0.05 for pair, z in cases]) > 0.6


@drawn(rng=seeds)
def test_correlations_become_partial_correlations(rng):
    z = rng.lognormal(size=(60, 2))
    pair = rng.normal(size=(60, 2)) + z @ rng.normal(size=(2, 2))
    for measure, change in ("pearson", np.array), ("spearman", lambda values: rankdata(values, axis=0)):
        expected = np.corrcoef(residuals(change(pair), change(z)).T)[0, 1]
        assert gs.score(*pair.T, measure, given=z) == pytest.approx(expected, abs=1e-5)


def test_for_normal_data_the_statistic_is_the_squared_partial_correlation(rng):
    z, (x, noise) = rng.normal(size=(2000, 3)), rng.normal(size=(2, 2000))
    pair = np.array([x, x + noise]) + z.sum(axis=1) / 2
    assert gs.score(*pair, given=z) == pytest.approx(gs.score(*pair, "pearson", given=z) ** 2, abs=0.02)


def test_one_statistic_by_every_way_in(rng, run_cli, tmp_path):
    (x, y), z = related_columns(rng, "parabola")
    table = pl.DataFrame(
        {"x": x, "y": y, "z_a": z[:, 0], "z_b": z[:, 1], "day": (100 * z[:, 2]).astype("datetime64[D]")}
    )
    table = table.with_columns(pl.when(pl.int_range(500) > 9).then("z_a"))
    test = gs.independence_test(x, y, given=table[:, 2:])
    pair = gs.screen(table, given=["z_*", "day"]).row(0, named=True)
    assert (pair["n"], pair["statistic"], pair["pvalue"]) == pytest.approx((490, test.statistic, test.pvalue))
    assert pair["pairwise"] == pytest.approx(gs.score(x[10:], y[10:])) == test.explanations["pairwise"]
    others = gs.score(x, y, given=table[:, 2:]), gs.matrix(table, given=["z_*", "day"])["y"][0]
    assert others == pytest.approx((test.statistic,) * 2)
    table.write_csv(path := tmp_path / "table.csv")
    for command in (
        ["screen", path, "--report", tmp_path / "a.html"],
        ["test", path, "-x", "x", "-y", "y", "--json", "--plot", tmp_path / "a.png"],
    ):
        assert f"{test.statistic:.8f}"[:7] in run_cli(*command, "--given", "z_*,day").out
    low, high = test.confidence_interval()
    assert low <= test.statistic <= high and 0 < test.chance_level < 0.05


@pytest.mark.parametrize(
    ("effect", "shape"),
    [
        (lambda x, e: e - x, "decreasing"),
        (lambda x, e: e + x**2, "U or hump"),
        (lambda x, e: e * np.exp(x / 2), "spread only"),
    ],
)
def test_the_shape_and_the_parts_describe_what_is_left(effect, shape, rng):
    z, own, noise = rng.normal(size=(3, 1000))
    x = 0.5 * z + 0.85 * own
    pair = gs.screen({"x": x, "y": 2 * z + effect(x, noise), "z": z}, given="z").row(0, named=True)
    assert pair["shape"] == shape and (pair["spread_part"] > pair["mean_part"]) == (shape == "spread only")
    assert 1 - (1 - pair["mean_part"]) * (1 - pair["spread_part"]) == pytest.approx(pair["statistic"])


@pytest.mark.parametrize("role", ["given", "strata"])
def test_a_reversal_is_pointed_out(role, reversing):
    pair = gs.screen(reversing, **{role: "site"}).row(0, named=True)
    assert pair["shape"] == "increasing" and "reverses" in pair["note"]
    test = gs.independence_test(reversing["x"], reversing["y"], "pearson", **{role: reversing["site"]})
    assert test.statistic == pytest.approx(0.7, abs=0.08) and "reverses" in test.note
    ax = gs.plots.pair(reversing["x"], reversing["y"], given=reversing["site"], ax=Figure().add_subplot())
    assert np.corrcoef(*ax.lines[0].get_data())[0, 1] > 0.5 and "given site" in ax.get_ylabel()


@pytest.mark.parametrize("measure", gs.measure_names())
def test_every_measure_scores_within_strata(measure, reversing):
    x, y, site = reversing[:120]
    found = gs.independence_test(x, y, measure, strata=site, n_resamples=19)
    parts = [
        (gs.score(part["x"], part["y"], measure), len(part)) for part in reversing[:120].partition_by("site")
    ]
    within = np.average([score for score, _ in parts], weights=[size for _, size in parts])
    conditional = measure in ("g2", "g2m", "pearson", "spearman")
    assert (
        found.statistic == pytest.approx(within, abs=0.15 if conditional else 1e-4) and found.pvalue == 0.05
    )


def test_small_strata_are_centred_and_pooled(rng):
    person, (x, noise) = np.arange(200) // 4, rng.normal(size=(2, 200))
    assert (
        gs.independence_test(x + 9 * person, x + noise / 2 - 9 * person, "kendall", strata=person).statistic
        > 0.4
    )


@pytest.mark.parametrize("formula", [np.add, np.divide, lambda a, b: np.log(a), lambda a, b: (4 * a).round()])
def test_a_column_that_the_covariates_determine_gets_a_reason(formula, rng):
    z = rng.lognormal(size=(400, 2))
    result = gs.independence_test(formula(*z.T), formula(*z.T) + rng.normal(size=400), given=z)
    assert (result.note, result.pvalue) == ("x is determined by the covariates", 1) and np.isnan(
        result.statistic
    )


@pytest.mark.parametrize("count", [17, 40])
def test_too_many_covariates_get_a_reason(count, rng):
    x = rng.normal(size=20)
    result = gs.independence_test(x, x + 0.1 * rng.normal(size=20), given=rng.normal(size=(20, count)))
    assert (result.note, result.pvalue) == ("too few rows for so many covariates", 1)


def test_categories_of_many_levels_are_seen_whole(rng):
    level, (z, noise) = rng.integers(60, size=3000), rng.normal(size=(2, 3000))
    names, y = np.char.add("place ", level.astype(str)), z + rng.normal(size=60)[level] + noise
    assert gs.score(names, y, given=z) == pytest.approx(0.5, abs=0.12)
    assert gs.independence_test(names, z + noise, given=z).pvalue > 0.01
    assert (
        gs.independence_test(y, y - z + rng.normal(size=3000) - noise, given={"a": names, "z": z}).pvalue
        > 0.01
    )


def test_sets_take_their_most_related_columns(rng):
    z = rng.normal(size=300)
    x, y = rng.normal(size=(2, 300, 3)) + z[:, None]
    assert gs.independence_test(x, y, given=z).pvalue > 0.01
    y[:, 2] += x[:, 1] - z
    result = gs.independence_test(x, y, given=z)
    assert result.pvalue < 1e-8 and result.statistic == pytest.approx(gs.score(x[:, 1], y[:, 2], given=z))


def test_series_that_follow_a_covariate_are_not_related(rng):
    common, *own = (walk(rng, 300) for _ in range(21))
    own[1] = own[1] + own[0]
    frame = gs.screen((np.array(own) + 2 * common).T, given=common)
    assert (frame["pvalue"] <= 0.05).mean() < 0.1 and frame.filter(x="0", y="1")["pvalue"][0] < 1e-4


def test_subjects_and_lags_combine_with_covariates(rng):
    who, z = np.arange(400) // 8, rng.normal(size=400)
    table = np.array([z + rng.normal(size=50)[who] + rng.normal(size=400) / 2 for _ in range(16)]).T
    assert (gs.screen(table, given=z, subject=who)["pvalue"] <= 0.05).mean() < 0.1
    x, noise = autoregression(rng, 403, 0.6), autoregression(rng, 400, 0.6)
    result = gs.independence_test(x[3:] + z, x[:400] + noise + z, given=z, lags=5)
    assert (result.lag, result.n, result.explanations["shape"]) == (3, 397, "increasing")
    assert result.statistic == pytest.approx(0.5, abs=0.15)


def test_gaps_threads_and_checkpoints_change_nothing(rng, tmp_path):
    columns, z = null_columns(rng, NULLS["radius (3)"], 200, 10)
    table = np.where(rng.random(columns.shape) < 0.1, np.nan, columns).T
    frame = gs.screen(table, given=z, n_jobs=1)
    assert frame["statistic"].max() < 0.15 and frame["n"].min() > 130
    for _ in range(2):
        assert_frame_equal(gs.screen(table, given=z, n_jobs=2, checkpoint=tmp_path), frame, check_exact=True)
    with pytest.raises(ValueError, match="other settings"):
        gs.screen(table, given=z[:, :2], checkpoint=tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "dcor"}, "dcor has no conditional form"),
        ({"measure": ["g2", "xi"]}, "xi has no conditional form"),
        ({"margins": "raw"}, "no conditional form with these options"),
        ({"n_resamples": 99}, "permutes nothing"),
    ],
)
def test_mistakes_name_the_remedy(options, message, reversing):
    with pytest.raises(ValueError, match=message):
        gs.screen(reversing, given="site", **options)
