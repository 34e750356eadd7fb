"""The ways in which two columns can be compared when their rows are not independent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import fft

from gsquared.numerics.arrays import Floats, Ints, Singles
from gsquared.numerics.groups import edges_of, group_means, remove_group_means
from gsquared.numerics.lazy import lazy
from gsquared.numerics.simd import SINGLE_LANES
from gsquared.score_tests.features import orthonormalise
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.whitening import fit_autoregressions, whiten

_SWEEPS = 3  # of removing subjects' and times' means in turn, which one sweep settles in a balanced panel
_FEWEST_IN_STRETCH = 20


class Comparison(ABC):
    serial: bool
    max_lag: int

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @abstractmethod
    def adjust(self, features: Floats, rows: Ints) -> tuple[Floats, Ints, int]:
        """Take the features of a column's own rows, and perhaps overwrite them.

        Return them adjusted and orthonormal, their rows in the layout, and the degrees of freedom used up.
        """

    @property
    def guard_shape(self) -> tuple[int, int]:
        """How many guards a feature has, and their length."""
        return 0, 0

    def guards(self, values: Singles, n_rows: int) -> Singles:
        return np.empty((0, len(values), 0), np.float32)


@dataclass(frozen=True, eq=False)
class Within(Comparison):
    """Changes within each subject, or along a single series. Rows are in order of subject and then time."""

    subject: Ints
    step: Ints  # each row's time, in steps
    serial: bool = True  # remove what a subject's past predicts
    shared_times: Ints | None = None  # each row's time, to remove each time's mean over the subjects
    clustered: bool = False  # allow for any dependence within a subject, at a cost in power if they are few
    max_lag: int = 0

    @lazy
    def layout(self) -> Layout:
        arrange = Layout.side_by_side if self.clustered else Layout.end_to_end
        return arrange(self.step, edges_of(self.subject), self.max_lag)

    def adjust(self, features: Floats, rows: Ints) -> tuple[Floats, Ints, int]:
        subject, used = self.subject[rows], 0
        edges = edges_of(subject)
        for _ in range(1 if self.shared_times is None else _SWEEPS):
            remove_group_means(features, subject)
            if self.shared_times is not None:
                used = remove_group_means(features, self.shared_times[rows]) - 1
        stretch = subject
        if self.serial:
            orthonormalise(features, len(rows))
            whiten(features, edges, fit_autoregressions(features, edges))
            # An autoregression leaves a little of any trend or shift, and two columns' leftovers would agree.
            stretch = _stretches(edges)
        used += remove_group_means(features, stretch)
        orthonormalise(features, len(rows))
        return features, rows, used

    @property
    def guard_shape(self) -> tuple[int, int]:
        if self.clustered or not self.serial:
            return 0, 0
        return 1 + bool(self.max_lag), SINGLE_LANES * fft.next_fast_len(
            self.layout.length // SINGLE_LANES, True
        )

    def guards(self, values: Singles, n_rows: int) -> Singles:
        """The spectrum, against seasons that whitening left. A lag shifts their phase: hence the sines."""
        count, length = self.guard_shape
        spectra = np.empty((count, len(values), length), np.float32)
        for spectrum, transform in zip(spectra, (fft.dct, fft.dst), strict=False):
            np.square(transform(values, n=length, norm="ortho"), out=spectrum)
        if self.max_lag and count:
            spectra[1] = (spectra[0] + np.roll(spectra[1], 1, axis=1)) / 2
        spectra *= np.float32(length**0.5 / n_rows)
        return spectra


@dataclass(frozen=True, eq=False)
class Between(Comparison):
    """The means of groups of rows: subjects, which are independent, or times, which are a series."""

    group: Ints
    serial: bool = False
    max_lag: int = 0

    @lazy
    def _of_means(self) -> Within:
        size = int(self.group.max()) + 1
        return Within(np.zeros(size, np.int64), np.arange(size), self.serial, max_lag=self.max_lag)

    @property
    def layout(self) -> Layout:
        return self._of_means.layout

    def adjust(self, features: Floats, rows: Ints) -> tuple[Floats, Ints, int]:
        means, sizes = group_means(features, self.group[rows])
        return self._of_means.adjust(means[sizes > 0], np.flatnonzero(sizes))

    @property
    def guard_shape(self) -> tuple[int, int]:
        return self._of_means.guard_shape

    def guards(self, values: Singles, n_rows: int) -> Singles:
        return self._of_means.guards(values, n_rows)


def _stretches(edges: Ints) -> Ints:
    """A code for each row. Each series is cut into equal stretches of about twice the root of its length."""
    sizes = np.diff(edges)
    counts = np.maximum(sizes // np.maximum(2 * np.sqrt(sizes), _FEWEST_IN_STRETCH), 1).astype(np.int64)
    offset = np.arange(edges[-1]) - edges[:-1].repeat(sizes)
    return (counts.cumsum() - counts).repeat(sizes) + offset * counts.repeat(sizes) // sizes.repeat(sizes)
