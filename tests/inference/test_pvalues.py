import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from make_null_table import simulate
from scipy.signal import lfilter
from scipy.stats import binom, false_discovery_control, hypergeom

import gsquared as gs
from gsquared.inference.corrections import Family, FamilyOptions, count_pvalues
from gsquared.inference.nulls import Restricted
from gsquared.measures.g2.null_table import untied_pvalues


def within(count, trials, low, high):
    return binom.ppf(1e-4, trials, low) <= count <= binom.ppf(1 - 1e-4, trials, high)


@pytest.mark.parametrize(
    ("n", "draws"), [(10, 100_000), (23, 200_000), (61, 100_000), (140, 30_000), (999, 6000)]
)
def test_the_shipped_table_agrees_with_fresh_simulation(n, draws):
    pvalues = untied_pvalues(-np.expm1(-2 * simulate(n, draws, seed=1) / n), n)
    for level in 0.5, 0.05, 0.01, 0.001:
        assert within((pvalues <= level).sum(), draws, 0.93 * level, 1.07 * level)


def test_each_method_is_named(rng):
    x, noise = rng.normal(size=(2, 200))
    zeros = np.maximum(x, 1)
    cases = {
        "table": (x, noise),
        "exact": (x[:6], noise[:6]),
        "moments": (zeros, noise),
        "permutation": (zeros, noise, "g2m"),
        "extrapolated": (zeros, x, "g2m"),
    }
    assert [gs.independence_test(*case).pvalue_method for case in cases.values()] == list(cases)


def test_few_rows_are_enumerated(rng):
    x, y = rng.normal(size=(2, 5))
    every = np.array([gs.score(x, order) for order in itertools.permutations(y)])
    assert gs.independence_test(x, y).pvalue == np.mean(every >= every[0] - 1e-9)


def test_explicit_resamples_give_the_plain_count(rng):
    x, y = rng.normal(size=(2, 50))
    result = gs.independence_test(x, y, n_resamples=1999)
    assert result.pvalue_method == "permutation"
    assert result.pvalue * 2000 == pytest.approx(round(result.pvalue * 2000))
    assert result.pvalue == pytest.approx(gs.independence_test(x, y).pvalue, abs=0.04)
    assert len({gs.independence_test(x, y, n_resamples=1999, rng=seed).pvalue for seed in (1, 1, 2, 3)}) > 1


@pytest.mark.parametrize(
    ("n", "ones", "shared"), [(60, 1, 1), (225, 2, 2), (225, 3, 2), (225, 11, 7), (2000, 3, 2), (2000, 1, 1)]
)
def test_rare_values_that_meet_get_no_less_than_their_exact_pvalue(n, ones, shared):
    x, y = np.arange(n) < ones, np.roll(np.arange(n) < ones, ones - shared)
    exact = hypergeom.sf(shared - 1, n, ones, ones)
    assert 0.4 * exact < gs.independence_test(x, y).pvalue < max(3 * exact, 2e-4)


def test_outliers_that_meet_are_not_extrapolated_away(rng):
    x, y = rng.normal(size=(2, 400))
    x[0] = y[0] = 1e6
    assert gs.independence_test(x, y, margins="raw", max_cuts=16).pvalue > 0.3 / 400


@pytest.mark.parametrize("measure", ["mi", "dcor", "ace", lambda x, y: np.corrcoef(x, y)[0, 1]])
def test_a_plain_relationship_is_found_however_few_the_permutations(measure, rng, monkeypatch):
    monkeypatch.setattr("gsquared.inference.budget._FIRST_PASS_NANOSECONDS", 1)
    x, noise = rng.normal(size=(2, 600))
    result = gs.independence_test(np.exp(x), np.exp(x + noise / 10), measure)
    assert result.pvalue < 1e-6 and result.pvalue_method == "extrapolated"
    x[0] = noise[0] = 1e6
    assert gs.independence_test(x, noise, measure).pvalue > 0.3 / 600


def test_a_test_that_is_beyond_doubt_stops_early(rng):
    calls = []

    def counted(x, y):
        calls.append(len(x))
        return np.corrcoef(x, y)[0, 1]

    class Quick(gs.FunctionMeasure):
        def nanoseconds(self, rows):
            return 10_000

    x = rng.normal(size=5000)
    assert gs.independence_test(x, x, Quick(counted)).pvalue < 1e-12 and calls.count(5000) < 600


@pytest.mark.parametrize("seed", range(4))
def test_pairs_do_not_share_the_luck_of_their_permutations(seed, rng):
    table = rng.lognormal(size=(60, 150)) * (rng.random((60, 150)) < 0.2)
    pvalues = gs.screen(table, measure="pearson", rng=seed, n_resamples=99)["pvalue"]
    assert within((pvalues <= 0.05).sum(), len(pvalues), 0.05, 0.05)


@pytest.mark.parametrize("zeros", [False, True])
def test_one_true_pair_is_found_among_two_thousand(zeros, rng):
    table = rng.normal(size=(225, 2001))
    target = table[:, 0] * 0.3**0.5 + rng.normal(size=225) * 0.7**0.5
    frame = gs.screen(table, target=np.maximum(target, 0) if zeros else target)
    assert frame["x"][0] == "0" and frame["qvalue"][0] < 0.05 and (frame["qvalue"] <= 0.05).sum() <= 2


def test_a_sparse_table_of_noise_has_no_discoveries(rng):
    counts = rng.poisson(3, (60, 150)) * (rng.random((60, 150)) < rng.uniform(0.02, 0.3, 150))
    counts[rng.integers(60, size=150), np.arange(150)] += 1
    assert gs.screen(counts)["qvalue"].min() > 0.05


@given(st.lists(st.floats(1e-9, 1) | st.just(np.nan), min_size=1, max_size=30))
def test_corrections_match_their_definitions(values):
    pvalues = np.array([*values, 0.5])
    tested = pvalues[~np.isnan(pvalues)]
    holm = [min(1, max(q * (tested >= q).sum() for q in tested if q <= p)) for p in tested]
    expected = {
        "bh": false_discovery_control(tested),
        "by": false_discovery_control(tested, method="by"),
        "holm": holm,
    }
    for name, wanted in expected.items():
        found = Family(len(tested)).corrected(FamilyOptions(name), tested).qvalues_of(pvalues)
        assert np.array_equal(np.isnan(found), np.isnan(pvalues))
        assert found[~np.isnan(found)] == pytest.approx(wanted)
        binned = Family(10**9)
        binned.add(count_pvalues(tested[1:], 10**9))
        excess = binned.corrected(FamilyOptions(name), tested[:1]).qvalues_of(tested) / wanted
        assert ((excess > 1 - 1e-12) & (excess < 1.008)).all()


@given(strata=st.lists(st.integers(0, 3), min_size=1, max_size=40), size=st.integers(1, 7))
def test_orders_keep_strata_and_blocks(strata, size):
    strata = np.array(strata)
    for order in Restricted(0, block_size=size, strata=strata).permutations(len(strata), 0, 5):
        assert sorted(order) == list(range(len(strata))) and np.array_equal(strata[order], strata)
        for stratum in set(strata):
            rows = np.flatnonzero(strata == stratum)
            moved = rows.searchsorted(order[rows])
            assert all(b == a + 1 for a, b in itertools.pairwise(moved) if b % size)


def test_strata_remove_a_shared_batch_shift(rng):
    batch = rng.permutation(80) % 4
    table = rng.normal(size=(80, 30)) + 2 * batch[:, None]
    table[rng.random(table.shape) < 0.002] = np.nan
    assert (gs.screen(table)["pvalue"] < 0.05).all()
    assert within((gs.screen(table, strata=batch)["pvalue"] <= 0.05).sum(), 435, 0.04, 0.06)
    named = gs.screen({"a": table[:, 0], "b": table[:, 1], "site": batch}, strata="site")
    assert named["pvalue"].to_list() == [gs.independence_test(*table.T[:2], strata=batch).pvalue]


def test_blocks_allow_for_autocorrelation(rng):
    series = lfilter([1], [1, -0.9], rng.normal(size=(24, 1100)))[:, 100:].T
    plain, blocked = (gs.screen(series, independent_rows=True, block_size=size) for size in (None, 100))
    assert (plain["pvalue"] < 0.05).mean() > 0.5
    assert within((blocked["pvalue"] <= 0.05).sum(), 276, 0.02, 0.08)


@pytest.mark.parametrize(
    "options", [{"strata": np.arange(60)}, {"strata": np.arange(60).clip(3)}, {"block_size": 20}]
)
def test_almost_no_permutations_are_refused(options, rng):
    table = rng.normal(size=(60, 2))
    for test in lambda: gs.screen(table, **options), lambda: gs.independence_test(*table.T, **options):
        with pytest.raises(ValueError, match=f"{next(iter(options))}.* to permute"):
            test()


def test_the_chance_level_is_where_the_pvalue_is_five_per_cent(rng):
    result = gs.independence_test(*rng.normal(size=(2, 100)))
    assert untied_pvalues(np.array([result.chance_level]), 100)[0] == pytest.approx(0.05, abs=0.01)


def test_intervals_cover_a_line(rng):
    covered = 0
    for x, noise in rng.normal(size=(40, 2, 100)):
        low, high = gs.independence_test(x, x + noise).confidence_interval()
        covered += low <= 0.5 <= high
        assert high - low < 0.55
    assert covered >= 35
