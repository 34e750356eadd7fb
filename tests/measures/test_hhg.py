from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_data import dataset, rows_of

import gsquared as gs
from gsquared.measures.block import Block, Pairs
from gsquared.measures.registry import get_measure


def naive_hhg(x, y):
    dx, dy = (((side[:, None] - side) ** 2).sum(axis=2) for side in (x, y))
    total = 0.0
    for i, j in permutations(range(len(x)), 2):
        near_x, near_y = (np.delete(d[i] <= d[i, j], [i, j]) for d in (dx, dy))
        table = np.bincount(2 * near_x + near_y, minlength=4).reshape(2, 2)
        expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
        total += ((table - expected) ** 2 / expected).sum() if expected.all() else 0
    return total


def test_reference_values():
    rows = [row for row in rows_of("expected.csv") if row["measure"] == "hhg_sum_chisq"]
    assert len(rows) == 18
    for row in rows:
        assert gs.score(*dataset(row["dataset"]), "hhg") == pytest.approx(float(row["value"]), rel=1e-12)


@given(
    st.integers(6, 34), st.tuples(*[st.tuples(st.sampled_from([1, 1, 3]), st.sampled_from([2, 10**4]))] * 2)
)
def test_against_the_definition(n, sides):
    rng = np.random.default_rng(n)
    x, y = ((rng.normal(size=(n, width)) * fineness).round() for width, fineness in sides)
    assert gs.score(x, y, "hhg") == pytest.approx(naive_hhg(x, y), rel=1e-12)


@pytest.mark.parametrize("ranks_kept", [0, 10**6])
def test_sets_in_blocks_and_under_orders(ranks_kept, rng, monkeypatch):
    monkeypatch.setattr("gsquared.measures.hhg._RANKS_A_BLOCK", 100)
    monkeypatch.setattr("gsquared.measures.hhg._MOST_RANKS_KEPT", ranks_kept)
    values, orders = rng.normal(size=(5, 21)), np.array([rng.permutation(21) for _ in range(3)], np.int32)
    measure, block = get_measure("hhg"), Block(values, np.array([0, 2, 5]), np.zeros(5, bool))
    found = measure.evaluate(measure.prepare(block), Pairs.consecutive(1), orders)[0]
    assert found == pytest.approx([naive_hhg(values[:2].T, values[2:].T[order]) for order in orders])


def test_centres_done_in_several_calls_give_the_same(monkeypatch):
    whole = gs.score(*dataset("quadratic_50"), "hhg")
    monkeypatch.setattr("gsquared.measures.stepping._STEP_NANOSECONDS", 5000)
    assert gs.score(*dataset("quadratic_50"), "hhg") == whole


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize(("step", "origin"), [(0.1, 1000), (1e200, 0), (1e-200, 0)])
def test_steps_of_any_size_tie_as_whole_ones_do(step, origin, width, rng):
    x, y = rng.integers(12, size=(2, 60, width))
    assert gs.score(x * step + origin, y * 0.3, "hhg") == pytest.approx(gs.score(x, y, "hhg"), rel=1e-12)


@pytest.mark.parametrize("n", [1500, pytest.param(7000, marks=pytest.mark.slow)])
def test_independent_data_average_about_one_a_table(n, rng):
    assert 0.5 < gs.score(*rng.normal(size=(2, n)), "hhg") / n**2 < 1.6


def test_too_many_rows_are_refused_with_an_estimate(rng):
    with pytest.raises(ValueError, match=r"too many rows.*about [\d,]+ s"):
        gs.score(*rng.normal(size=(2, 40_000)), "hhg")
