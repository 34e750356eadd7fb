"""Running tasks on a pool of threads. Kernels release the GIL, so they run side by side."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from gsquared.measures.options import require_count
from gsquared.numerics.interrupt import stop_signal

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use."""
    if n_jobs is None or n_jobs == -1:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    require_count("n_jobs, unless it is None or -1 for every core,", n_jobs)
    return n_jobs


def map_on_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Results in the order of the tasks. An error, or Ctrl-C, reaches the caller and stops the rest."""
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if threads == 1 or len(first) < 2:
        yield from map(function, chain(first, tasks))
        return
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=stop_signal.set, initargs=(stop,))
    running: deque[Future[Result]] = deque()
    try:
        for task in chain(first, tasks):
            running.append(pool.submit(function, task))
            if len(running) > 8 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        stop.set()
        pool.shutdown(wait=not running, cancel_futures=True)
