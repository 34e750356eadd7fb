"""A driver's p-value, allowing for the search that found it and for what the rows are."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.numerics.arrays import Floats, Ints
from gsquared.search.evidence import residual_pair
from gsquared.search.model import Model
from gsquared.search.options import DriverOptions
from gsquared.search.response import Response
from gsquared.search.row_evidence import (
    checked_pvalue,
    is_slow,
    needs_check,
    residual_row_pvalues,
    row_pvalues,
)

_PAIRS_SHARE = 0.15  # of the error rate
_BEYOND_DOUBT = 1e-20
_MOST_CHECKED, _MOST_SUGGESTED = 30, 3


class DriverTests:
    """The dataset has the candidates and then the target. In a model, the covariates follow them."""

    def __init__(self, dataset: Dataset, response: Response, n_searched: int, options: DriverOptions) -> None:
        self._dataset, self._target, self._alpha = dataset, dataset.block.size - 1, options.alpha
        self.n_searched, self.structured = n_searched, dataset.diagnosis.structured
        self.target_drifts = self.structured and is_slow(response.values[0])
        # The thorough test takes longer than the whole search for a set number, in which it decides nothing.
        self._thorough = not options.top or dataset.design.covariates is not None
        self._partner: dict[int, int] = {}
        self._passed: dict[tuple[int, frozenset[int]], float] = {}

    def note_entry(self, columns: Sequence[int]) -> None:
        """Of one column, or of a pair that was picked from all pairs."""
        self._partner = {a: b for a, b in self._partner.items() if a not in columns and b not in columns}
        if len(columns) == 2:
            self._partner |= {columns[0]: columns[1], columns[1]: columns[0]}

    def note_swap(self, old: int, new: int) -> None:
        if old in self._partner:
            self.note_entry([new, self._partner[old]])

    def passes(self, model: Model, column: int) -> bool:
        return self._pvalue(model, column, self._partner.get(column), self._alpha) <= self._alpha

    def final_pvalues(self, model: Model, drivers: list[int]) -> list[float]:
        """A column that only made up a number was chosen to fit the others, so none may lean on it."""
        pvalues, doubtful = dict.fromkeys(drivers, 0.0), drivers
        while True:
            for column in doubtful:
                pvalues[column] = max(
                    pvalues[column], self._pvalue(model, column, self._partner.get(column), 1)
                )
            if all(pvalues[column] <= self._alpha for column in doubtful):
                return list(pvalues.values())
            model = model.only([column for column in model.columns if pvalues.get(column, 0) <= self._alpha])
            doubtful = [column for column in doubtful if _BEYOND_DOUBT < pvalues[column] <= self._alpha]

    def moving_together(self, model: Model, columns: Ints) -> list[int]:
        """The few whose changes most clearly follow the target's, given the drivers."""
        if len(columns) > _MOST_CHECKED:
            quick = (self._against(columns, each[0]) for each in (model.residuals, model.response.values))
            columns = columns[np.sort(np.minimum(*quick).argsort(kind="stable")[:_MOST_CHECKED])]
        checked = row_pvalues(
            self._dataset, columns.tolist(), self._target, self._drivers_among(model.columns)
        )
        order = checked.argsort(kind="stable")
        clear = (checked[order] > 0) & (checked[order] * self.n_searched <= self._alpha)
        return columns[order[clear]][:_MOST_SUGGESTED].tolist()

    def likely_to_pass(self, model: Model, columns: Ints) -> list[int]:
        """The first few that the checks of series and subjects do not seem to rule out."""
        return columns[self._against(columns, model.residuals[0]) * len(columns) <= 1][
            : _MOST_SUGGESTED + 1
        ].tolist()

    def _against(self, columns: Ints, residual: Floats) -> Floats:
        return residual_row_pvalues(self._dataset, columns, self._target, residual)

    def _drivers_among(self, columns: Sequence[int]) -> list[int]:
        return [column for column in columns if column < self._target]

    def _pvalue(self, model: Model, column: int, partner: int | None, enough: float) -> float:
        """Given the model's other columns. Above `enough` it may be too small."""
        others = model.others(column)
        if (key := (column, frozenset(others))) in self._passed:
            return self._passed[key]
        singles = self.n_searched / (1 - _PAIRS_SHARE * (self.n_searched > 1))
        own = self._before_search(model, column, others, enough / singles)
        pvalue = own * singles
        if partner in others and pvalue <= enough:
            # It was picked from all pairs, unless it would have been found without its partner.
            pvalue = own * math.comb(self.n_searched, 2) / _PAIRS_SHARE
            if pvalue > self._alpha / 1000:
                alone = self._before_search(model, column, [other for other in others if other != partner], 1)
                pvalue = min(pvalue, max(own, alone) * singles)
        if pvalue <= enough:
            self._passed[key] = pvalue
        return min(pvalue, 1.0)

    def _before_search(self, model: Model, column: int, others: list[int], enough: float) -> float:
        if (pair := residual_pair(model, column, others)) is None:
            return 1.0
        if (pvalue := pair.pvalue()) <= enough and pair.entangled and self._thorough:
            if (pair := residual_pair(model, column, others, thorough=True)) is None:
                return 1.0
            pvalue = max(pvalue, pair.pvalue())
        if pvalue > enough or not needs_check(self._dataset, column, self._target):
            return pvalue
        # An ordinary fit to a slow covariate would leave its steps in both of two slow columns.
        slow = [self.target_drifts and is_slow(model.table.score(each)) for each in (column, *others)]
        by_frequency = None if slow[0] and any(slow[1:]) else partial(pair.pvalue, series=True)
        clear, given = max(self._alpha / self.n_searched**2, pvalue), self._drivers_among(others)
        return max(pvalue, checked_pvalue(self._dataset, column, self._target, given, by_frequency, clear))
