"""Lets long work stop between kernel calls, which cannot themselves be interrupted."""

import threading
from concurrent.futures import CancelledError
from contextvars import ContextVar

stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


def stop_if_asked() -> None:
    signal = stop_signal.get()
    if signal is not None and signal.is_set():
        raise CancelledError
