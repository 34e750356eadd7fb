"""scikit-learn's selectors and pandas' corr."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectFdr, SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import gsquared as gs
from gsquared.api.features import corr_method, feature_scores


@pytest.fixture
def X(rng):
    return rng.normal(size=(120, 6))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks():
    results = check_estimator(SelectKBest(feature_scores, k=1), on_fail=None)
    assert (
        len(results) > 30
        and [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    )


def test_selectors_and_pipelines_find_a_curve(X, rng):
    y = X[:, 2] ** 2 + rng.normal(size=120) / 4
    assert SelectFdr(feature_scores, alpha=0.001).fit(X, y).get_support(indices=True).tolist() == [2]
    model = make_pipeline(
        SelectKBest(partial(feature_scores, penalty=2), k=1), DecisionTreeRegressor(max_depth=4)
    )
    assert pickle.loads(pickle.dumps(model)).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("measure", gs.measure_names())
def test_every_measure_takes_numbers_and_classes(X, measure):
    classes = np.array([1, 0, 2])[np.digitize(X[:, 4], [-0.5, 0.5])]
    for y in -X[:, 4] + X[:, 0] / 9, classes, np.array(["b", "a", "c"])[classes], X[:, 4] > 0:
        scores, pvalues = feature_scores(X[:, 2:], y, measure, n_resamples=39)
        assert scores.argmax() == 2 and pvalues[2] == pvalues.min() <= 3 / 40 + 1e-9


@pytest.mark.parametrize("measure", ["g2", "pearson"])
def test_the_numbering_of_classes_does_not_matter(X, measure):
    classes = np.digitize(X[:, 4], [-0.5, 0.5])
    renamed = feature_scores(X, np.array([7.0, 2.0, 5.0])[classes], measure)
    assert np.allclose(feature_scores(X, classes, measure), renamed)
    as_numbers = feature_scores(X, classes, measure, classes=False)[0]
    assert as_numbers[4] == pytest.approx(gs.score(X[:, 4], classes, measure), abs=1e-5)


def test_every_feature_keeps_its_place(X):
    y = X[:, 5] ** 2
    X[:, 0], X[:, 1], X[3:, 2], X[:9, 3] = 1, np.arange(120), np.nan, np.nan
    scores, pvalues = feature_scores(X, y)
    assert np.isnan(scores[[0, 2]]).all() and pvalues[[0, 2]].tolist() == [1, 1]
    assert scores[[1, 3, 4, 5]] == pytest.approx([gs.score(X[:, i], y) for i in (1, 3, 4, 5)], abs=1e-5)
    assert np.array_equal(feature_scores(sparse.csr_array(X), y)[0], scores, equal_nan=True)


def test_what_a_measure_cannot_use_is_refused(X):
    X[0, 1] = np.inf
    with pytest.raises(ValueError, match=r"X\[1\] has an infinite value"):
        feature_scores(X, X[:, 0], "pearson")
    with pytest.raises(ValueError, match="one target at a time"):
        feature_scores(X, X[:, :2])


def test_pandas_corr(X):
    frame = pd.DataFrame(X)
    frame.iloc[3:, 0] = frame.iloc[:10, 1] = np.nan
    found = frame.corr(method=corr_method(penalty=2)).to_numpy()
    assert np.isnan(found[0, 1:]).all()
    assert found[1:, 1:] == pytest.approx(gs.matrix(frame, penalty=2).to_numpy()[1:, 1:], abs=1e-5)
    one_way = frame.corr(method=corr_method(direction="y|x")).to_numpy()
    assert one_way[2, 3] == pytest.approx(gs.score(X[:, 2], X[:, 3]))
