"""A sparse table gives what its dense twin gives, and is never made dense as a whole."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sparse_cases import counts_and_cells

import gsquared as gs
from gsquared.api.loading import ColumnOptions, Sources, load_dataset
from gsquared.dataset.options import RowOptions
from gsquared.tables import storage
from gsquared.tables.storage import SparseColumns

pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
seeds = st.integers(0, 2**32).map(np.random.default_rng)
FORMS = sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix

# Each is given the frame about the cells.
JOBS = {
    "all pairs": lambda cells: {"pvalues": False, "measure": ["g2", "pearson"]},
    "tested": lambda cells: {"measure": "spearman", "top": 9},
    "given": lambda cells: {"given": cells[["depth", "donor"]]},
    "subjects": lambda cells: {"given": cells.depth, "subject": cells.donor.to_numpy()[::-1]},
    "strata": lambda cells: {"strata": cells.donor, "measure": "spearman", "n_resamples": 19},
    "lags": lambda cells: {"lags": 1, "measure": "pearson"},
    "own target": lambda cells: {"target": "3", "given": "6", "missingness": True},
    "classes": lambda cells: {"target": cells.cell_type.where(cells.depth > 0.6), "given": cells.depth},
    "metadata": lambda cells: {"metadata": cells, "target": "depth", "measure": "spearman"},
    "choices": lambda cells: {"types": {"0": "category"}, "missing": [2], "exclude": "4", "pvalues": False},
    "groups": lambda cells: {"groups": {"a": ["0", "1"], "b": ["3", "4"], "c": ["6"]}, "given": cells.depth},
}


@pytest.fixture(autouse=True, scope="module")
def never_whole():
    def refuse(*arguments, **keywords):
        raise AssertionError("The whole table was made dense.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SparseColumns, "__array__", refuse)
        patch.setattr(storage, "_VALUES_AT_ONCE", 700)
        patch.setattr("gsquared.screening.tiles._SHORTEST_NANOSECONDS", 1)
        yield


def with_warnings(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*arguments, **options), [str(each.message) for each in caught]


@pytest.mark.parametrize("job", JOBS)
@settings(max_examples=4)
@given(rng=seeds, form=st.sampled_from(FORMS), odd=st.booleans(), threads=st.sampled_from([1, 3]))
def test_a_sparse_table_gives_what_a_dense_one_does(job, rng, form, odd, threads):
    values, cells = counts_and_cells(rng, 200)
    if odd:
        values[:, 2], values[5:, 5], values[:, 7] = 0, 0, -values[:, 7] * cells.depth
        values[rng.integers(200, size=9), 8], values[:6, 4] = np.nan, -999
    options = JOBS[job](cells)
    expected, said = with_warnings(gs.screen, values, n_jobs=1, **options)
    found, notes = with_warnings(gs.screen, form(values), n_jobs=threads, **options)
    assert expected["statistic"].max() > 0 and found.equals(expected) and notes == said


@given(rng=seeds, dtype=st.sampled_from([np.float64, np.float32, np.int16, np.bool_]))
def test_sparse_columns_behave_as_their_array(rng, dtype):
    dense = (rng.integers(-3, 9, (6, 20)) * (rng.random((6, 20)) < rng.random((6, 1)) * 2)).astype(dtype)
    held, dense = SparseColumns.of_matrix(sparse.csr_array(dense.T)), dense.astype(np.float64)
    held[1] = dense[1] = np.where(rng.random(20) < rng.random(), np.nan, dense[1])
    some, rows = rng.integers(6, size=4), rng.integers(20, size=9)
    for use in (
        lambda values: values[-1],
        lambda values: values[some, :7],
        lambda values: values[1:4],
        lambda values: storage.take_rows(storage.take_columns(values, some), rows)[:],
        lambda values: storage.stacked([values, dense[:2]])[:],
        storage.extremes,
        storage.with_gaps,
        storage.nonzero_counts,
    ):
        assert np.array_equal(use(held), use(dense), equal_nan=True)


def test_repeated_and_stored_zero_entries_count_as_scipy_counts_them(rng):
    rows, data = rng.integers(60, size=90), rng.integers(3, size=90) * 1.0
    matrix = sparse.csc_array((data.copy(), rows.copy(), [0, 30, 60, 90]), shape=(60, 3))
    options = {"measure": "pearson", "min_nonzero": 5}
    assert gs.screen(matrix, **options).equals(gs.screen(matrix.toarray(), **options))
    assert np.array_equal(matrix.data, data) and np.array_equal(matrix.indices, rows)


def test_other_ways_in(rng):
    values, cells = counts_and_cells(rng)
    matrix, options = sparse.csr_array(values), {"measure": "spearman", "given": cells.depth}
    assert gs.matrix(matrix, **options).equals(gs.matrix(values, **options))
    assert gs.screen(matrix[:, :3], against=matrix[:, 3:], **options).equals(
        gs.screen(values[:, :3], against=values[:, 3:], **options)
    )
    frame = pd.DataFrame(values).astype(pd.SparseDtype(np.float32, 0))
    assert gs.screen(frame, **options).equals(gs.screen(pd.DataFrame(values), **options))
    assert gs.screen(matrix > 0, **options).equals(gs.screen(values > 0, **options))
    scored = gs.feature_scores(matrix, cells.cell_type, given=cells.depth)
    assert np.array_equal(scored, gs.feature_scores(values, cells.cell_type, given=cells.depth))
    assert scored[0].argmax() == 1
    with pytest.raises(TypeError, match="complex"):
        gs.screen(matrix * 1j)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_with_few_non_zero_rows_are_skipped(rng, form):
    values = rng.normal(size=(60, 4)) * (np.arange(60)[:, None] < [9, 10, 40, 5])
    values[-1, 0], options = np.nan, {"measure": "pearson", "min_nonzero": 10}
    with pytest.warns(gs.TableWarning, match="Skipped '0': fewer than 10 non-zero rows"):
        assert sorted(gs.screen(form(values), "3", **options)["x"]) == ["1", "2"]
    assert gs.matrix(form(values), **options).columns == ["1", "2"]
    assert gs.screen(form(values), against=form(values[:, 2:]), **options)["y"].to_list() == ["0", "0"]
    scores, pvalues = gs.feature_scores(form(values), values[:, 2], **options)
    assert np.isnan(scores).tolist() == [True, False, False, True] and pvalues[2] < 1e-4 < pvalues[0] == 1
    with pytest.raises(ValueError, match=r"no pair.*fewer than 99 non-zero"):
        gs.screen(form(values), min_nonzero=99)
    with pytest.raises(ValueError, match="min_nonzero"):
        gs.screen(form(values), min_nonzero=0.05)


def test_a_checkpoint_serves_the_sparse_table_and_the_dense_one(rng, tmp_path):
    values, cells = counts_and_cells(rng)
    options = {"given": cells.depth, "checkpoint": tmp_path}
    whole = gs.screen(sparse.csr_array(values), **options)
    assert whole.equals(gs.screen(values, given=cells.depth))
    for table in values, sparse.csr_array(values):
        tiles = sorted(tmp_path.glob("*.npz"))
        tiles[1].unlink()
        assert gs.screen(table, **options).equals(whole) and sorted(tmp_path.glob("*.npz")) == tiles
    values[-1, -1] += 1
    with pytest.raises(ValueError, match="other data"):
        gs.screen(sparse.csr_array(values), **options)


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_gives_the_same(rng, monkeypatch):
    distributed = pytest.importorskip("distributed")
    values, cells = counts_and_cells(rng, n_genes=20)
    jobs = [{"given": cells.depth}, {"target": cells.cell_type, "given": cells.depth}]
    expected = [gs.screen(values, **options) for options in jobs]
    monkeypatch.setattr("gsquared.inference.adjusting._MOST_BYTES_HELD", 200_000)
    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, processes=False, scheduler_kwargs={"dashboard": False}, **place
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        for options, frame in zip(jobs, expected, strict=True):
            assert gs.screen(sparse.csr_array(values), client=client, **options).equals(frame)


@pytest.mark.parametrize("job", ["given", "subjects", "batches"])
def test_memory_stays_far_below_that_of_a_dense_copy(rng, monkeypatch, job):
    values, cells = counts_and_cells(rng, 4000, 400)
    matrix = sparse.csr_array(values * (rng.random(values.shape) < 0.1))
    rows = {"given": {"given": cells.depth}, "subjects": {"subject": cells.donor}, "batches": {}}[job]
    options = {"target": "0", "measure": "spearman", "top": 5, "n_jobs": 1, "keep_codes": True} | rows
    monkeypatch.setattr("gsquared.inference.adjusting._MOST_BYTES_HELD", 500_000)
    monkeypatch.setattr("gsquared.screening.tiles._ELEMENTS", 80_000)
    monkeypatch.setattr("gsquared.dataset.diagnosis._ELEMENTS", 20_000)
    monkeypatch.setattr("gsquared.inference.budget.PermutationBudget.draws", lambda *arguments: 19)
    gs.screen(matrix[:, :12], **options)  # compiles
    tracemalloc.start()
    try:
        assert len(gs.screen(matrix, **options)) == 5
        assert tracemalloc.get_traced_memory()[1] < 8 * values.size / 2
    finally:
        tracemalloc.stop()


def test_the_whole_block_is_given_if_it_fits_and_refused_if_not(monkeypatch):
    monkeypatch.setattr(SparseColumns, "__array__", lambda self, dtype=None, copy=None: self[:])
    monkeypatch.setattr("gsquared.tables.limits.available_memory", lambda: 60_000_000)

    def block_of(matrix):
        return load_dataset(Sources(matrix), RowOptions(independent_rows=True), ColumnOptions()).block

    small = block_of(sparse.eye(30, 4))
    assert np.array_equal(small.values, np.eye(4, 30)) and small.sorted.order[:, -1].tolist() == [0, 1, 2, 3]
    large = block_of(sparse.eye(50_000, 400))
    assert large.take(np.array([7])).values.sum() == 1
    for whole in "values", "sorted":
        with pytest.raises(ValueError, match=r"dense copy of 400 columns and 50,000 rows.*min_nonzero"):
            getattr(large, whole)
