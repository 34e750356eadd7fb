import math
import pickle

import naive_ace
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from reference_data import dataset, rows_of
from scipy import stats

import gsquared as gs
from gsquared.api.ace import cdc
from gsquared.measures.block import Block, Pairs
from gsquared.measures.cdc.measure import CDC
from gsquared.measures.cdc.reduction import reduced

CDFS = "empirical", "kernel", "normal"


@pytest.mark.parametrize("name", ["multi_3x1_200", "multi_3x3_200"])
def test_joint_counts_match_mecdf(name):
    rows = [row for row in rows_of("joint_ecdf_counts.csv") if row["dataset"] == name]
    for side, found in zip("xy", cdc(*dataset(name)).reduced, strict=True):
        assert found.tolist() == [int(row[f"count_{side}"]) / 200 for row in rows]


@given(st.integers(5, 1200), st.integers(1, 6), st.sampled_from([2, 7, 10**9]))
@example(64, 3, 10**9)
@example(128, 3, 7)
@example(2049, 3, 10**9)
@example(512, 4, 10**9)
@example(1025, 5, 7)
def test_joint_counts_match_the_slow_twin(n, width, levels):
    values = np.random.default_rng(n).integers(levels, size=(width, n)).astype(float)
    block = Block(values, np.array([0, width]), np.zeros(width, np.bool_))
    assert np.array_equal(reduced(block, "empirical").block.values[0], naive_ace.joint_counts(values.T) / n)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_smooth_functions_match_their_definitions(width, rng):
    X = rng.normal(size=(40, width)) + rng.exponential(size=(40, 1))
    bandwidths = (4 / 40) ** (1 / 3) * np.minimum(X.std(axis=0), stats.iqr(X, axis=0) / 1.349)
    kernel = stats.norm.cdf((X[:, None] - X) / bandwidths).prod(axis=2).mean(axis=1)
    assert cdc(X, X[:, 0], cdf="kernel").reduced.x == pytest.approx(kernel, abs=1e-6)
    normal = stats.multivariate_normal(X.mean(axis=0), np.cov(X.T, ddof=0), seed=rng).cdf(X)
    assert cdc(X, X[:, 0], cdf="normal").reduced.x == pytest.approx(normal, abs=1e-3)


@pytest.mark.parametrize("cdf", CDFS)
@pytest.mark.parametrize("width", [1, 3])
def test_row_order_units_and_constant_columns_change_nothing(cdf, width, rng):
    X = rng.normal(size=(101, width)).round()
    Y = (X + rng.normal(size=(101, width))).round()
    fit, order = cdc(X, Y, cdf=cdf), rng.permutation(101)
    assert fit.statistic == pytest.approx(naive_ace.ace(*fit.reduced))
    assert len(set(fit.reduced.x)) <= len(np.unique(X, axis=0))
    assert gs.score(X[order], Y[order], "cdc", cdf=cdf) == pytest.approx(fit.statistic, abs=1e-10)
    assert cdc(X * 2.0**600, np.c_[Y, np.ones(101)], cdf=cdf).statistic == pytest.approx(fit.statistic)


def test_increasing_changes_do_nothing_and_an_outlier_little():
    X, Y = dataset("multi_3x3_200")
    expected = cdc(X, Y).statistic
    assert cdc(np.c_[np.exp(X[:, 0]), X[:, 1] ** 3, X[:, 2]], np.arctan(Y)).statistic == expected
    X[0], Y[0] = 1e12, -1e12
    assert cdc(X, Y).statistic == pytest.approx(expected, abs=0.02)


def test_independent_uniforms_average_the_published_value(rng):
    block = Block.of_columns(rng.random((4000, 200)))
    values = CDC().evaluate(CDC().prepare(block), Pairs.consecutive(2000), None)
    assert values.mean() == pytest.approx(0.036, abs=0.003)


@pytest.mark.parametrize("tied", [False, True])
def test_pvalues_for_sets_are_calibrated(tied, rng):
    samples = rng.normal(size=(300, 2, 60, 2)).round(0 if tied else 9)
    pvalues = np.array([gs.independence_test(*pair, "cdc", n_resamples=39).pvalue for pair in samples])
    for level in 0.05, 0.25:
        assert stats.binomtest(int((pvalues <= level).sum()), 300, level).pvalue > 0.001


@pytest.mark.parametrize("cdf", CDFS)
def test_a_collapsed_function_is_refused_with_the_remedy(cdf, rng):
    wide, y = rng.random((200, 12)), rng.random(200)
    with_a_blank = np.r_[np.zeros((1, 12)), wide[1:]]
    for X in {"empirical": [wide, np.c_[y, -y], with_a_blank], "normal": [wide, np.c_[y, -y]]}.get(
        cdf, [wide]
    ):
        with pytest.raises(ValueError, match=r"collapsed.*adaptive or dcor"):
            cdc(X, y, cdf=cdf)
    assert cdc(wide + 5 * y[:, None], y, cdf=cdf).statistic > 0.9
    assert cdc(wide[:, :4], y, cdf=cdf).statistic < 0.3
    assert cdc(wide[:, :3] > 0.9, y, cdf=cdf).statistic < 0.3


@pytest.mark.parametrize("compare", ["chi2", "spearman"])
def test_another_measure_can_compare_the_reduced_columns(compare):
    X, Y = dataset("multi_3x3_200")
    fit = cdc(X, Y, compare=compare)
    direct = gs.independence_test(*fit.reduced, compare)
    tested = gs.independence_test(X, Y, "cdc", compare=compare)
    assert fit.statistic == tested.statistic == direct.statistic and math.isnan(fit.correlation)
    assert tested.pvalue < 1e-3 and tested.pvalue_method == direct.pvalue_method


def test_the_comparison_lends_its_traits(rng):
    measure = pickle.loads(pickle.dumps(CDC(compare="spearman")))
    assert measure.signed and measure.symmetric and measure.bounds == (-1, 1) and CDC().bounds == (0, 1)
    x = rng.normal(size=50)
    assert gs.independence_test(x, -x, measure, n_resamples=99).pvalue == 0.01


def test_constants_and_bad_options(rng):
    x = rng.normal(size=30)
    assert math.isnan(cdc(np.ones((30, 2)), x).statistic)
    with pytest.raises(ValueError, match="cdf must be one of"):
        cdc(x, x, cdf="kde")
    with pytest.raises(ValueError, match="no measure 'nothing'"):
        cdc(x, x, compare="nothing")
    with pytest.raises(ValueError, match="too many rows"):
        cdc(*rng.random((2, 200_001)), cdf="kernel")


@pytest.mark.slow
@pytest.mark.parametrize("n", [200, 600])
def test_the_heaviest_light_ties_may_borrow_the_untied_null(n, rng):
    rank = np.arange(float(n))
    block = Block.of_columns(np.array([rank, rank, rank // (n // 100), rank // (n // 100)]))
    assert CDC().nearly_untied(block).all()
    orders = rng.permuted(np.tile(np.arange(n, dtype=np.int32), (100_000, 1)), axis=1)
    untied, tied = CDC().evaluate(CDC().prepare(block), Pairs.consecutive(2), orders)
    for level in 0.05, 0.01, 0.001:
        assert 0.7 * level < (tied >= np.quantile(untied, 1 - level)).mean() < 1.2 * level
