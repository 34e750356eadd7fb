"""Regressing a column's features on a basis of the covariates that is chosen for that column."""

from itertools import combinations

import numpy as np

from gsquared.measures.block import Block
from gsquared.measures.protocol import FeatureSet
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.blas import one_blas_thread
from gsquared.numerics.groups import codes_of
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.binned import for_ladders
from gsquared.score_tests.cells import Cells
from gsquared.score_tests.features import (
    Features,
    column_features,
    standardised,
    use_values_if_normal,
)
from gsquared.score_tests.ladders import Curves, IndexCurves, Ladder, Products
from gsquared.score_tests.projection import Basis

_MOST_INDICATORS = 32  # the category with the most levels is absorbed if it has more than this
_JUDGED_FEATURES = 3
# Shares of a column's variance that are left: exactly none; none but for rounding, on its own scale; none
# but for the basis's error; and little enough to look for a formula.
_EXACT, _ROUNDED, _NOTHING_LEFT, _SUSPECT = 1e-8, 1e-5, 1e-3, 0.1
_HEAVY_TAILS = 5  # kurtosis
_SWEEPS = 3
_ROWS_PER_TERM = 2
MOST_TERMS = 400
_MOST_IN_PRODUCTS, _MOST_MODIFIERS = 24, 6
_ENOUGH, _PLENTY = 8, 25  # rows for each number, from which its value, and its curvature, are always terms


class Covariates:
    """Complete columns to adjust for. For a correlation the basis is linear, in the values or the ranks."""

    def __init__(self, block: Block, feature_set: FeatureSet, most_terms: int = MOST_TERMS) -> None:
        self._block, self._feature_set, self._most_terms = block, feature_set, most_terms
        self._features = [column_features(*column, feature_set) for column in zip(*block.sorted, strict=True)]
        for number in np.flatnonzero(~block.categorical) if feature_set == "curves" else ():
            use_values_if_normal(self._features[number], block.values[number])

    def regress(self, column: Features, values: Floats, categorical: bool) -> Features:
        """The column with its features' residuals. `values` are its own, on its rows."""
        features, complete = column.values, len(values) == self._block.n_rows
        rows = slice(None) if complete else column.rows
        with one_blas_thread():
            basis = (self._whole_base if complete else self._base_for_ladders(rows)).copy()
            residuals = basis.residuals(features.copy())
            first = basis
            if self._feature_set == "curves":
                first = self._choose_terms(features[:, 0], basis, residuals, rows)
            left = np.einsum("ij,ij->j", residuals, residuals) / len(values)
            determined = self._determines(values, rows, left.max() if categorical else left[0], categorical)
        return column._replace(
            values=residuals,
            basis=basis,
            unadjusted=features,
            used=first.size,
            first_basis=first,
            determined=determined,
        )

    def _choose_terms(self, first: Floats, basis: Basis, residuals: Floats, rows: Ints | slice) -> Basis:
        """Return the part of the basis that the first feature used.

        It carries most of the power, so it gets only the terms that it needs. The others then get more.
        """
        held: dict[Ladder, int] = dict.fromkeys([*self._curves, *self._products], 0)
        most = min(len(first) / _ROWS_PER_TERM, self._most_terms)
        if jumps := [jump for curves in self._curves if (jump := curves.jump(residuals, rows)) is not None]:
            basis.fit_more(jumps, residuals)

        def sweep(judged: slice) -> bool:
            before = basis.size
            # A curve of the column's own fitted value is a curve of a weighted sum of the covariates.
            if len(self._features) > 1 and np.ptp(fitted := (first - residuals[:, 0]).round(9)):
                _climb({IndexCurves(fitted): 0}, basis, residuals, judged, slice(None), most)
            for ladders in self._curves, self._products:
                held.update(
                    _climb({each: held[each] for each in ladders}, basis, residuals, judged, rows, most)
                )
            return basis.size > before

        for _ in range(_SWEEPS):
            if not sweep(slice(0, 1)):
                break
        used = basis.copy()
        if residuals[:, 1].any() and sweep(slice(1, _JUDGED_FEATURES)):
            sweep(slice(1, _JUDGED_FEATURES))
        return used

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
    def cells(self) -> Cells | None:
        """None where the basis needs no such help."""
        block = self._block
        if self._feature_set != "curves" or block.size < 2:
            return None
        scores = np.array([features[:, 0] for features in self._features])
        return Cells(np.where(block.categorical[:, None], block.values, scores), block.categorical)

    @lazy
    def _whole_base(self) -> Basis:
        (base := self._base_for_ladders(slice(None))).leverages()  # once, for all of its copies
        return base

    def _base_for_ladders(self, rows: Ints | slice) -> Basis:
        return for_ladders(self._base(rows)) if self._feature_set == "curves" else self._base(rows)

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
        """What every basis has of each number: its score and, given the rows, its value and a square."""
        numbers = np.flatnonzero(~self._block.categorical).tolist()
        rows_each = self._block.n_rows / max(len(numbers), 1) * (self._feature_set == "curves")
        count = 1 + (rows_each >= _ENOUGH) + (rows_each >= _PLENTY)

        def terms(number: int) -> Floats:
            score, value = self._features[number][:, 0], standardised(self._block.values[number])
            curved = value if np.mean((value * value) ** 2) < _HEAVY_TAILS else score
            return np.column_stack([score, value, curved**2][:count])

        return {number: terms(number) for number in numbers}

    @lazy
    def _curves(self) -> list[Curves]:
        block = self._block
        numbers = np.flatnonzero(~block.categorical & (block.ties.distinct > 2)).tolist()
        return [
            Curves(block.values[number], self._features[number][:, 0], self._own_terms[number])
            for number in numbers
        ]

    @lazy
    def _products(self) -> list[Ladder]:
        return [Products(*two) for two in combinations(self._features[:_MOST_IN_PRODUCTS], 2)]


def _climb(
    held: dict[Ladder, int], basis: Basis, residuals: Floats, by: slice, rows: Ints | slice, most: float
) -> dict[Ladder, int]:
    """Add the rungs that the features `by` need, and update them and those after. Return the terms held."""
    if not held:
        return held
    judged = np.ascontiguousarray(residuals[:, by])
    squares, freedom = (
        np.einsum("ij,ij->j", judged, judged) + 1e-6 * len(judged),
        max(len(judged) - basis.size, 1),
    )
    best = {each: each.best_rung(judged, rows, squares, freedom, held[each]) for each in held}
    room, blocks = most - basis.n_terms, []
    for ladder in sorted(best, key=lambda each: -best[each][1]):
        if (stop := min(best[ladder][0], held[ladder] + int(min(room, freedom / 2)))) > held[ladder]:
            blocks.append(ladder.terms(held[ladder], stop, rows))
            room, held[ladder] = room - (stop - held[ladder]), stop
    if blocks:
        basis.fit_more(blocks, residuals, by.start)
    return held
