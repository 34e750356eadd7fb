"""What each driver does: what it adds for new rows, its shape, and the drivers that it acts with."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.overlap import complete_batches
from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2
from gsquared.measures.shapes import BY_GROUP, NONE, SHAPES, SPREAD_ONLY
from gsquared.numerics.arrays import Floats, Ints
from gsquared.score_tests.features import features_of
from gsquared.search.feature_table import MISSING, has_groups
from gsquared.search.model import Model
from gsquared.search.new_terms import other_terms
from gsquared.search.stepwise import Problem, fit_stepwise

JOINT_ONLY, WHEN_MISSING = "interaction only", "when missing"
_FOLDS, _STRETCHES = 5, 40
_MOST_PARTNERS = 3
_CLEAR = 10.0  # a worth that chance seldom gives
_MINOR = 0.1  # of a driver's worth
_LARGEST = 1e300
_WIDESPREAD = 2.0  # standard errors
_MUCH = 0.3
_NEGLIGIBLE = 0.001  # of the target's variance


@dataclass(frozen=True, eq=False)
class Effect:
    """As (responses, rows), on the scale that was fitted, with the other drivers' effects taken out."""

    fitted: Floats
    partial_residuals: Floats
    changes_much: bool  # products carry much of it


def running_totals(model: Model, dataset: Dataset, given: Sequence[int], drivers: Sequence[int]) -> Floats:
    """The share of what the covariates leave that the first drivers explain, on rows that were not fitted."""
    offers = [model.offered([*given, *drivers[:count]]) for count in range(len(drivers) + 1)]
    left = _held_out_squares(model, fold := _folds(dataset), offers)
    # A driver's products may fit a few outliers and spoil the rest. Then it is judged without them.
    if len(spoilt := np.flatnonzero(left[1:] >= np.minimum.accumulate(left)[:-1]) + 1):
        single = np.flatnonzero(model.owners[:, 1] < 0)
        plain = [np.union1d(offers[at - 1], np.intersect1d(offers[at], single)) for at in spoilt]
        left[spoilt] = np.minimum(left[spoilt], _held_out_squares(model, fold, plain))
    return 1 - left[1:] / (left[0] + 1e-12)


def _held_out_squares(model: Model, fold: Ints, offers: list[Ints]) -> Floats:
    whole = model.problem
    left = np.zeros(len(offers))
    for rows in (np.flatnonzero(fold == each) for each in range(_FOLDS)):
        values, responses = model.values.take(rows, 1), model.response.values.take(rows, 1)
        gram, cross, squares = values @ values.T, responses @ values.T, float(np.vdot(responses, responses))
        rest = whole.gram - gram, whole.cross - cross, whole.squares - squares, whole.n_rows - len(rows)
        slopes = np.zeros((len(offers), *cross.shape))
        for own, offered in zip(slopes, offers, strict=True):
            fit = fit_stepwise(Problem(*rest, whole.dimensions), offered, model.charges)
            own[:, fit.terms] = fit.slopes
        predicted = slopes @ values
        # No sensible model predicts beyond the target's range, as a curve may at an outlying row.
        low, high = (bound(model.response.values, axis=1, keepdims=True) for bound in (np.min, np.max))
        left += ((predicted.clip(low, high) - responses) ** 2).sum(axis=(1, 2))
    return left


def _folds(dataset: Dataset) -> Ints:
    """Neighbouring rows of a series, and the rows of a subject, are held out together."""
    n_rows, subject = dataset.n_rows, dataset.design.subject
    if not dataset.diagnosis.structured:
        return np.random.default_rng(0).permutation(n_rows) % _FOLDS
    if subject is not None and subject.max() >= 2 * _FOLDS:
        return subject % _FOLDS
    return np.arange(n_rows) * _STRETCHES // n_rows % _FOLDS


def spread_share(model: Model, column: int) -> float:
    """Of a driver that acts on the spread alone; otherwise 0."""
    others = model.others(column)
    mean = model.fit().worth - model.fit(others).worth
    spread = model.spread_worth() - model.spread_worth(others)
    return -math.expm1(-spread / model.table.n_rows) if spread > max(3 * mean, _CLEAR / 2) else 0.0


def own_effects(model: Model, drivers: Sequence[int]) -> list[Effect]:
    """From a fit without products, which would share out the effects of related columns arbitrarily."""
    fit = fit_stepwise(model.problem, np.flatnonzero(model.owners[:, 1] < 0), model.charges)
    residuals = model.response.values - model.fitted(fit.terms, fit.slopes)
    owners = model.owners[fit.terms, 0]
    fitted = [
        fit.slopes[:, owners == column] @ model.values[fit.terms[owners == column]] for column in drivers
    ]
    full = model.fit()
    joint = [
        (model.owners[full.terms] == column).any(axis=1) & (model.owners[full.terms, 1] >= 0)
        for column in drivers
    ]
    sizes = [
        np.vdot(full.slopes[:, own] @ model.gram[full.terms[own]][:, full.terms[own]], full.slopes[:, own])
        for own in joint
    ]
    return [
        Effect(each, each + residuals, bool(size > _MUCH * np.vdot(each, each)))
        for each, size in zip(fitted, sizes, strict=True)
    ]


def interactions(model: Model, drivers: Sequence[int]) -> list[list[int]]:
    """For each driver, the columns with which its effect clearly changes, the strongest first."""
    used = model.owners[model.fit().terms]
    pairs = {(a, b) for own in used[used[:, 1] >= 0].tolist() for a in own for b in own if 0 <= a < b}
    # Where a column widens the spread, some of its products fit by chance.
    widening = {column for column in drivers if pairs and spread_share(model, column)}
    pairs = {pair for pair in pairs if widening.isdisjoint(pair)}
    added = {column: model.fit().worth - model.fit(model.others(column)).worth for column in drivers}
    if pairs and not model.response.has_spread:
        # A share cannot pass 0 or 1. The bend that this gives to a sum of effects is no interaction.
        additive = fit_stepwise(model.problem, np.flatnonzero(model.owners[:, 1] < 0), model.charges)
        curves = [features_of(sums).T[:4] for sums in model.fitted(additive.terms, additive.slopes)[:3]]
        model = model.with_terms([other_terms(np.concatenate(curves), [], 0.0)], model.columns)
    whole, losses = model.fit(), {}
    owned = {column: (model.owners == column).any(axis=1) for column in model.columns}
    for first, second in sorted(pairs):
        without = fit_stepwise(model.problem, np.flatnonzero(~(owned[first] & owned[second])), model.charges)
        by_row = ((model.response.values - model.fitted(*without[:2])) ** 2 - model.residuals**2).sum(axis=0)
        # A few outliers would make an interaction of any product that is large where they are.
        if by_row.sum() > max(_NEGLIGIBLE * model.table.n_rows, _WIDESPREAD * np.linalg.norm(by_row)):
            losses[first, second] = whole.worth - without.worth
    clear = sorted((pair for pair in losses if losses[pair] > _CLEAR), key=lambda pair: -losses[pair])
    least = {column: _MINOR * added[column] for column in drivers}
    return [
        [sum(pair) - column for pair in clear if column in pair and losses[pair] >= least[column]][
            :_MOST_PARTNERS
        ]
        for column in drivers
    ]


def shapes(
    model: Model, drivers: Sequence[int], effects: Sequence[Effect], partners: Sequence[list[int]]
) -> list[str]:
    table, found = model.table, {}
    for place, (column, effect) in enumerate(zip(drivers, effects, strict=True)):
        source, span = table.sources[column], table.span(column)
        size = float(np.vdot(effect.fitted, effect.fitted))
        added = model.fit(model.others(column)).left - model.fit().left
        gaps = table.features[span][table.kinds[span] == MISSING]
        if spread_share(model, column):
            found[place] = SHAPES[SPREAD_ONLY]
        elif partners[place] and size < _MINOR * added:
            found[place] = JOINT_ONLY
        elif ((effect.fitted @ gaps.T) ** 2).sum() > (1 - 2 * _MINOR) * size * table.n_rows:
            found[place] = WHEN_MISSING
        elif len(effect.fitted) > 1 or has_groups(source):
            found[place] = SHAPES[BY_GROUP]
    if curved := [place for place in range(len(drivers)) if place not in found]:
        both = [
            (table.sources[drivers[place]].values, effects[place].partial_residuals[0]) for place in curved
        ]
        codes = curve_shapes(np.array(both).reshape(2 * len(curved), -1))
        found |= {place: SHAPES[code] for place, code in zip(curved, codes, strict=True)}
    return [found[place] for place in range(len(drivers))]


def curve_shapes(values: Floats, described: Mapping[str, Floats] | None = None) -> Ints:
    """Each predictor is followed by a partial residual. `described` is G-squared's account of each pair."""
    count = len(values) // 2
    codes, described = (
        np.full(count, NONE),
        described or dict.fromkeys(("r2", "spread_part", "mean_part"), np.zeros(count)),
    )
    for at, block, pairs, *_ in complete_batches(
        Block.of_columns(values.clip(-_LARGEST, _LARGEST)), Pairs.consecutive(count), same_rows=False
    ):
        if (
            block.n_rows >= G2().min_rows
            and (varied := np.minimum(*block.ties.distinct[np.array(pairs)]) > 1).any()
        ):
            places = np.arange(count)[at][varied]
            own = {name: column[places] for name, column in described.items()}
            codes[places] = G2().shapes_given(*block.narrowed_to(pairs.take(varied)), own)
    return codes
