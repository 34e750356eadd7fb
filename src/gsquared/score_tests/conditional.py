"""Comparing what covariates leave of two columns, on rows that are otherwise independent."""

from dataclasses import dataclass

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints, Singles
from gsquared.numerics.blas import one_blas_thread
from gsquared.numerics.groups import edges_of
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.cells import Cells, clumping
from gsquared.score_tests.comparisons import Comparison
from gsquared.score_tests.features import N_FEATURES, Features, features_of, orthonormalise
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.projection import Basis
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
    cells: Cells | None = None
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
        # From here on a feature is a row, and those that have vanished cost nothing.
        squares = residuals**2
        live = (np.ones(len(squares)) @ squares)[: N_FEATURES if self.curves else 1].nonzero()[0]
        features, unexpected = residuals.T[live], basis.residuals(squares).T[live]
        # The size of a discrete column's residual says more of the covariates than of the column.
        if self.curves and not column.discrete:
            spread = basis.residuals(features_of(np.abs(residuals[:, 0]))[:, :1].copy())
            if spread.any():
                spread /= max(float(spread.std()), 1e-9)
                live, features = np.append(live, N_FEATURES), np.vstack([features, spread.T])
                unexpected = np.vstack([unexpected, basis.residuals(spread**2).T])
        squares = features**2
        expected = np.maximum(squares - unexpected, _LEAST_VARIANCE)
        hidden = _hidden_share(column.first_basis)
        if basis.size > column.first_basis.size:
            hidden = np.where(live[:, None] == 0, hidden, _hidden_share(basis))
        expected += squares * hidden
        width = N_FEATURES + 1 + self.modifiers.shape[1] if self.curves else 1
        adjusted, variances = np.zeros((2, width, len(residuals)))
        adjusted[live], variances[live] = features, expected
        if self.curves:
            modifiers = self.modifiers.T.take(column.rows, axis=1)
            adjusted[N_FEATURES + 1 :] = adjusted[0] * modifiers
            variances[N_FEATURES + 1 :] = variances[0] * modifiers**2
        clumped = (
            0.0 if self.cells is None else clumping(adjusted[0], self.cells.coarse[column.rows], column.used)
        )
        return column._replace(values=adjusted.T, variances=variances.T, mixing=mixing, clumping=clumped)

    @property
    def guard_shape(self) -> tuple[int, int]:
        return 1, self.layout.length

    def fill_guards(self, guards: Singles, placed: Singles, column: Features, live: Ints) -> None:
        """The variance that the covariates predict. Sparse counts meet too seldom to show their own."""
        assert column.variances is not None
        self.layout.place(column.variances, column.rows, guards[0], live)
        guards *= np.float32(len(self.step) ** 0.5 / len(column.rows))

    def most_live(self, curves: Ints, discrete: Flags) -> Ints:
        return curves + (self.modifiers.shape[1] + ~discrete) * self.curves


def _hidden_share(basis: Basis) -> Floats:
    """What to add to each row's squared residual. A row that the basis all but fits shows little noise."""
    free = np.maximum(1 - basis.leverages(), 1e-3)
    return np.maximum(free.sum() / len(free) / free - 1, 0)
