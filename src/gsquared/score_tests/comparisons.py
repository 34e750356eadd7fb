"""The ways in which two columns can be compared when their rows are not independent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints, Singles
from gsquared.numerics.blas import one_blas_thread
from gsquared.numerics.groups import edges_of, group_means, remove_group_means
from gsquared.numerics.lazy import lazy
from gsquared.numerics.simd import SINGLE_LANES
from gsquared.score_tests.features import N_FEATURES, Features, orthonormalise
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.projection import Basis
from gsquared.score_tests.terms import Terms, terms_for
from gsquared.score_tests.whitening import fit_autoregressions, whiten

_SWEEPS = 3  # of removing subjects' and times' means in turn, which one sweep settles in a balanced panel
_FEWEST_IN_STRETCH = 20
_SMOOTH_FEATURES = 2
_VANISHED = 1e-8


class Comparison(ABC):
    serial: bool
    max_lag: int

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @abstractmethod
    def adjust(self, column: Features) -> Features:
        """Orthonormal features, on the rows of the layout. Those given may be overwritten."""

    def terms(self, n_features: int) -> Terms:
        return terms_for(n_features, len(self.layout.position))

    @property
    def guard_shape(self) -> tuple[int, int]:
        """How many guards a feature has, and their length."""
        return 0, 0

    @abstractmethod
    def fill_guards(self, guards: Singles, placed: Singles, column: Features, live: Ints) -> None:
        """Into a zeroed (guards, features, length), given the live features as they lie in the layout."""

    def most_live(self, curves: Ints, discrete: Flags) -> Ints:
        """The features that may be live, in columns with so many live curves."""
        return curves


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

    def adjust(self, column: Features) -> Features:
        features, rows = column.values, column.rows
        stretch = self.subject[rows]
        complete = len(rows) == len(self.subject)
        edges, used = self._edges if complete else edges_of(stretch), self._demean(features, rows)
        if column.basis is not None:
            used += self._regress_again(column, column.basis.columns(), edges)
        if self.serial:
            orthonormalise(features, len(rows))
            whiten(features, edges, fit_autoregressions(features, edges))
            # An autoregression leaves a little of any trend or shift, and two columns' leftovers would agree.
            stretch = self._whole_stretches if complete else _stretches(edges)
        used += remove_group_means(features, stretch)
        orthonormalise(features, len(rows))
        return Features(features, rows, used)

    @lazy
    def _edges(self) -> Ints:
        return edges_of(self.subject)

    @lazy
    def _whole_stretches(self) -> Ints:
        return _stretches(self._edges)

    def _demean(self, columns: Floats, rows: Ints) -> float:
        """Return the degrees of freedom that the times use up."""
        used = 0
        for _ in range(1 if self.shared_times is None else _SWEEPS):
            remove_group_means(columns, self.subject[rows])
            if self.shared_times is not None:
                used = remove_group_means(columns, self.shared_times[rows]) - 1
        return used

    def _regress_again(self, column: Features, basis: Floats, edges: Ints) -> float:
        """By generalised least squares. An ordinary fit to a series leaves some of the covariates' steps."""
        residuals, rows = column.values, column.rows
        self._demean(basis, rows)
        basis = basis[:, np.einsum("ij,ij->j", basis, basis) > _VANISHED]
        if not (count := basis.shape[1]):
            return 0
        if self.serial:
            own = fit_autoregressions(residuals, edges)[:, :1]
            shared = own.repeat(N_FEATURES, axis=1)
            assert column.basis is not None and column.unadjusted is not None
            before = np.vstack([np.zeros((1, N_FEATURES)), column.unadjusted[:-1]])
            parts = np.hsplit(np.pad(basis, ((0, 0), (0, -count % N_FEATURES))), -(-count // N_FEATURES))
            parts = [part.copy() for part in parts]
            for part in residuals, *parts:
                whiten(part, edges, shared)
            basis = np.hstack(parts)
            # How far a covariate's step moves a curved feature depends on where the column stood. That can
            # be fitted for the smoothest features, and the others are dropped.
            steps = basis[:, : min(column.basis.blocks[0].shape[1], len(rows) // 60 + 1)]
            basis = np.hstack([basis, (steps[:, :, None] * before[:, None, :]).reshape(len(rows), -1)])
            residuals[:, _SMOOTH_FEATURES:] = 0
        refitted = Basis(len(rows))
        with one_blas_thread():
            refitted.extend(basis)
            refitted.residuals(residuals)
        return refitted.size - 1

    @lazy
    def guard_shape(self) -> tuple[int, int]:
        if self.clustered or not self.serial:
            return 0, 0
        from scipy import fft

        return 1 + bool(self.max_lag), SINGLE_LANES * fft.next_fast_len(
            self.layout.length // SINGLE_LANES, True
        )

    def fill_guards(self, guards: Singles, placed: Singles, column: Features, live: Ints) -> None:
        """The spectrum, against seasons that whitening left. A lag shifts their phase: hence the sines."""
        from scipy import fft

        spectra, (count, length) = guards, self.guard_shape
        for spectrum, transform in zip(spectra, (fft.dct, fft.dst), strict=False):
            np.square(transform(placed, n=length, norm="ortho"), out=spectrum)
        if self.max_lag and count:
            spectra[1] = (spectra[0] + np.roll(spectra[1], 1, axis=1)) / 2
        spectra *= np.float32(length**0.5 / len(column.rows))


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

    def adjust(self, column: Features) -> Features:
        group, basis = self.group[column.rows], None
        means, sizes = group_means(column.values, group)
        groups = np.flatnonzero(sizes)
        if column.basis is not None and column.basis.blocks:
            # The groups are too few for the whole basis, so they get only each covariate's own terms.
            basis = Basis(len(groups))
            with one_blas_thread():
                basis.extend(group_means(column.basis.blocks[0], group)[0][groups])
        return self._of_means.adjust(
            Features(
                means[groups],
                groups,
                basis=basis,
                unadjusted=None
                if column.unadjusted is None
                else group_means(column.unadjusted, group)[0][groups],
            )
        )

    @property
    def guard_shape(self) -> tuple[int, int]:
        return self._of_means.guard_shape

    def fill_guards(self, guards: Singles, placed: Singles, column: Features, live: Ints) -> None:
        self._of_means.fill_guards(guards, placed, column, live)


def _stretches(edges: Ints) -> Ints:
    """A code for each row. Each series is cut into equal stretches of about twice the root of its length."""
    sizes = np.diff(edges)
    counts = np.maximum(sizes // np.maximum(2 * np.sqrt(sizes), _FEWEST_IN_STRETCH), 1).astype(np.int64)
    offset = np.arange(edges[-1]) - edges[:-1].repeat(sizes)
    return (counts.cumsum() - counts).repeat(sizes) + offset * counts.repeat(sizes) // sizes.repeat(sizes)
