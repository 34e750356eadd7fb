"""Attributes that are worked out on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """Like `cached_property`, which in Python 3.11 makes the threads of all instances take turns."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self._function = function

    def __get__(self, instance: Any, owner: type) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        # If two threads work it out at once, both get the first one's.
        return instance.__dict__.setdefault(self._function.__name__, self._function(instance))
