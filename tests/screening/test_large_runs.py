"""Streaming, checkpoints and clusters all give what one plain run gives."""

import errno
import json
import multiprocessing
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from reference_data import FOLDER

import gsquared as gs
from gsquared.screening.checkpoint import MANIFEST

pytestmark = pytest.mark.usefixtures("small_tiles")
needs_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")


@pytest.fixture(scope="module")
def table():
    """Related, sparse and gappy columns, so that there are refined p-values and unscored pairs."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30, 40))
    values[:, :5] += 2 * values[:, 5:10] ** 2
    values[:, 3:8] = np.maximum(values[:, 3:8], np.median(values[:, 3:8], axis=0))
    values[:, 30] = values[:, 3] + 0.01 * values[:, 30]
    values[:18, 20] = values[15:, 21] = values[7:, 22] = np.nan
    values[9:, 23:25], values[:9, 24] = np.nan, values[:9, 23]
    values[9:, 25], values[:9, 25] = np.nan, rng.permutation(9)
    return values


@pytest.fixture(scope="module")
def whole(table, small_tiles):
    return gs.screen(table, n_jobs=1)


def tiles_in(folder):
    return sorted(Path(folder).glob("tile-*.npz"))


def test_the_table_exercises_every_path(whole):
    assert set(whole["pvalue_method"]) == {None, "table", "moments", "exact", "permutation"}


def test_extrapolated_pvalues_survive_pruning_and_checkpoints(table, tmp_path):
    whole = gs.screen(table, measure="g2m")
    assert "extrapolated" in whole["pvalue_method"]
    for _ in range(2):
        assert gs.screen(table, measure="g2m", top=40, checkpoint=tmp_path).equals(whole.head(40))


@pytest.mark.parametrize("top", [1, 3, 40, 779])
def test_top_pairs_found_while_streaming_are_the_head_of_the_whole(table, whole, top):
    assert gs.screen(table, top=top, n_jobs=2).equals(whole.head(top))


def test_thresholds_keep_the_qvalues_of_the_whole(table, whole):
    assert gs.screen(table, max_qvalue=0.2).equals(whole.filter(pl.col("qvalue") <= 0.2))
    assert gs.screen(table, min_statistic=0.4, top=9).equals(whole.filter(pl.col("statistic") >= 0.4).head(9))
    assert gs.screen(table, min_statistic=2).schema == whole.schema


def test_binned_qvalues_are_never_smaller(table, whole, monkeypatch):
    monkeypatch.setattr("gsquared.inference.corrections.MOST_EXACT", 10)
    excess = gs.screen(table).sort("x", "y")["qvalue"] / whole.sort("x", "y")["qvalue"]
    assert 1 - 1e-12 <= excess.min() <= excess.max() < 1.008


def test_everything_streams_to_parquet_through_temporary_files(table, whole, tmp_path, monkeypatch):
    monkeypatch.setattr("gsquared.screening.store._BYTES_IN_MEMORY", 10_000)
    monkeypatch.setattr("gsquared.screening.driver._PAIRS_AT_ONCE", 50)
    monkeypatch.setattr("gsquared.screening.screen.MOST_RANKED_IN_PARQUET", 200)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert gs.screen(table, output=tmp_path / "all[1].parquet") is None
    written = pl.read_parquet(tmp_path / "all[1].parquet", glob=False)
    assert written.sort("x", "y").equals(whole.sort("x", "y")) and not written.equals(whole)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_result_that_would_not_fit_is_refused_before_any_work(rng):
    with pytest.raises(ValueError, match=r"GB.*top, min_statistic or max_qvalue.*parquet"):
        gs.screen(rng.normal(size=(10, 200_000)), progress=pytest.fail)


def test_a_stopped_run_continues_and_repeats_only_damaged_tiles(table, whole, tmp_path):
    def stop_halfway(stage, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        gs.screen(table, checkpoint=tmp_path, progress=stop_halfway)
    cut, flipped, emptied, *intact = tiles_in(tmp_path)
    cut.write_bytes(cut.read_bytes()[:-30])
    flipped.write_bytes(flipped.read_bytes().replace(b"\x1e\0\0\0\0\0\0\0" * 2, b"\x1f\0\0\0\0\0\0\0" * 2))
    emptied.write_bytes(b"")
    written = [path.stat().st_mtime_ns for path in intact]
    assert gs.screen(table, checkpoint=tmp_path).equals(whole)
    assert intact and [path.stat().st_mtime_ns for path in intact] == written
    assert gs.screen(table, checkpoint=tmp_path).equals(whole)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_from_other_data_settings_or_format_is_refused(table, tmp_path):
    gs.screen(table[:, 10:14], checkpoint=tmp_path)
    with pytest.raises(ValueError, match="other data"):
        gs.screen(table[:, 11:15], checkpoint=tmp_path)
    for setting in {"penalty": 2}, {"top": 3}, {"rng": 1}, {"measure": "g2m"}, {"block_size": 2}:
        with pytest.raises(ValueError, match="other settings"):
            gs.screen(table[:, 10:14], checkpoint=tmp_path, **setting)
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="newer format"):
        gs.screen(table[:, 10:14], checkpoint=tmp_path)
    assert len(tiles_in(tmp_path)) > 0


def test_a_full_disk_is_reported_and_loses_nothing(table, whole, tmp_path, monkeypatch):
    def fill_up(path, save=np.savez, **arrays):
        save(path, **arrays)
        if len(tiles_in(tmp_path)) == 4:
            os.truncate(path, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_up)
        with pytest.raises(OSError, match="No space"):
            gs.screen(table, checkpoint=tmp_path)
    assert len(list(tmp_path.iterdir())) == 5
    assert gs.screen(table, checkpoint=tmp_path).equals(whole)


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork")
def test_being_killed_at_random_moments_loses_nothing(table, whole, tmp_path, rng):
    for delay in rng.uniform(0.01, 0.1, 6):
        child = multiprocessing.get_context("fork").Process(
            target=lambda: gs.screen(table, checkpoint=tmp_path)
        )
        child.start()
        time.sleep(delay)
        child.kill()
        child.join()
    assert gs.screen(table, checkpoint=tmp_path).equals(whole)


def test_two_runs_may_share_a_folder(table, whole, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(gs.screen, table, checkpoint=tmp_path) for _ in range(2)]
    assert all(run.result().equals(whole) for run in runs)
    assert gs.screen(table, checkpoint=tmp_path).equals(whole)


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_gives_the_same_even_when_a_worker_is_killed(table, whole, run_cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(processes=True, scheduler_kwargs={"dashboard": False}, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert gs.screen(table, client=client).equals(whole)
        assert gs.matrix(table, client=client).equals(gs.matrix(table))
        study = partial(gs.run_study, "cdc-null", measures=["g2"], replications=20)
        assert study(client=client).tables["cdc-null"].equals(study().tables["cdc-null"])
        command = "screen", "--example", "--top", "3", "--no-pvalues"
        assert run_cli(*command, "--scheduler", cluster.scheduler_address).out == run_cli(*command).out
        victims = [next(iter(client.run(os.getpid).values()))]

        def kill_a_worker(stage, done, total):
            if done and victims:
                os.kill(victims.pop(), 9)

        assert gs.screen(table, client=client, progress=kill_a_worker).equals(whole)


@pytest.mark.filterwarnings("ignore:The rows are a series")
def test_a_stored_checkpoint_of_format_1_resumes_with_todays_values(tmp_path, monkeypatch):
    """Its rows are now tested as a series, so its one tile is redone: once, and beside the old files."""
    expected = gs.screen(gs.example(), n_resamples=19)
    stored = shutil.copytree(FOLDER / "checkpoint-format-1", tmp_path / "stored")
    before = {path: path.read_bytes() for path in stored.iterdir()}
    for _ in range(2):
        assert_frame_equal(gs.screen(gs.example(), n_resamples=19, checkpoint=stored), expected, abs_tol=1e-5)
        monkeypatch.setattr(
            "gsquared.screening.driver.score_tile", lambda *task: pytest.fail("a tile was redone")
        )
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.filterwarnings("ignore:The rows are a series")
def test_a_stored_checkpoint_of_format_2_resumes_whole(tmp_path, monkeypatch):
    expected = gs.screen(gs.example())
    stored = shutil.copytree(FOLDER / "checkpoint-format-2", tmp_path / "stored")
    monkeypatch.setattr(
        "gsquared.screening.driver.score_tile", lambda *task: pytest.fail("a tile was redone")
    )
    assert_frame_equal(gs.screen(gs.example(), checkpoint=stored), expected, abs_tol=1e-5)


def test_format_1_tiles_whose_values_still_hold_are_not_redone(tmp_path, monkeypatch):
    values = np.loadtxt(FOLDER / "inputs" / "untied_200x12.csv", delimiter=",")
    expected = gs.screen(values, top=5)
    stored = shutil.copytree(FOLDER / "checkpoint-format-1-untied", tmp_path / "stored")
    monkeypatch.setattr(
        "gsquared.screening.driver.score_tile", lambda *task: pytest.fail("a tile was redone")
    )
    assert_frame_equal(gs.screen(values, top=5, checkpoint=stored), expected, abs_tol=1e-5)
    with pytest.raises(ValueError, match="other settings"):
        gs.screen(values, top=6, checkpoint=stored)
    with pytest.raises(ValueError, match="other data"):
        gs.screen(values[::-1], top=5, checkpoint=stored)


@pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
def test_a_format_1_folder_is_not_refused_for_todays_reading_of_its_table(tmp_path):
    """In its order of time, the shuffled table no longer has the stored fingerprint."""
    table = (
        gs.example().sample(fraction=1, shuffle=True, seed=0).with_columns(wet=pl.col("precipitation") > 0)
    )
    stored = shutil.copytree(FOLDER / "checkpoint-format-1", tmp_path / "stored")
    for _ in range(2):
        assert gs.screen(table, n_resamples=19, checkpoint=stored).equals(gs.screen(table, n_resamples=19))
