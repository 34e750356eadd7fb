"""Running tasks on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from gsquared.screening.executors import TASKS_AHEAD, Result, Shared, Task, read_ahead

_ATTEMPTS = 3
_CONNECT_SECONDS = 10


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
    with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        yield client


class Cluster:
    def __init__(self, client: Any) -> None:
        if not hasattr(client, "scatter"):
            raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}.")
        self._client = client
        # What was sent, and its future. Every stage of a job shares one table, which so travels once.
        self._sent: tuple[Any, Any] | None = None

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Result]:
        def submit(task: Task) -> Any:
            return self._client.submit(_call, function, self._remote(shared), _Opaque(task), pure=False)

        self._client.wait_for_workers(1)
        ahead = TASKS_AHEAD * sum(self._client.nthreads().values())
        # Dask cancels a task when its future is dropped, so nothing is left running after an error.
        for task, future in read_ahead(((task, submit(task)) for task in tasks), ahead):
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    result = future.result()
                    break
                except CancelledError:  # the table was lost with the last worker that held it
                    if not attempts_left:
                        raise
                    future = submit(task)
            yield result

    def _remote(self, shared: Any) -> Any:
        if self._sent is None or self._sent[0] is not shared or self._sent[1].status != "finished":
            self._client.wait_for_workers(1)
            self._sent = shared, self._client.scatter(_Opaque(shared), broadcast=True, hash=False)
        return self._sent[1]


class _Opaque:
    """Keeps Dask from taking tuples and dataclasses apart in search of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(function: Callable[..., Any], shared: _Opaque, task: _Opaque) -> Any:
    return function(shared.value, task.value)
