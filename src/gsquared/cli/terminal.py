"""What the terminal shows: notes, progress and tables. Users' text is never read as markup."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from numba.core import event
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table as Grid
from rich.text import Text

from gsquared.api.layout import remarks
from gsquared.tables.names import printable
from gsquared.tables.table import Table

Result = TypeVar("Result")

_QUIET_SECONDS = 1.0
_LOG_EVERY_SECONDS = 10.0


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def note_table(table: Table) -> None:
    for remark in remarks(table):
        note(remark)


def interruptibly(work: Callable[[], Result]) -> Result:
    """Run `work` on another thread, leaving this one free to hear Ctrl-C during a kernel or a compilation."""
    pool = ThreadPoolExecutor(1)
    try:
        with event.install_listener("numba:compile", _CompileNotice()):
            return pool.submit(work).result()
    finally:
        pool.shutdown(wait=False)


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said:
            self.said = True
            note("Compiling for this processor. That takes some seconds, the first time only.")

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, or a line now and then in a log. Short work shows nothing."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(*columns, TextColumn("left"), console=console, transient=True)
    task = bar.add_task("")
    due = time.monotonic() + _QUIET_SECONDS * (1 if console.is_terminal else 3)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if not done:
            bar.reset(task, total=total, description=stage)
        bar.update(task, completed=done)
        if time.monotonic() < due:
            return
        if console.is_terminal:
            bar.start()
        elif left := bar.tasks[0].time_remaining:
            note(f"{stage}: {done / total:.0%} done, about {left:,.0f} s left")
            due = time.monotonic() + _LOG_EVERY_SECONDS

    try:
        yield report
    finally:
        if console.is_terminal:
            bar.stop()


def shown(name: str, value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return (
            f"{value:.2g}"
            if name in ("pvalue", "qvalue") or (0 < abs(value) < 1e-3 and name == "statistic")
            else f"{value:.3f}"
        )
    return printable(str(value))


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], wrapped: Sequence[str]) -> None:
    """Print a table. The columns named in `wrapped` hold text that may take several lines."""
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        if name in wrapped:
            grid.add_column(Text(name), overflow="fold")
        else:
            grid.add_column(Text(name), justify="right", no_wrap=True)
    for row in rows:
        grid.add_row(*(Text(shown(name, value)) for name, value in zip(header, row, strict=True)))
    Console().print(grid)
