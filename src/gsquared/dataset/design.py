"""What is known of the rows."""

from dataclasses import dataclass

from gsquared.numerics.arrays import Flags, Ints


@dataclass(frozen=True, eq=False)
class Design:
    strata: Ints | None = None  # a code for each row

    def on_rows(self, kept: Flags) -> "Design":
        return self if self.strata is None else Design(self.strata[kept])


INDEPENDENT_ROWS = Design()
