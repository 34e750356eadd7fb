"""Ladders of ever richer bases for covariates, and the rung of each that a column needs."""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import group_means
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.features import N_FEATURES
from gsquared.score_tests.projection import Basis, orthonormaliser

_BINS, _MOST_WAVES = 4096, 128
LARGE_GAIN = 40
_SAMPLED_ROWS = 5000
_ENTANGLED = 0.25  # the correlation between two covariates' features, from which their products overlap


class Ladder(ABC):
    """Nested terms. Each rung is a number of them, from the first."""

    rungs: Ints

    @abstractmethod
    def explained(self, residuals: Floats, rows: Ints | slice) -> Floats:
        """About what each term would take off each residual's sum of squares, as (terms, residuals)."""

    @abstractmethod
    def terms(self, first: int, stop: int, rows: Ints | slice) -> Floats:
        """As (rows, terms)."""

    def jump(self, residuals: Floats, rows: Ints | slice) -> Floats | None:
        """A further term, as (rows, 1), for a residual with much to explain."""
        return None

    def best_rung(self, explained: Floats, squares: Floats, n_rows: float, held: int) -> tuple[int, float]:
        """The terms worth having, and their gain in twice the log likelihood, less their charge.

        Too small a basis costs validity and too large a one only power, so a large gain earns a rung more.
        """
        rungs = self.rungs[self.rungs > held]
        if not len(rungs):
            return held, 0.0
        added = rungs - held
        share = (explained[held:].cumsum(axis=0)[added - 1] / squares).max(axis=1)
        gains = -n_rows * np.log1p(-np.minimum(share, 0.999)) - 1.3 * added - 2 * np.sqrt(2 * added)
        best = int(gains.argmax())
        if gains[best] <= 0:
            return held, 0.0
        return int(rungs[min(best + (gains[best] > LARGE_GAIN), len(rungs) - 1)]), float(gains[best])


class Curves(Ladder):
    """Cosines of a number. Its scale blends ranks with normal scores, to resolve both middle and tails."""

    def __init__(self, values: Floats, scores: Floats, held: Floats) -> None:
        """`held` are the number's terms that the basis has already, as (rows, terms)."""
        n_rows = len(values)
        _, first, level, sizes = np.unique(values, True, True, True)
        place = (sizes.cumsum() - sizes / 2) / n_rows + np.arange(len(sizes)) / len(sizes)
        place += 2 * (scores[first] - scores[first[0]]) / max(np.ptp(scores), 1e-300)
        bins = ((place - place[0]) / max(place[-1] - place[0], 1e-300) * _BINS).round().astype(np.int64)
        opens = np.diff(bins, prepend=-1) > 0
        self._bin, counts = (opens.cumsum() - 1)[level], np.add.reduceat(sizes, np.flatnonzero(opens))
        most = int(min(n_rows / 4, 4 * n_rows**0.4, _MOST_WAVES, len(counts) - 1))
        self.rungs = np.unique(np.minimum(3 * 2 ** np.arange(7), most))
        waves = np.hstack([group_means(held, self._bin)[0], _cosines()[bins[opens], : most + 1]])
        waves = waves @ orthonormaliser(waves.T @ (waves * counts[:, None]))
        self._waves, self._held, self._counts = (
            waves[:, held.shape[1] + 1 :],
            waves[:, : held.shape[1] + 1],
            counts,
        )

    def explained(self, residuals: Floats, rows: Ints | slice) -> Floats:
        means, sizes = group_means(residuals, self._bin[rows])
        return (self._waves[: len(sizes)].T @ (means * sizes[:, None])) ** 2 * (
            len(self._bin) / len(residuals)
        )

    def terms(self, first: int, stop: int, rows: Ints | slice) -> Floats:
        return self._waves[self._bin[rows], first:stop]

    def jump(self, residuals: Floats, rows: Ints | slice) -> Floats | None:
        """The best single step, which no number of cosines would fit."""
        means, sizes = group_means(residuals[:, :1].copy(), self._bin[rows])
        lengths = self._counts.cumsum() - ((self._held * self._counts[:, None]).cumsum(axis=0) ** 2).sum(
            axis=1
        )
        gains = (means[:, 0] * sizes).cumsum() ** 2 / np.maximum(lengths[: len(sizes)], 1)
        return (self._bin[rows, None] <= gains.argmax()) * 1.0


class Products(Ladder):
    """Each of one covariate's first few features times each of another's."""

    def __init__(self, first: Floats, second: Floats) -> None:
        self._first, self._second = first, second
        live = np.outer(first.any(axis=0), second.any(axis=0))[_SHELLS[0], _SHELLS[1]]
        self._j, self._k = _SHELLS[:, live]
        counts = np.maximum(self._j, self._k).searchsorted([1, 2, 3, 4, 6, 8])
        self.rungs = np.unique(counts[(counts > 0) & (counts <= max(len(first) / 6, 1))])

    def explained(self, residuals: Floats, rows: Ints | slice) -> Floats:
        weighted = (self._first[rows, None, :] * residuals[:, :, None]).reshape(len(residuals), -1)
        sums = (weighted.T @ self._second[rows]).reshape(-1, N_FEATURES, N_FEATURES)[:, self._j, self._k]
        return (sums if self._orthonormaliser is None else sums @ self._orthonormaliser).T ** 2 / len(
            residuals
        )

    def terms(self, first: int, stop: int, rows: Ints | slice) -> Floats:
        return np.ascontiguousarray(
            self._first[rows][:, self._j[first:stop]] * self._second[rows][:, self._k[first:stop]]
        )

    @lazy
    def _orthonormaliser(self) -> Floats | None:
        """For the products less each covariate's own curves. Those of independent covariates need none."""
        some = slice(None, None, len(self._first) // _SAMPLED_ROWS + 1)
        first, second = self._first[some], self._second[some]
        if np.abs(first.T @ second).max() < _ENTANGLED * len(first):
            return None
        own = Basis(len(first))
        own.extend(np.hstack([first, second]))
        products = own.residuals(self.terms(0, len(self._j), some))
        # The floor keeps a direction that only a few rows tell apart from seeming to explain much.
        return orthonormaliser(products.T @ products / len(first) + 0.01 * np.eye(len(self._j)))


# Pairs of features, in order of the later of the two.
_SHELLS = np.array(sorted(np.ndindex(N_FEATURES, N_FEATURES), key=max)).T


@cache
def _cosines() -> Floats:
    return np.cos(np.pi * np.outer(np.arange(_BINS + 1) / _BINS, np.arange(_MOST_WAVES + 1)))
