"""Clusters that start empty, grow, shrink, or run another release."""

import logging
import threading
from contextlib import contextmanager

import pytest

import gsquared as gs
from gsquared.screening import cluster as cluster_module
from gsquared.screening.cluster import Cluster

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings("ignore")
EVERYONE = threading.Event()
SEEN = set()


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("gsquared.system.waiting._PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(cluster_module, "_LOOK_EVERY_SECONDS", 0.02)


@contextmanager
def started(workers, processes=False):
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=processes,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield cluster, client


def test_an_adaptive_cluster_that_starts_empty_scales_up(rng):
    table = rng.normal(size=(30, 4))
    with started(0) as (cluster, client):
        cluster.adapt(minimum=0, maximum=1, interval="20ms", wait_count=20)
        assert gs.screen(table, client=client).equals(gs.screen(table))


def test_an_empty_cluster_says_what_it_waits_for_even_midway(caplog):
    class StartingAWorker(logging.Handler):
        def emit(self, record):
            if "free worker" in record.getMessage():
                cluster.scale(1)

    with started(0) as (cluster, client):
        logging.getLogger("gsquared").addHandler(handler := StartingAWorker())
        try:
            results = Cluster(client).map(pow, 2, range(130))
            first = next(results)
            cluster.sync(next(iter(cluster.workers.values())).close)
            cluster.scale(0)
            cluster.sync(cluster._correct_state)
            assert [first, *results] == [2**power for power in range(130)]
        finally:
            logging.getLogger("gsquared").removeHandler(handler)
    assert caplog.text.count("Waiting for the cluster to have a free worker") == 2


def wait_for_twelve(shared, task):
    SEEN.add(task)
    if len(SEEN) >= 12:
        EVERYONE.set()
    return EVERYONE.wait(30)


def test_workers_that_join_late_are_all_used(monkeypatch):
    monkeypatch.setattr(cluster_module, "_AHEAD_TO_GROW", 0)

    def tasks():
        yield 0
        cluster.new_spec["options"]["nthreads"] = 11
        cluster.scale(2)
        yield from range(1, 40)

    with started(1) as (cluster, client):
        assert all(Cluster(client).map(wait_for_twelve, None, tasks()))


def test_a_tasks_error_reaches_the_caller():
    def fail(shared, task):
        raise TimeoutError("mine")

    with started(1) as (_, client), pytest.raises(TimeoutError, match="mine"):
        list(Cluster(client).map(fail, None, [1]))


def test_workers_with_another_release_or_none_are_refused(rng):
    def pretend(release):
        from gsquared.screening import release as module

        module.RELEASE = release

    def uninstall():
        import sys

        sys.modules["gsquared.screening.release"] = None

    with started(1, processes=True) as (_, client):
        checked = Cluster(client)
        assert list(checked.map(pow, 2, [3])) == [8]
        client.run(pretend, "0.0.9")
        with pytest.raises(ValueError, match=r"A worker has gsquared 0\.0\.9"):
            list(checked.map(pow, 2, [3]))
        with pytest.raises(
            ValueError, match=rf"worker tcp.* has gsquared 0\.0\.9, and this is {gs.__version__}"
        ):
            gs.screen(rng.normal(size=(30, 4)), client=client)
        client.run(uninstall)
        with pytest.raises(ValueError, match="an older gsquared, or none"):
            gs.screen(rng.normal(size=(30, 4)), client=client)
