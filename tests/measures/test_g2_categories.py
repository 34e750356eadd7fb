import itertools
import math

import naive_g2
import numpy as np
import pytest
from scipy.stats import binom, chi2_contingency

import gsquared as gs

LETTERS = np.array([f"level {i}" for i in range(20_000)])


def slow_number_by_group(labels, y):
    y, soft = naive_g2.margin(y, "normal")
    n, groups = len(y), [y[labels == label] for label in set(labels)]
    within = sum(group.var() * len(group) for group in groups) / (n - len(groups))
    large = [group for group in groups if len(group) >= math.sqrt(n)]
    pooled = sum(group.var() * len(group) for group in large) / sum(len(group) - 1 for group in large)
    gain = -sum(
        (len(g) - 1) / 2 * (1 + soft) * math.log((g.var(ddof=1) / pooled + soft) / (1 + soft)) for g in large
    )
    gain = max(gain - (len(large) - 1) * math.log(n) / 2, 0)
    return max(1 - within / y.var(ddof=1) * math.exp(-2 * gain / n), 0)


def log_ratio(a, b):
    table = [[np.sum((a == i) & (b == j)) for j in set(b)] for i in set(a)]
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2


def test_a_number_by_group_matches_its_definition(rng):
    codes = rng.choice(5, 80, p=[0.4, 0.3, 0.2, 0.05, 0.05])
    y = (codes % 2 + rng.normal(size=80) * (1 + 5 * (codes == 0))).round(1)
    expected = slow_number_by_group(codes, y)
    assert gs.score(LETTERS[codes], y) == gs.score(y, LETTERS[codes]) == pytest.approx(expected, abs=1e-9)
    fit = gs.g2(y, LETTERS[codes])
    assert fit.direction == "x|y"
    assert {part.low: part.mean for part in fit.slices} == pytest.approx(
        {LETTERS[c]: y[codes == c].mean() for c in set(codes)}
    )


def test_two_categories_lose_exactly_what_chance_would_give():
    a, b = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 0, 1, 1, 1])
    chance = np.mean([log_ratio(a, np.array(order)) for order in set(itertools.permutations(b))])
    assert gs.score(LETTERS[a], LETTERS[b]) == pytest.approx(
        1 - math.exp(-2 * (log_ratio(a, b) - chance) / 6)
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
