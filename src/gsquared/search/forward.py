"""The search for a target's drivers: forward by columns and by pairs, dropping what becomes redundant."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.inference.corrections import DISCOVERY_LEVEL, FamilyOptions
from gsquared.measures.options import require_count, require_number
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.lazy import lazy
from gsquared.screening.runner import Runner
from gsquared.search.evidence import residual_pair
from gsquared.search.model import SPREAD_WEIGHT, Model
from gsquared.search.narrowing import MAX_VALUES
from gsquared.search.proposals import MOST_IN_LINES, Proposer
from gsquared.search.row_evidence import checked_pvalue, is_slow, needs_check, residual_row_pvalues, row_pvalues
from gsquared.search.stand_ins import StandIns, find_stand_ins

MOST_DRIVERS = 40
_STAGE = "Choosing drivers"
_EXTRA = 2  # columns chosen beyond `top`, so that the best of them can be kept
_MOST_SUBSETS = 120
_REDUNDANT = 6.0  # the worth below which a column is dropped
_MOST_DROPS = 2
_PAIRS_SHARE = 0.15  # of the error rate
_MUCH_OF_THE_REST = 0.25
# Products of two columns' rows: the most in one search of pairs, and so few that every step can afford one.
_MOST_PAIR_WORK, _CHEAP_PAIR_WORK, _MOST_PAIRED = 1e10, 3e8, 2500
_EXACT, _BEYOND_DOUBT = 1e-6, 1e-20
_MOST_CHECKED = 30


@dataclass(frozen=True)
class DriverOptions:
    top: int | None = None
    alpha: float = DISCOVERY_LEVEL
    min_gain: float = 0.005  # as a share of all that the drivers explain
    max_values: int = MAX_VALUES  # rows times columns searched, which bounds time and memory

    def __post_init__(self) -> None:
        require_count("top", self.top, optional=True)
        require_number("min_gain", self.min_gain, 0, 1)
        require_count("max_values", self.max_values)
        FamilyOptions(alpha=self.alpha)


class Choice(NamedTuple):
    model: Model  # of the covariates and the drivers
    drivers: list[int]  # the most important first
    pvalues: list[float]
    stand_ins: dict[int, StandIns]
    runners_up: list[int]  # to make up `top`, where the model could take no more


class ForwardSearch:
    """The dataset's variables are the candidates and then the target. The table's are those and the covariates."""

    def __init__(self, dataset: Dataset, empty: Model, n_searched: int, options: DriverOptions, runner: Runner) -> None:
        self._dataset, self._options, self._runner = dataset, options, runner
        self._target, self._n_searched = dataset.block.size - 1, n_searched
        self._proposer, self._model = Proposer(empty.table, runner), empty
        usable = empty.table.usable
        self._given = [column for column in range(self._target, len(usable)) if usable[column]]
        self._candidates = usable & (np.arange(len(usable)) < self._target)
        self._partner: dict[int, int] = {}
        self._drops: Counter[int] = Counter()
        self._pvalues: dict[tuple[int, frozenset[int]], float] = {}

    def run(self) -> Choice:
        top = self._options.top
        for column in self._given:
            self._model = self._model.with_columns([column]).refined([column])
        self._left_by_given = self._model.fit().left
        limit = min(top + _EXTRA if top else MOST_DRIVERS, MOST_DRIVERS)
        # A set number needs no tests to stop by. Series do, or those that merely drift alike would lead.
        if not top or self._dataset.diagnosis.structured:
            self._go_forward(limit, tested=True)
        if top and len(self._drivers) < top:
            self._go_forward(limit, tested=False)
        if top and len(self._drivers) > top:
            self._keep(self._best_subset(top))
        stand_ins = self._swap_in_rivals()
        if not top and self._drop_unsupported():
            stand_ins = self._stand_ins()
        drivers = self._by_importance()
        pvalues = self._final_pvalues(drivers)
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

    def _go_forward(self, limit: int, *, tested: bool) -> None:
        for step in range(3 * limit):
            stop_if_asked()
            model, free = self._model, self._unchosen
            free[[column for column, count in self._drops.items() if count >= _MOST_DROPS]] = False
            self._runner.report(_STAGE, min(len(self._drivers), limit - 1), limit)
            if len(self._drivers) >= limit or not free.any() or model.fit().left < _EXACT * model.table.n_rows:
                return
            trials = self._trials(free, step, tested)
            if (trial := next((each for each in trials if not tested or self._passes(each)), None)) is None:
                return
            new = trial.columns[len(model.columns) :]
            self._partner = {c: other for c, other in self._partner.items() if c not in new and other not in new}
            if len(new) == 2:
                self._partner |= {new[0]: new[1], new[1]: new[0]}
            self._model = trial.refined(new)
            if not (tested and self._drifts):
                self._drop_redundant(new, tested)

    def _trials(self, free: Flags, step: int, tested: bool) -> Iterator[Model]:
        """Larger models, the most promising first. Later ones are made only if the earlier ones fail."""
        model, proposer = self._model, self._proposer
        terms, dimensions = model.fit().terms, model.response.dimensions
        if len(terms) + 4 > model.table.n_rows // 2:
            return
        weights, wanted = model.orthonormaliser(terms), model.residuals
        if model.response.has_spread:
            wanted = np.concatenate([wanted, model.residuals_of(model.spread, terms, weights)])
        cross, count = proposer.products(wanted, model, terms), len(model.residuals)
        overlaps = proposer.overlaps(model, terms, weights)
        own = proposer.gains(model.residuals, cross[:count], overlaps, dimensions).worth
        changing = own + proposer.changing_effects(model) if model.columns else own
        spread = np.full(len(own), -np.inf)
        if model.response.has_spread:
            spread = SPREAD_WEIGHT * proposer.gains(wanted[count:], cross[count:], overlaps, 1.0).worth
        promise = np.maximum(changing, spread)
        ranked = _ranked(promise, free)
        best, tried = promise[ranked[0]], set()

        def in_order(proposed: Sequence[tuple[int, ...]]) -> list[Model]:
            trials = [model.with_columns(each) for each in dict.fromkeys(proposed) if each not in tried]
            tried.update(proposed)
            return sorted(trials, key=self._net_worth, reverse=True) if len(trials) > 1 else trials

        def pairs(least: float) -> list[tuple[int, ...]]:
            if len(among := ranked[: self.most_paired]) < 2:
                return []
            found = proposer.best_product(model, among), proposer.best_line(model, among[:MOST_IN_LINES], cross[:count], overlaps)
            return [pair.columns for pair in found if pair.worth > least + self._search_charge]

        cheap = min(len(ranked), self.most_paired) ** 2 * model.table.n_rows <= _CHEAP_PAIR_WORK
        with_pairs = cheap or not step % 3 or best < 2 * self._search_charge
        if drifts := self._drifts and tested:
            for column in self._by_row_checks(ranked):
                yield from in_order([(column,)])
        singles = [(int(ranked[0]),), (int(_ranked(own, free)[0]),)]
        yield from in_order(singles + (pairs(best) if with_pairs else []))
        others = [*ranked[1:3], *_ranked(spread, free & (spread > 0))[:1]]
        if self._dataset.diagnosis.structured and not drifts:
            checked = residual_row_pvalues(self._dataset, ranked, self._target, model.residuals[0])
            others += [*ranked[checked * len(ranked) <= 1][:4]]
        yield from in_order([(int(column),) for column in others] + pairs(self._search_charge))

    @lazy
    def _drifts(self) -> bool:
        """Whether the target moves so slowly that any slow column fits it. A fit then says little."""
        return self._dataset.diagnosis.structured and is_slow(self._model.response.values[0])

    def _by_row_checks(self, columns: Ints) -> list[int]:
        """Those whose changes follow the target's, given the drivers, the clearest first."""
        dataset, target = self._dataset, self._target
        if len(columns) > _MOST_CHECKED:
            quick = residual_row_pvalues(dataset, columns, target, self._model.residuals[0])
            quick = np.minimum(quick, residual_row_pvalues(dataset, columns, target, self._model.response.values[0]))
            columns = columns[np.sort(quick.argsort(kind="stable")[:_MOST_CHECKED])]
        checked = row_pvalues(dataset, columns, target, self._drivers)
        order = checked.argsort(kind="stable")
        return columns[order[(checked[order] > 0) & (checked[order] * self._n_searched <= self._options.alpha)]][:3].tolist()

    @property
    def most_paired(self) -> int:
        return min(int((_MOST_PAIR_WORK / self._dataset.n_rows) ** 0.5), _MOST_PAIRED)

    @property
    def _search_charge(self) -> float:
        """About the most that chance gives any of the columns."""
        return 2 * math.log(self._n_searched + 1)

    def _net_worth(self, trial: Model) -> float:
        added = len(trial.columns) - len(self._model.columns)
        return (trial.worth() - self._model.worth() - self._search_charge * (added - 1)) / added**0.75

    def _passes(self, trial: Model) -> bool:
        new = trial.columns[len(self._model.columns) :]
        partners = [None] if len(new) == 1 else new[::-1]
        return all(self._matters(trial, column) for column in new) and all(
            self._pvalue(trial, column, partner, self._options.alpha) <= self._options.alpha
            for column, partner in zip(new, partners, strict=True)
        )

    def _matters(self, model: Model, column: int) -> bool:
        """On many rows, nearly every column adds something. A short list needs more than that."""
        without, n_rows = model.fit(model.others(column)), model.table.n_rows
        share = 1 - model.fit().left / (without.left + 1e-12)
        share = max(share, SPREAD_WEIGHT * (model.spread_worth() - model.spread_worth(model.others(column))) / n_rows)
        explained = self._left_by_given - model.fit().left
        return share >= _MUCH_OF_THE_REST or share * without.left >= self._options.min_gain * explained

    def _pvalue(self, model: Model, column: int, partner: int | None = None, enough: float = 1) -> float:
        """Given the model's other columns, and allowing for the search. Above `enough` it may be too small."""
        others = model.others(column)
        partner = self._partner.get(column) if partner is None else partner
        if (key := (column, frozenset(others))) in self._pvalues:
            return self._pvalues[key]
        singles = self._n_searched / (1 - _PAIRS_SHARE * (self._n_searched > 1))
        own = self._plain_pvalue(model, column, others, enough / singles)
        pvalue = own * singles
        if partner in others and pvalue <= enough:
            # It was picked from all pairs, unless it would have been found without its partner.
            pvalue = own * math.comb(self._n_searched, 2) / _PAIRS_SHARE
            if pvalue > self._options.alpha / 1000:
                alone = self._plain_pvalue(model, column, [other for other in others if other != partner], 1)
                pvalue = min(pvalue, max(own, alone) * singles)
        if pvalue <= enough:
            self._pvalues[key] = pvalue
        return min(pvalue, 1.0)

    def _plain_pvalue(self, model: Model, column: int, others: list[int], enough: float) -> float:
        dataset, target = self._dataset, self._target
        pair = residual_pair(model, column, others)
        # The thorough test takes longer than the whole search for a set number, in which it decides nothing.
        if (pvalue := pair.pvalue()) <= enough and pair.entangled and (self._given or not self._options.top):
            pair = residual_pair(model, column, others, thorough=True)
            pvalue = max(pvalue, pair.pvalue())
        if pvalue > enough or not needs_check(dataset, column, target):
            return pvalue
        # An ordinary fit to a slow covariate would leave its steps in both columns.
        slow = self._drifts and is_slow(model.table.score(column)) and any(is_slow(model.table.score(c)) for c in others)
        by_frequency = None if slow else partial(pair.pvalue, series=True)
        drivers, clear = [other for other in others if other not in self._given], self._options.alpha / self._n_searched**2
        return max(pvalue, checked_pvalue(dataset, column, target, drivers, by_frequency, max(clear, pvalue)))

    def _drop_redundant(self, newest: Sequence[int], tested: bool) -> None:
        while older := [column for column in self._drivers if column not in newest]:
            model = self._model
            weakest = max(older, key=lambda column: model.worth(model.others(column)))
            # Without tests to stop by, a weak column is as good as the next, unless the newest replaced it.
            least = _REDUNDANT if tested else min(_REDUNDANT, (model.worth() - model.worth([*self._given, *older])) / 2)
            if model.worth() - model.worth(model.others(weakest)) >= least or (not tested and self._nothing_to_spare(weakest)):
                return
            self._drops[weakest] += 1
            self._keep([column for column in self._drivers if column != weakest])

    def _nothing_to_spare(self, column: int) -> bool:
        return self._drops[column] + 1 >= _MOST_DROPS

    def _best_subset(self, size: int) -> Sequence[int]:
        def worth(drivers: Sequence[int]) -> float:
            return self._model.worth([*self._given, *drivers])

        drivers: Sequence[int] = self._drivers
        while math.comb(len(drivers), size) > _MOST_SUBSETS and len(drivers) > size:
            drivers = max(combinations(drivers, len(drivers) - 1), key=worth)
        return max(combinations(drivers, size), key=worth)

    def _stand_ins(self) -> dict[int, StandIns]:
        return find_stand_ins(self._model, self._drivers, self._unchosen, self._proposer)

    def _swap_in_rivals(self) -> dict[int, StandIns]:
        """An early choice may be a noisy copy of a column that adds too little to it to be chosen too."""
        stand_ins, before = self._stand_ins(), self._model
        for driver, (_, rival) in stand_ins.items():
            if rival is None or rival in self._model.columns or self._drifts:
                continue
            trial = self._model.with_columns([rival]).refined([rival])
            if trial.worth(trial.others(driver)) > trial.worth(trial.others(rival)) + 1:
                self._model = trial.only(trial.others(driver))
                self._partner = {rival if c == driver else c: rival if p == driver else p for c, p in self._partner.items()}
        return stand_ins if self._model is before else self._stand_ins()

    def _drop_unsupported(self) -> bool:
        """Until each driver passes the test given all the others. Return whether any was dropped."""
        before, alpha = self._model, self._options.alpha
        while drivers := self._drivers:
            model = self._model
            drivers.sort(key=lambda column: -model.worth(model.others(column)))
            minor = (column for column in drivers if not self._matters(model, column))
            unsure = (column for column in drivers if self._pvalue(model, column, None, alpha) > alpha)
            if (weakest := next(chain(minor, unsure), None)) is None:
                break
            self._keep([column for column in self._drivers if column != weakest])
        return self._model is not before

    def _final_pvalues(self, drivers: list[int]) -> list[float]:
        """A column that only made up `top` was chosen for how it fits with the others, so none may lean on it."""
        pvalues, supported = dict.fromkeys(drivers, 0.0), drivers
        model = self._model
        while True:
            pvalues |= {column: max(pvalues[column], self._pvalue(model, column)) for column in supported}
            passed = [column for column in supported if pvalues[column] <= self._options.alpha]
            if len(passed) == len(supported):
                return list(pvalues.values())
            # Leaning gives only so much, so the clearest columns need no second test.
            supported = [column for column in passed if pvalues[column] > _BEYOND_DOUBT]
            model = model.only([*self._given, *(column for column in drivers if pvalues[column] <= self._options.alpha)])

    def _by_importance(self) -> list[int]:
        """The reverse of the order in which they could best be spared. That keeps a pair together."""
        left, order = self._drivers, []
        while left:
            rests = {column: [*self._given, *(other for other in left if other != column)] for column in left[::-1]}
            order.append(max(rests, key=lambda column: self._model.worth(rests[column])))
            left.remove(order[-1])
        return order[::-1]

    def _runners_up(self, count: int) -> list[int]:
        if count <= 0:
            return []
        response, proposer = self._model.response, self._proposer
        cross, nothing = proposer.products(response.values, self._model, np.empty(0, np.int64)), np.empty((len(self._model.table.kinds), 0))
        worth = proposer.gains(response.values, cross, nothing, response.dimensions).worth
        return _ranked(worth, self._unchosen)[:count].tolist()


def _ranked(worth: Floats, free: Flags) -> Ints:
    """Columns that differ only by rounding go in the table's order."""
    columns = free.nonzero()[0]
    return columns[(-worth[columns].astype(np.float32)).argsort(kind="stable")]
