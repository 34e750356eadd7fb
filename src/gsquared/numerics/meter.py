"""How far tasks have come before any has finished. Work is counted in the measures' own nanoseconds."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Account:
    """One running task."""

    pairs: int
    expected: float
    spent: float = 0.0


class Meter:
    def __init__(self) -> None:
        self.spent = 0.0
        self.accounts: set[Account] = set()
        self.lock = threading.Lock()

    def left(self, pairs: int = 0) -> float:
        """The work left in the running tasks; or in this many pairs, if the rest are like theirs."""
        accounts = self.accounts.copy()
        scale = max(pairs / (sum(account.pairs for account in accounts) or pairs or 1), 1)
        return max(sum(account.expected * scale - account.spent for account in accounts), 0)


running_meter: ContextVar[Meter | None] = ContextVar("running_meter", default=None)
_account: ContextVar[Account | None] = ContextVar("account", default=None)


class metered:
    """The context of a task. The forecast is made only if someone is watching."""

    def __init__(self, forecast: Callable[[], float], pairs: int = 0) -> None:
        self._meter = running_meter.get()
        if self._meter:
            self._account = Account(pairs, forecast())

    def __enter__(self) -> None:
        if self._meter:
            self._meter.accounts.add(self._account)
            self._token = _account.set(self._account)

    def __exit__(self, *error: Any) -> None:
        if self._meter:
            self._meter.accounts.discard(self._account)
            _account.reset(self._token)


def expect(nanoseconds: float) -> None:
    """The task has this much ahead of it, whatever was forecast."""
    if account := _account.get():
        account.expected = max(account.expected, account.spent + nanoseconds)


def spend(nanoseconds: float) -> None:
    if meter := running_meter.get():
        with meter.lock:
            meter.spent += nanoseconds
            if account := _account.get():
                account.spent += nanoseconds
