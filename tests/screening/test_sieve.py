"""A sifted screen keeps what a whole one would."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from reference_data import FOLDER

import gsquared as gs
from gsquared.dataset.tile import Tile
from gsquared.measures.block import Block
from gsquared.measures.g2.windows import best_window
from gsquared.screening import tile_results


@pytest.fixture(scope="module")
def table():
    """Noise, with lines, waves, a quiet stretch, and columns that the sieve must leave alone."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 150))
    x, strength = values[:, :12].copy(), np.linspace(0.3, 2, 12)
    values[:, 12:24] += strength * x
    values[:, 24:36] += strength * np.sin(5 * x)
    values[:, 36] *= np.where(abs(values[:, 37] - 0.3) < 0.09, 0.05, 1)
    values[:, 40:44] = np.maximum(values[:, 40:44] + x[:, :4], 0)
    values[:, 44], values[20:, 45], values[:, 46] = values[:, 44].round(2), np.nan, values[:, 46] > 2
    return values


@pytest.fixture(scope="module")
def whole(table):
    return gs.screen(table)


@pytest.fixture
def dropped(monkeypatch):
    """Turn the sieve on for small tables, and count what it drops from each tile."""
    monkeypatch.setattr("gsquared.screening.sieve.FEWEST_PAIRS", 1)
    monkeypatch.setattr("gsquared.screening.sieve._NARROWEST", 1)
    monkeypatch.setattr("gsquared.screening.sieve._SAMPLED", 2000)
    counts, sifted = [], tile_results.sifted

    def counting(*arguments):
        passed, rough = sifted(*arguments)
        counts.append(len(rough))
        return passed, rough

    monkeypatch.setattr(tile_results, "sifted", counting)
    return counts


def assert_same(found, expected):
    assert_frame_equal(found.drop("qvalue"), expected.drop("qvalue"), abs_tol=1e-5)
    related = (expected["qvalue"] <= 0.05).to_numpy()
    ratios = (found["qvalue"] / expected["qvalue"]).to_numpy()
    assert ratios[related] == pytest.approx(1, abs=1e-3) and ratios == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("top", [2, 30, 70])
def test_the_top_is_the_head_of_the_whole(table, whole, dropped, top):
    assert_same(gs.screen(table, top=top), whole.head(top))
    assert sum(dropped) > 0.6 * len(whole)


def test_thresholds_keep_all_that_pass_them(table, whole, dropped):
    assert_same(gs.screen(table, max_qvalue=0.1), whole.filter(pl.col("qvalue") <= 0.1))
    assert_same(gs.screen(table, min_statistic=0.1), whole.filter(pl.col("statistic") >= 0.1))
    assert sum(dropped) > 1.2 * len(whole)
    assert ("36", "37") in whole.filter(pl.col("qvalue") <= 0.1).select("x", "y").rows()


def test_it_needs_no_pvalues_and_may_leave_a_tile_empty(table, whole, dropped):
    untied = table[:, :36], table[:, 50:]
    found = gs.screen(np.hstack(untied), min_statistic=0.75, pvalues=False)
    assert found.select("x", "y").rows() == whole.filter(pl.col("statistic") >= 0.75).select("x", "y").rows()
    assert len(found) > 1 and sum(dropped) > 0.99 * 136 * 135 / 2


def test_threads_row_order_and_resuming_change_nothing(table, dropped, tmp_path):
    def stop_halfway(stage, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    expected = gs.screen(table, top=70, n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        gs.screen(table, top=70, checkpoint=tmp_path, progress=stop_halfway)
    assert gs.screen(table, top=70, checkpoint=tmp_path, n_jobs=2).equals(expected)
    assert_frame_equal(gs.screen(table[::-1], top=70), expected, abs_tol=1e-5)


def test_the_summary_counts_every_pair_and_discovery(table, whole, dropped, run_cli, tmp_path):
    pl.DataFrame(table).fill_nan(None).write_parquet(tmp_path / "table.parquet")
    summary = run_cli("screen", tmp_path / "table.parquet", "--top", 3).err
    assert (
        sum(dropped)
        and f"of {len(whole):,}. Related at q <= 0.05: {(whole['qvalue'] <= 0.05).sum()}." in summary
    )


def test_uncorrelated_columns_still_fill_the_top(rng, dropped):
    components = np.linalg.qr(rng.normal(size=(300, 100)))[0]
    assert_same(gs.screen(components, top=20), gs.screen(components).head(20))


@pytest.mark.filterwarnings("ignore:The rows are a series")
def test_it_stays_off_where_the_table_is_not_the_test(table, dropped):
    some = table[:, 50:80]
    gs.screen(some.cumsum(axis=0), top=3)
    for options in {"given": table[:, 0]}, {"strata": np.arange(300) % 2}, {"n_resamples": 9}, {"penalty": 2}:
        gs.screen(some, top=3, **options)
    gs.screen(some, top=3, sort="nonlinearity")
    assert not dropped


def test_tiles_of_format_1_are_redone_when_sifted(dropped, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "gsquared.screening.driver.with_sieve", lambda keep, *_: replace(keep, sieve_level=0.01)
    )
    values = np.loadtxt(FOLDER / "inputs" / "untied_200x12.csv", delimiter=",")
    stored = shutil.copytree(FOLDER / "checkpoint-format-1-untied", tmp_path / "stored")
    resumed = gs.screen(values, top=5, checkpoint=stored)
    assert dropped and resumed.equals(gs.screen(values, top=5))


def test_the_best_window_is_the_best_of_every_shortest_slice(rng):
    values = rng.normal(size=(20, 150))
    values[::3] = values[::3].round(1)
    block, pairs = Block.of_columns(values), Tile(range(3), range(3, 20)).pairs()

    def gains(x, y):
        for low in np.unique(x):
            if len(above := np.sort(x[x >= low])) >= 13:
                inside = (x >= low) & (x <= above[12])
                design = np.column_stack([np.ones(inside.sum()), x[inside]])
                variance = np.var(y[inside] - design @ np.linalg.lstsq(design, y[inside], rcond=None)[0])
                yield (np.sum(y[inside] ** 2) - inside.sum() * (1 + np.log(variance))) / 2

    scores = block.scores.by_row
    expected = [
        max(*gains(scores[x], scores[y]), *gains(scores[y], scores[x])) for x, y in zip(*pairs, strict=True)
    ]
    assert best_window(block, pairs) == pytest.approx(expected, rel=1e-3)
