"""A forked process inherits Polars' thread pools without their threads, and would wait on them for ever."""

import os
import sys

_POOL_THREADS = r"polars-\d|rayon-|async-executor|tokio-"
_pools_started = _pools_lost = False


def refuse_if_polars_would_hang() -> None:
    if _pools_lost:
        raise RuntimeError(
            "This process was forked from one that had used Polars, so reading or writing a table here would "
            'hang. Start the processes with multiprocessing.get_context("spawn"), or use threads.'
        )


def watch_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_look_for_pools, after_in_child=_lose_pools)


def _look_for_pools() -> None:
    """Polars starts them on first use, so a parent that has only imported it does no harm."""
    global _pools_started
    if _pools_started or "polars" not in sys.modules:
        return
    import re
    from contextlib import suppress
    from pathlib import Path

    threads = Path("/proc/self/task")
    _pools_started = not threads.is_dir()  # only Linux shows them
    for name in threads.glob("*/comm"):
        with suppress(OSError):  # the thread has just ended
            _pools_started |= bool(re.match(_POOL_THREADS, name.read_text(errors="replace")))


def _lose_pools() -> None:
    global _pools_lost
    _pools_lost = _pools_started
