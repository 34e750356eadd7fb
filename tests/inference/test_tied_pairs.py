"""The test that G-squared gives the pairs whose ties rule out its table."""

import itertools

import numpy as np
import pytest
import tied_cases
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import xlogy
from tied_cases import column, every_table, exact_ratios, null_rates, one_against_many

import gsquared as gs
from gsquared.measures.block import THE_PAIR, Block
from gsquared.measures.g2.ties import columns, groups, line, shares, tails

KINDS = st.sampled_from(list(tied_cases.COLUMNS))


def described(block):
    return columns.describe_columns(block, block.categorical)


def pvalue(x, y):
    return gs.independence_test(x, y, independent_rows=True).pvalue


@pytest.mark.parametrize(("n", "x_ones", "y_ones"), [(60, 1, 1), (60, 30, 30), (225, 11, 40), (900, 300, 90)])
def test_the_line_of_two_flags_is_the_hypergeometric_test(n, x_ones, y_ones):
    block, pairs, chances = every_table([n - x_ones, x_ones], [n - y_ones, y_ones], (False, False))
    sizes = np.abs(block.values[1:] @ block.values[0] - x_ones * y_ones / n)
    exact = [chances[sizes >= size - 1e-9].sum() for size in sizes]
    assert line.line_pvalues(described(block), pairs) == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize(
    "sizes", [([40, 12, 8], [30, 20, 10]), ([3, 54, 3], [4, 50, 3, 3]), ([9, 11], [1] * 4 + [8] * 2)]
)
def test_the_line_follows_the_exact_tail_of_the_correlation(sizes):
    block, pairs, chances = every_table(*sizes, (False, False))
    scores = block.scores.by_row
    observed = np.abs(scores[1:] @ scores[0])
    exact = np.array([chances[observed >= size - 1e-9].sum() for size in observed])
    ratios = line.line_pvalues(described(block), pairs) / exact
    assert ratios.min() > 0.6 and 0.9 < ratios @ chances < 1.3


def test_the_variance_given_the_overlap_is_that_of_every_matching(rng):
    x, y = np.r_[[0] * 7, 1, 2, 2, 3, 4], np.r_[-1, [0] * 8, 1, 2, 3]
    block = Block.of_columns(np.array([x, y], float))
    rests = [
        (scores - scores[5])[values != 0] for scores, values in zip(block.scores.by_row, (x, y), strict=True)
    ]
    for overlap in range(1, 5):
        matchings = itertools.product(
            itertools.combinations(rests[0], overlap), itertools.permutations(rests[1], overlap)
        )
        found = line._given_overlap(overlap, 5, 4, *described(block).moments[:, columns.REST])
        assert found[0] == pytest.approx(np.std([np.dot(a, b) for a, b in matchings]))


def test_a_tables_own_chance_is_its_hypergeometric_probability():
    block, pairs, chances = every_table([2, 9, 3, 1], [8, 4, 2, 1], (False, False))
    order, ordered, by_row, mode = described(block)[:4]
    assert [line._own_chance(order[0], ordered[0], mode[0], by_row[y]) for y in pairs.y] == pytest.approx(
        chances
    )


@given(n=st.integers(40, 400), levels=st.integers(3, 9), shift=st.floats(0, 1))
def test_the_means_of_levels_get_the_f_test_of_the_normal_scores(n, levels, shift):
    x = np.arange(n) % levels
    block, pair = one_against_many(
        x, [np.random.default_rng(n).normal(size=n) + shift * (x == 0)], [True, False]
    )
    expected = stats.f_oneway(*(block.scores.by_row[1, x == level] for level in range(levels))).pvalue
    found = groups.group_tests(described(block), pair, levels=True).means[0]
    assert np.log(found) == pytest.approx(np.log(expected), rel=0.06, abs=0.06)


def test_the_funnel_and_the_bump_are_their_sums_tails(rng):
    x = np.arange(900.0)
    block, pair = one_against_many(
        x, [rng.normal(size=900) * (1 + x / 2000) + (abs(x - 500) < 17)], [False, False]
    )
    found, (a, b) = groups.group_tests(described(block), pair, levels=False), block.scores.by_row
    z = np.corrcoef(a, np.abs(b))[0, 1] * 30
    assert z > 2 and found.funnel[0] == pytest.approx(2 * stats.norm.sf(z), rel=0.01)
    windows = [
        b[np.isin((2 * x + 1) * bins // 1800, range(first, first + width))]
        for bins in (9, 27, 81)
        for width in (1, 2)
        for first in range(bins + 1 - width)
    ]
    z = max(abs(rows.sum()) / (b.var() * len(rows) * (1 - len(rows) / 900)) ** 0.5 for rows in windows)
    assert found.bump[0] == pytest.approx(2 * stats.norm.sf(z) * len(windows), rel=0.01)


@pytest.mark.parametrize("mean", [0.02, 0.3, 0.6, 1, 2, 3, 10, 40])
def test_deviances_are_those_of_a_poisson_count(mean):
    counts = np.arange(150)
    exact = 2 * (xlogy(counts, counts / mean) - counts + mean)
    z = (counts - mean) / mean**0.5
    found = [tails.deviance(each, mean**-0.5, 1 / mean, np.inf) for each in z]
    assert found == pytest.approx(np.minimum(exact, z * z + 1))
    assert groups._mean_deviance(mean) == pytest.approx(stats.poisson.pmf(counts, mean) @ exact, abs=0.03)


def test_two_large_categories_get_the_g_test(rng):
    x, y = rng.integers(4, size=(2, 5000))
    y[:150] = x[:150]
    block = one_against_many(x, [y], [True, True])[0]
    expected = stats.chi2_contingency(stats.contingency.crosstab(x, y).count, lambda_="log-likelihood").pvalue
    assert shares.table_pvalues(block, THE_PAIR) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("x_sizes", "y_sizes", "categorical"),
    [
        ([1999, 1], [1, 1, 223, 1775], (False, False)),
        ([1055, 625, 319, 1], [1, 1999], (False, False)),
        ([275, 22, 3], [1, 275, 1, 22, 1], (False, False)),
        ([1, 1, 205, 56, 1, 36], [278, 22], (False, False)),
        ([2, 57, 1], [1, 58, 1], (False, False)),
        ([88, 2], [1] * 90, (False, False)),
        ([299, 1], [1] * 300, (False, False)),
        ([1, 1, 3, 1992, 2, 1], [859, 1140, 1], (True, False)),
        ([20, 20, 20], [50, 6, 4], (True, False)),
        ([17, 17, 17], [17, 17, 17], (True, True)),
    ],
)
def test_rare_values_that_meet_keep_the_level_at_every_depth(x_sizes, y_sizes, categorical):
    found, ratios = exact_ratios(*every_table(x_sizes, y_sizes, categorical))
    assert ratios[found < 0.001].max(initial=0) < 1.5 and ratios[found < 0.1].max(initial=0) < 2.5


@pytest.mark.parametrize(
    "kinds",
    [
        ("continuous", "80% zeros"),
        ("80% zeros", "3% flag"),
        ("five-point scale", "Poisson"),
        ("continuous", "5 levels"),
        ("5 levels", "5 levels"),
    ],
)
def test_independent_columns_keep_the_level_and_use_most_of_it(kinds, rng):
    ratios = null_rates(kinds, 150, rng, [0.05, 0.002], 40_000)[1]
    assert 0.8 < ratios[0] < 1.1 and 0.4 < ratios[1] < 1.4


@pytest.mark.slow
@pytest.mark.parametrize(
    "kinds", [("80% zeros", "3% flag"), ("97% zeros", "97% zeros"), ("Poisson", "Poisson")]
)
def test_the_level_holds_to_one_in_a_million(kinds, rng):
    assert null_rates(kinds, 150, rng, [1e-6], 10**7)[1] < 2.2


@given(x_kind=KINDS, y_kind=KINDS, n=st.integers(12, 200))
def test_neither_order_nor_direction_nor_labels_count(x_kind, y_kind, n):
    rng = np.random.default_rng(n)
    x, y = (np.sort(column(kind, rng, n)) for kind in (x_kind, y_kind))
    y = y[(np.arange(n) + n * rng.normal(size=n)).argsort().argsort()]

    def typed(kind, values, sign):
        return (
            np.char.mod("level %d", 1000 + sign * values)
            if kind.endswith("levels")
            else sign * np.exp(values / 9)
        )

    order = rng.permutation(n)
    first = gs.independence_test(typed(x_kind, x, 1), typed(y_kind, y, 1), independent_rows=True)
    if first.pvalue_method not in ("permutation", "extrapolated"):
        second = pvalue(typed(y_kind, y, 1)[order], typed(x_kind, x, -1)[order])
        assert second == pytest.approx(first.pvalue, rel=1e-4)


def test_stronger_pairs_have_smaller_pvalues_alone_as_in_a_screen(rng):
    x, noise = rng.normal(size=(2, 1000))
    table = {
        "counts": np.floor(3 * np.exp(x + noise / 10)),
        "classes": np.array(list("abcd"))[np.digitize(x + noise / 5, [-1, 0, 1])],
        "zeros": np.maximum(x + 0.7 * noise, 0),
        "untied": x + 1.2 * noise,
        "flag": x + 2 * noise > 0,
    }
    frame = gs.screen(table, target=x)
    assert frame["x"].to_list() == list(table) and frame["pvalue"].is_sorted() and frame["pvalue"][2] < 1e-100
    assert frame["pvalue"].to_list() == pytest.approx([pvalue(v, x) for v in table.values()], rel=1e-3, abs=0)


def test_two_columns_that_are_rare_at_both_ends_are_not_beyond_belief():
    x = np.repeat([-1, 0, 1], [30, 1940, 30])
    assert 1e-133 < pvalue(x, x) < 1e-70  # one order in 1e133 matches them


@pytest.mark.parametrize("shape", ["wave", "saw", "bands", "spike"])
def test_sharp_shapes_are_found_through_ties(shape, rng):
    x, noise = rng.random(400), rng.normal(size=400)
    y = {
        "wave": np.maximum(np.sin(60 * x) + noise / 2, 0),
        "saw": (30 * (12 * x % 1)).round(),
        "bands": np.array(list("abc"))[(40 * x).astype(int) % 3],
        "spike": (abs(x - 0.6) < 0.02) | (noise > 1.7),
    }[shape]
    result = gs.independence_test(x, y)
    assert result.pvalue < 1e-8 and result.pvalue_method == "moments"


def test_a_faint_u_is_not_called_a_line():
    counts = 80 + 5 * np.outer([2, -1, -2, -1, 2], [-2, -1, 0, 1, 2]) * 0.7
    x, y = np.divmod(np.repeat(np.arange(25), counts.ravel().astype(int)), 5)
    result = gs.independence_test(x, y, independent_rows=True)
    assert result.statistic < 0.002 and result.pvalue < 0.001 and result.explanations["shape"] == "U or hump"


def test_mostly_empty_tables_are_permuted_unless_the_answer_is_plain(rng):
    x, y = np.char.mod("level %d", rng.integers(60, size=(2, 300)))
    assert gs.independence_test(x, y).pvalue_method == "permutation"
    assert gs.independence_test(x, x).pvalue < 1e-20


def test_resamples_and_other_options_still_permute_the_statistic(rng):
    x, y = rng.poisson(1, (2, 100))
    for options in {"n_resamples": 99}, {"penalty": 2}, {"measure": "g2m"}:
        assert gs.independence_test(x, y, **options).pvalue_method == "permutation"
