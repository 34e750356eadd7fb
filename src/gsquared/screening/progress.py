"""Progress with the time remaining: a bar on a terminal, or a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from gsquared.numerics.meter import Meter, running_meter
from gsquared.screening.remaining import Stage
from gsquared.system.signals import tidied

_TICK_SECONDS, _BAR_AFTER_SECONDS, _LOG_AFTER_SECONDS, _LOG_EVERY_SECONDS = 0.1, 1.0, 1.5, 30.0


@contextmanager
def shown_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Short work shows nothing. A thread of its own draws it, since one task can outlast any patience."""
    meter, clock, ended = Meter(), _WorkClock(), threading.Event()
    stage = Stage("Preparing", 0, meter, 0.0)
    console = Console(stderr=True)
    display = _Bar(console) if console.is_terminal or console.is_jupyter else _Log()

    def report(name: str, done: int, total: int) -> None:
        nonlocal stage
        if done >= total:
            stage = Stage("Finishing", 0, meter, clock.now())
        elif done:
            stage.finished(done, clock.now())
        else:
            stage = Stage(name, total, meter, clock.now())

    def tick() -> None:
        while not ended.wait(_TICK_SECONDS):
            display.show(stage, clock.now())

    ticker = threading.Thread(target=tick, daemon=True)

    def close() -> None:
        ended.set()
        ticker.join(1)
        display.close()

    with ExitStack() as stack:
        stack.callback(running_meter.reset, running_meter.set(meter))
        stack.enter_context(event.install_listener("numba:compile", clock))
        ticker.start()
        stack.enter_context(tidied(close))  # a bar hides the cursor
        yield report


class _WorkClock(event.Listener):
    """It stands still during compiling, which says nothing of the pace to come, and tells the user why."""

    told = False

    def __init__(self) -> None:
        self._zero = time.monotonic()
        self._depth = 0
        self._stopped_at: float | None = None

    def now(self) -> float:
        return self._stopped_at or time.monotonic() - self._zero

    def on_start(self, event: Any) -> None:
        self._depth += 1
        self._stopped_at = self.now()
        if not self.told:
            _WorkClock.told = True
            print(
                "Compiling for this processor. That takes some seconds, the first time only.", file=sys.stderr
            )

    def on_end(self, event: Any) -> None:
        self._depth = max(self._depth - 1, 0)
        if not self._depth:
            self._zero, self._stopped_at = time.monotonic() - self.now(), None


class _Bar:
    def __init__(self, console: Console) -> None:
        name, when = (
            TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[when]}")
        )
        self._bar = Progress(
            *(name, BarColumn(), TaskProgressColumn(), when),
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=1, when="")

    def show(self, stage: Stage, now: float) -> None:
        left = stage.seconds_left(now)
        if now >= _BAR_AFTER_SECONDS:
            share = self._bar.tasks[0].completed if left is None else stage.share_done(now, left)
            self._bar.update(
                self._task, description=stage.name, completed=share, when=_when(stage, now, left)
            )
            self._bar.start()
            self._bar.refresh()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


class _Log:
    def __init__(self) -> None:
        self._due = _LOG_AFTER_SECONDS

    def show(self, stage: Stage, now: float) -> None:
        left = stage.seconds_left(now)
        if now >= self._due and (left is None or left >= 1):
            share = "" if left is None else f"{stage.share_done(now, left):.0%} done, "
            print(f"{stage.name}: {share}{_when(stage, now, left)}", file=sys.stderr)
            # The first estimates are the roughest, so they are soon replaced.
            self._due = min(3 * now, now + _LOG_EVERY_SECONDS)

    def close(self) -> None:
        pass


def _when(stage: Stage, now: float, left: float | None) -> str:
    if left is None:
        return f"{timedelta(seconds=round(now - stage.started))} so far"
    return f"about {timedelta(seconds=round(left))} left"
