"""Threads, tiles and refusals follow the job's limits, not the host's."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from polars.testing import assert_frame_equal

import gsquared as gs
from gsquared.dataset.tile import Tile
from gsquared.measures.block import Block, Pairs
from gsquared.measures.registry import get_measure
from gsquared.screening.pair_scores import PairScores
from gsquared.screening.runner import Runner, make_executor
from gsquared.screening.store import Store
from gsquared.screening.tiles import Tiling
from gsquared.system import resources
from gsquared.tables import limits

MB = 10**6
NO_LIMIT = 2**63 - 4096


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A host of 64 cores, whose control groups are described by a dict of files."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CONTROL_GROUPS", tmp_path)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def describe(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    resources._core_quotas.cache_clear()
    yield describe
    resources._core_quotas.cache_clear()


LAYOUTS = {
    "a container, version 2": {
        "membership": "0::/",
        "cpu.max": "250000 100000",
        "memory.max": 500 * MB,
        "memory.high": "max",
        "memory.current": 400 * MB,
        "memory.stat": f"anon {200 * MB}\nactive_file {50 * MB}\ninactive_file {150 * MB}",
    },
    "a container that shows its own group as the top, version 1": {
        "membership": "4:memory:/docker/a1\n2:cpu,cpuacct:/docker/a1\n1:name=systemd:/docker/a1",
        "cpu/cpu.cfs_quota_us": 300000,
        "cpu/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 500 * MB,
        "memory/memory.usage_in_bytes": 300 * MB,
        "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {100 * MB}",
    },
    "a job's limit above its task's group, version 2": {
        "membership": "0::/slurm/job_7/task_0",
        "slurm/job_7/task_0/cpu.max": "max 100000",
        "slurm/job_7/task_0/memory.max": "max",
        "slurm/job_7/cpu.max": "300000 100000",
        "slurm/job_7/memory.max": 900 * MB,
        "slurm/job_7/memory.high": 400 * MB,
        "slurm/job_7/memory.current": 100 * MB,
    },
    "the same, version 1": {
        "membership": "4:memory:/slurm/job_7/task_0\n2:cpu:/slurm\n0::/",
        "cpu/cpu.cfs_quota_us": -1,
        "cpu/cpu.cfs_period_us": 100000,
        "cpu/slurm/cpu.cfs_quota_us": 150000,
        "cpu/slurm/cpu.cfs_period_us": 50000,
        "memory/slurm/job_7/task_0/memory.limit_in_bytes": NO_LIMIT,
        "memory/slurm/job_7/memory.limit_in_bytes": 400 * MB,
        "memory/slurm/job_7/memory.usage_in_bytes": 100 * MB,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_control_groups_set_the_threads_and_the_refusals(layout, host, rng):
    host(LAYOUTS[layout])
    assert make_executor(None).count == 3 and make_executor(5).count == 5
    with pytest.raises(ValueError, match=r"needs about 800 MB of memory, and 300 MB is free"):
        gs.screen(rng.normal(size=(10, 2000)), progress=pytest.fail)


def test_without_limits_the_whole_host_is_used(host):
    assert make_executor(None).count == 64
    assert resources.available_memory() == pytest.approx(psutil.virtual_memory().available, rel=0.5)


@pytest.mark.parametrize(
    "variables",
    [
        {"CPUS_PER_TASK": "4", "CPUS_ON_NODE": "8", "MEM_PER_NODE": "{whole}"},
        {"CPUS_ON_NODE": "4", "MEM_PER_CPU": "{quarter}", "MEM_PER_NODE": ""},
    ],
)
def test_slurm_is_obeyed_where_it_enforces_nothing(variables, host, monkeypatch):
    megabytes = psutil.Process().memory_info().rss // 2**20 + 200
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value.format(whole=megabytes, quarter=megabytes // 4))
    assert make_executor(None).count == 4
    assert resources.available_memory() == pytest.approx(200 * 2**20, rel=0.1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_real_limit_on_this_process_gives_a_refusal_and_not_a_crash(rng):
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 500 * MB, before[1]))
    try:
        with pytest.raises(ValueError, match=r"needs about 1.8 GB of memory, and \d+ MB is free"):
            gs.screen(rng.normal(size=(10, 3000)))
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def test_tiles_shrink_only_when_they_must_and_as_many_run_as_fit(monkeypatch):
    block = Block.of_columns(np.broadcast_to(0.0, (64, 10**6)))

    def planned(free):
        monkeypatch.setattr(limits, "available_memory", lambda: free)
        tiling = Tiling.plan(Tile(range(64), range(64)), get_measure("g2"), block)
        return tiling.height, Runner(make_executor(8)).for_tiles(tiling, block).most_at_once

    assert planned(10**12) == (16, sys.maxsize)
    assert [planned(free * MB) for free in (10_000, 1000, 100)] == [(16, 3), (4, 1), (1, 1)]
    with pytest.raises(ValueError, match="Scoring 1,000,000 rows needs about 64 MB"):
        planned(60 * MB)


def test_a_screen_short_of_memory_spills_to_disk_and_gives_the_same(rng, monkeypatch):
    table, written = rng.normal(size=(200, 40)), []
    expected = gs.screen(table, measure="spearman", top=5)
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(limits, "available_memory", lambda: 100_000)
    assert_frame_equal(gs.screen(table, measure="spearman", top=5), expected)
    monkeypatch.setattr("gsquared.screening.store._write", lambda tile, path: written.append(tile.number))
    monkeypatch.setattr(limits, "available_memory", lambda: 3 * scores.nbytes)
    scores = PairScores.blank(Pairs.consecutive(100), {})
    with Store() as store:
        for number in range(3):
            store.add(SimpleNamespace(number=number, scores=scores))
    assert written == [1, 2]
