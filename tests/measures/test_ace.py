import math

import naive_ace
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_data import dataset, rows_of

import gsquared as gs
from gsquared.api.ace import ace
from gsquared.measures.ace.measure import ACE
from gsquared.measures.ace.smoother import RESPONSE, SMOOTHED, SMOOTHER_SERIES, super_smooth
from gsquared.measures.ace.windows import ROWS_PER_SLOT, lay_windows
from gsquared.measures.block import Block, Pairs

REFERENCE = [row for row in rows_of("expected.csv") if row["measure"] in ("ace_rsq", "cdc")]


@pytest.mark.parametrize("row", REFERENCE[::2], ids=lambda row: "-".join(list(row.values())[:3]))
def test_ace_and_cdc_match_acepack(row):
    x, y = dataset(row["dataset"])[:: -1 if "swapped" in row["parameters"] else 1]
    tied = row["dataset"].startswith("ties" if row["measure"] == "ace_rsq" else ("ties", "multi"))
    assert gs.score(x, y, row["measure"][:3]) == pytest.approx(
        float(row["value"]), abs=0.02 if tied else 1e-6
    )


def untied(file, **wanted):
    """With ties, R's fitted values follow the order that it happens to give them."""
    rows = [row for row in rows_of(file) if wanted.items() <= row.items()]
    names = dict.fromkeys(row["dataset"] for row in rows if not row["dataset"].startswith("ties"))
    return [pytest.param(name, [row for row in rows if row["dataset"] == name], id=name) for name in names]


@pytest.mark.parametrize(("name", "rows"), untied("ace_transforms.csv"))
def test_transforms_match_acepack(name, rows):
    fit = ace(*dataset(name))
    assert fit.transforms.x == pytest.approx([float(row["tx"]) for row in rows], abs=1e-6)
    assert fit.transforms.y == pytest.approx([float(row["ty"]) for row in rows], abs=1e-6)


def smoothed(x, y):
    """The fit at each distinct x, in increasing order."""
    n, order = len(x), x.argsort()
    work, table = np.empty((SMOOTHER_SERIES, n)), np.empty((ROWS_PER_SLOT, n))
    ties = np.empty((1, n + 1), np.int32)
    work[RESPONSE] = y[order]
    lay_windows(x[order], table, ties, 0)
    super_smooth(work, table, ties, 0)
    return work[SMOOTHED, np.unique(x[order], return_index=True)[1]]


@pytest.mark.parametrize(("name", "rows"), untied("supsmu_fitted.csv", bass="5"))
def test_smoother_matches_supsmu(name, rows):
    assert smoothed(*dataset(name)) == pytest.approx([float(row["fitted"]) for row in rows], abs=1e-6)


def test_pooled_ties_smooth_as_ties_broken_at_random_do_on_average(rng):
    x, y = dataset("ties_x_225")
    group = np.sort(x).astype(int)
    broken = np.mean([smoothed(x + 1e-12 * rng.permutation(225), y) for _ in range(200)], axis=0)
    assert smoothed(x, y) == pytest.approx(np.bincount(group, broken) / np.bincount(group), abs=0.03)
    assert smoothed(x, y) == pytest.approx(naive_ace.smoother(x)(y)[np.unique(x, return_index=True)[1]])


def column(rng, n, kind):
    x = rng.normal(size=n)
    x = [x, x.round(), (3 * x).round(), np.maximum(x, 0.5), 1.0 * (x > 0), np.exp(2 * x)][kind]
    x[0] = x.max() + 1
    return x


@given(st.integers(5, 90), st.lists(st.integers(0, 5), min_size=2, max_size=4), st.integers(0, 999))
def test_matches_the_slow_twin_alone_and_in_lanes(n, kinds, seed):
    rng = np.random.default_rng(seed)
    values = np.array([column(rng, n, kind) for kind in kinds])
    values[-1] += np.abs(values[0]).round() * (seed % 2)
    block = Block(values, np.array([0, len(kinds) - 1, len(kinds)]), np.zeros(len(kinds), np.bool_))
    orders = np.array([np.arange(n), *(rng.permutation(n) for _ in range(3))], np.int32)
    expected = [naive_ace.ace(values[:-1].T, values[-1, order]) for order in orders]
    prepared, pair = ACE().prepare(block), Pairs.consecutive(1)
    assert ACE().evaluate(prepared, pair, None)[0] == pytest.approx(expected[:1], abs=1e-8)
    assert ACE().evaluate(prepared, pair, orders)[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("far", [-1e12, 1e12])
def test_distant_values_spoil_no_other_window(far, rng):
    x = rng.normal(size=200)
    y = np.sin(2 * x) + 0.3 * rng.normal(size=200)
    x[0] = far
    assert ace(x, y).statistic == pytest.approx(naive_ace.ace(x, y), abs=1e-6)
    assert ace(x, y).statistic > 0.7


def test_the_transforms_give_the_statistic_and_recover_an_additive_model(rng):
    X = rng.uniform(-1, 1, size=(500, 2))
    parts = np.array([np.sin(3 * X[:, 0]), 2 * X[:, 1] ** 2])
    fit = ace(X, np.exp(parts.sum(axis=0) + 0.1 * rng.normal(size=500)))
    phi, theta = fit.transforms
    assert fit.r2 == pytest.approx(1 - np.mean((theta - phi.sum(axis=1)) ** 2))
    assert fit.correlation == pytest.approx(fit.r2**0.5) and fit.n == 500
    assert all(np.corrcoef(found, part)[0, 1] > 0.99 for found, part in zip(phi.T, parts, strict=True))


def test_a_balanced_design_scores_zero():
    x, y = np.divmod(np.arange(100) % 4, 2)
    assert ace(x, y).statistic == pytest.approx(0, abs=1e-12)
    assert ace(x, x).statistic == pytest.approx(1)


def test_constant_and_repeated_predictors(rng):
    x, y = rng.normal(size=(2, 80))
    y += x**2
    alone = ace(x, y).statistic
    assert ace(np.c_[x, np.ones(80)], y).statistic == pytest.approx(alone, abs=0.02)
    assert ace(np.c_[x, x], y).statistic == pytest.approx(alone, abs=0.05)
    fit = ace(np.ones((80, 2)), y)
    assert math.isnan(fit.statistic) and fit.transforms.x.shape == (80, 2)


def test_what_it_cannot_fit_is_refused(rng):
    with pytest.raises(ValueError, match="a set of columns only as x"):
        ace(rng.normal(size=20), rng.normal(size=(20, 2)))
    with pytest.raises(ValueError, match="too many columns for 20 rows"):
        ace(rng.normal(size=(20, 30)), rng.normal(size=20))
