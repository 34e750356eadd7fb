"""One step of the search for drivers: the larger models that are worth trying."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.search.driver_tests import DriverTests
from gsquared.search.model import SPREAD_WEIGHT, Model
from gsquared.search.proposals import MOST_IN_LINES, Proposer

# Products of two columns' rows: the most in one search of pairs, and so few that every step can afford one.
_MOST_PAIR_WORK, _CHEAP_PAIR_WORK, _MOST_PAIRED = 1e10, 3e8, 2500
_PAIR_DISCOUNT = 0.6  # of a pair's worth, since it takes two places


def most_paired(n_rows: int) -> int:
    return min(int((_MOST_PAIR_WORK / n_rows) ** 0.5), _MOST_PAIRED)


def by_worth(worth: Floats, free: Flags) -> Ints:
    """The best first. Columns that differ only by rounding go in the table's order."""
    columns = free.nonzero()[0]
    return columns[(-worth[columns].astype(np.float32)).argsort(kind="stable")]


class Step:
    def __init__(self, model: Model, free: Flags, proposer: Proposer, tests: DriverTests) -> None:
        self._model, self._free, self._proposer, self._tests = model, free, proposer, tests
        self._by_chance = 2 * math.log(tests.n_searched + 1)  # about the most that any column gets of it
        self._tried: set[tuple[int, ...]] = set()
        terms, count = model.fit().terms, len(model.residuals)
        weights, left = model.orthonormaliser(terms), model.residuals
        if model.response.has_spread:
            left = np.concatenate([left, model.residuals_of(model.spread, terms, weights)])
        cross = proposer.products(left, model, terms)
        self._cross, self._overlaps = cross[:count], proposer.overlaps(model, terms, weights)
        self._own = proposer.gains(left[:count], self._cross, self._overlaps, model.response.dimensions).worth
        self._spread = np.full(len(free), -np.inf)
        if model.response.has_spread:
            self._spread = (
                SPREAD_WEIGHT * proposer.gains(left[count:], cross[count:], self._overlaps, 1.0).worth
            )
        promise = np.maximum(
            self._own + (proposer.changing_effects(model) if model.columns else 0), self._spread
        )
        self._ranked = by_worth(promise, free)
        self._best = promise[self._ranked[0]]

    def trials(self, *, pairs_due: bool, tested: bool) -> Iterator[Model]:
        """The most promising first. Later ones are made only if the earlier ones fail."""
        model, tests, ranked = self._model, self._tests, self._ranked
        # Any slow column would fit a slow target, so its fit says little.
        for column in tests.moving_together(model, ranked) if tested and tests.target_drifts else ():
            yield from self._in_order([column])
        cheap = (
            min(len(ranked), most_paired(model.table.n_rows)) ** 2 * model.table.n_rows <= _CHEAP_PAIR_WORK
        )
        pairs = self._pairs(self._best) if cheap or pairs_due or self._best < 2 * self._by_chance else []
        yield from self._in_order([ranked[0], by_worth(self._own, self._free)[0]], pairs)
        others = [*ranked[1:3], *by_worth(self._spread, self._free & (self._spread > 0))[:1]]
        if tests.structured and not tests.target_drifts:
            others += tests.likely_to_pass(model, ranked)
        yield from self._in_order(others, self._pairs(self._by_chance))

    def _pairs(self, least: float) -> list[tuple[int, int]]:
        model, proposer = self._model, self._proposer
        if len(among := self._ranked[: most_paired(model.table.n_rows)]) < 2:
            return []
        line = proposer.best_line(model, among[:MOST_IN_LINES], self._cross, self._overlaps)
        return [
            pair.columns
            for pair in (proposer.best_product(model, among), line)
            if pair.worth > least + self._by_chance
        ]

    def _in_order(self, columns: Iterable[int], pairs: Iterable[tuple[int, int]] = ()) -> list[Model]:
        proposed = dict.fromkeys([*((int(column),) for column in columns), *pairs])
        trials = [self._model.with_columns(each) for each in proposed if each not in self._tried]
        self._tried.update(proposed)
        return sorted(trials, key=self._net_worth, reverse=True) if len(trials) > 1 else trials

    def _net_worth(self, trial: Model) -> float:
        added = trial.worth() - self._model.worth()
        return (
            added
            if len(trial.columns) == len(self._model.columns) + 1
            else _PAIR_DISCOUNT * (added - self._by_chance)
        )
