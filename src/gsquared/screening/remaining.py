"""The time that a stage has left, from the pairs that it has finished and the work under way."""

from gsquared.numerics.meter import Meter

_STALE_SECONDS = 2.0


class Stage:
    def __init__(self, name: str, total: int, meter: Meter, now: float) -> None:
        self.name, self.total, self.started = name, total, now
        self._meter, self._spent_before = meter, meter.spent
        # How much was done, and how long after the start that was first seen.
        self._pairs = self._work = 0.0, 0.0

    def finished(self, pairs: int, now: float) -> None:
        self._pairs = pairs, now - self.started

    def seconds_left(self, now: float) -> float | None:
        """None where there is nothing to go on."""
        elapsed = now - self.started
        if (spent := self._meter.spent - self._spent_before) > self._work[0]:
            self._work = spent, elapsed
        (pairs, pairs_at), (spent, spent_at) = self._pairs, self._work
        # Until the first step ends, the measure's own estimate of its cost must serve.
        pace = spent_at / spent if spent else 1e-9
        end = spent_at + pace * self._meter.left(0 if pairs else self.total)
        if pairs:
            end = max(end, pairs_at * self.total / pairs)
        overdue = end < elapsed + 1 and elapsed > max(pairs_at, spent_at) + _STALE_SECONDS
        return None if overdue else max(end - elapsed, 0)

    def share_done(self, now: float, seconds_left: float) -> float:
        elapsed = now - self.started
        return self._pairs[0] / self.total if self._pairs[0] else elapsed / (elapsed + seconds_left or 1)
