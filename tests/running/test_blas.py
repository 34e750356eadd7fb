import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)
from threadpoolctl import threadpool_info, threadpool_limits

import gsquared as gs
from gsquared.numerics import blas
from gsquared.numerics.blas import one_blas_thread


def counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture
def three_threads():
    with threadpool_limits(3, "blas"):
        if counts() != {3}:
            pytest.skip("this BLAS has no threads to limit")
        yield


def test_the_limit_holds_until_the_last_thread_leaves(three_threads):
    entered, may_leave = threading.Event(), threading.Event()

    def stay():
        with one_blas_thread():
            entered.set()
            assert may_leave.wait(30)
            return counts()

    with ThreadPoolExecutor(1) as pool:
        with one_blas_thread(), one_blas_thread():
            staying = pool.submit(stay)
            assert entered.wait(30)
        may_leave.set()
        assert staying.result() == {1}
        assert counts() == {3}


def test_a_library_with_a_limit_for_each_thread_is_restored_in_each(monkeypatch):
    class Library(threading.local):
        filepath, count = "like MKL", 4

        def get_num_threads(self):
            return self.count

        def set_num_threads(self, count):
            self.count = count

    library, both = Library(), threading.Barrier(2, timeout=30)
    monkeypatch.setattr(blas._Limits, "_loaded", lambda self: [library])

    def work(_):
        with one_blas_thread():
            both.wait()
            inside = library.count
        return inside, library.count

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, range(2))) == [(1, 4)] * 2


def test_results_do_not_depend_on_the_threads_of_blas(three_threads, rng):
    x, y = rng.normal(size=(2, 30_000, 3))

    def results():
        scores = [gs.score(x, y[:, 0], measure) for measure in ("adaptive", "ace", "rdc")]
        return *scores, gs.segmented_regression(x[:, 0], y[:, 0], segments=2, continuous=True).r2

    found = results()
    assert counts() == {3}
    with threadpool_limits(1, "blas"):
        assert found == results()


def test_a_users_measure_has_one_thread_of_blas(three_threads, rng):
    seen = set()

    def correlation(x, y):
        seen.update(counts())
        return np.corrcoef(x, y)[0, 1]

    class Product(gs.Measure):
        def prepare(self, block):
            seen.update(counts())
            return block.values

        def evaluate(self, values, pairs, orders):
            return np.array([[correlation(*values)]])

    gs.score(*rng.normal(size=(2, 20)), Product)
    measure = gs.FunctionMeasure(correlation, symmetric=True, signed=True)
    gs.screen(rng.normal(size=(20, 2)), measure=measure, n_resamples=1, n_jobs=2)
    gs.score(*rng.normal(size=(2, 20)), measure)
    assert seen == {1} and counts() == {3}
