"""Ladders of ever richer bases for covariates, and the rung of each that a column needs."""

import math
from abc import ABC, abstractmethod
from functools import cache, lru_cache

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.compiler import kernel
from gsquared.numerics.groups import group_means
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.features import N_FEATURES, features_of
from gsquared.score_tests.projection import Basis, Binned, orthonormaliser

_BINS, _MOST_WAVES = 4096, 128
_HARMLESS_SHIFT = 0.05
_FEW_ROWS, _MANY_ROWS = 70, 500
_LARGE_GAIN, _CLEAR_JUMP = 40, 15
_SAMPLED_ROWS = 5000
_ENTANGLED = 0.25  # the correlation between two covariates' features, from which their products overlap


class Ladder(ABC):
    """Nested terms. Each rung is a number of them, from the first."""

    rungs: Ints

    @abstractmethod
    def explained(self, residuals: Floats, rows: Ints | slice) -> Floats:
        """About what each term would take off each residual's sum of squares, as (terms, residuals)."""

    @abstractmethod
    def terms(self, first: int, stop: int, rows: Ints | slice) -> Binned:
        """Those from `first` up to `stop`."""

    def best_rung(
        self, residuals: Floats, rows: Ints | slice, squares: Floats, freedom: float, held: int
    ) -> tuple[int, float]:
        """The terms worth having, and their gain in twice the log likelihood, less their charge."""
        if not len(self.rungs) or held >= self.rungs[-1]:
            return held, 0.0
        explained = np.ascontiguousarray(self.explained(residuals, rows))
        return _best_rung(explained, squares, float(freedom), self.rungs, held, np.empty(len(self.rungs)))


class Curves(Ladder):
    """Cosines of a number. Its scale blends ranks with normal scores, to resolve both middle and tails."""

    def __init__(self, values: Floats, scores: Floats, held: Floats) -> None:
        """`held` are the number's terms that the basis has already, as (rows, terms)."""
        n_rows = self._n_rows = len(values)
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
        return (self._waves[: len(sizes)].T @ (means * sizes[:, None])) ** 2 * (self._n_rows / len(residuals))

    def terms(self, first: int, stop: int, rows: Ints | slice) -> Binned:
        return Binned(self._waves[:, first:stop], self._bin[rows])

    def jump(self, residuals: Floats, rows: Ints | slice) -> Binned | None:
        """The best single step for the first residual, if it gains much. Cosines cannot fit one."""
        means, sizes = group_means(residuals[:, :1].copy(), self._bin[rows])
        lengths = self._counts.cumsum() - ((self._held * self._counts[:, None]).cumsum(axis=0) ** 2).sum(
            axis=1
        )
        gains = (means[:, 0] * sizes).cumsum() ** 2 / np.maximum(lengths[: len(sizes)], 1)
        if gains.max() < _CLEAR_JUMP * np.mean(residuals[:, 0] ** 2):
            return None
        return Binned((np.arange(len(self._waves))[:, None] <= gains.argmax()) * 1.0, self._bin[rows])


class IndexCurves(Curves):
    """Of a column's own fitted value. They depend on its ranks alone, so all columns share the work."""

    def __init__(self, fitted: Floats) -> None:
        shared, ordered = _curves_of_ranks(min(len(fitted), _BINS)), np.sort(fitted)
        order, ranks = fitted.argsort(), np.empty(len(fitted), np.int64)
        ranks[order] = ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right") - 1
        self._bin = shared._bin[ranks * len(shared._bin) // (2 * len(fitted))]
        self._waves, self._n_rows, self.rungs = shared._waves, shared._n_rows, shared.rungs
        self._score = shared._held[:, 1:]

    def explained(self, residuals: Floats, rows: Ints | slice) -> Floats:
        found = super().explained(residuals, rows)
        found[:1] += (self._score[self._bin].T @ residuals) ** 2 * (self._n_rows / len(residuals))
        return found

    def terms(self, first: int, stop: int, rows: Ints | slice) -> Binned:
        """The waves are net of the normal score, so that comes with them."""
        return Binned(np.hstack([self._score, self._waves[:, first:stop]]), self._bin[rows])


@lru_cache(maxsize=32)
def _curves_of_ranks(n_rows: int) -> Curves:
    ranks = np.arange(n_rows, dtype=np.float64)
    scores = features_of(ranks)[:, :1]
    return Curves(ranks, scores[:, 0], scores)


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

    def terms(self, first: int, stop: int, rows: Ints | slice) -> Binned:
        products = self._first[rows][:, self._j[first:stop]] * self._second[rows][:, self._k[first:stop]]
        return Binned(np.ascontiguousarray(products))

    @lazy
    def _orthonormaliser(self) -> Floats | None:
        """For the products less each covariate's own curves. Those of independent covariates need none."""
        some = slice(None, None, len(self._first) // _SAMPLED_ROWS + 1)
        first, second = self._first[some], self._second[some]
        if np.abs(first.T @ second).max() < _ENTANGLED * len(first):
            return None
        own = Basis(len(first))
        own.extend(np.hstack([first, second]))
        products = own.residuals(self.terms(0, len(self._j), some).by_row())
        # The floor keeps a direction that only a few rows tell apart from seeming to explain much.
        return orthonormaliser(products.T @ products / len(first) + 0.01 * np.eye(len(self._j)))


# Pairs of features, in order of the later of the two.
_SHELLS = np.array(sorted(np.ndindex(N_FEATURES, N_FEATURES), key=max)).T


@cache
def _cosines() -> Floats:
    return np.cos(np.pi * np.outer(np.arange(_BINS + 1) / _BINS, np.arange(_MOST_WAVES + 1)))


@kernel
def _best_rung(
    explained: Floats, squares: Floats, freedom: float, rungs: Ints, held: int, gains: Floats
) -> tuple[int, float]:
    for rung in range(len(rungs)):
        share, added = 0.0, max(rungs[rung] - held, 0)
        for residual in range(len(squares)):
            total = 0.0
            for term in range(held, rungs[rung]):
                total += explained[term, residual]
            share = max(share, total / squares[residual])
        # Chance gives 1 for each term. The more rows, the less power a needless term costs.
        charge = added + (0.3 * added + 2 * math.sqrt(2 * added)) * min(1.0, (_MANY_ROWS / freedom) ** 0.25)
        gains[rung] = -freedom * math.log1p(-min(share, 0.999)) - charge * max(1.0, _FEW_ROWS / freedom)
    most, best = 0.0, 0
    for gain in gains:
        most = max(most, gain)
    # A gain that both columns miss shifts a term's Z by that gain over the root of the rows.
    harmless = _HARMLESS_SHIFT * max(math.sqrt(freedom) - math.sqrt(_MANY_ROWS), 0.0)
    if most <= harmless:
        return held, 0.0
    while gains[best] < most - harmless:
        best += 1
    # Too small a basis costs validity and too large a one only power. With very many rows, gains are sure.
    return rungs[min(best + (most > _LARGE_GAIN and harmless < 5), len(rungs) - 1)], most
