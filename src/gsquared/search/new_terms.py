"""The terms that a model can be offered: a column's own features, products, steps and levels' means."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import group_means
from gsquared.score_tests.features import N_FEATURES, features_of
from gsquared.score_tests.ladders import Curves
from gsquared.search.feature_table import LEVEL, SCORE, VALUE, FeatureTable, completed, levels_of, normalised

Recipe = tuple[int, ...]  # the rows of the feature table whose product a term is; empty for other terms

# What a term must add to twice the log likelihood, by its kind of feature. Chance adds 1.
CHARGES = np.array([2, 4, 5, 6, 7, 7, 8, 8, 3, 4, 5.0])
PRODUCT_CHARGE, _FACTOR_CHARGE, _STEP_CHARGE, _WAVE_CHARGE, _MEANS_CHARGE = 6.0, 1.0, 14.0, 8.0, 4.0
_ROUGHNESS = *range(N_FEATURES), 1, 1, 1  # what a factor of each kind adds to a product's charge
MOST_FACTORS = 4
_MOST_PROMISING = 60
_PROMISING = 0.5  # of its charge, that a product must seem to earn before it is made
_CLEAR_STEP, _CLEAR_WAVES, _STRETCHES, _MOST_WAVES = 0.15, 1.6, 48, 48
_ROWS_FOR_VALUES = 100
_FEWEST_FOR_MEANS, _FOLDS = 5, 10


class Terms(NamedTuple):
    """Functions of the rows, each with a mean of 0 and a mean square of 1."""

    values: Floats  # (terms, rows)
    owners: Ints  # (terms, 4): the columns that each is made from, in order, and then -1
    charges: Floats  # 0 for a term that is always taken
    recipes: list[Recipe]

    @classmethod
    def joined(cls, parts: Sequence["Terms"]) -> "Terms":
        values, owners, charges, recipes = zip(*parts, strict=True)
        every = [recipe for some in recipes for recipe in some]
        return cls(np.concatenate(values), np.concatenate(owners), np.concatenate(charges), every)


class Factors(NamedTuple):
    """What may be multiplied to make a product."""

    values: Floats
    recipes: list[Recipe]
    charges: Floats  # what each adds to a product's

    @classmethod
    def of(
        cls, table: FeatureTable, columns: Sequence[int], depth: int, more: Sequence[Recipe] = ()
    ) -> "Factors":
        """Each number's first few curves, the indicators of each category's commonest levels, and `more`."""
        kinds = table.listed_kinds
        rows = [
            row
            for own in map(table.rows_of, columns)
            for row in own
            if kinds[row] < depth or (kinds[row] == LEVEL and row - own.start <= depth)
        ]
        recipes = [*zip(rows), *more]
        charges = [_ROUGHNESS[kinds[row]] for row in rows]
        charges += [
            sum([_ROUGHNESS[kinds[row]] + _FACTOR_CHARGE for row in each]) - _FACTOR_CHARGE for each in more
        ]
        return cls(_multiplied(table, recipes), recipes, np.array(charges, np.float64))


def own_terms(table: FeatureTable, column: int, residuals: Floats) -> list[Terms]:
    span = table.span(column)
    recipes: list[Recipe] = [(row,) for row in table.rows_of(column)]
    charges = CHARGES[kinds := table.kinds[span]]
    # Two columns' values may matter only through their difference, which no single step would find.
    charges[
        (kinds == SCORE) | ((kinds == VALUE) & (table.n_rows >= _ROWS_FOR_VALUES)) | (len(kinds) == 1)
    ] = 0
    found = [Terms(table.features[span], _padded([[column]] * len(kinds)), charges, recipes)]
    if table.sources[column].categorical and table.level_count(column) >= _FEWEST_FOR_MEANS:
        means = _held_out_means(levels_of(table.sources[column].values), residuals[:MOST_FACTORS])
        found.append(other_terms(means, [column], _MEANS_CHARGE))
    return found


def promising_products(
    first: Factors, second: Factors, residuals: Floats, dimensions: float
) -> list[tuple[Recipe, float]]:
    """The best first. Each comes with its charge."""
    deviance = product_deviances(first.values, first.values**2, second.values, residuals) * dimensions
    charges = PRODUCT_CHARGE + first.charges[:, None] + second.charges
    promise = (deviance / charges).ravel()
    good = (promise >= _PROMISING).nonzero()[0]
    js, ks = np.divmod(good[(-promise[good]).argsort(kind="stable")[:_MOST_PROMISING]], len(second.recipes))
    return [
        (tuple(sorted(first.recipes[j] + second.recipes[k])), charge)
        for j, k, charge in zip(js.tolist(), ks.tolist(), charges[js, ks].tolist(), strict=True)
    ]


def product_deviances(
    first: np.ndarray, squared: np.ndarray, second: np.ndarray, residuals: np.ndarray
) -> Floats:
    """The squared Z of each product with the residuals, for which no few rows can be enough."""
    explained = sum((first @ (second * residual).T) ** 2 for residual in residuals)
    noise = np.einsum("ij,ij->j", residuals, residuals)
    noise = (2 * noise + noise.sum() / len(noise)) / 3
    return explained / (squared @ (second * second * noise).T + 1e-9)


def products(
    table: FeatureTable, wanted: Sequence[tuple[Recipe, float]], held: Collection[Recipe], most: int
) -> list[Terms]:
    """The first of those wanted that are new, and have no two factors from one column."""
    taken: dict[Recipe, tuple[list[int], float]] = {}
    for recipe, charge in wanted:
        if len(taken) == most:
            break
        if recipe not in held and len(owners := {table.owners[row] for row in recipe}) == len(recipe):
            taken.setdefault(recipe, (sorted(owners), charge))
    if not taken:
        return []
    all_owners, charges = zip(*taken.values(), strict=True)
    values = _standardised(_multiplied(table, list(taken)))
    return [Terms(values, _padded(all_owners), np.array(charges), list(taken))]


def finer_terms(table: FeatureTable, column: int, residuals: Floats) -> list[Terms]:
    """A step or fast waves, which a number's few curves cannot fit, if the residuals show them."""
    if table.sources[column].categorical or table.kinds[table.span(column)].max() < VALUE:
        return []
    values, squares, found = table.sources[column].values, float(np.vdot(residuals, residuals)), []
    order = values.argsort()
    ordered, in_order = values[order], residuals.take(order, axis=1)
    rises = ordered[1:] > ordered[:-1]
    sums = (in_order.cumsum(axis=1)[:, :-1] ** 2).sum(axis=0) * rises
    if sums[best := sums.argmax()] > _CLEAR_STEP * squares:
        found.append(other_terms((values[None] <= ordered[best]) * 1.0, [column], _STEP_CHARGE))
    stretches = np.add.reduceat(in_order, np.arange(0, len(order), -(-len(order) // _STRETCHES)), axis=1)
    if np.vdot(stretches, stretches) > _CLEAR_WAVES * squares and np.count_nonzero(rises) > N_FEATURES:
        filled, score = completed([table.sources[column]])[0].values, table.score(column)
        ladder, by_row = Curves(filled, features_of(filled)[:, 0], score[:, None].copy()), residuals.T.copy()
        stop = ladder.best_rung(by_row, slice(None), (by_row**2).sum(axis=0) + 1e-12, len(order), 0)[0]
        found.append(
            other_terms(
                ladder.terms(0, min(stop, _MOST_WAVES), slice(None)).by_row().T.copy(), [column], _WAVE_CHARGE
            )
        )
    return found


def other_terms(values: Floats, owners: list[int], charge: float) -> Terms:
    count = len(values)
    return Terms(_standardised(values), _padded([owners] * count), np.full(count, charge), [()] * count)


def _multiplied(table: FeatureTable, recipes: Sequence[Recipe]) -> Floats:
    values = table.features[[recipe[0] for recipe in recipes]]
    for place, recipe in enumerate(recipes):
        for row in recipe[1:]:
            values[place] *= table.features[row]
    return values


def _padded(owners: Sequence[list[int]]) -> Ints:
    return np.array([own + [-1] * (MOST_FACTORS - len(own)) for own in owners], np.int64).reshape(
        -1, MOST_FACTORS
    )


def _standardised(values: Floats) -> Floats:
    return normalised(values - values.sum(axis=1, keepdims=True) / values.shape[1])


def _held_out_means(level: Ints, residuals: Floats) -> Floats:
    """Each level's mean in the other folds, shrunk as far as chance explains. One term serves all levels."""
    n_rows, columns = len(level), np.ascontiguousarray(residuals.T)
    means, sizes = group_means(columns, level)
    within = max(float(((columns - means[level]) ** 2).sum()) / max(n_rows - len(sizes), 1), 1e-12)
    between = max(float((columns**2).sum()) / n_rows - within, within / 200)
    cell = level * _FOLDS + np.random.default_rng(0).integers(_FOLDS, size=n_rows)
    own_means, own_sizes = group_means(columns, cell)
    totals = (means * sizes[:, None])[level] - (own_means * own_sizes[:, None])[cell]
    return np.ascontiguousarray(totals.T / (sizes[level] - own_sizes[cell] + within / between))
