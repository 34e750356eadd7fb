import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import gsquared as gs


@pytest.fixture
def mixed(rng):
    kind, (size, noise, e) = rng.choice(["oak", "ash", "elm"], 300), rng.normal(size=(3, 300))
    table = {"id": [f"tree {row}" for row in range(300)], "noise": noise, "kind": kind}
    X = pd.DataFrame(
        table | {"size": np.where(rng.random(300) < 0.1, np.nan, size)}, index=rng.permutation(300)
    )
    return X, size**2 + 2 * (kind == "oak") + e / 3


@pytest.mark.filterwarnings("ignore::gsquared.TableWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_it_passes_the_estimator_checks():
    selector = gs.Selector(1, n_jobs=1)
    assert "failed" not in {each["status"] for each in estimator_checks.check_estimator(selector)}
    for name in (
        "set_output_transform_pandas",
        "transformer_get_feature_names_out_pandas",
        "dataframe_column_names_consistency",
    ):
        getattr(estimator_checks, f"check_{name}")("Selector", selector)


def test_a_frame_with_text_and_gaps_stays_a_frame(mixed):
    X, y = mixed
    selector = gs.Selector().fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["kind", "size"]
    assert selector.transform(X).equals(X[["kind", "size"]]) and "Skipped 'id'" in selector.notes_[0]
    assert selector.drivers_["column"].tolist() == ["size", "kind"]
    assert gs.Selector(1).fit_transform(pl.from_pandas(X), y).columns == ["size"]
    assert isinstance(selector.set_output(transform="polars").transform(X), pl.DataFrame)
    assert gs.Selector().fit(X.to_numpy(), y).get_support().tolist() == [False, False, True, True]


def test_it_serves_in_a_pipeline(mixed):
    X, y = mixed[0].astype({"kind": "category"}), mixed[1]
    model = make_pipeline(gs.Selector(2), HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=5))
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.5


def test_covariates_are_kept_beside_those_chosen(mixed):
    assert gs.Selector(1, given="size").fit(*mixed).get_feature_names_out().tolist() == ["kind", "size"]


def test_whole_numbers_are_classes_unless_said_otherwise(rng):
    X = rng.normal(size=(300, 3))
    y = np.digitize(X[:, 1] + rng.normal(0, 0.5, 300), [-0.5, 0.5])
    shapes = [gs.Selector(1, classes=classes).fit(X, y).drivers_["shape"][0] for classes in (None, False)]
    assert shapes == ["by group", "increasing"]


def test_without_scikit_learn_only_the_selector_is_missing():
    code = "import sys; sys.modules['sklearn'] = None; import gsquared; gsquared.Selector()"
    assert (
        "sklearn extra" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
