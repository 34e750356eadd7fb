"""Which columns, and which pairs of them, are worth trying next. Each answer is a few matrix products."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Ints, Singles
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.levels import level_effects
from gsquared.screening.runner import Runner
from gsquared.search.feature_table import VALUE, FeatureTable, levels_of
from gsquared.search.model import Model
from gsquared.search.new_terms import CHARGES, PRODUCT_CHARGE, product_deviances
from gsquared.search.stepwise import column_gains
from gsquared.search.threads import in_threads

_VALUES_AT_ONCE = 4_000_000
_LARGEST_FACTOR = 3.0
_RECHECKED_PAIRS = 16
MOST_IN_LINES = 600
_SYNERGY = 1.5  # how much more than its two columns apart a joint line must explain
_MOST_HELD_OVERLAPS = 30_000_000


class Gains(NamedTuple):
    """For each column."""

    worth: Floats
    share: Floats  # of the residuals


class PairGain(NamedTuple):
    worth: float
    columns: tuple[int, int]


class Proposer:
    def __init__(self, table: FeatureTable, runner: Runner) -> None:
        self._table, self._runner, self._charges = table, runner, CHARGES[table.kinds]
        self._overlaps: dict[Hashable, Floats] = {}
        self._many_levels = {
            column: levels_of(source.values)
            for column, source in enumerate(table.sources)
            if table.has_many_levels(column)
        }

    def products(self, values: Floats, model: Model, terms: Ints) -> Floats:
        """Of (some, rows) with every feature. The same pass over them prepares these terms' `overlaps`."""
        keys, features = _keys(model, terms), self._table.features
        if len(self._overlaps) * len(features) > _MOST_HELD_OVERLAPS:
            self._overlaps = {key: self._overlaps[key] for key in keys if key in self._overlaps}
        new = {key: term for key, term in zip(keys, terms.tolist(), strict=True) if key not in self._overlaps}
        both = np.concatenate([values, model.values[list(new.values())]]).T.copy()
        size = max(_VALUES_AT_ONCE // self._table.n_rows, 64)
        parts = [features[first : first + size] for first in range(0, len(features), size)]
        found = (
            parts[0] @ both
            if len(parts) == 1
            else np.concatenate(list(in_threads(lambda part: part @ both, parts, self._runner)))
        )
        found = found.T.copy()
        self._overlaps.update(zip(new, found[len(values) :], strict=True))
        return found[: len(values)]

    def overlaps(self, model: Model, terms: Ints, weights: Floats) -> Floats:
        """Each feature's products with the terms once `weights` makes them orthonormal,."""
        held = np.array([self._overlaps[key] for key in _keys(model, terms)]).reshape(
            len(terms), len(self._charges)
        )
        return held.T @ weights

    def gains(self, residuals: Floats, cross: Floats, overlaps: Floats, dimensions: float) -> Gains:
        """What each column's own features would add to a model. `cross` are its residuals' `products`."""
        table, squares = self._table, float(np.vdot(residuals, residuals))
        worth, share = column_gains(
            table.grams, table.starts, overlaps, cross, self._charges, squares, table.n_rows, dimensions
        )
        freedom = max(table.n_rows - 1.0 - overlaps.shape[1], 1.0)
        for column, level in self._many_levels.items() if residuals[0].any() else ():
            own = level_effects(level, residuals.T, freedom)[0]
            # Shrunken means recover only part of it, and the less the more of it could be chance.
            recovered = own * own / (own + table.level_count(column) / freedom)
            worth[column] = max(worth[column], _worth_of(recovered, dimensions * freedom) - PRODUCT_CHARGE)
            share[column] = max(share[column], own)
        return Gains(worth, share)

    def changing_effects(self, model: Model) -> Floats:
        """The worth of each column's score times the model's multipliers."""
        multipliers, dimensions = model.multipliers, model.response.dimensions
        singles = (each.astype(np.float32) for each in (multipliers.values, model.residuals))
        deviances = product_deviances(self._scores, self._squared_scores, *singles) * dimensions
        return np.maximum(deviances - (PRODUCT_CHARGE - 1 + dimensions) - multipliers.charges, 0).sum(axis=1)

    def best_product(self, model: Model, among: Ints) -> PairGain:
        """Two columns that matter only together, as in exclusive-or."""
        scores, residuals = self._scores[among], model.residuals[:3].astype(np.float32)
        explained: Any = sum(((scores * residual) @ scores.T) ** 2 for residual in residuals)
        explained.flat[:: len(among) + 1] = 0
        partner = explained.argmax(axis=1)
        best = explained[np.arange(len(among)), partner]
        firsts = (-best).argsort(kind="stable")[:_RECHECKED_PAIRS]
        products = scores[firsts] * scores[partner[firsts]]
        lengths = np.maximum(np.einsum("ij,ij->i", products, products), self._table.n_rows / 2)
        shares = best[firsts] / lengths / (model.fit().left + 1e-9)
        first = firsts[shares.argmax()]
        return self._pair_gain(model, shares.max(), among[first], among[partner[first]])

    def best_line(self, model: Model, among: Ints, cross: Floats, overlaps: Floats) -> PairGain:
        """Two columns whose values explain more together than apart, as when their difference matters."""
        rows, table = self._value_rows[among], self._table
        if len(table.sources) <= MOST_IN_LINES:
            gram = self._value_gram.take(among, 0).take(among, 1)
        else:
            gram = (values := table.features[rows]) @ values.T
        gram -= (own := overlaps[rows]) @ own.T
        roots = np.sqrt(np.maximum(gram.diagonal(), 1e-7 * table.n_rows))
        gram /= roots
        gram /= roots[:, None]
        # Only columns that are alike can gain so much from each other.
        js, ks = (np.abs(gram) > 1 - 1 / _SYNERGY).nonzero()
        along, correlation = cross.take(rows, 1) / roots, gram[js, ks]
        first, second, left = along.take(js, 1), along.take(ks, 1), 1 - correlation**2
        apart = (first**2 + second**2).sum(axis=0)
        both = (apart - 2 * correlation * (first * second).sum(axis=0)) / np.maximum(left, 1e-8)
        both *= (both > _SYNERGY * apart) & (left > 1e-8) & (js < ks)
        if not both.any():
            return PairGain(-math.inf, (-1, -1))
        best = both.argmax()
        return self._pair_gain(
            model, both[best] / (model.fit().left + 1e-9), among[js[best]], among[ks[best]]
        )

    def _pair_gain(self, model: Model, share: float, first: int, second: int) -> PairGain:
        worth = _worth_of(float(share), model.response.dimensions * self._table.n_rows)
        return PairGain(worth, (int(min(first, second)), int(max(first, second))))

    @lazy
    def _score_rows(self) -> Ints:
        return np.minimum(self._table.starts[:-1], len(self._charges) - 1)

    @lazy
    def _value_rows(self) -> Ints:
        return self._score_rows + (np.append(self._table.kinds, 0)[self._score_rows + 1] == VALUE)

    @lazy
    def _value_gram(self) -> Floats:
        return (values := self._table.features[self._value_rows]) @ values.T

    @lazy
    def _scores(self) -> Singles:
        """Clipped, or rare values would carry a product alone."""
        scores = self._table.features[self._score_rows].astype(np.float32)
        return scores.clip(-_LARGEST_FACTOR, _LARGEST_FACTOR, out=scores)

    @lazy
    def _squared_scores(self) -> Singles:
        return self._scores**2


def _keys(model: Model, terms: Ints) -> list[Hashable]:
    return [model.recipes[term] or model.values[term].tobytes() for term in terms.tolist()]


def _worth_of(share: float, freedom: float) -> float:
    return -freedom * math.log1p(-min(share, 1 - 1e-7))
