"""Waits that say what they are for, and that Ctrl-C can end."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

_PATIENCE_SECONDS = 2.0


@contextmanager
def said_if_slow(message: str) -> Iterator[None]:
    """As a logged warning, which reaches standard error unless the program sends it elsewhere."""
    timer = threading.Timer(_PATIENCE_SECONDS, logging.getLogger("gsquared").warning, [message])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def awaited(future: Future[Result]) -> Result:
    # Polars installs a signal handler under which a wait without a timeout would sleep through Ctrl-C.
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()
