"""Keeping the columns that were used last, for the tiles that follow."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence

from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.sharing import shared_map
from gsquared.score_tests.adjusted import AdjustedColumn


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # held while the column is made, so that only one thread makes it
        self.column: AdjustedColumn | None = None
        self.users = 0


class RecentColumns:
    """Adjusted columns, up to a number of bytes. None is dropped while a tile is gathering it."""

    def __init__(self, most_bytes: int) -> None:
        self._room, self._lock = most_bytes, threading.Lock()
        self._slots: OrderedDict[tuple[Hashable, int], _Slot] = OrderedDict()

    def get(
        self, kind: Hashable, numbers: Sequence[int], make: Callable[[int], AdjustedColumn], *, share: bool
    ) -> list[AdjustedColumn]:
        """With `share`, idle threads help to make those that are absent."""
        with self._lock:
            slots = {number: self._claim((kind, number)) for number in numbers}

        def fill(number: int, wait: bool = False) -> None:
            stop_if_asked()
            if (slot := slots[number]).lock.acquire(wait):
                try:
                    if slot.column is None:
                        self._keep(slot, make(number))
                finally:
                    slot.lock.release()

        try:
            absent = [number for number, slot in slots.items() if slot.column is None]
            if share:
                shared_map(fill, absent)
            # First those that no other thread has begun.
            for wait in False, True:
                for number in absent:
                    if slots[number].column is None:
                        fill(number, wait)
            return [slot.column for slot in slots.values() if slot.column is not None]
        finally:
            with self._lock:
                for slot in slots.values():
                    slot.users -= 1

    def _claim(self, key: tuple[Hashable, int]) -> _Slot:
        if (slot := self._slots.get(key)) is None:
            slot = self._slots[key] = _Slot()
        self._slots.move_to_end(key)
        slot.users += 1
        return slot

    def _keep(self, slot: _Slot, column: AdjustedColumn) -> None:
        with self._lock:
            slot.column, self._room = column, self._room - column.nbytes
            while self._room < 0 and (key := next((k for k, s in self._slots.items() if not s.users), None)):
                dropped = self._slots.pop(key).column
                self._room += 0 if dropped is None else dropped.nbytes
