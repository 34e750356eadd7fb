"""Adjusting columns that are too long, or too many, to do in the plain way."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sparse_cases import counts_and_cells

import gsquared as gs
from gsquared.dataset.tile import Tile
from gsquared.inference import adjusting
from gsquared.score_tests.binned import BinnedBasis
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.products import Adjusted, sum_products
from gsquared.score_tests.projection import Basis, Binned
from gsquared.screening.tiles import Tiling

pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
seeds = st.integers(0, 2**32).map(np.random.default_rng)


@given(rng=seeds, levels=st.sampled_from([1, 5]), first=st.integers(0, 1))
def test_a_binned_basis_is_least_squares(rng, levels, first):
    level, one, other = rng.permutation(90) % levels, *rng.integers(30, size=(2, 90))
    own, columns = rng.normal(size=(90, 2)), rng.normal(size=(90, 9))
    terms = [Binned(rng.normal(size=(30, width)), bins) for width, bins in [(3, one), (11, other), (2, one)]]
    terms += [Binned(terms[0].by_row() @ np.ones((3, 1))), Binned(rng.normal(size=(90, 2)))]
    (base := Basis(90, level)).extend(own.copy())
    basis = BinnedBasis(base)
    start, before = basis.residuals(columns.copy()), basis.copy()
    left = start.copy()
    basis.fit_more(terms[:2], left, first)
    basis.fit_more(terms[2:], left, first)
    design = np.column_stack([level[:, None] == np.arange(levels), own, *(each.by_row() for each in terms)])
    hat = design @ np.linalg.pinv(design, 1e-10)
    assert left == pytest.approx(
        np.hstack([start[:, :first], (columns - hat @ columns)[:, first:]]), abs=1e-4
    )
    assert basis.residuals(columns.copy()) == pytest.approx(columns - hat @ columns, abs=1e-4)
    assert basis.leverages() == pytest.approx(hat.diagonal(), abs=1e-4)
    assert basis.size == pytest.approx(hat.trace(), abs=1e-3) and basis.n_terms == 21
    within_levels = basis.columns() @ basis.columns().T + (level[:, None] == level) * levels / 90
    assert within_levels == pytest.approx(hat, abs=1e-4)
    assert np.array_equal(before.residuals(columns.copy()), start)


@pytest.mark.parametrize("roles", ["depth", "depth and subjects"])
def test_a_screen_is_the_same_with_either_basis(rng, monkeypatch, roles):
    values, cells = counts_and_cells(rng, 2000, 5)
    values[::50, 2] = np.nan
    options = {"given": cells.depth, "subject": cells.donor if "subjects" in roles else None}
    plain = gs.screen(values, **options).sort("x", "y")
    monkeypatch.setattr("gsquared.score_tests.binned._FEWEST_ROWS", 0)
    binned = gs.screen(values, **options).sort("x", "y")
    assert binned["statistic"].to_numpy() == pytest.approx(plain["statistic"].to_numpy(), abs=1e-6)
    assert binned["pvalue"].to_numpy() == pytest.approx(plain["pvalue"].to_numpy(), rel=1e-2, abs=0)


@given(rng=seeds, n_rows=st.sampled_from([10, 40, 2100]), lag=st.integers(-1, 1))
def test_products_are_summed_over_every_row_of_the_live_features(rng, n_rows, lag):
    layout, live = Layout.end_to_end(np.arange(n_rows), np.array([0, n_rows]), 1), rng.random((3, 4)) < 0.7
    values = np.zeros((3, 4, layout.length), np.float32)
    values[..., layout.position] = rng.normal(size=(3, 4, n_rows)) * live[..., None]
    guards = (rng.random((3, 2, 4, layout.length)) * live[:, None, :, None]).astype(np.float32)
    held = (
        [own.compress(kept, axis=-2) for own, kept in zip(each, live, strict=True)]
        for each in (values, guards)
    )
    terms, pairs = np.array(list(np.ndindex(4, 4))), Tile(range(3), range(3)).pairs()
    found = sum_products(Adjusted(*held, live), layout, terms, pairs, 1)
    products = values[pairs.x][:, terms[:, 0]] * np.roll(values, -lag, axis=2)[pairs.y][:, terms[:, 1]]
    assert found.total[:, lag + 1] == pytest.approx(products.sum(axis=2), abs=1e-3)
    assert found.squares[:, lag + 1] == pytest.approx((products**2).sum(axis=2), rel=1e-4)
    guarded = guards[pairs.x][:, :, terms[:, 0]] * guards[pairs.y][:, :, terms[:, 1]]
    assert found.guarded[:, 0] == pytest.approx(guarded.sum(axis=3).max(axis=1), rel=1e-4)


def test_a_discrete_columns_shares_are_the_same_from_the_sums(rng, monkeypatch):
    values, cells = counts_and_cells(rng)
    values[:, 3] += rng.normal(size=len(values))
    quick = gs.matrix(values, given=cells.depth, direction="y|x").to_numpy()
    monkeypatch.setattr("gsquared.score_tests.adjusted.AdjustedColumns.evidence", lambda *arguments: None)
    assert quick == pytest.approx(gs.matrix(values, given=cells.depth, direction="y|x").to_numpy(), abs=1e-5)


@given(count=st.integers(2, 30), width=st.integers(1, 5), multiple=st.integers(1, 4))
def test_bands_hold_each_pair_once(count, width, multiple):
    whole = Tile(range(count), range(count))
    found = [
        pair for tile in Tiling(whole, width * multiple, width) for pair in zip(*tile.pairs(), strict=True)
    ]
    assert sorted(found) == list(zip(*whole.pairs(), strict=True))


@pytest.mark.parametrize("threads", [1, 3])
def test_columns_that_do_not_all_fit_are_seldom_adjusted_again(rng, monkeypatch, threads):
    values, cells = counts_and_cells(rng, 200, 48)
    options = {"given": cells.depth, "measure": "pearson", "independent_rows": True, "n_jobs": threads}
    made, features = Counter(), adjusting.Adjuster._features
    monkeypatch.setattr(
        adjusting.Adjuster, "_features", lambda *job: made.update([job[-1]]) or features(*job)
    )
    monkeypatch.setattr("gsquared.screening.tiles._MOST_PAIRS", 16)
    expected = gs.screen(values, **options)
    assert made == Counter(range(48))
    made.clear()
    monkeypatch.setattr(adjusting, "_MOST_BYTES_HELD", 20 * 8 * 208)
    assert gs.screen(values, **options).equals(expected)
    # Three bands of 16 pass over 48, 32 and 16 columns. Square tiles would adjust nearly 300.
    assert 48 < made.total() <= (96 if threads == 1 else 200)
