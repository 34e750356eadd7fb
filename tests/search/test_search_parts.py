"""The search's fast parts, each against a slow and obvious twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsquared.score_tests.features import features_of
from gsquared.screening.executors import Threads
from gsquared.screening.runner import Runner
from gsquared.search.feature_table import LEVEL, MISSING, SCORE, VALUE, FeatureTable, Source
from gsquared.search.link_tests import LinkTest, LinkTester
from gsquared.search.stepwise import Problem, column_gains, fit_stepwise

SEEDS = st.integers(0, 2**32)


def table_of(*columns, categorical=()):
    sources = [Source(np.asarray(each, float), at in categorical) for at, each in enumerate(columns)]
    return FeatureTable.of(sources, Runner(Threads(1)))


def standardised(values):
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / centred.std(axis=-1, keepdims=True)


def residuals_on(terms, responses):
    return (
        responses - np.linalg.lstsq(terms.T, responses.T, rcond=None)[0].T @ terms
        if len(terms)
        else responses
    )


def naive_stepwise(terms, responses, charges, held=(), fewest=0):
    """One response counts as one dimension. Return the terms taken, what is left, and the worth."""
    taken, worth, dimensions = [], 0.0, len(responses)

    def left(some):
        return (residuals_on(np.array([*held, *terms[some]]), responses) ** 2).sum()

    def charge(term):
        return 2 * dimensions + (charges[term] - 2) * dimensions**0.5 if charges[term] else 2 * dimensions

    while rest := [term for term in range(len(terms)) if term not in taken]:
        scale = dimensions * (terms.shape[1] - 1 - len(held) - len(taken))
        free = [term for term in rest if not charges[term]]
        best = (
            free[0]
            if free
            else max(rest, key=lambda t: scale * (1 - left([*taken, t]) / left(taken)) - charge(t))
        )
        gain = scale * np.log(left(taken) / left([*taken, best])) - charge(best)
        if gain <= 0 and not free and len(taken) >= fewest:
            break
        taken, worth = [*taken, best], worth + gain
    return taken, left(taken), worth


@given(SEEDS, st.integers(1, 3))
def test_stepwise_fits_match_refitting_on_the_rows(seed, n_responses):
    rng = np.random.default_rng(seed)
    terms = standardised(rng.normal(size=(9, 60)) + rng.normal(size=60))
    responses = standardised(
        rng.normal(size=(n_responses, 4)) @ terms[:4] + rng.normal(size=(n_responses, 60))
    )
    offered, charges = rng.permutation(9)[:7], rng.choice([0.0, 3.0, 7.0], 9)
    problem = Problem(terms @ terms.T, responses @ terms.T, (responses**2).sum(), 60, float(n_responses))
    fit = fit_stepwise(problem, offered, charges)
    taken, left, worth = naive_stepwise(terms[offered], responses, charges[offered])
    assert fit.terms.tolist() == offered[taken].tolist()
    assert (fit.left, fit.worth) == pytest.approx((left, worth), rel=1e-4, abs=1e-3)
    assert np.allclose(responses - fit.slopes @ terms[fit.terms], residuals_on(terms[fit.terms], responses))


def test_a_term_that_others_span_is_passed_over(rng):
    first, second, noise = standardised(rng.normal(size=(3, 50)))
    terms, response = np.array([first, second, standardised(first + second)]), (first + noise)[None]
    problem = Problem(terms @ terms.T, response @ terms.T, (response**2).sum(), 50, 1.0)
    assert fit_stepwise(problem, np.arange(3), np.zeros(3)).terms.tolist() == [0, 1]


@given(SEEDS)
def test_column_gains_match_refitting_on_the_rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, 80)) + rng.normal(size=80)
    table = table_of(x[0], x[1] > 0, np.digitize(x[2], [-0.5, 0.5]), categorical=[2])
    held = np.linalg.qr(standardised(x.sum(axis=0) + rng.normal(size=(2, 80))).T)[0].T
    left = residuals_on(held, standardised(x[0] ** 2 + x[2] + rng.normal(size=(1, 80))))
    charges = rng.uniform(3, 6, len(table.kinds))
    job = table.features @ held.T, left @ table.features.T, charges, (left**2).sum(), 80, 1.0
    for column, found in enumerate(zip(*column_gains(table.grams, table.starts, *job), strict=True)):
        span = table.span(column)
        _, after, worth = naive_stepwise(table.features[span], left, charges[span], held, 1)
        assert found == pytest.approx((worth, 1 - after / (left**2).sum()), rel=1e-4, abs=1e-3)


@given(SEEDS, st.sampled_from([0, 0.3]))
def test_a_numbers_features_are_its_curves_its_clipped_value_and_its_gaps(seed, share_missing):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(200) < share_missing, np.nan, rng.lognormal(0, 2, 200))
    present, table = ~np.isnan(values), table_of(values)
    of_kind = dict(zip(table.kinds.tolist(), table.features, strict=True))
    curves, clipped = features_of(values) / present.mean() ** 0.5, np.zeros(200)
    clipped[present] = standardised(standardised(values[present]).clip(-6, 6))
    assert np.allclose([of_kind[kind] for kind in range(8)], curves.T)
    assert np.allclose(of_kind[VALUE], standardised(clipped))
    assert (
        np.allclose(of_kind[MISSING], standardised(~present * 1.0))
        if share_missing
        else MISSING not in of_kind
    )


def test_columns_have_only_the_features_that_vary():
    table = table_of([1, 1, 1] * 10, [0, 5, 5] * 10, [0, 1, np.nan] * 10, [np.nan] * 30, categorical=[2])
    assert [table.kinds[table.span(column)].tolist() for column in range(4)] == [[], [SCORE], [LEVEL] * 3, []]


@given(SEEDS)
def test_a_batch_of_link_tests_gives_each_pairs_partial_correlation(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4, 400)) + rng.normal(size=400)
    x[rng.random(x.shape) < 0.05] = np.nan
    table, tests = table_of(*x), [LinkTest(0, 1, ()), LinkTest(0, 1, (2,)), LinkTest(3, 1, (0, 2))]
    found = LinkTester(table, np.zeros(4)).run(tests, described=True).fit.correlation
    for (first, second, others), correlation in zip(tests, found, strict=True):
        rows = ~np.isnan(x[[first, second, *others]]).any(axis=0)
        basis = np.vstack([np.ones(400), *(table.features[table.span(other)] for other in others)])
        left = residuals_on(basis[:, rows], np.array([table.score(first), table.score(second)])[:, rows])
        assert correlation == pytest.approx(np.corrcoef(left)[0, 1], abs=1e-4)
