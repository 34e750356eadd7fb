"""What is known of a list of pairs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gsquared.measures.block import Pairs
from gsquared.measures.protocol import MOST_NAMED, ColumnKinds
from gsquared.numerics.arrays import Codes, Flags, Floats, Ints, Rows
from gsquared.screening.tiles import bundles

# What may be said of a scored pair. Each is a bit of its `remarks`.
COPIES, GROUPS, REVERSED, THIN = 1, 2, 4, 8
REMARKS = {
    THIN: "thin evidence: it rests on a few rows",
    COPIES: "copied rows count once",
    GROUPS: "rows that share a value were tested as a group",
    REVERSED: "the direction reverses: without the covariates it runs the other way",
}
# Details that are no measure's own.
PARTIAL_CORRELATION, PAIRWISE = "partial correlation", "pairwise"


@dataclass(eq=False)
class PairScores:
    """Equally long arrays, with an entry for each pair. What has not been worked out is NaN."""

    x: Ints
    y: Ints
    n: Ints  # complete rows
    statistic: Floats
    reason: NDArray[np.object_]  # why it was not scored, or None
    culprit: Rows  # the variable that the reason is about, or -1
    pvalue: Floats
    method: Codes  # an index into METHODS
    unsettled_after: Rows  # the permutations so far, where more could lower the p-value much; otherwise 0
    plain_pvalue: Floats  # the p-value if the rows were independent
    remarks: Codes
    lag: Rows
    qvalue: Floats
    details: dict[str, NDArray[Any]]  # the measure's own columns, by name

    @classmethod
    def blank(cls, pairs: Pairs, details: ColumnKinds) -> "PairScores":
        size = pairs.size
        undefined = np.full(size, np.nan)
        return cls(
            x=pairs.x.copy(),
            y=pairs.y.copy(),
            n=np.zeros(size, np.int64),
            statistic=undefined,
            reason=np.empty(size, object),
            culprit=np.full(size, -1, np.int32),
            pvalue=undefined.copy(),
            method=np.zeros(size, np.uint8),
            unsettled_after=np.zeros(size, np.int32),
            plain_pvalue=undefined.copy(),
            remarks=np.zeros(size, np.uint8),
            lag=np.zeros(size, np.int32),
            qvalue=undefined.copy(),
            details=blank_columns(details, size),
        )

    @classmethod
    def joined(cls, parts: Sequence["PairScores"]) -> "PairScores":
        if len(parts) == 1:
            return parts[0]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
        details = {name: np.concatenate([part.details[name] for part in parts]) for name in parts[0].details}
        return cls(**arrays, details=details)

    def __len__(self) -> int:
        return len(self.x)

    def take(self, which: Ints | Flags | slice) -> "PairScores":
        if not isinstance(which, slice) and which.dtype == np.bool_:
            if which.all():
                return self
            which = np.flatnonzero(which)
        details = {name: column[which] for name, column in self.details.items()}
        return PairScores(**{name: getattr(self, name)[which] for name in ARRAYS}, details=details)

    def set_tests(self, positions: Ints, source: "PairScores") -> None:
        """Replace these pairs' p-values with those of the same pairs, tested again."""
        self.unsettled_after[positions] = source.unsettled_after
        # A user's measure may fail only on a later permutation, and the earlier test then stands.
        tested = ~np.isnan(source.pvalue)
        positions, source = positions[tested], source.take(tested)
        self.pvalue[positions], self.method[positions] = source.pvalue, source.method
        self.plain_pvalue[positions] = source.plain_pvalue

    @property
    def nbytes(self) -> int:
        return sum(
            array.nbytes for array in (*(getattr(self, name) for name in ARRAYS), *self.details.values())
        )

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.x, self.y)

    @property
    def identities(self) -> Ints:
        """One number for each pair."""
        return self.x << 32 | self.y

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.statistic)

    @property
    def unsettled(self) -> Flags:
        return self.unsettled_after > 0


ARRAYS = tuple(field.name for field in fields(PairScores) if field.name != "details")


def remarks_in_words(bits: int) -> str | None:
    return "; ".join(text for bit, text in REMARKS.items() if bits & bit) or None


def blank_columns(kinds: ColumnKinds, size: int) -> dict[str, NDArray[Any]]:
    def blank(kind: type | tuple[str, ...]) -> NDArray[Any]:
        if kind is list:
            return np.full((size, MOST_NAMED), -1, np.int32)
        return np.full(size, np.nan) if kind is float else np.zeros(size, np.uint8)

    return {name: blank(kind) for name, kind in kinds.items()}


def gathered(parts: Iterable[PairScores], least: int) -> Iterator[PairScores]:
    """The same pairs, in parts of at least this many except the last."""
    return map(PairScores.joined, bundles(parts, len, least))
