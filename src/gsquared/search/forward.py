"""The search for a target's drivers: forward by columns and by pairs, dropping what becomes redundant."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Flags
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.screening.runner import Runner
from gsquared.search.driver_tests import DriverTests
from gsquared.search.model import SPREAD_WEIGHT, Model
from gsquared.search.options import DriverOptions
from gsquared.search.proposals import Proposer
from gsquared.search.stand_ins import StandIns, find_stand_ins
from gsquared.search.trials import Step, by_worth

MOST_DRIVERS = 40
_STAGE = "Choosing drivers"
_EXTRA = 2  # columns chosen beyond `top`, so that the best of them can be kept
_MOST_SUBSETS = 120
_REDUNDANT = 6.0  # the worth below which a column is dropped
_MOST_DROPS = 2  # of one column, so that the search cannot go round in circles
_MUCH_OF_THE_REST = 0.25
_EXACT = 1e-6


class Choice(NamedTuple):
    model: Model  # of the covariates and the drivers
    drivers: list[int]  # the most important first
    pvalues: list[float]
    stand_ins: dict[int, StandIns]
    runners_up: list[int]  # to make up `top`, where the model could take no more


class ForwardSearch:
    """The first columns of the model's table are the candidates, and the rest are covariates."""

    def __init__(
        self, empty: Model, n_candidates: int, tests: DriverTests, options: DriverOptions, runner: Runner
    ) -> None:
        self._tests, self._options, self._runner = tests, options, runner
        self._proposer, self._model, usable = Proposer(empty.table, runner), empty, empty.table.usable
        self._candidates = usable & (np.arange(len(usable)) < n_candidates)
        self._given: list[int] = np.flatnonzero(usable & ~self._candidates).tolist()
        self._drops: Counter[int] = Counter()
        self._right_size: list[Model] = []  # the first model that had `top` drivers
        for column in self._given:
            self._model = self._model.with_columns([column]).refined([column])
        self._left_by_given = self._model.fit().left

    def run(self) -> Choice:
        top = self._options.top
        limit = min(top + _EXTRA if top else MOST_DRIVERS, MOST_DRIVERS)
        # A set number needs no tests to stop by. Series do, or those that merely drift alike would lead.
        if not top or self._tests.structured:
            self._go_forward(limit, tested=True)
        if top and len(self._drivers) < top:
            self._go_forward(limit, tested=False)
        if top and len(self._drivers) > top:
            self._keep(self._best_subset(top))
            # A column that was dropped from a longer list may still have been right for this one.
            self._model = max([self._model, *self._right_size], key=lambda model: model.worth())
        stand_ins = self._swap_in_rivals()
        if not top and self._drop_unsupported():
            stand_ins = self._stand_ins()
        drivers = self._by_importance()
        pvalues = self._tests.final_pvalues(self._model, drivers)
        self._runner.report(_STAGE, limit, limit)
        return Choice(self._model, drivers, pvalues, stand_ins, self._runners_up((top or 0) - len(drivers)))

    @property
    def _drivers(self) -> list[int]:
        return list(self._model.columns[len(self._given) :])

    @property
    def _unchosen(self) -> Flags:
        free = self._candidates.copy()
        free[self._drivers] = False
        return free

    def _keep(self, drivers: Sequence[int]) -> None:
        self._model = self._model.only([*self._given, *drivers])

    def _worth(self, drivers: Sequence[int]) -> float:
        return self._model.worth([*self._given, *drivers])

    def _loss(self, column: int) -> float:
        return self._model.worth() - self._model.worth(self._model.others(column))

    def _go_forward(self, limit: int, *, tested: bool) -> None:
        for step in range(3 * limit):
            stop_if_asked()
            model, free = self._model, self._unchosen
            free[[column for column, count in self._drops.items() if count >= _MOST_DROPS]] = False
            self._runner.report(_STAGE, min(len(self._drivers), limit - 1), limit)
            full = (
                model.fit().left < _EXACT * model.table.n_rows
                or len(model.fit().terms) + 2 > model.table.n_rows // 2
            )
            if len(self._drivers) >= limit or full or not free.any():
                return
            trials = Step(model, free, self._proposer, self._tests).trials(
                pairs_due=not step % 3, tested=tested
            )
            if (trial := next((each for each in trials if not tested or self._passes(each)), None)) is None:
                return
            self._tests.note_entry(new := trial.columns[len(model.columns) :])
            self._model = trial.refined(new)
            if not (tested and self._tests.target_drifts):
                self._drop_redundant(new, tested)
            if len(self._drivers) == self._options.top and not self._right_size:
                self._right_size = [self._model]

    def _passes(self, trial: Model) -> bool:
        new = trial.columns[len(self._model.columns) :]
        self._tests.note_entry(new)
        return all(self._matters(trial, column) for column in new) and all(
            self._tests.passes(trial, column) for column in new
        )

    def _matters(self, model: Model, column: int) -> bool:
        """On many rows, nearly every column adds something. A short list needs more than that."""
        others, left = model.others(column), model.fit().left
        spread = SPREAD_WEIGHT * (model.spread_worth() - model.spread_worth(others)) / model.table.n_rows
        share = max(1 - left / ((before := model.fit(others).left) + 1e-12), spread)
        return share >= _MUCH_OF_THE_REST or share * before >= self._options.min_gain * (
            self._left_by_given - left
        )

    def _drop_redundant(self, newest: Sequence[int], tested: bool) -> None:
        while older := [column for column in self._drivers if column not in newest]:
            weakest, least = min(older, key=self._loss), _REDUNDANT
            if not tested:
                # In making up a number, a weak column is as good as the next unless the newest outdo it.
                least = min(least, (self._model.worth() - self._worth(older)) / 2)
            if self._loss(weakest) >= least or (not tested and self._drops[weakest]):
                return
            self._drops[weakest] += 1
            self._model = self._model.only(self._model.others(weakest))

    def _best_subset(self, size: int) -> Sequence[int]:
        drivers: Sequence[int] = self._drivers
        while math.comb(len(drivers), size) > _MOST_SUBSETS:
            drivers = max(combinations(drivers, len(drivers) - 1), key=self._worth)
        return max(combinations(drivers, size), key=self._worth)

    def _stand_ins(self) -> dict[int, StandIns]:
        return find_stand_ins(self._model, self._drivers, self._unchosen, self._proposer)

    def _swap_in_rivals(self) -> dict[int, StandIns]:
        """An early choice may be a noisy copy of a column that adds too little to it to be chosen too."""
        stand_ins, before = self._stand_ins(), self._model
        for driver, (_, rival) in stand_ins.items():
            if rival is None or rival in self._model.columns or self._tests.target_drifts:
                continue
            trial = self._model.with_columns([rival]).refined([rival])
            if trial.worth(trial.others(driver)) > trial.worth(trial.others(rival)) + 1:
                self._model = trial.only(trial.others(driver))
                self._tests.note_swap(driver, rival)
        return stand_ins if self._model is before else self._stand_ins()

    def _drop_unsupported(self) -> bool:
        """Until each driver passes the test given all the others. Return whether any was dropped."""
        before = self._model
        while True:
            model, drivers = self._model, sorted(self._drivers, key=self._loss)
            minor = (column for column in drivers if not self._matters(model, column))
            unsure = (column for column in drivers if not self._tests.passes(model, column))
            if (weakest := next(chain(minor, unsure), None)) is None:
                return model is not before
            self._model = model.only(model.others(weakest))

    def _by_importance(self) -> list[int]:
        """The reverse of the order in which they could best be spared. That keeps a pair together."""
        left, spared = self._drivers, []
        while left:
            rest = max(combinations(left, len(left) - 1), key=self._worth)
            spared += [column for column in left if column not in rest]
            left = list(rest)
        return spared[::-1]

    def _runners_up(self, count: int) -> list[int]:
        if count <= 0:
            return []
        model, proposer, nothing = self._model, self._proposer, np.empty(0, np.int64)
        cross = proposer.products(model.response.values, model, nothing)
        overlaps = proposer.overlaps(model, nothing, model.orthonormaliser(nothing))
        worth = proposer.gains(model.response.values, cross, overlaps, model.response.dimensions).worth
        return by_worth(worth, self._unchosen)[:count].tolist()
