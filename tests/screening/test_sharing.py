import itertools
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gsquared as gs
from gsquared.dataset.tile import Tile
from gsquared.measures.block import Block
from gsquared.numerics.sharing import running_pool, shared_map
from gsquared.screening.executors import Threads
from gsquared.screening.tiles import Tiling, regrouped


def test_idle_threads_help_a_lone_task():
    everyone = threading.Barrier(3, timeout=30)

    def task(shared, parts):
        return sorted(shared_map(lambda _: everyone.wait(), parts))

    assert list(Threads(3).map(task, None, [range(3)])) == [[0, 1, 2]]


@pytest.mark.parametrize("executor", [Threads(1), Threads(2), Threads(5, most_at_once=1)])
def test_nested_parts_come_back_in_order_and_errors_reach_the_caller(executor):
    def task(top, first):
        return shared_map(lambda a: shared_map(lambda b: top // (a * b), range(1, 4)), range(first, 5))

    expected = [[[60 // (a * b) for b in range(1, 4)] for a in range(first, 5)] for first in range(1, 5)]
    assert list(executor.map(task, 60, range(1, 5))) == expected
    with pytest.raises(ZeroDivisionError):
        list(executor.map(task, 60, [1, -2]))


def test_parts_that_nobody_took_keep_no_memory():
    def task():
        array = np.zeros(3)
        alive = weakref.ref(array)
        shared_map(array.item, range(3))
        del array
        return alive() is None

    # The one thread is busy with the task itself, so the offers stay in its queue.
    with ThreadPoolExecutor(1, initializer=lambda: running_pool.set(pool)) as pool:
        assert pool.submit(task).result()


def test_threads_do_not_change_a_test_or_a_shared_null(rng, monkeypatch):
    monkeypatch.setattr("gsquared.inference.permutation._PART_NANOSECONDS", 1e5)
    table = rng.normal(size=(60, 10))
    tests = [gs.independence_test(*table.T[:2], "dcor", n_jobs=threads) for threads in (1, 3)]
    screens = [gs.screen(table, measure="hoeffding", n_jobs=threads) for threads in (1, 3)]
    assert tests[0] == tests[1] and screens[0].equals(screens[1])


@pytest.mark.parametrize("at_once", [30, 10_000])
def test_regrouping_keeps_every_pair_and_sorts_by_rows(at_once, rng, monkeypatch):
    monkeypatch.setattr("gsquared.screening.tiles._REGROUPED_PAIRS", at_once)
    values = np.where(rng.random((17, 300)) < rng.random((17, 1)), np.nan, 0)
    tiling = Tiling(Tile(range(17), range(17)), 4, 4)
    parts = list(regrouped(Block.of_columns(values), map(Tile.pairs, tiling)))
    assert [part.size for part in parts] == [tile.size for tile in tiling]
    assert sorted(zip(*np.hstack(parts), strict=True)) == list(itertools.combinations(range(17), 2))
    for part in parts:
        assert (np.diff(np.isnan(values[part.x] + values[part.y]).sum(axis=1)) >= 0).all()
