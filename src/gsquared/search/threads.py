"""A search shares large arrays between many short steps, so it runs on this machine's threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from gsquared.numerics.blas import on_one_blas_thread
from gsquared.screening.executors import Threads
from gsquared.screening.runner import Runner

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_threads(function: Callable[[Task], Result], tasks: Iterable[Task], runner: Runner) -> Iterator[Result]:
    threads = runner.executor if isinstance(runner.executor, Threads) else Threads(1)
    return threads.map(lambda limited, task: limited(task), on_one_blas_thread(function), tasks)


def as_stage(
    stage: str, function: Callable[[Task], Result], tasks: Sequence[Task], runner: Runner
) -> Iterator[Result]:
    """The same, with progress."""
    if tasks:
        runner.report(stage, 0, len(tasks))
        for done, result in enumerate(in_threads(function, tasks, runner), 1):
            runner.report(stage, done, len(tasks))
            yield result
