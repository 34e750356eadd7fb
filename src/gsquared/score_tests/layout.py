"""Where each row's features lie in the arrays that are multiplied."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gsquared.numerics.arrays import Floats, Ints, Singles
from gsquared.numerics.groups import edges_of
from gsquared.numerics.lazy import lazy
from gsquared.numerics.simd import SINGLE_LANES

_STRETCH = 1024  # rows that all of a tile's pairs go through together, while those rows are in the cache


@dataclass(frozen=True)
class Layout:
    """Gaps in time, and a margin as wide as the longest lag, hold zeros. So a lag is only an offset."""

    position: Ints  # of each row
    spans: Ints  # (runs, 2): the stretches to sum over, in whole vectors
    length: int
    step: int  # between one time and the next
    n_clusters: int = 0  # if not 0, each lane of a span is one cluster

    @classmethod
    def end_to_end(cls, slot: Ints, edges: Ints, margin: int) -> "Layout":
        """Rows `edges[i]` to `edges[i + 1]` are one series, at these time steps."""
        offsets, lengths = _offsets(slot, edges)
        ends = (lengths + margin).cumsum()
        stop = margin + _whole_vectors(int(ends[-1]) - margin)
        position = np.repeat(ends - lengths, np.diff(edges)) + offsets
        return cls(position, np.array([[margin, stop]]), _whole_vectors(stop + margin), 1)

    @classmethod
    def side_by_side(cls, slot: Ints, edges: Ints, margin: int) -> "Layout":
        """Each series in a lane of its own, beside others of about its length."""
        offsets, lengths = _offsets(slot, edges)
        by_length = (-lengths).argsort(kind="stable")
        run, lane = np.divmod(by_length.argsort(), SINGLE_LANES)
        longest = lengths[by_length[::SINGLE_LANES]]
        ends = (longest + margin).cumsum()
        spans = np.column_stack([ends - longest, ends]) * SINGLE_LANES
        position = np.repeat(spans[run, 0] + lane, np.diff(edges)) + offsets * SINGLE_LANES
        return cls(position, spans, int(ends[-1] + margin) * SINGLE_LANES, SINGLE_LANES, len(lengths))

    @lazy
    def stretches(self) -> tuple[Ints, Ints]:
        """Spans, and the edges of runs of them that are about a stretch long. A cluster is never cut."""
        if self.n_clusters:
            return self.spans, edges_of(self.spans[:, 0] // _STRETCH)
        return stretches_of(*self.spans[0].tolist())

    def place(self, features: Floats, rows: Ints | slice, into: Singles, chosen: Ints | None = None) -> None:
        """Write (rows, features), the chosen or else the first, into a zeroed (features, length)."""
        positions, own = (
            self.position[rows],
            features.T[: len(into)] if chosen is None else features.T[chosen],
        )
        first, stop = positions[0], positions[-1] + 1
        unbroken = not self.n_clusters and stop - first == len(positions)
        into[:, slice(first, stop) if unbroken else positions] = own


@lru_cache(maxsize=16)
def stretches_of(start: int, stop: int) -> tuple[Ints, Ints]:
    """As `Layout.stretches`, for one span."""
    spans = np.array([(first, min(first + _STRETCH, stop)) for first in range(start, stop, _STRETCH)])
    return spans, np.arange(len(spans) + 1)


def _offsets(slot: Ints, edges: Ints) -> tuple[Ints, Ints]:
    offsets = slot - np.repeat(slot[edges[:-1]], np.diff(edges))
    return offsets, offsets[edges[1:] - 1] + 1


def _whole_vectors(count: int) -> int:
    return -(-count // SINGLE_LANES) * SINGLE_LANES
