import itertools
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import gsquared as gs
from gsquared.dataset.tile import Tile
from gsquared.screening.tiles import Tiling


@pytest.fixture
def table(rng):
    values = rng.normal(size=(80, 12))
    values[:, 1] += 2 * values[:, 0] ** 2
    values[:, 3] += values[:, 2]
    return dict(zip("abcdefghijkl", values.T, strict=True))


def pair_names(frame):
    return list(zip(frame["x"], frame["y"], strict=True))


def test_each_pair_appears_once_and_is_the_whole_family(table):
    frame = gs.screen(table)
    assert frame.columns[:7] == ["x", "y", "n", "statistic", "pvalue", "qvalue", "note"]
    assert sorted(pair_names(frame)) == list(itertools.combinations(table, 2))
    assert frame["qvalue"].to_list() == pytest.approx(false_discovery_control(frame["pvalue"]))
    assert set(pair_names(frame)[:2]) == {("a", "b"), ("c", "d")}
    curved = frame.filter(x="a", y="b").row(0, named=True)
    assert curved["direction"] == "y|x" and curved["nonlinearity"] == curved["statistic"] - curved["r2"] > 0.5


@pytest.mark.parametrize("top", [1, 2, 5, 66, 1000])
def test_top_is_the_head_of_the_full_screen(table, top):
    assert gs.screen(table, top=top).equals(gs.screen(table).head(top))


def test_a_target_by_name_or_by_value_is_y(table):
    named = gs.screen(table, target="a")
    assert named["y"].unique().to_list() == ["a"] and len(named) == 11 and named["x"][0] == "b"
    assert gs.screen(table, table.pop("a")).drop("y").equals(named.drop("y"))


def test_one_table_against_another(table):
    left, right = {name: table[name] for name in "ace"}, {name: table[name] for name in "bd"}
    assert sorted(pair_names(gs.screen(left, against=right))) == list(itertools.product("ace", "bd"))
    with pytest.raises(ValueError, match="80 rows and the second table has 79"):
        gs.screen(left, against={"b": table["b"][1:]})


def test_frames_come_back_as_they_came(table):
    expected = gs.screen(pl.DataFrame(table))
    found = gs.screen(pd.DataFrame(table))
    assert isinstance(found, pd.DataFrame) and found["statistic"].tolist() == expected["statistic"].to_list()
    assert gs.matrix(pd.DataFrame(table)).loc["a", "b"] == gs.matrix(table)["b"][0]


def test_small_overlaps_get_a_reason_and_come_last(table):
    for overlap, name in enumerate("efgh"):
        table[name][: 40 - overlap] = np.nan
    table["a"][40:] = np.nan
    frame = gs.screen(table)
    assert frame.tail(4).select("y", "n").rows() == [("h", 3), ("g", 2), ("f", 1), ("e", 0)]
    assert frame.tail(4)["note"].str.contains("too few").all() and frame["statistic"].null_count() == 4
    assert frame["qvalue"][:62].to_list() == pytest.approx(false_discovery_control(frame["pvalue"][:62]))


def test_a_column_that_is_constant_on_the_overlap_is_named(table):
    table["a"][:40], table["b"][40:] = 1, np.nan
    assert gs.screen(table).row(-1, named=True)["note"] == "a is constant"


def test_a_high_score_from_a_few_rows_does_not_lead(table):
    table["k"][5:] = np.nan
    table["l"][:5] = table["k"][:5]
    frame = gs.screen(table)
    assert frame.filter(x="k", y="l")["statistic"][0] == 1 and frame["n"][0] == 80


def test_missing_values_make_no_dependence_and_move_no_other_pair(table, rng):
    before = gs.screen(table).filter(x="a", y="b")["statistic"][0]
    gaps = rng.random(80) < 0.5
    table["e"][gaps] = table["f"][gaps] = np.nan
    frame = gs.screen(table)
    assert frame.filter(x="a", y="b")["statistic"][0] == pytest.approx(before, abs=1e-5)
    assert frame.filter(x="e", y="f")["statistic"][0] == pytest.approx(
        gs.score(table["e"], table["f"]), abs=1e-5
    )
    assert frame.filter(x="e", y="f")["qvalue"][0] > 0.05
    with pytest.raises(ValueError, match="e has missing values"):
        gs.screen(table, nan_policy="raise")


def test_skipped_columns_are_listed_unless_named(table):
    table |= {"flat": np.ones(80), "row": np.arange(1, 81)}
    with pytest.warns(gs.TableWarning, match="(?s)'flat'.*'row'"):
        assert len(gs.screen(table)) == 66
    assert len(gs.screen(table, columns=["a", "row"])) == 1


def test_one_direction_is_screened_both_ways_round(table):
    frame = gs.screen(dict(reversed(table.items())), direction="y|x")
    assert pair_names(frame)[0] == ("a", "b") and len(frame) == 66


def test_mistakes_name_the_remedy(table):
    with pytest.raises(TypeError, match="Did you mean 'margins'"):
        gs.screen(table, margin="raw")
    with pytest.raises(ValueError, match="Did you mean 'g2'"):
        gs.screen(table, measure="gg2")
    with pytest.raises(ValueError, match="x has 3 rows and y has 4"):
        gs.score([1, 2, 3], [1, 2, 3, 4])
    with pytest.raises(ValueError, match="strata is missing in every row"):
        gs.screen(table, strata=np.full(80, np.nan))
    for bad in {"top": 0}, {"n_jobs": 0}, {"correction": "x"}, {"block_size": 0}, {"n_resamples": 0.5}:
        with pytest.raises(ValueError, match=next(iter(bad))):
            gs.screen(table, **bad)


@given(xs=st.integers(0, 30), ys=st.integers(0, 30), height=st.integers(1, 9), width=st.integers(1, 9))
def test_tiles_cover_each_pair_once(xs, ys, height, width):
    for tiling, expected in (
        (Tiling(Tile(range(xs), range(xs)), height, height), itertools.combinations(range(xs), 2)),
        (
            Tiling(Tile(range(xs), range(xs, xs + ys)), height, width),
            itertools.product(range(xs), range(xs, xs + ys)),
        ),
    ):
        assert sorted(pair for tile in tiling for pair in zip(*tile.pairs(), strict=True)) == list(expected)


def test_the_global_generator_is_untouched(table):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    gs.screen(table, n_resamples=20)
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@dataclass(frozen=True, kw_only=True)
class Failing(gs.Measure):
    name, good_for, cost, bounds = "failing", "nothing", "n", (0, 1)

    def nanoseconds(self, rows):
        return 1e8

    def prepare(self, block):
        return block

    def evaluate(self, prepared, pairs, orders):
        raise ZeroDivisionError("from a worker")


def test_a_workers_error_reaches_the_caller_and_stops_the_rest(table):
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError, match="from a worker"):
        gs.screen(table, measure=Failing(), n_jobs=2)
    for _ in range(500):
        if threading.active_count() <= before:
            break
        time.sleep(0.01)
    assert threading.active_count() <= before


def total_score(seed):
    values = np.random.default_rng(seed).normal(size=(300, 50))
    return float(gs.screen(pl.DataFrame(list(values.T)), n_jobs=2)["statistic"].to_numpy().sum())


def test_two_threads_may_call_at_once():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(total_score, [1, 1])) == [total_score(1)] * 2


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_compute():
    expected, context = total_score(1), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(total_score(1)), daemon=True)
    child.start()
    try:
        assert results.get(timeout=30) == expected == total_score(1)
    finally:
        child.kill()


def test_the_output_may_not_replace_the_input(tmp_path):
    gs.example().write_csv(path := tmp_path / "table.csv")
    with pytest.raises(ValueError, match="would be overwritten"):
        gs.screen(path, output=str(path))
    assert gs.read_table(path).equals(gs.example())
