"""Work that cannot succeed is refused at the start, and one bad pair costs only itself."""

import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import squareform

import gsquared as gs


def test_a_table_that_lies_on_its_side_is_refused_at_once(rng, run_cli, tmp_path):
    table = rng.normal(size=(3, 20_000))
    for function in gs.screen, gs.matrix:
        with pytest.raises(
            ValueError, match=r"has 3 rows.*20,000 columns.*read_table\(\.\.\., transpose=True\)"
        ):
            function(table, progress=pytest.fail)
    pl.DataFrame(table[:, :50]).write_csv(tmp_path / "wide.csv")
    assert "use --transpose." in run_cli("screen", tmp_path / "wide.csv").err
    with pytest.raises(ValueError, match=r"has 3 rows, and g2 needs 5\.$"):
        gs.screen(table[:, :2])


def test_a_table_too_long_for_the_measure_is_refused_at_once(rng):
    with pytest.raises(ValueError, match="20,001 is too many rows"):
        gs.screen(rng.normal(size=(20_001, 3)), measure="hhg", progress=pytest.fail)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("groups", 3, "groups must be a dict"),
        ("groups", ["a", "b"], "groups must be a dict"),
        ("rng", -1, "rng must be a whole number of 0 or more"),
        ("rng", "seed", "rng must be"),
        ("checkpoint", "file", "checkpoint must be a folder, and file is a file"),
        ("checkpoint", "file/below", "Cannot write file.below"),
        ("checkpoint", "loop.csv", "Cannot write loop.csv"),
        ("checkpoint", True, "checkpoint must be a path"),
        ("output", "loop.csv", "Cannot write loop.csv"),
        ("output", "long" * 100 + ".csv", "Cannot write long"),
        ("output", 3, "output must be a path"),
        ("progress", "yes", "progress must be"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_argument_is_named(name, value, message, tmp_path, monkeypatch, run_cli, rng):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    with pytest.raises((ValueError, TypeError), match=message):
        gs.screen(rng.normal(size=(9, 3)), **{name: value})
    if name in ("checkpoint", "output") and isinstance(value, str):
        assert re.fullmatch(f"Error: -*{message}.*", run_cli("screen", "--example", f"--{name}", value).err)


@pytest.mark.parametrize("measure", ["pearson", "spearman", "kendall", "dcor", "rdc", "g2"])
def test_a_matrix_is_a_distance_matrix_to_scipy(measure, rng):
    square = gs.matrix(rng.normal(size=(80, 20)), measure).to_numpy()
    assert squareform(1 - abs(square)).shape == (190,)


def test_a_diagonal_that_is_truly_short_of_one_stays_so(rng):
    table = rng.normal(size=(80, 3))
    assert gs.matrix(table, "xi")[0, 0] == gs.score(table[:, 0], table[:, 0], "xi") < 0.99


TABLE = np.random.default_rng(0).normal(size=(12, 6))
TABLE[0, 1] = np.nan


def correlation_failing_on(bad):
    def correlation(x, y):
        columns = sorted(int(np.nonzero(values[0] == TABLE)[1][0]) for values in (x, y))
        if tuple(columns) in bad:
            raise ZeroDivisionError("no\ngood")
        return np.corrcoef(x, y)[0, 1]

    return gs.FunctionMeasure(correlation, symmetric=True, signed=True)


@settings(max_examples=8)
@given(bad=st.sets(st.sampled_from(list(combinations(range(6), 2))), min_size=1, max_size=3))
def test_an_error_in_a_users_measure_costs_only_its_own_pairs(bad):
    whole, found = (
        gs.screen(TABLE, measure=correlation_failing_on(each), n_resamples=9).sort("x", "y")
        for each in ((), bad)
    )
    failed = pl.Series([(int(x), int(y)) in bad for x, y in whole.select("x", "y").rows()])
    kept = ["x", "y", "statistic", "pvalue"]
    assert found.filter(~failed)[kept].equals(whole.filter(~failed)[kept]) and found["n"].equals(whole["n"])
    assert set(found.filter(failed).select("statistic", "pvalue", "note").rows()) == {
        (None, None, r"the measure raised ZeroDivisionError: no\ngood")
    }


def test_an_error_that_comes_only_in_refining_keeps_the_first_pvalue(rng):
    def correlation(x, y):
        if refining:
            raise ZeroDivisionError
        return x @ y / len(x)

    table, refining = rng.normal(size=(60, 6)), []
    table[:, 1] = table[:, 0]
    measure = gs.FunctionMeasure(correlation, symmetric=True, signed=True)
    best = gs.screen(
        table, measure=measure, progress=lambda stage, *_: "Refining" in stage and refining.append(1)
    )
    assert refining and best["pvalue"].null_count() == 0 and best["qvalue"][0] < 0.05


@pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
@pytest.mark.parametrize("lags", [None, 2])
def test_a_further_measure_that_raises_leaves_only_its_own_cell_empty(lags, rng):
    def correlation(x, y):
        if min(x.min(), y.min()) > 0:
            raise ZeroDivisionError
        return np.corrcoef(x, y)[0, 1]

    table = dict(zip("abcd", rng.normal(size=(4, 60)) + np.c_[[9, 9, 0, 0]], strict=True))
    frame = gs.screen(table, measure=["pearson", correlation], lags=lags)
    assert frame.filter(pl.col("correlation").is_null()).select("x", "y").rows() == [("a", "b")]


def test_a_measure_that_never_works_raises_its_own_error():
    def broken(x, y):
        raise KeyError("typo")

    for call in lambda: gs.screen(TABLE, measure=broken), lambda: gs.independence_test(*TABLE.T[:2], broken):
        with pytest.raises(KeyError, match="typo"):
            call()
    with pytest.raises(ValueError, match="the measure raised ZeroDivisionError"):
        gs.feature_scores(TABLE[:, :5], TABLE[:, 5], correlation_failing_on({(2, 5)}), n_resamples=9)
