"""Running tasks on a Dask cluster, whose workers may come and go."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from pkgutil import resolve_name
from typing import Any

from gsquared.screening.executors import TASKS_AHEAD, Result, Shared, Task
from gsquared.system.waiting import said_if_slow

_ATTEMPTS = 3
_CONNECT_SECONDS, _LOOK_EVERY_SECONDS, _POLL_SECONDS = 10, 1.0, 0.005
# An adaptive cluster grows only while it sees over five seconds of work for each thread.
_AHEAD_TO_GROW, _MOST_AHEAD_TO_GROW = 128, 1024
_RELEASE = "gsquared.screening.release:RELEASE"


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at this address, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "A cluster needs the dask extra: pip install '.[dask]' in gsquared's folder."
        ) from None
    with said_if_slow(f"Waiting for the scheduler at {address} to answer."):
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    with client:
        yield client


class Cluster:
    def __init__(self, client: Any) -> None:
        if not hasattr(client, "scatter"):
            raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}.")
        self._client, self._release = client, resolve_name(_RELEASE)
        # What was sent, and its future. Every stage of a job shares one table, which so travels once.
        self._sent: tuple[Any, Any] | None = None
        self._threads: dict[str, int] = {}  # of each worker whose release has been checked
        self._next_look = 0.0

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Result]:
        def submit(task: Task) -> tuple[Task, Any]:
            arguments = self._release, function, self._remote(shared), _Opaque(task)
            return task, self._client.submit(_call, *arguments, pure=False)

        # Dask cancels a task when its future is dropped, so nothing is left running after an error.
        waiting: deque[tuple[Task, Any]] = deque()
        tasks, losses = iter(tasks), 0
        while True:
            waiting.extend(map(submit, islice(tasks, max(self._ahead() - len(waiting), 0))))
            if not waiting:
                return
            if not (future := waiting[0][1]).done():
                time.sleep(_POLL_SECONDS)  # a timeout on `result` can fail inside Dask as it expires
                continue
            try:
                result = future.result()
            except CancelledError:  # the table was lost with the last worker that held it
                if (losses := losses + 1) == _ATTEMPTS:
                    raise ConnectionError(
                        "The cluster keeps losing the table. Its workers may need more memory."
                    ) from None
                waiting = deque(submit(task) if sent.cancelled() else (task, sent) for task, sent in waiting)
            except Exception:
                self._look_at_workers()  # another release would explain it
                raise
            else:
                waiting.popleft()
                losses = 0
                yield result

    def _ahead(self) -> int:
        """How many tasks to keep in flight, for the workers that there are now."""
        if time.monotonic() >= self._next_look:
            self._look_at_workers()
        threads = max(sum(self._threads.values()), 1)
        return max(TASKS_AHEAD * threads, min(_AHEAD_TO_GROW * threads, _MOST_AHEAD_TO_GROW))

    def _look_at_workers(self) -> None:
        threads = self._client.nthreads()
        if new := list(threads.keys() - self._threads.keys()):
            # The question needs only the standard library, so any worker can answer it.
            answers = self._client.run(resolve_name, _RELEASE, workers=new, on_error="return")
            for worker, answer in answers.items():
                if not isinstance(answer, OSError):  # it has left already
                    _require_release(self._release, answer, f"The worker {worker}")
        self._threads, self._next_look = threads, time.monotonic() + _LOOK_EVERY_SECONDS

    def _remote(self, shared: Any) -> Any:
        if self._sent is None or self._sent[0] is not shared or self._sent[1].status != "finished":
            # An adaptive cluster starts a worker only for a task, and keeps it while it holds the result.
            first_task = self._client.submit(int, pure=False)
            with said_if_slow("Waiting for the cluster to have a free worker. Ctrl-C gives up."):
                first_task.result()
            self._look_at_workers()
            with said_if_slow("Sending the table to the cluster."):
                self._sent = shared, self._client.scatter(_Opaque(shared), broadcast=True, hash=False)
        return self._sent[1]


class _Opaque:
    """Keeps Dask from taking tuples and dataclasses apart in search of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(release: str, function: Callable[..., Any], shared: _Opaque, task: _Opaque) -> Any:
    _require_release(release, resolve_name(_RELEASE), "A worker")  # it may have joined since the last look
    return function(shared.value, task.value)


def _require_release(wanted: str, found: object, who: str) -> None:
    if found != wanted:
        has = f"gsquared {found}" if isinstance(found, str) else "an older gsquared, or none"
        raise ValueError(
            f"{who} has {has}, and this is {wanted}. Install the same everywhere, and restart the workers."
        )
