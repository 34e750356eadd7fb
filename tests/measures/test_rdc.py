import numpy as np
import pytest
from scipy.stats import rankdata

import gsquared as gs
from gsquared.measures.block import Block, Pairs
from gsquared.measures.registry import get_measure


def naive_basis(side, k, s, seed):
    inputs = np.column_stack([rankdata(side, axis=0) / len(side), np.ones(len(side))])
    weights = np.random.default_rng(seed).standard_normal((k, inputs.shape[1])) * s / inputs.shape[1]
    kept = [np.ones(len(side))]
    for feature in np.sin(weights @ inputs.T):
        left = np.linalg.qr(np.column_stack([*kept, feature]), mode="r")[-1, -1]
        if len(kept) < len(side) and abs(left) > 1e-7 * np.linalg.norm(feature - feature.mean()):
            kept.append(feature)
    return np.linalg.qr(np.column_stack(kept))[0][:, 1:]


def naive_rdc(x, y, k=20, s=1 / 6, seed=0):
    return np.linalg.norm(naive_basis(x, k, s, seed).T @ naive_basis(y, k, s, seed), 2)


@pytest.mark.parametrize("options", [{}, {"seed": 5}, {"k": 6, "s": 8}])
@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize(("n", "widths"), [(7, (1, 1)), (150, (1, 1)), (150, (2, 1)), (120, (3, 4))])
def test_against_the_definition(n, widths, decimals, options, rng):
    x, y = ((2 * rng.normal(size=(n, width))).round(decimals) for width in widths)
    assert gs.score(x, y, "rdc", **options) == pytest.approx(naive_rdc(x, y, **options), abs=1e-7)


def test_two_levels_give_the_plain_correlation(rng):
    x, y = rng.integers(2, size=(2, 90))
    assert gs.score(x, y, "rdc") == pytest.approx(abs(np.corrcoef(x, y)[0, 1]), abs=1e-12)


def test_independent_uniforms_average_what_the_authors_code_gives(rng):
    measure, block = get_measure("rdc"), Block.of_columns(rng.random((2000, 200)))
    values = measure.evaluate(measure.prepare(block), Pairs.consecutive(1000), None)
    assert values.mean() == pytest.approx(0.22, abs=0.01)


@pytest.mark.parametrize("n", [40, 100, 1000])
def test_ties_that_borrow_the_untied_null_keep_as_many_features(n, rng):
    sizes = np.vstack([np.ones(n, int), np.full(n, n // 20), rng.choice([1, 1, n // 20], size=(50, n))])
    measure, block = (
        get_measure("rdc"),
        Block.of_columns(np.array([np.arange(1.0 * n).repeat(s)[:n] for s in sizes])),
    )
    assert measure.nearly_untied(block).all() and (measure.prepare(block).size == 4).all()


def test_only_the_seed_chooses_the_features(rng):
    x, y = rng.normal(size=(2, 100, 3))
    assert gs.score(x, y, "rdc", seed=1) == gs.score(x, y, "rdc", seed=1) != gs.score(x, y, "rdc", seed=2)


@pytest.mark.parametrize("n", [7000, 60_000, pytest.param(2_200_000, marks=pytest.mark.slow)])
def test_independent_data_score_near_zero(n, rng):
    assert 0 < gs.score(*rng.normal(size=(2, n)), "rdc") < 7 / n**0.5


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 10**6}, {"s": 0}, {"seed": -1}, {"seed": None}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        gs.score(range(9), range(9), "rdc", **options)
