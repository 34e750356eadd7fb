"""Pearson, Spearman, Kendall, xi, Hoeffding and the distance measures, on single columns."""

import naive_classical as naive
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from reference_data import dataset, rows_of
from scipy import stats

import gsquared as gs
from gsquared.measures.block import Block, Pairs
from gsquared.measures.registry import get_measure
from gsquared.numerics.shuffling import random_orders

NAMES = ["pearson", "spearman", "kendall", "xi", "hoeffding", "dcor", "genest", "hsic", "ecf"]
UNBIASED = get_measure("dcor", unbiased=True)
TWINS = {get_measure(name): getattr(naive, name) for name in NAMES} | {UNBIASED: naive.unbiased_dcor}
REFERENCE_ROWS = {
    ("pearson", ""): "pearson",
    ("spearman", ""): "spearman",
    ("kendall_tau_b", ""): "kendall",
    ("chatterjee_xi", ""): "xi",
    ("chatterjee_xi", "swapped"): "xi",
    ("hoeffding_d", "scale=30"): "hoeffding",
    ("dcor", ""): "dcor",
    ("dcor2_bias_corrected", ""): UNBIASED,
    ("genest_remillard_mobius", ""): "genest",
    ("cvm_vectors_mobius", ""): "genest",
    ("hsic", "kernel=gaussian;bandwidth=upper_median_over_sqrt2"): "hsic",
}
THE_PAIR = Pairs.consecutive(1)

every_twin = pytest.mark.parametrize("measure", TWINS, ids=lambda measure: TWINS[measure].__name__)


def null_of(measure, block, count):
    orders = random_orders(np.arange(count, dtype=np.uint64), block.n_rows)
    return measure.evaluate(measure.prepare(block), THE_PAIR, orders)[0]


@pytest.mark.parametrize("key", REFERENCE_ROWS, ids=" ".join)
def test_reference_values(key):
    rows = [row for row in rows_of("expected.csv") if (row["measure"], row["parameters"]) == key]
    assert rows
    for name, value in {row["dataset"]: float(row["value"]) for row in rows}.items():
        sides = dataset(name)[:: -1 if key[1] == "swapped" else 1]
        assert gs.score(*sides, REFERENCE_ROWS[key]) == pytest.approx(value, abs=1e-10)


@every_twin
@pytest.mark.parametrize("n", [5, 16, 17, 255, 256, 300])
def test_matches_its_twin_on_every_kind_of_margin(measure, n, rng):
    x = rng.normal(size=n)
    y = np.sin(3 * x) + rng.normal(size=n)
    mostly_zero, two_scales = np.where(y == y.max(), 9, y * (y > 1)), np.where(x > 0.7, x, 1e-6 * y)
    margins = [x, y, (3 * x).round(), (3 * y).round(), rng.standard_cauchy(n), mostly_zero, two_scales]
    for a, b in (0, 1), (2, 1), (0, 3), (2, 3), (4, 4), (5, 4), (1, 5), (6, 4), (0, 6):
        expected = TWINS[measure](margins[a], margins[b])
        assert gs.score(margins[a], margins[b], measure) == pytest.approx(expected, rel=1e-9, abs=1e-10)


@every_twin
@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-9, 9)), min_size=5, max_size=40))
def test_matches_its_twin_and_its_bounds_on_any_small_integers(measure, rows):
    x, y = np.array(rows, float).T
    assume(np.ptp(x) and np.ptp(y))
    found = gs.score(x, y, measure)
    power = 2 if measure.name == "dcor" and not measure.unbiased else 1  # a root magnifies rounding near 0
    assert found**power == pytest.approx(TWINS[measure](x, y) ** power, abs=1e-9)
    assert measure.bounds[0] <= found <= measure.bounds[1]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [7000, 60_000, pytest.param(2_200_000, marks=pytest.mark.slow)])
def test_powers_of_n_do_not_overflow(name, n, rng):
    x, y = rng.normal(size=(2, n))
    grows = name in ("genest", "ecf")
    limit = 1 if grows else 5 / n if name in ("hoeffding", "hsic") else 5 / n**0.5
    assert 0 < abs(gs.score(x, y, name)) < limit
    assert abs(gs.score(x.round(2), y.round(2), name)) < limit
    # The population values for a normal column against itself.
    perfect = {"genest": n / 90, "hsic": gs.score(x[:5000], x[:5000], "hsic")}
    perfect["ecf"] = n * (5**-0.5 - 2 * 8**-0.5 + 1 / 3)
    assert gs.score(x, x, name) == pytest.approx(perfect.get(name, 1), rel=0.05 if name in perfect else 1e-3)


@every_twin
def test_the_extremes_of_floating_point(measure, rng):
    x, y = rng.integers(-7, 8, size=(2, 50)) * 1.0
    expected = pytest.approx(gs.score(x, y, measure), rel=1e-9)
    for moved in x * 2.0**1021, x * 5e-324, x + 2.0**52:
        assert gs.score(moved, y, measure) == expected


@pytest.mark.parametrize("name", ["pearson", "spearman"])
def test_a_correlation_is_the_same_to_the_last_bit_in_any_batch(name, rng):
    table = rng.normal(size=(101, 11))
    alone = np.array([[gs.score(x, y, name) for y in table.T] for x in table.T])
    np.fill_diagonal(alone, 1)
    assert np.array_equal(gs.matrix(table, name).to_numpy(), alone)


@pytest.mark.parametrize(
    ("name", "peer"),
    [("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)],
)
@pytest.mark.parametrize("decimals", [0, 9])
def test_well_behaved_data_get_the_textbook_pvalue(name, peer, decimals, rng):
    x, noise = rng.normal(size=(2, 400))
    x, y = (2 * x).round(decimals), (2 * noise - x / 2).round(decimals)
    result = gs.independence_test(x, y, name)
    assert result.pvalue_method == "formula"
    assert result.pvalue == pytest.approx(peer(x, y).pvalue, rel=1e-8, abs=0)


@pytest.mark.parametrize("name", ["pearson", "spearman", "kendall"])
def test_two_rare_values_that_meet_do_not_get_the_textbook_pvalue(name):
    lonely = np.arange(200) == 0
    assert gs.independence_test(lonely, lonely, name).pvalue == pytest.approx(1 / 200, rel=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("pearson", stats.gamma.ppf(np.linspace(0.002, 0.998, 200), 12)),
        ("pearson", np.arange(350) % 2),
        ("spearman", np.arange(125)),
        ("spearman", np.arange(200) % 3),
        ("kendall", np.arange(125)),
        ("kendall", np.arange(200) % 5),
        ("xi", np.arange(100)),
        ("xi", np.arange(100).clip(1)),
    ],
)
def test_formulas_hold_down_the_tail_at_the_edge_of_their_use(name, column):
    measure, block = get_measure(name), Block.of_columns(np.array([column, column], float))
    draws = np.sort(measure.evidence(null_of(measure, block, 500_000)))
    levels = np.array([1e-2, 1e-3, 1e-4])
    quantiles = draws[-(levels * len(draws)).astype(int)]
    claimed = measure.known_pvalues(block, Pairs(np.zeros(3, int), np.ones(3, int)), quantiles)
    assert (claimed > levels / 1.6).all() and (claimed < levels * 2.5).all()


@pytest.mark.parametrize(("name", "run"), [("genest", 5), ("hoeffding", 2)])
def test_the_heaviest_ties_that_borrow_the_untied_null_fit_it(name, run):
    measure = get_measure(name)
    untied, tied, heavier = (
        Block.of_columns(np.tile(np.arange(100.0) // size, (2, 1))) for size in (1, run, run + 1)
    )
    assert measure.nearly_untied(tied).all() and not measure.nearly_untied(heavier).any()
    bar = np.quantile(null_of(measure, untied, 20_000), 0.99)
    assert (null_of(measure, tied, 20_000) >= bar).mean() == pytest.approx(0.01, rel=0.2)


def test_xi_is_the_mean_over_the_orders_of_tied_x(rng):
    x = np.array([0, 0, 0, 1, 2, 2, 3, 3, 3, 3.0])
    for y in rng.normal(size=10), rng.integers(4, size=10) * 1.0:
        assert gs.score(x, y, "xi") == pytest.approx(naive.xi_over_every_tie_order(x, y), abs=1e-12)


def test_xi_reads_nothing_into_sorted_y_against_tied_x(rng):
    result = gs.independence_test(rng.integers(3, size=600), np.sort(rng.normal(size=600)), "xi")
    assert abs(result.statistic) < 0.02 and result.pvalue > 0.01


def test_dcor_counts_the_orders_that_tie_up_to_rounding():
    result = gs.independence_test([0, 0, 0, 0.1, 0.1, 0.1], [0.1, 0.2, 0.3, 0.7, 0.8, 0.9], "dcor")
    assert (result.pvalue, result.pvalue_method) == (pytest.approx(0.1), "exact")


def test_dcor_of_a_balanced_design_is_zero():
    x, y = np.meshgrid([0.1, 0.2, 0.7], [0.3, 1.1, 1.2, 5.3])
    assert gs.score(x.ravel(), y.ravel(), "dcor") == 0


def test_unbiased_dcor_keeps_its_digits_beside_an_outlier(rng):
    x, y = rng.normal(size=(2, 50))
    x[0] = 10
    expected = naive.unbiased_dcor(x, y)
    x[0] = 1e15
    assert gs.score(x, y, UNBIASED) == pytest.approx(expected, abs=1e-12)


def test_unbiased_must_be_a_flag():
    with pytest.raises(ValueError, match="unbiased must be True or False"):
        get_measure("dcor", unbiased="no")


def test_ecf_is_the_integral_that_defines_it(rng):
    x, noise = rng.uniform(size=(2, 40))
    y = np.sin(6 * x) + noise
    assert gs.score(x, y, "ecf") == pytest.approx(naive.ecf_by_integration(x, y), rel=1e-9)
