"""Regressing a column's features on a basis of the covariates that is chosen for that column."""

from itertools import combinations

import numpy as np

from gsquared.measures.block import Block
from gsquared.measures.protocol import FeatureSet
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.blas import one_blas_thread
from gsquared.numerics.groups import codes_of
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.features import Features, column_features, features_of, standardised
from gsquared.score_tests.ladders import LARGE_GAIN, Curves, Ladder, Products
from gsquared.score_tests.projection import Basis

_MOST_INDICATORS = 32  # the category with the most levels is absorbed if it has more than this
_JUDGED_FEATURES = 3
# Shares of a column's variance that are left: exactly none; none but for rounding, on its own scale; none
# but for the basis's error; and little enough to look for a formula.
_EXACT, _ROUNDED, _NOTHING_LEFT, _SUSPECT = 1e-8, 1e-5, 1e-3, 0.1
_SWEEPS, _SETTLED_TERMS = 3, 7
_ROWS_PER_TERM = 2
_MOST_TERMS = 400
_MOST_IN_PRODUCTS, _MOST_MODIFIERS = 24, 6
_ENOUGH, _PLENTY = 8, 45  # rows for each number, from which its value, and its curvature, are always terms


class Covariates:
    """Complete columns to adjust for. For a correlation the basis is linear, in the values or the ranks."""

    def __init__(self, block: Block, feature_set: FeatureSet) -> None:
        self._block, self._feature_set = block, feature_set
        self._features = [column_features(*column, feature_set) for column in zip(*block.sorted, strict=True)]

    def regress(self, column: Features, values: Floats, categorical: bool) -> Features:
        """The column with its features' residuals. `values` are its own, on its rows."""
        features, complete = column.values, len(values) == self._block.n_rows
        rows = slice(None) if complete else column.rows
        with one_blas_thread():
            basis = (self._whole_base if complete else self._base(rows)).copy()
            residuals = basis.residuals(features.copy())
            if self._feature_set == "curves":
                self._choose_terms(features[:, 0], basis, residuals, rows)
            left = np.einsum("ij,ij->j", residuals, residuals) / len(values)
            determined = self._determines(values, rows, left.max() if categorical else left[0], categorical)
        return column._replace(values=residuals, basis=basis, used=basis.size, determined=determined)

    def _choose_terms(self, first: Floats, basis: Basis, residuals: Floats, rows: Ints | slice) -> None:
        held = dict.fromkeys(self._curves + self._products, 0)
        for _ in range(_SWEEPS):
            before = basis.size
            # A curve of the column's own fitted value is a curve of a weighted sum of the covariates.
            if len(self._features) > 1 and np.ptp(fitted := (first - residuals[:, 0]).round(9)):
                _climb(
                    {Curves(fitted, features_of(fitted)[:, 0], fitted[:, None]): 0},
                    basis,
                    residuals,
                    slice(None),
                )
            after_index = basis.size
            for ladders in self._curves, self._products:
                held |= _climb({ladder: held[ladder] for ladder in ladders}, basis, residuals, rows)
            if basis.size == after_index and basis.size - before < _SETTLED_TERMS:
                break

    def _determines(self, values: Floats, rows: Ints | slice, left: float, categorical: bool) -> bool:
        """Whether all that is left is the basis's own error, which two such columns would share."""
        if self._feature_set != "curves":
            return left < _EXACT
        if left < _NOTHING_LEFT or left > _SUSPECT or categorical:
            return left < _NOTHING_LEFT
        block = self._block
        numbers = block.values[~block.categorical][:, rows]
        for number in numbers:
            order = number.argsort()
            ordered, tied = values[order], number[order[1:]] == number[order[:-1]]
            rises, falls = ordered[1:] > ordered[:-1], ordered[1:] < ordered[:-1]
            if not ((rises | falls) & tied).any() and not (rises.any() and falls.any()):
                return True
        # A sum or a product of the covariates, such as a total or a ratio.
        for scale in (np.asarray, np.log)[: 1 + bool(values.min() > 0)]:
            terms = [
                standardised(scale(number)) for number in numbers if scale is np.asarray or number.min() > 0
            ]
            exact, own = self._base(rows), standardised(scale(values))[:, None]
            if terms:
                exact.extend(np.column_stack(terms))
            if exact.residuals(own.copy()).var() < _ROUNDED * own.var():
                return True
        return False

    @lazy
    def modifiers(self) -> Floats:
        """Scores of the covariates with which an effect may change, as (rows, modifiers)."""
        chosen = [
            features[:, k]
            for k in range(3)
            for features, categorical in zip(self._features, self._block.categorical, strict=True)
            if (categorical or not k) and features[:, k].any()
        ]
        return np.array(chosen[:_MOST_MODIFIERS]).reshape(-1, self._block.n_rows).T

    @lazy
    def _whole_base(self) -> Basis:
        return self._base(slice(None))

    def _base(self, rows: Ints | slice) -> Basis:
        values, categorical = self._block.values[:, rows], self._block.categorical
        levels = sorted((codes_of(column) for column in values[categorical]), key=np.max)
        basis = Basis(
            values.shape[1], levels.pop() if levels and levels[-1].max() >= _MOST_INDICATORS else None
        )
        columns = [codes[:, None] == np.arange(1, codes.max() + 1) for codes in levels]
        columns += [self._own_terms[number][rows] for number in self._own_terms]
        if columns and (stacked := np.hstack(columns, dtype=np.float64)).size:
            basis.extend(stacked)
        return basis

    @lazy
    def _own_terms(self) -> dict[int, Floats]:
        """What every basis has of each number: its score and, given the rows, its value and squared score."""
        numbers = np.flatnonzero(~self._block.categorical).tolist()
        rows_each = self._block.n_rows / max(len(numbers), 1) * (self._feature_set == "curves")
        count = 1 + (rows_each >= _ENOUGH) + (rows_each >= _PLENTY)
        scores = {number: self._features[number][:, 0] for number in numbers}
        return {
            number: np.column_stack([score, standardised(self._block.values[number]), score**2][:count])
            for number, score in scores.items()
        }

    @lazy
    def _curves(self) -> list[Ladder]:
        block = self._block
        numbers = np.flatnonzero(~block.categorical & (block.ties.distinct > 2)).tolist()
        return [
            Curves(block.values[number], self._features[number][:, 0], self._own_terms[number])
            for number in numbers
        ]

    @lazy
    def _products(self) -> list[Ladder]:
        return [Products(*two) for two in combinations(self._features[:_MOST_IN_PRODUCTS], 2)]


def _climb(held: dict[Ladder, int], basis: Basis, residuals: Floats, rows: Ints | slice) -> dict[Ladder, int]:
    """Add the rungs that are worth having, and update the residuals. Return the terms held of each."""
    judged = np.ascontiguousarray(residuals[:, :_JUDGED_FEATURES])
    squares, freedom = np.einsum("ij,ij->j", judged, judged) + 1e-6 * len(judged), len(judged) - basis.size
    best = {each: each.best_rung(each.explained(judged, rows), squares, freedom, held[each]) for each in held}
    room, blocks = (
        min(len(judged) / _ROWS_PER_TERM, _MOST_TERMS) - sum(block.shape[1] for block in basis.blocks),
        [],
    )
    for ladder in sorted(best, key=lambda each: -best[each][1]):
        if (stop := min(best[ladder][0], held[ladder] + int(min(room, freedom / 2)))) > held[ladder]:
            blocks.append(ladder.terms(held[ladder], stop, rows))
            if best[ladder][1] > LARGE_GAIN and (jump := ladder.jump(judged, rows)) is not None:
                blocks.append(jump)
            room, held[ladder] = room - (stop - held[ladder]), stop
    if blocks:
        block = basis.extend(np.hstack(blocks))
        residuals -= block @ (block.T @ residuals)
    return held
