"""What runs tasks: a pool of threads here, or a Dask cluster in `cluster.py`."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Protocol, TypeVar

from gsquared.numerics.interrupt import stop_signal
from gsquared.numerics.meter import running_meter
from gsquared.numerics.sharing import running_pool
from gsquared.system.waiting import awaited

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

TASKS_AHEAD = 8  # for each thread


class Executor(Protocol):
    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Yield `function(shared, task)` in the order of the tasks, taking up only a few at a time.

        An error, or Ctrl-C, reaches the caller and stops the rest.
        """


@dataclass(frozen=True)
class Threads:
    """Kernels release the GIL, so ordinary threads run them side by side."""

    count: int
    most_at_once: int = sys.maxsize  # for tasks that take much memory. The other threads help them

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Result]:
        if self.count == 1:
            yield from map(partial(function, shared), tasks)
            return
        stop, meter = threading.Event(), running_meter.get()

        def enlist() -> None:
            stop_signal.set(stop)
            running_pool.set(pool)
            running_meter.set(meter)

        pool = ThreadPoolExecutor(self.count, initializer=enlist)
        try:
            tasks = iter(tasks)
            if len(first := list(islice(tasks, 2))) == 1:
                # No thread starts unless the task offers parts of itself.
                here = copy_context()
                here.run(enlist)
                yield here.run(function, shared, first[0])
            else:
                submitted = (pool.submit(function, shared, task) for task in chain(first, tasks))
                for future in read_ahead(submitted, min(TASKS_AHEAD * self.count, self.most_at_once - 1)):
                    yield awaited(future)
            pool.shutdown()
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)


def read_ahead(items: Iterable[Result], count: int) -> Iterator[Result]:
    """The same items, each yielded only once `count` later ones have been produced."""
    waiting: deque[Result] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()
