"""How many permutations to spend. It follows from the size of the job, never from a clock."""

import secrets
from dataclasses import dataclass, field, replace

from gsquared.measures.protocol import Measure

_FIRST_PASS_NANOSECONDS = 1e8  # for all the pairs together
_DEEPEST_NANOSECONDS = 2e9  # for one null distribution
LEAST_DRAWS, _MOST_FIRST_DRAWS, _MOST_DRAWS = 256, 10_000, 2**20


@dataclass(frozen=True)
class PermutationBudget:
    pairs: int  # in the whole job
    rows: int  # in the whole table
    wanted_draws: int = 0  # raised for the few pairs that a first pass left unsettled
    # Tells this job's shared null from those of others.
    job: int = field(default_factory=lambda: secrets.randbits(64))

    def draws(self, measure: Measure, rows: int, width: int) -> int:
        """The most permutations for a null distribution that serves only a few pairs."""
        cost = measure.work(rows, width)
        first = min(_FIRST_PASS_NANOSECONDS / (cost * self.pairs), _MOST_FIRST_DRAWS)
        deeper = min(self.wanted_draws, _DEEPEST_NANOSECONDS / cost, _MOST_DRAWS)
        return int(max(first, deeper, LEAST_DRAWS))

    def shared_draws(self, measure: Measure) -> int:
        """The permutations for the null distribution of all complete, untied pairs."""
        cheap = min(_FIRST_PASS_NANOSECONDS / measure.nanoseconds(self.rows), 2 * _MOST_FIRST_DRAWS)
        return int(max(cheap, min(self.pairs / 4, _MOST_DRAWS), 1000, self.draws(measure, self.rows, 1)))

    def hits(self, measure: Measure, rows: int, width: int) -> int:
        """A pair stops once this many permutations match it. Its p-value's relative error is 1/sqrt(hits)."""
        return max(replace(self, wanted_draws=0).draws(measure, rows, width) // 25, 10)
