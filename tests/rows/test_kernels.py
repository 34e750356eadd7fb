"""The kernels for rows that are not independent, against their slow twins."""

import naive_scores as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsquared.dataset.copies import first_copies, may_hold_copies
from gsquared.dataset.exchangeability import exchangeability_pvalues
from gsquared.dataset.tied_groups import grouping_variables
from gsquared.measures.block import THE_PAIR, Block
from gsquared.numerics.groups import edges_of, remove_group_means
from gsquared.numerics.sorting import sort_columns
from gsquared.score_tests.features import column_features
from gsquared.score_tests.layout import Layout
from gsquared.score_tests.terms import Adjusted, log_evidence, terms_for
from gsquared.score_tests.whitening import fit_autoregressions, whiten

seeds = st.integers(0, 2**32).map(np.random.default_rng)


def features_of(values):
    return column_features(*(part[0] for part in sort_columns(values[None])), "curves")


@given(rng=seeds, levels=st.sampled_from([2, 3, 1000]))
def test_features_are_the_curves_averaged_over_ties(rng, levels):
    values = rng.permutation(40) % levels * 1.0
    assert features_of(values) == pytest.approx(naive.features(values), abs=2e-3)
    gappy = features_of(np.insert(values, 3, np.nan))
    assert np.array_equal(gappy, np.insert(features_of(values), 3, 0, axis=0))


@given(rng=seeds, lengths=st.lists(st.integers(1, 60), min_size=1, max_size=4))
def test_whitening_is_burgs_method(rng, lengths):
    edges = np.cumsum([0, 80, *lengths])
    features = rng.normal(size=(edges[-1], 8)).cumsum(axis=0).cumsum(axis=0)
    reflections, whitened = fit_autoregressions(features, edges), features.copy()
    whiten(whitened, edges, reflections)
    longest = np.count_nonzero(reflections, axis=0).argmax()
    expected, errors = naive.burg(np.split(features[:, longest], edges[1:-1]), len(reflections))
    assert len(reflections) >= 2 and reflections[:, longest] == pytest.approx(expected, abs=1e-6)
    assert whitened[:, longest] == pytest.approx(errors, abs=1e-4)


@given(rng=seeds)
def test_group_means_are_removed(rng):
    values, group = rng.normal(size=(30, 8)), rng.integers(9, size=30)
    expected = values - [values[group == own].mean(axis=0) for own in group]
    assert remove_group_means(values, group) == len(set(group)) and values == pytest.approx(expected)


@given(rng=seeds, clustered=st.booleans(), lag=st.integers(-2, 2))
def test_evidence_is_the_mean_of_inverse_pvalues(rng, clustered, lag):
    subject = np.repeat(np.arange(20), rng.integers(3, 12, 20))
    n, step = len(subject), np.arange(len(subject)) + (rng.random(len(subject)) < 0.1).cumsum()
    x = rng.normal(size=n)
    a, b = features_of(x), features_of(rng.normal(size=n) + x / 5)
    layout = (Layout.side_by_side if clustered else Layout.end_to_end)(step, edges_of(subject), 2)
    values, terms = np.zeros((2, 8, layout.length), np.float32), terms_for(8, n)
    for features, into in zip((a, b), values, strict=True):
        layout.place(features, slice(None), into)
    adjusted, rows = Adjusted(values, np.empty((2, 0, 8, 0), np.float32)), np.array([n * 1.0])
    found = log_evidence(adjusted, layout, terms, THE_PAIR, rows, rows - 1, 2, False)[0, lag + 2]
    later = ((step[:, None] + lag == step) & (subject[:, None] == subject)) @ b
    deviances = [
        naive.deviance(a[:, j], later[:, k], n - 1, n, subject if clustered else None)
        for j, k in terms.features
    ]
    assert np.exp(found) == pytest.approx(naive.mean_inverse_pvalue(np.array(deviances), terms), rel=0.1)


@given(rng=seeds)
def test_the_evidence_of_memory_matches_its_definition(rng):
    scores, groups = rng.normal(size=(1, 90)), np.arange(90) // 9
    found = exchangeability_pvalues(scores, scores, groups[None], 10)[0]
    assert found == pytest.approx(naive.exchangeability_pvalue(scores[0], groups), rel=0.15)


@given(rng=seeds, effect=st.floats(0, 2))
def test_tied_groups_match_their_definition(rng, effect):
    group = rng.integers(40, size=300)
    x, y = rng.normal(size=40)[group], effect * rng.normal(size=40)[group] + rng.normal(size=300)
    block = Block.of_columns(np.array([x, y]))
    expected = naive.share_between_tied_groups(x, block.scores.by_row[1]) > 0.05
    assert (grouping_variables(block, THE_PAIR)[0] == 0) == expected


@given(rng=seeds, width=st.integers(2, 6), decimals=st.integers(3, 9))
def test_copies_leave_the_first_of_each_distinct_row(rng, width, decimals):
    values = rng.normal(size=(width, 100)).round(decimals)[:, rng.integers(100, size=150)]
    expected = np.sort(np.unique(values, axis=1, return_index=True)[1])
    assert np.array_equal(np.flatnonzero(first_copies(values, np.ones(width, bool))), expected)
    assert may_hold_copies(Block.of_columns(values[:2].copy()), THE_PAIR).tolist() == [0]
    assert may_hold_copies(Block.of_columns(rng.permuted(values[:2], axis=1)), THE_PAIR).tolist() == []
