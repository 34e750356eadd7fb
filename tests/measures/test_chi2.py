import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gsquared as gs


@given(st.integers(5, 300), st.integers(2, 12), st.sampled_from([2, 5, 10**9]))
def test_matches_a_contingency_table_of_mid_ranks(n, bins, levels):
    x, y = np.random.default_rng(n).integers(levels, size=(2, n))
    x[:2] = y[:2] = 0, 1
    table = stats.contingency.crosstab(*((stats.rankdata(side) - 0.5) * bins // n for side in (x, y))).count
    expected = stats.chi2_contingency(table, correction=False).statistic
    assert gs.score(x, y, "chi2", bins=bins) == pytest.approx(expected)


@pytest.mark.parametrize(("n", "bins"), [(10, 2), (180, 6), (5000, 10)])
def test_default_bins(n, bins):
    assert gs.score(np.arange(n), np.arange(n), "chi2") == pytest.approx(n * (bins - 1))


def test_the_formula_is_kept_for_full_tables(rng):
    x, y = rng.normal(size=(2, 5000))
    result = gs.independence_test(x, y, "chi2")
    assert result.pvalue == pytest.approx(stats.chi2.sf(result.statistic, 81))
    assert gs.independence_test(x[:500], y[:500], "chi2").pvalue_method == "permutation"


@pytest.mark.parametrize("bins", [1, 2.5, 257, "4"])
def test_bad_bins_are_refused(bins):
    with pytest.raises(ValueError, match="bins must be"):
        gs.score(np.arange(9), np.arange(9), "chi2", bins=bins)


@pytest.mark.slow
@pytest.mark.parametrize(
    "margins", [([200] * 4, [200] * 4), ([100] * 10, [500] * 2), ([400, 400, 400, 2000],) * 2]
)
def test_the_formula_holds_at_the_edge_of_its_use(margins, rng):
    null = stats.random_table(*margins, seed=rng)
    statistics = ((null.rvs(1_000_000, method="patefield") - null.mean()) ** 2 / null.mean()).sum(axis=(1, 2))
    for level in 0.05, 1e-3, 1e-4:
        rate = (statistics >= stats.chi2.isf(level, 9)).mean()
        assert rate == pytest.approx(level, abs=0.05 * level + 3e-3 * level**0.5)
