"""Lets idle threads of the running pool take over parts of a long task."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextvars import ContextVar, copy_context
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

running_pool: ContextVar[Executor | None] = ContextVar("running_pool", default=None)


def shared_map(function: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """The caller does each part that no other thread has begun, so it never waits for a free one."""
    pool = running_pool.get()
    if pool is None or len(parts) < 2:
        return list(map(function, parts))
    errors: list[BaseException] = []

    # A cancelled offer stays in the pool's queue for a while, and must not keep the task's arrays alive.
    held = [function]

    def helped(part: Part) -> Result:
        try:
            return held[0](part)
        except BaseException as error:
            errors.append(error)
            raise

    # In the task's context, so that the work is counted as its own.
    offered = [pool.submit(copy_context().run, helped, part) for part in parts[1:]]
    try:
        own = {0: function(parts[0])}
        for number in range(len(offered), 0, -1):
            if errors:
                raise errors[0]
            if offered[number - 1].cancel():
                own[number] = function(parts[number])
        return [
            own[number] if number in own else offered[number - 1].result() for number in range(len(parts))
        ]
    finally:
        for future in offered:
            future.cancel()
        held.clear()
