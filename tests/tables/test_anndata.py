"""AnnData objects and .h5ad files."""

import gzip
import io
import json
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sparse_cases import counts_and_cells, text

import gsquared as gs

anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
pytestmark = pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
GENES = [f"gene_{number}" for number in range(9)]
QUICK = {"measure": "spearman", "given": "depth"}


@pytest.fixture
def data(rng):
    counts, cells = counts_and_cells(rng)
    data = anndata.AnnData(
        np.log1p(counts / cells[["depth"]].to_numpy()), cells, pd.DataFrame(index=text(GENES))
    )
    data.layers["counts"] = sparse.csr_matrix(counts)
    return data


@pytest.fixture
def path(data, tmp_path):
    data.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


@pytest.mark.parametrize("layer", [None, "counts"])
@pytest.mark.parametrize(
    "roles",
    [{"given": "depth"}, {"target": "cell_type", "given": ["depth", "donor"]}, QUICK | {"subject": "donor"}],
    ids=str,
)
def test_obs_is_the_metadata(data, path, layer, roles):
    expected = gs.screen(data.to_df(layer), metadata=data.obs, **roles)
    assert set(expected["x"]) <= set(GENES) and gs.screen(data, layer=layer, **roles).equals(expected)
    assert gs.screen(path, layer=layer, **roles)["pvalue"].to_list() == expected["pvalue"].to_list()


def test_a_donor_is_noticed(data):
    with pytest.warns(gs.TableWarning, match=r"6 subjects \('donor'\)"):
        gs.screen(data, layer="counts", **QUICK)


def test_obs_is_screened_only_where_it_is_named(data):
    options = {"measure": "spearman", "types": {"depth": "number"}}
    assert list(gs.matrix(data, columns="*", **options)) == GENES
    assert list(gs.matrix(data, columns=["gene_1", "depth"], **options)) == ["gene_1", "depth"]
    data.obs["gene_1"] = data.obs["depth"]
    with pytest.warns(gs.TableWarning, match="Repeated column names"):
        assert list(gs.matrix(data, **options)) == GENES


def test_other_inputs_are_matched_to_the_cells(data):
    expected = gs.screen(data, "depth", measure="spearman", layer="counts")
    assert gs.screen(data, data.obs.depth[::-1], measure="spearman", layer="counts").equals(expected)
    donors = pd.DataFrame({"donor": [f"d{n}" for n in range(6)][::-1], "age": [61.5, 20, 33, 47, 58, 25]})
    found = gs.screen(data, "age", measure="spearman", metadata=donors, on="donor")
    data.obs["age"] = data.obs.donor.map(dict(donors.to_numpy().tolist())).astype(float)
    assert found.equals(gs.screen(data, "age", measure="spearman"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:anndata")
def test_views_raw_and_backed_data(data, tmp_path):
    counts = anndata.AnnData(data.layers["counts"], data.obs, data.var)
    expected = gs.screen(counts, **QUICK)
    assert gs.screen(counts[:99], **QUICK).equals(gs.screen(counts[:99].copy(), **QUICK))
    counts.raw = counts.copy()
    counts.write_h5ad(path := tmp_path / "counts.h5ad")
    assert gs.screen(counts[:, :3], layer="raw", **QUICK).equals(expected)
    assert gs.screen(path, layer="raw", **QUICK)["pvalue"].to_list() == expected["pvalue"].to_list()
    backed = anndata.read_h5ad(path, backed="r")
    assert gs.screen(backed, **QUICK).equals(expected)
    backed.file.close()


def test_the_commands_read_a_file_packed_or_not(data, path, run_cli):
    expected = gs.screen(data, layer="counts", min_nonzero=90, **QUICK)
    (packed := path.with_suffix(".gz")).write_bytes(gzip.compress(path.read_bytes(), 1))
    flags = "--layer", "counts", "--given", "depth", "--measure", "spearman"
    for file in path, packed:
        found = pl.read_csv(io.StringIO(run_cli("screen", file, *flags, "--min-nonzero", 90).out))
        assert 0 < len(found) < 36 and found["statistic"].to_list() == pytest.approx(list(expected.statistic))
    best = expected.iloc[0]
    tested = json.loads(run_cli("test", path, "-x", best.x, "-y", best.y, *flags, "--json").out)
    assert tested["statistic"] == pytest.approx(best.statistic)


def test_mistakes_get_clear_errors(data, path, monkeypatch):
    for source in data, path:
        with pytest.raises(ValueError, match=r"no layer named 'count'\. Did you mean 'counts'"):
            gs.screen(source, layer="count")
        with pytest.raises(ValueError, match="Did you mean 'depth'"):
            gs.screen(source, given="deph")
    with pytest.raises(ValueError, match="has no layers"):
        gs.screen(data.X, layer="counts")
    with pytest.raises(ValueError, match="give its path to screen"):
        gs.read_table(path)
    with h5py.File(path, "r+") as file:
        file["layers/counts/indices"][0] = 99
        del file["X"]
    with pytest.raises(ValueError, match="damaged"):
        gs.screen(path, layer="counts")
    with pytest.raises(ValueError, match=r"no matrix X.*layer='counts'"):
        gs.screen(path)
    with h5py.File(path, "w") as file:
        file["matrix"] = np.eye(9)
    with pytest.raises(ValueError, match=r"HDF5, but not an \.h5ad"):
        gs.screen(path)
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(ValueError, match=r"gsquared\[h5ad\]"):
        gs.screen(path)


def test_options_for_other_files_are_refused(path, run_cli):
    assert "--transpose does not apply" in run_cli("screen", path, "--transpose").err
