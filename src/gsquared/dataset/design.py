"""What is known of the rows."""

from dataclasses import dataclass, replace

import numpy as np

from gsquared.measures.block import Block
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import codes_of
from gsquared.tables.table import Column, Kind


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
    covariates: Floats | None = None  # (covariates, rows), with none missing
    covariate_columns: tuple[Column, ...] = ()

    def covariate_block(self) -> Block | None:
        """The covariates, and then the strata as one more."""
        parts = [part for part in (self.covariates, self.strata) if part is not None]
        if not parts:
            return None
        categorical = [column.kind is Kind.CATEGORY for column in self.covariate_columns] + [True] * (
            self.strata is not None
        )
        return Block(
            np.vstack(parts, dtype=np.float64), np.arange(len(categorical) + 1), np.array(categorical)
        )

    def series_of_rows(self, n_rows: int) -> tuple[Ints, Ints]:
        """Each row's subject, and a time that only rises within it."""
        subject = np.zeros(n_rows, np.int64) if self.subject is None else self.subject
        return subject, np.arange(n_rows) if self.time is None or self.times_repeat else self.time

    def on_rows(self, kept: Ints) -> "Design":
        strata, subject, time = (
            None if codes is None else codes[kept] for codes in (self.strata, self.subject, self.time)
        )
        covariates = None if self.covariates is None else self.covariates.take(kept, axis=1)
        return replace(
            self,
            covariates=covariates,
            strata=strata,
            subject=None if subject is None else codes_of(subject),
            time=time,
        )

    @property
    def times_repeat(self) -> bool:
        """Whether a subject, or the table if it has none, has several rows at one time."""
        if self.time is None:
            return False
        same = self.time[1:] == self.time[:-1]
        return bool((same if self.subject is None else same & (self.subject[1:] == self.subject[:-1])).any())

    def lagged_rows(self, n_rows: int, lag: int) -> Ints:
        """For each row, the same subject's row this many steps later, or -1."""
        subject, step = self.series_of_rows(n_rows)
        key = step + subject * (int(step.max()) + abs(lag) + 1)
        gapless = key[-1] - key[0] == n_rows - 1
        later = (np.arange(lag, n_rows + lag) if gapless else key.searchsorted(key + lag)).clip(0, n_rows - 1)
        return np.where(key[later] == key + lag, later, -1)


UNDECLARED, INDEPENDENT_ROWS = Design(), Design(independent=True)
