"""Progress with the time remaining: a bar on a terminal, or a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_BAR_AFTER_SECONDS, _LOG_AFTER_SECONDS, _LOG_EVERY_SECONDS = 1.0, 3.0, 30.0


@contextmanager
def shown_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Short work shows nothing."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(*columns, TextColumn("left"), console=console, transient=True)
    task = bar.add_task("")
    due = time.monotonic() + (_BAR_AFTER_SECONDS if live else _LOG_AFTER_SECONDS)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if not done:
            bar.reset(task, total=total, description=stage)
        bar.update(task, completed=done)
        if time.monotonic() < due:
            return
        if live:
            bar.start()
        elif left := bar.tasks[0].time_remaining:
            print(f"{stage}: {done / total:.0%} done, about {timedelta(seconds=left)} left", file=sys.stderr)
            due = time.monotonic() + _LOG_EVERY_SECONDS

    try:
        yield report
    finally:
        if live:
            bar.stop()
