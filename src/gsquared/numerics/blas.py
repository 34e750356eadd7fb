"""Holds BLAS to one thread. Its sums can depend on how many it has, and they would come on top of ours."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Enter it in each thread that calls BLAS. It nests, and threads may overlap."""
    limits = _limits
    own = limits.enter()
    try:
        yield
    finally:
        limits.leave(own)


def on_one_blas_thread(function: Function) -> Function:
    """The same as a decorator, which can be pickled along with a class from a notebook."""

    @wraps(function)
    def limited(*arguments: Any, **keywords: Any) -> Any:
        with one_blas_thread():
            return function(*arguments, **keywords)

    return cast(Function, limited)


Counts = list[tuple[Any, int]]  # libraries, and the numbers of threads to give back to them


class _Limits:
    """A library has one limit for the process, which the last to leave restores, or one for each thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = self._modules_seen = 0
        self._libraries: list[Any] = []
        self._per_thread: dict[str, bool] = {}
        self.shared: Counts = []

    def enter(self) -> Counts:
        own: Counts = []
        with self._lock:
            for library in self._loaded():
                if (count := library.get_num_threads() or 1) > 1:
                    _set_threads(library, 1)
                    (own if self._is_per_thread(library) else self.shared).append((library, count))
            self._inside += 1
        return own

    def leave(self, own: Counts) -> None:
        with self._lock:
            self._inside -= 1
            _restore(own)
            if not self._inside:
                _restore(self.shared)

    def _loaded(self) -> list[Any]:
        # The search takes milliseconds, and only an import can bring another library.
        if len(sys.modules) != self._modules_seen:
            from threadpoolctl import ThreadpoolController

            self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            self._modules_seen = len(sys.modules)
        return self._libraries

    def _is_per_thread(self, library: Any) -> bool:
        """Of a library just limited. It depends on its build and on threadpoolctl's version, so we look."""
        if library.filepath not in self._per_thread:
            seen = []
            other = threading.Thread(target=lambda: seen.append(library.get_num_threads()))
            other.start()
            other.join()
            self._per_thread[library.filepath] = seen != [1]
        return self._per_thread[library.filepath]


def _restore(counts: Counts) -> None:
    while counts:
        _set_threads(*counts.pop())


def _set_threads(library: Any, count: int) -> None:
    # Newer versions of threadpoolctl ignore every thread but the first that set OpenBLAS's limit.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


def _start_afresh() -> None:
    """A forked child has none of the threads that were inside, or that held the lock."""
    global _limits
    inherited, _limits = _limits.shared, _Limits()
    _limits.shared += inherited


_limits = _Limits()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
