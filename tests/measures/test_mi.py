import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_data import dataset, rows_of
from scipy.special import digamma

import gsquared as gs
from gsquared.measures.block import Block, Pairs
from gsquared.measures.registry import get_measure


def naive_mi(x, y, k):
    dx, dy = (np.abs(side[:, None] - side).max(axis=2) for side in (x, y))
    joint = np.maximum(dx, dy)
    radius = np.sort(joint)[:, [k]]
    both, in_x, in_y = (((d < radius) | (d == 0)).sum(axis=1) for d in (joint, dx, dy))
    terms = digamma(both) - digamma(in_x) - digamma(in_y)
    if any(len(set(column)) < len(x) for column in np.hstack([x, y]).T):
        for i in np.flatnonzero(radius):
            shell, shell_x, shell_y = ((d[i] == radius[i]).sum() for d in (joint, dx, dy))
            kept = 1 - 1 / (shell_x + shell_y)
            growth = (in_x[i] + kept * shell_x) * (in_y[i] + kept * shell_y) / (in_x[i] * in_y[i]) - 1
            a, total = k + 1 - both[i], shell + 1
            mass = 1 + growth * a / total
            gap = np.log(a / total) - digamma(a) + digamma(total)
            terms[i] += digamma(k) - digamma(both[i]) - np.log(mass) + (1 - 1 / mass) ** 2 * gap
    return digamma(len(x)) + terms.mean()


def test_reference_values():
    rows = [row for row in rows_of("expected.csv") if row["measure"] == "mi_ksg1" and "FNN" in row["source"]]
    assert len(rows) == 20
    for row in rows:
        options = dict(option.split("=") for option in row["parameters"].split(";"))
        found = gs.score(*dataset(row["dataset"]), "mi", k=int(options["k"]), scaling=options["scaling"])
        assert found == pytest.approx(float(row["value"]), abs=1e-11)


@given(
    st.integers(9, 200),
    st.integers(1, 7),
    st.tuples(*[st.tuples(st.integers(1, 3), st.sampled_from([1, 4, 10**6]))] * 2),
)
def test_against_the_definition(n, k, sides):
    rng = np.random.default_rng(n)
    x, y = ((rng.standard_t(3, (n, width)) * fineness).round() for width, fineness in sides)
    assert gs.score(x, y, "mi", k=k, scaling="none") == pytest.approx(naive_mi(x, y, k), abs=1e-12)


def test_each_column_is_scaled_and_a_constant_one_adds_nothing(rng):
    x, y = rng.normal(size=(80, 2)) * [1, 1000], rng.lognormal(size=(80, 1))
    expected = naive_mi(x / x.std(axis=0), y / y.std(), 3)
    assert gs.score(np.column_stack([x, np.full(80, 0.1)]), y, "mi") == pytest.approx(expected, abs=1e-12)


def test_orders_of_sets_score_as_permuted_data(rng):
    values, orders = rng.normal(size=(5, 50)), np.array([rng.permutation(50) for _ in range(3)], np.int32)
    measure, block = get_measure("mi"), Block(values, np.array([0, 2, 5]), np.zeros(5, bool))
    found = measure.evaluate(measure.prepare(block), Pairs.consecutive(1), orders)[0]
    assert found == pytest.approx([gs.score(values[:2].T, values[2:].T[order], "mi") for order in orders])


def test_decimal_steps_tie_as_whole_ones_do(rng):
    x, y = rng.integers(40, size=(2, 300))
    assert gs.score(x * 0.1 + 20, y * 0.3, "mi") == pytest.approx(gs.score(x, y, "mi"), abs=1e-12)


def test_population_values(rng):
    x, noise = rng.normal(size=(2, 20_000))
    assert gs.score(x, x + noise, "mi") == pytest.approx(math.log(2) / 2, abs=0.02)
    levels = rng.integers(4, size=20_000)
    assert gs.score(levels, levels % 2, "mi") == pytest.approx(math.log(2), abs=0.005)
    assert gs.score(levels, levels + rng.random(20_000) / 2, "mi") == pytest.approx(math.log(4), abs=0.005)


@pytest.mark.parametrize("n", [7000, 60_000, pytest.param(2_200_000, marks=pytest.mark.slow)])
def test_independent_data_score_near_zero_with_or_without_ties(n, rng):
    x, y = rng.normal(size=(2, n))
    for pair in (x, y), (x > 0, y), (x.round(), y.round()), (x.clip(0), y.clip(0)):
        assert abs(gs.score(*pair, "mi")) < 3 / math.sqrt(n)


@pytest.mark.parametrize("levels", [70, 100, 150, 250, 500])
def test_values_that_repeat_only_a_few_times_are_not_dependence(levels, rng):
    assert abs(gs.score(*rng.integers(levels, size=(2, 20_000)), "mi")) < 0.02


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 2.5}, {"k": 10**6}, {"scaling": "rank"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        gs.score(range(9), range(9), "mi", **options)
