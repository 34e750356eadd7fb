"""A model of the target: the terms of a few columns, which can be fitted on any of those at little cost."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.lazy import lazy
from gsquared.score_tests.projection import orthonormaliser
from gsquared.search.feature_table import FeatureTable
from gsquared.search.new_terms import (
    MOST_FACTORS,
    Factors,
    Recipe,
    Terms,
    finer_terms,
    own_terms,
    products,
    promising_products,
)
from gsquared.search.response import Response, spread_of
from gsquared.search.stepwise import Fit, Problem, fit_stepwise

SPREAD_WEIGHT = 0.25  # the mean counts for more, since it is what predicts
_LEAST_SPREAD_CHARGE = 6.0
_TRIED_PRODUCTS, _FURTHER_PRODUCTS = 5, 8
_MOST_IN_TWOS, _MOST_HELD_MULTIPLIERS = 6, 8
_ALIKE = 0.7  # the correlation from which a column is offered another's products
# Effects that cancel are charged as if this share of their variance were noise, at this weight.
_CANCELLING_NOISE, _CANCELLING_WEIGHT = 0.05, 0.4


@dataclass(eq=False)
class Model:
    table: FeatureTable
    response: Response
    columns: tuple[int, ...]
    blocks: list[Floats]  # the terms' values. They are joined only if the model is kept
    owners: Ints
    charges: Floats
    recipes: list[Recipe]
    gram: Floats
    cross: Floats  # (responses, terms)
    _fits: dict[tuple[bool, frozenset[int]], Fit] = field(default_factory=dict)
    _worths: dict[frozenset[int], float] = field(default_factory=dict)

    @classmethod
    def empty(cls, table: FeatureTable, response: Response) -> "Model":
        nothing = np.empty((0, MOST_FACTORS), np.int64), np.empty(0)
        blocks, cross = [np.empty((0, table.n_rows))], np.empty((len(response.values), 0))
        return cls(table, response, (), blocks, *nothing, [], np.empty((0, 0)), cross)

    @lazy
    def values(self) -> Floats:
        self.blocks = [np.concatenate(self.blocks)] if len(self.blocks) > 1 else self.blocks
        return self.blocks[0]

    @lazy
    def problem(self) -> Problem:
        n_rows = self.table.n_rows
        return Problem(self.gram, self.cross, float(n_rows), n_rows, self.response.dimensions)

    def others(self, column: int) -> list[int]:
        return [other for other in self.columns if other != column]

    def offered(self, columns: Collection[int]) -> Ints:
        """The terms that are made from these columns alone."""
        allowed = np.zeros(len(self.table.sources) + 1, np.bool_)
        allowed[[*columns, -1]] = True
        return np.logical_and.reduce(allowed[self.owners], 1).nonzero()[0]

    def fit(self, columns: Collection[int] | None = None, *, spread: bool = False) -> Fit:
        """Of the target's mean or, with `spread`, of the size of the whole model's residuals."""
        key = spread, frozenset(self.columns if columns is None else columns)
        if key not in self._fits:
            offered = self.offered(key[1])
            problem, charges = self._spread_problem if spread else (self.problem, self.charges)
            self._fits[key] = fit_stepwise(problem, offered, charges)
        return self._fits[key]

    def worth(self, columns: Collection[int] | None = None) -> float:
        """What sets of columns are compared by, on the scale of twice the log likelihood."""
        key = frozenset(self.columns if columns is None else columns)
        if key not in self._worths:
            fit, spread = self.fit(key), self.spread_worth(key)
            self._worths[key] = fit.worth + SPREAD_WEIGHT * spread - self._fragility(fit)
        return self._worths[key]

    def spread_worth(self, columns: Collection[int] | None = None) -> float:
        if not self.response.has_spread or not len(self.fit(spread=True).terms):
            return 0.0
        return self.fit(columns, spread=True).worth

    def fitted(self, terms: Ints, slopes: Floats) -> Floats:
        spread_out = np.zeros((len(slopes), len(self.gram)))
        spread_out[:, terms] = slopes
        return spread_out @ self.values

    def orthonormaliser(self, terms: Ints) -> Floats:
        return orthonormaliser(self.gram.take(terms, 0).take(terms, 1)) if len(terms) else np.empty((0, 0))

    def residuals_of(
        self, values: Floats, terms: Ints, weights: Floats, cross: Floats | None = None
    ) -> Floats:
        """What these terms leave of (some, rows). `weights` is their orthonormaliser."""
        cross = values @ self.values.T if cross is None else cross
        return values - self.fitted(terms, cross.take(terms, 1) @ weights @ weights.T)

    @lazy
    def residuals(self) -> Floats:
        return self.response.values - self.fitted(*self.fit()[:2])

    @lazy
    def spread(self) -> Floats:
        return spread_of(self.residuals[0])[None]

    @lazy
    def multipliers(self) -> Factors:
        """What a new column's effect may change with."""
        return self.factors(self.columns, 2)

    def factors(self, columns: Sequence[int], depth: int) -> Factors:
        """Those of each column, the scores of each two of the first columns, and the products in use."""
        twos = list(combinations(sorted(self.table.starts[list(columns[:_MOST_IN_TWOS])].tolist()), 2))
        used = [self.recipes[term] for term in self.fit(columns).terms.tolist()]
        held = [recipe for recipe in used if 1 < len(recipe) < MOST_FACTORS and recipe not in twos]
        return Factors.of(self.table, columns, depth, twos + held[:_MOST_HELD_MULTIPLIERS])

    def with_columns(self, columns: Sequence[int]) -> "Model":
        """One column or two more. To be comparable with this model, it keeps this one's `spread`."""
        table = self.table
        parts = [part for column in columns for part in own_terms(table, column, self.residuals)]
        wanted = self._mirrored(columns)
        most = _TRIED_PRODUCTS + len(wanted)
        if len(columns) == 2:
            wanted += self._promising(*(Factors.of(table, [column], 3) for column in columns))[:3]
        if self.columns:
            wanted += self._promising(Factors.of(table, columns, 3), self.multipliers)
        grown = self.with_terms(parts + products(table, wanted, (), most), (*self.columns, *columns))
        if self.response.has_spread:
            grown.spread = self.spread
        return grown

    def refined(self, newest: Sequence[int]) -> "Model":
        """With the steps, and the further products, that the residuals call for in these columns."""
        parts = [part for column in newest for part in finer_terms(self.table, column, self.residuals)]
        if len(self.columns) > 1:
            wanted = self._promising(Factors.of(self.table, newest, 6), self.factors(self.columns, 5))
            parts += products(self.table, wanted, set(self.recipes), _FURTHER_PRODUCTS)
        return self.with_terms(parts, self.columns)

    def only(self, columns: Sequence[int]) -> "Model":
        kept = self.offered(columns)
        terms = [self.values[kept]], self.owners[kept], self.charges[kept], [self.recipes[t] for t in kept]
        gram, cross = self.gram.take(kept, 0).take(kept, 1), self.cross.take(kept, 1)
        return Model(self.table, self.response, tuple(columns), *terms, gram, cross)

    def with_terms(self, parts: Sequence[Terms], columns: tuple[int, ...]) -> "Model":
        if not parts:
            held = self.owners, self.charges, self.recipes, self.gram, self.cross
            return Model(self.table, self.response, columns, [self.values], *held)
        new, old = Terms.joined(parts), len(self.gram)
        gram = np.empty((old + len(new.values),) * 2)
        gram[:old, :old], gram[old:, old:] = self.gram, new.values @ new.values.T
        gram[old:, :old] = new.values @ self.values.T
        gram[:old, old:] = gram[old:, :old].T
        return Model(
            self.table,
            self.response,
            columns,
            [self.values, new.values],
            np.concatenate([self.owners, new.owners]),
            np.concatenate([self.charges, new.charges]),
            self.recipes + new.recipes,
            gram,
            np.concatenate([self.cross, self.response.values @ new.values.T], axis=1),
        )

    def _promising(self, first: Factors, second: Factors) -> list[tuple[Recipe, float]]:
        return promising_products(first, second, self.residuals, self.response.dimensions)

    def _mirrored(self, columns: Sequence[int]) -> list[tuple[Recipe, float]]:
        """The products in use, with a new column in place of one that it resembles, and so might replace."""
        table, found = self.table, []
        used = [term for term in self.fit().terms.tolist() if len(self.recipes[term]) > 1]
        for column in columns if used else ():
            likeness = np.abs([table.score(held) @ table.score(column) for held in self.columns])
            if likeness.max() >= _ALIKE * table.n_rows:
                twin = table.counterparts(self.columns[likeness.argmax()], column)
                found += [
                    (
                        tuple(sorted(twin.get(row, row) for row in self.recipes[term])),
                        float(self.charges[term]),
                    )
                    for term in used
                    if not twin.keys().isdisjoint(self.recipes[term])
                ]
        return found

    @lazy
    def _spread_problem(self) -> tuple[Problem, Floats]:
        cross = np.concatenate([self.spread @ block.T for block in self.blocks], axis=1)
        return self.problem._replace(cross=cross, dimensions=1.0), np.maximum(
            self.charges, _LEAST_SPREAD_CHARGE
        )

    def _fragility(self, fit: Fit) -> float:
        """Of two sets that fit about as well, prefer the one whose columns' effects do not cancel."""
        n_rows, owners = self.table.n_rows, self._owner_codes[fit.terms]
        within = self.gram.take(fit.terms, 0).take(fit.terms, 1) * (owners[:, None] == owners)
        cancelled = max(float(np.vdot(fit.slopes @ within, fit.slopes)) - 2 * (n_rows - fit.left), 0.0)
        left = fit.left + 1e-7 * n_rows
        loss = math.log(max(min(left + _CANCELLING_NOISE * cancelled, n_rows) / left, 1))
        return _CANCELLING_WEIGHT * self.response.dimensions * n_rows * loss

    @lazy
    def _owner_codes(self) -> Ints:
        codes: dict[tuple[int, ...], int] = {}
        return np.array([codes.setdefault(tuple(own), len(codes)) for own in self.owners.tolist()], np.int64)
