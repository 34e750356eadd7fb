import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gsquared as gs
from gsquared.inference.repeats import come_in_groups
from gsquared.measures.block import THE_PAIR, Block


def share_between_groups(x, y):
    groups = [y[x == value] for value in np.unique(x) if (x == value).sum() > 1]
    sizes, means, errors = np.array([(len(g), g.mean(), g.var(ddof=1) / len(g)) for g in groups]).T
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    chance = (errors[1:] + errors[:-1]) * (1 + 4 * np.sqrt(3 * (weights**2).sum()) / weights.sum())
    return np.average(np.diff(means) ** 2 - chance, weights=weights) / (2 * y.var())


@given(seed=st.integers(0, 2**32), effect=st.floats(0, 2))
def test_matches_its_definition(seed, effect):
    rng = np.random.default_rng(seed)
    x = rng.integers(40, size=300)
    block = Block.of_columns(np.array([x, effect * rng.normal(size=40)[x] + rng.normal(size=300)]))
    assert come_in_groups(block, THE_PAIR)[0] == (share_between_groups(x, block.scores.by_row[1]) > 0.2)


@pytest.mark.parametrize("copies", [3, 10])
def test_copied_rows_get_a_note(copies, rng):
    table = rng.permutation(rng.normal(size=(600 // copies, 4)).repeat(copies, axis=0))
    table[0, 0] = np.nan
    assert gs.screen(table)["note"].str.contains("copies").to_list() == [True] * 6
    assert "copies" in gs.independence_test(table[:, 0], table[:, 1]).note


def test_rounding_zeros_and_conversions_get_none(rng):
    x, noise = rng.normal(size=(2, 2000))
    columns = [10 * x, 10 * (x + 0.1 * noise), 8 * x**2, 20 * np.maximum(x, 0), 20 * (x > 0) * np.abs(noise)]
    table = np.round([*columns, (10 * x).round() * 1.8 + 32]).T
    assert gs.screen(table)["note"].is_null().all()
    assert not gs.screen(gs.example())["note"].str.contains("copies").any()
