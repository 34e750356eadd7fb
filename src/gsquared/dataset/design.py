"""What is known of the rows."""

from dataclasses import dataclass, replace

import numpy as np

from gsquared.numerics.arrays import Flags, Ints
from gsquared.numerics.groups import codes_of


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has a code for each row. The rows are in order of subject, and then of time."""

    strata: Ints | None = None
    subject: Ints | None = None
    time: Ints | None = None  # in steps from the first, so a gap in time is a gap in the codes
    independent: bool = False  # the user says that the order and repeats of rows mean nothing
    max_lag: int = 0
    subject_name: str | None = None
    time_names: tuple[str, ...] = ()

    def on_rows(self, kept: Flags | Ints) -> "Design":
        strata, subject, time = (
            None if codes is None else codes[kept] for codes in (self.strata, self.subject, self.time)
        )
        return replace(self, strata=strata, subject=None if subject is None else codes_of(subject), time=time)

    @property
    def times_repeat(self) -> bool:
        """Whether a subject, or the table if it has none, has several rows at one time."""
        if self.time is None:
            return False
        same = self.time[1:] == self.time[:-1]
        return bool((same if self.subject is None else same & (self.subject[1:] == self.subject[:-1])).any())

    def lagged_rows(self, n_rows: int, lag: int) -> Ints:
        """For each row, the same subject's row this many steps later, or -1."""
        key = np.arange(n_rows) if self.time is None else self.time
        if self.subject is not None:
            key = key + self.subject * (int(key.max()) + abs(lag) + 1)
        later = key.searchsorted(key + lag).clip(0, n_rows - 1)
        return np.where(key[later] == key + lag, later, -1)


UNDECLARED, INDEPENDENT_ROWS = Design(), Design(independent=True)
