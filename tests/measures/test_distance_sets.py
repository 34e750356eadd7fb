"""The distance measures on sets of columns."""

import tracemalloc

import naive_classical as naive
import numpy as np
import pytest

import gsquared as gs
from gsquared.measures.block import Block, Pairs
from gsquared.measures.distance.medians import median_distance, median_gaps
from gsquared.measures.registry import get_measure

TWINS = {get_measure(name): getattr(naive, name) for name in ("dcor", "genest", "hsic", "ecf")}
TWINS[get_measure("dcor", unbiased=True)] = naive.unbiased_dcor

every_twin = pytest.mark.parametrize("measure", TWINS, ids=lambda measure: TWINS[measure].__name__)


def sets(rng, n):
    x = rng.normal(size=(n, 3))
    return x, x[:, :2] ** 2 + rng.normal(size=(n, 2))


@every_twin
@pytest.mark.parametrize("n", [5, 24, 256, 257, 270])
def test_matches_its_twin(measure, n, rng):
    x, y = sets(rng, n)
    lonely = np.outer(np.arange(n) == 0, [1.0, 2.0])
    with_constant = np.column_stack([y, np.ones(n)])
    for a, b in (x, y), (x.round(), y[:, 0]), (x[:, 0], with_constant), (lonely, y):
        assert gs.score(a, b, measure) == pytest.approx(TWINS[measure](a, b), rel=1e-9, abs=1e-10)


@every_twin
def test_units_and_origin_do_not_matter(measure, rng):
    x, y = ((4 * side).round() for side in sets(rng, 30))
    expected = pytest.approx(gs.score(x, y, measure), rel=1e-9)
    for moved in x * 1e200, x * 1e-200, x + 1e12:
        assert gs.score(moved, y, measure) == expected


@every_twin
@pytest.mark.parametrize("held", [0, 1000])
def test_orders_score_as_permuted_data(measure, held, rng, monkeypatch):
    monkeypatch.setattr("gsquared.measures.distance.dense._MOST_ROWS_HELD", held)
    x, y = sets(rng, 270)
    block = Block(np.vstack([x.T, y.T]), np.array([0, 3, 5]), np.zeros(5, bool))
    orders = np.array([rng.permutation(270) for _ in range(9)], np.int32)
    found = measure.evaluate(measure.prepare(block), Pairs(np.array([0, 1]), np.array([1, 0])), orders)
    expected = [[gs.score(a, b[order], measure) for order in orders] for a, b in ((x, y), (y, x))]
    np.testing.assert_allclose(found, expected, *measure.rounding(270))


def test_medians_are_exact(rng):
    for n in 5, 6, 7, 40, 131:
        normal = rng.normal(size=n)
        for x in normal, normal.round(1), np.exp(30 * normal), np.arange(n) // (n - 2.0), np.arange(n) * 0.1:
            assert median_gaps(np.sort(x)[None])[0] == naive.median_distance(x)
            assert median_distance(x[None]) == naive.median_distance(x)


@every_twin
def test_too_many_rows_are_refused_with_an_estimate(measure, rng):
    with pytest.raises(ValueError, match=r"limit is 100,000 rows: 150,000 would take about \d+ s"):
        gs.score(*sets(rng, 150_000), measure)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dcor", "genest", "hsic", "ecf"])
def test_forty_thousand_rows_need_little_memory(name, rng):
    x = rng.normal(size=40_000)
    y = x**2 + rng.normal(size=40_000)
    alone = gs.score(x, y, name)
    # A constant column changes no distance, and halves every overlap of ranks.
    padded = np.column_stack([x, np.ones(40_000)])
    gs.score(padded[:9], y[:9], name)
    tracemalloc.start()
    found = gs.score(padded, y, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert found == pytest.approx(alone * (39_999 / 80_000 if name == "genest" else 1), rel=1e-8)
