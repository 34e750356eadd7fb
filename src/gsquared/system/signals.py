"""Tidying up when the process is told to end, which runs no `finally` block."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

# From `kill` or a scheduler; a closed terminal; and Ctrl-Break on Windows.
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_chores: dict[object, Callable[[], object]] = {}


@contextmanager
def tidied(chore: Callable[[], object]) -> Iterator[None]:
    """Do the chore after the block, even if a signal ends the process in the middle of it."""
    with tidy_endings():
        _chores[key := object()] = chore
        try:
            yield
        finally:
            try:
                chore()
            finally:
                _chores.pop(key, None)


@contextmanager
def tidy_endings() -> Iterator[None]:
    """Only the main thread can take a signal. One that the program handles or ignores is left to it."""
    on_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDINGS if on_main and signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _end_by)
    try:
        yield
    finally:
        for number in taken:
            if signal.getsignal(number) is _end_by:
                signal.signal(number, signal.SIG_DFL)


def end_now(status: int) -> NoReturn:
    """A normal exit would wait for kernels that are still running."""
    _do_chores()
    os._exit(status)


def let_ctrl_c_end_waits() -> None:
    """Importing Polars has the system resume a read after Ctrl-C, so that Python never hears of it."""
    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)


def _end_by(number: int, frame: Any) -> None:
    _do_chores()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process outlives the signal


def _do_chores() -> None:
    for chore in reversed(list(_chores.values())):
        with suppress(Exception):
            chore()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_chores.clear)  # the files are the parent's
