"""Comparing what covariates leave of two columns, on rows that are otherwise independent."""

from dataclasses import dataclass

import numpy as np

from gsquared.numerics.arrays import Floats, Ints, Singles
from gsquared.numerics.blas import one_blas_thread
from gsquared.numerics.groups import edges_of
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.comparisons import Comparison
from gsquared.score_tests.features import N_FEATURES, Features, features_of, orthonormalise
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.terms import Terms, conditional_terms, terms_for

_LEAST_VARIANCE = 0.02


@dataclass(frozen=True, eq=False)
class Given(Comparison):
    """After the curves come a feature for spread, and the first feature times each modifier."""

    subject: Ints  # these two matter only for lags
    step: Ints
    modifiers: Floats  # (rows, modifiers): the covariates with which an effect may change
    curves: bool
    max_lag: int = 0
    serial = False

    @lazy
    def layout(self) -> Layout:
        return Layout.end_to_end(self.step, edges_of(self.subject), self.max_lag)

    def terms(self, n_features: int) -> Terms:
        return conditional_terms(len(self.step), self.modifiers.shape[1]) if self.curves else terms_for(1, 1)

    def adjust(self, column: Features) -> Features:
        with one_blas_thread():
            return self._adjust(column)

    def _adjust(self, column: Features) -> Features:
        residuals, basis = column.values, column.basis
        assert basis is not None and column.first_basis is not None
        mixing = orthonormalise(residuals, len(residuals))
        adjusted = np.zeros((len(residuals), N_FEATURES + 1 if self.curves else 1))
        adjusted[:, :N_FEATURES] = residuals[:, : adjusted.shape[1]]
        # The size of a discrete column's residual says more of the covariates than of the column.
        if self.curves and not column.discrete:
            spread = basis.residuals(features_of(np.abs(residuals[:, 0]))[:, :1].copy())[:, 0]
            adjusted[:, N_FEATURES] = spread / max(float(spread.std()), 1e-9)
        squares = adjusted**2
        variances = np.maximum(
            squares - basis.residuals(squares.copy()), _LEAST_VARIANCE * adjusted.any(axis=0)
        )
        # A row that the basis all but fits shows little of its noise.
        for own, features in (column.first_basis, slice(1)), (basis, slice(1, None)):
            free = np.maximum(1 - own.leverages(), 1e-3)
            variances[:, features] += squares[:, features] * np.maximum(free.mean() / free - 1, 0)[:, None]
        if self.curves:
            modifiers = self.modifiers[column.rows]
            adjusted = np.hstack([adjusted, adjusted[:, :1] * modifiers])
            variances = np.hstack([variances, variances[:, :1] * modifiers**2])
        return column._replace(values=adjusted, variances=variances, mixing=mixing)

    @property
    def guard_shape(self) -> tuple[int, int]:
        return 1, self.layout.length

    def guards(self, placed: Singles, column: Features) -> Singles:
        """The variance that the covariates predict. Sparse counts meet too seldom to show their own."""
        assert column.variances is not None
        guards = np.zeros((1, *placed.shape), np.float32)
        self.layout.place(
            column.variances * (len(self.step) ** 0.5 / len(column.rows)), column.rows, guards[0]
        )
        return guards
