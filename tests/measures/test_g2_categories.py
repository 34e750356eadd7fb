import itertools

import naive_g2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binom, chi2_contingency

import gsquared as gs
from gsquared.dataset.variables import named_class, variable
from gsquared.measures.block import Block, Pairs
from gsquared.measures.registry import get_measure

LETTERS = np.array([f"level {i}" for i in range(20_000)])


def log_ratio(a, b):
    table = [[np.sum((a == i) & (b == j)) for j in set(b)] for i in set(a)]
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2


def test_a_number_by_group_matches_its_definition(rng):
    codes = rng.choice(5, 80, p=[0.4, 0.3, 0.2, 0.05, 0.05])
    y = (codes % 2 + rng.normal(size=80) * (1 + 5 * (codes == 0))).round(1)
    expected = pytest.approx(naive_g2.number_given_class(codes, y), abs=1e-9)
    assert (
        gs.score(LETTERS[codes], y, direction="y|x")
        == gs.score(y, LETTERS[codes], direction="x|y")
        == expected
    )
    fit = gs.g2(y, LETTERS[codes])
    assert "y from" in repr(fit)
    assert {part.low: part.mean for part in fit.slices} == pytest.approx(
        {LETTERS[c]: y[codes == c].mean() for c in set(codes)}
    )


@given(seed=st.integers(0, 2**32), classes=st.integers(2, 4), noise=st.sampled_from([0, 0.1, 0.5]))
def test_a_class_given_a_number_matches_enumeration(seed, classes, noise):
    rng = np.random.default_rng(seed)
    x = rng.integers(7, size=60)
    codes = np.where(rng.random(60) < noise, rng.integers(classes, size=60), rng.integers(classes, size=7)[x])
    assume(len(set(codes)) > 1)
    line = np.corrcoef(naive_g2.margin(x, "normal")[0], codes)[0, 1] ** 2 if len(set(codes)) == 2 else 0
    expected = max(naive_g2.class_given_number(x, codes), line)
    assert gs.score(x, LETTERS[codes], direction="y|x") == pytest.approx(expected, abs=1e-9)


def test_two_categories_lose_exactly_what_chance_would_give():
    a, b = np.array([0, 0, 0, 0, 1, 1, 2]), np.array([0, 0, 0, 1, 1, 1, 1])
    chance = np.mean([log_ratio(a, np.array(order)) for order in set(itertools.permutations(b))])
    for direction, response in ("y|x", b), ("x|y", a):
        whole = naive_g2.entropy(response)
        expected = naive_g2.class_score(log_ratio(a, b) - chance, max(whole - chance, whole / 2), 7)
        assert 0 < gs.score(LETTERS[a], LETTERS[b], direction=direction) == pytest.approx(expected)


def codings(flag):
    return [flag, ~flag, flag * 1, 7.5 - 10 * flag, np.where(flag, "Yes", "No"), np.where(flag, "a", "b")]


@given(
    seed=st.integers(0, 2**32),
    n=st.integers(8, 700),
    share=st.sampled_from([0.03, 0.3, 0.5]),
    options=st.sampled_from(
        [{}, {"direction": "y|x"}, {"direction": "x|y"}, {"margins": "raw"}, {"part": "mean"}]
    ),
)
def test_recoding_never_changes_a_score(seed, n, share, options):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, n))
    flag, levels = (x**2 + noise).argsort().argsort() < share * n, (x + noise).argsort().argsort() * 4 // n
    others = [
        [x, -x],
        [(2 * x).round()],
        codings(levels > 1)[::2],
        [LETTERS[levels], LETTERS[rng.permutation(4)[levels]]],
    ]
    for forms in others:
        # Bins that start from the other end differ by a row, so only the mean alone minds a number's sign.
        forms = forms[:1] if forms[0] is x and "part" in options else forms
        scores = [gs.score(other, coded, **options) for other in forms for coded in codings(flag)]
        assert scores == pytest.approx([scores[0]] * len(scores), abs=1e-9)


@pytest.mark.parametrize("measure", gs.measure_names())
@pytest.mark.parametrize("ones", [12, 20])
def test_every_measure_takes_two_values_however_coded(measure, ones, rng):
    x, noise = rng.normal(size=(2, 40))
    flag = (x + 3 * noise).argsort().argsort() >= 40 - ones
    first, *rest = (gs.independence_test(x, coded, measure, n_resamples=39) for coded in codings(flag))
    signs = [-1, 1, -1, 1, -1] if get_measure(measure).signed else [1] * 5
    assert [each.statistic for each in rest] == pytest.approx([sign * first.statistic for sign in signs])
    assert {each.pvalue for each in rest} == {first.pvalue}


def test_a_function_is_not_given_labels_that_it_did_not_ask_for(rng):
    with pytest.raises(ValueError, match="unordered categories"):
        gs.score(rng.normal(size=20), np.tile(["a", "b"], 10), lambda x, y: np.mean(x * y))


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (["Yes", "Yes", "no"], "Yes"),
        (["week 9", "Week 10", "week 9"], "Week 10"),
        (["-1", "-2", "-2"], "-1"),
        ([True, False, False], "true"),
        ([0, 1, 1], None),
    ],
)
def test_the_named_class_is_the_later_in_natural_order(values, named):
    table = variable(values, "x")
    assert named_class(table.columns[0]) == named
    assert not table.columns[0].labels or values[table.values[0].argmax()] == named


def test_a_rare_outcome_has_one_score_and_a_direction(rng):
    balance = rng.gamma(4, 200, 5000)
    defaulted = rng.random(5000) < expit(balance / 180 - 10.6)
    table = {"balance": balance, "overdraft": -balance}
    rows = [gs.screen(table, coded).sort("x") for coded in codings(defaulted)]
    for frame in rows:
        np.testing.assert_allclose(frame["statistic", "pvalue"], rows[0]["statistic", "pvalue"], rtol=1e-6)
    assert rows[0]["statistic"][0] > 0.4
    assert [frame["shape"][0] for frame in rows] == ["increasing", "decreasing"] * 3
    assert [frame["shape"][1] for frame in rows] == ["decreasing", "increasing"] * 3


@pytest.mark.parametrize(
    "shares", [[0.98, 0.02], [0.999, 0.001], [0.9, 0.09, 0.01], [1 / 300] * 300], ids=len
)
def test_a_copy_is_one_and_a_near_duplicate(shares, rng):
    codes = np.repeat(np.arange(len(shares)), np.round(np.multiply(shares, 3000)).astype(int))
    copies = LETTERS[codes], LETTERS[rng.permutation(len(shares))[codes]], codes
    for copy in copies:
        row = gs.screen({"a": LETTERS[codes], "b": copy}).row(0, named=True)
        assert (row["statistic"], row["shape"]) == (pytest.approx(1), "near-duplicate")


def test_a_flag_made_from_a_category_is_a_leak_but_no_copy(rng):
    status = rng.choice(6, 5000, p=[0.937, 0.045, 0.007, 0.006, 0.004, 0.001])
    for flag in codings(status > 2):
        assert gs.score(LETTERS[status], flag) == 1
    assert gs.shape(LETTERS[status], status > 2) == "by group"
    towns = rng.integers(60, size=5000)
    assert gs.shape(LETTERS[towns], LETTERS[towns // 5]) == "by group"


@pytest.mark.parametrize("n", [1000, 20_000])
def test_what_a_number_determines_scores_near_one_however_unbalanced(n, rng):
    x = rng.permutation(n) / n
    bands = np.digitize(x, [0.95, 0.98])
    for y in x > 0.98, x > 0.998, np.abs(x - 0.4) < 0.005, LETTERS[bands], np.sin(30 * x) > 0.9:
        assert gs.score(x, y, direction="y|x") > 0.99
    for y in bands, np.maximum(x - 0.95, 0):
        assert gs.score(x, y, direction="y|x") > 0.93


KINDS = {
    "number": lambda rng, n: rng.normal(size=n),
    "rare flag": lambda rng, n: rng.permutation(n) < n // 50,
    "flag": lambda rng, n: rng.random(n) < 0.4,
    "rare levels": lambda rng, n: LETTERS[rng.zipf(2, n) % 1000],
    "many levels": lambda rng, n: LETTERS[rng.integers(n // 4, size=n)],
}


@pytest.mark.parametrize(
    "kinds", list(itertools.combinations_with_replacement(KINDS, 2))[1:], ids=" and ".join
)
def test_independent_classes_score_near_zero_with_calibrated_pvalues(kinds, rng):
    x, y = (KINDS[kind](rng, 300) for kind in kinds)
    frame = gs.screen({str(i): rng.permutation(x) for i in range(300)}, y, n_resamples=399)
    assert frame["statistic"].mean() < 0.035
    assert (frame["pvalue"] <= 0.05).sum() <= binom.ppf(0.999, 300, 0.07)


def test_a_rate_reveals_the_month_that_explains_none_of_it(rng):
    month = rng.integers(3, size=4000)
    rate = rng.integers(25, size=4000) + 0.01 * (month > 0)
    for categorical in False, True:
        block = Block(np.array([month, rate]), np.arange(3), np.array([categorical, False]))
        pair = Pairs.consecutive(1)
        (month_explains,), (rate_explains,) = get_measure("g2").one_way(block, pair)
        assert month_explains < 0.01 and rate_explains > 0.4
        assert gs.score(LETTERS[month] if categorical else month, rate) == pytest.approx(rate_explains)
    assert not get_measure("pearson").has_directions


@pytest.mark.parametrize("options", [{}, {"direction": "y|x"}, {"direction": "x|y", "part": "mean"}], ids=str)
def test_orders_of_classes_score_as_permuted_data(options, rng):
    x = rng.normal(size=40)
    columns = [x, x > 0.5, LETTERS[np.digitize(x**2, [0.2, 1])]]
    tables = [variable(column, "x") for column in columns]
    block = Block(np.vstack([table.values for table in tables]), np.arange(4), np.array([False, False, True]))
    orders = np.array([np.roll(np.arange(40), 1), [*range(30), *rng.permutation(10) + 30]], np.int32)
    xs, ys = np.array(list(itertools.permutations(range(3), 2))).T.copy()
    measure = get_measure("g2", **options)
    expected = [
        [gs.score(columns[a], columns[b][order], measure) for order in orders]
        for a, b in zip(xs, ys, strict=True)
    ]
    np.testing.assert_allclose(
        measure.evaluate(measure.prepare(block), Pairs(xs, ys), orders), expected, atol=1e-9
    )


def test_renaming_labels_changes_nothing(rng):
    codes = rng.integers(3, size=90)
    other, y = LETTERS[rng.integers(4, size=90)], rng.normal(size=90) + 0.3 * codes
    first, *renamed = (
        gs.screen({"group": np.array(names)[codes], "other": other, "y": y})
        for names in itertools.permutations("abc")
    )
    assert all(first.equals(frame) for frame in renamed)


def test_many_levels_against_noise_score_low_with_calibrated_pvalues(rng):
    frame = gs.screen(rng.normal(size=(500, 600)), target=LETTERS[rng.integers(30, size=500)])
    assert frame["statistic"].mean() < 0.03
    assert binom.ppf(0.001, 600, 0.04) <= (frame["pvalue"] <= 0.05).sum() <= binom.ppf(0.999, 600, 0.05)


@pytest.mark.parametrize("levels", [6, 30])
def test_a_category_that_determines_a_number_scores_high(levels, rng):
    codes = rng.integers(levels, size=200)
    assert gs.score(LETTERS[codes], rng.normal(size=levels)[codes]) > 0.9


def test_thousands_of_levels_give_no_false_score(rng):
    a, b = LETTERS[rng.integers(20_000, size=(2, 60_000))]
    assert gs.score(a, b) < 0.001
    assert gs.score(a, rng.normal(size=60_000)) < 0.02


def test_row_order_does_not_change_the_pvalue_of_equal_levels_with_gaps(rng):
    labels, y = np.repeat(list("abc"), 20), rng.normal(size=60)
    y[:3] = y[25] = np.nan
    found = [gs.screen({"c": labels[way], "y": y[way]})["pvalue"][0] for way in (np.s_[:], np.s_[::-1])]
    assert found[0] == found[1] == gs.independence_test(labels[::-1], y[::-1]).pvalue
