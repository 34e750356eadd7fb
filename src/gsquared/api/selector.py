"""The search for drivers as a scikit-learn transformer."""

import math
from typing import Any

import numpy as np

from gsquared.api.features import targets_of
from gsquared.api.inputs import to_input_frame_type, warn_of
from gsquared.api.loading import ColumnOptions, Sources, load_dataset
from gsquared.dataset.building import positions_of
from gsquared.dataset.options import RowOptions, names_in
from gsquared.dataset.variables import variable
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.measures.g2.measure import G2
from gsquared.measures.options import require_count
from gsquared.messages import Topic
from gsquared.numerics.arrays import Flags
from gsquared.screening.runner import Progress, Runner, make_executor, reporting
from gsquared.search.drivers import find_drivers
from gsquared.search.narrowing import FEWEST_ROWS
from gsquared.search.options import DriverOptions
from gsquared.tables.choice import Missing, Names, Types
from gsquared.tables.frames import is_from
from gsquared.tables.limits import check_memory
from gsquared.tables.names import unique_names

try:
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError:
    # So that `from gsquared import *` works without it.
    class SelectorMixin:  # type: ignore[no-redef]
        def __new__(cls, *arguments: Any, **options: Any) -> Any:
            raise ImportError("Selector needs scikit-learn 1.6 or later. Install gsquared's sklearn extra.")

    BaseEstimator = object


class Selector(SelectorMixin, BaseEstimator):
    """Keep the columns that `drivers` chooses. X may hold text and gaps, and a frame with names stays one.

    Parameters
    ----------
    k : int, optional
        How many columns to choose. By default the search stops by itself, and may choose none.
    classes : bool, optional
        Whether y holds unordered classes, as in `feature_scores`.
    given : names or patterns, optional
        Columns of X that are always kept. The others are chosen for what they add, and `k` counts only them.
    alpha, min_gain, max_values, time, subject, independent_rows, exclude, types, missing, keep_codes
        As in `drivers`. Columns are given by name, and the rows of X and y match by position.
    n_jobs, progress
        As in `drivers`.

    Attributes
    ----------
    drivers_ : frame
        The result of `drivers`.
    support_ : array of bool
        Which columns are kept.
    notes_ : list of str
        What was skipped or assumed. Doubts, such as a column that gives y away, are also warnings.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import gsquared as gs
    >>> weather = gs.example()
    >>> X, y = weather.drop("date", "wind"), weather["wind"]
    >>> gs.Selector(k=1).fit_transform(X, y).columns
    ['precipitation']
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        classes: bool | None = None,
        alpha: float = DISCOVERY_LEVEL,
        min_gain: float = DriverOptions.min_gain,
        max_values: int = DriverOptions.max_values,
        given: Names | None = None,
        time: Names | None = None,
        subject: Names | None = None,
        independent_rows: bool = False,
        exclude: Names | None = None,
        types: Types | None = None,
        missing: Missing | None = None,
        keep_codes: bool = False,
        n_jobs: int | None = None,
        progress: Progress | bool = False,
    ) -> None:
        self.k, self.classes, self.alpha, self.min_gain, self.max_values = (
            k,
            classes,
            alpha,
            min_gain,
            max_values,
        )
        self.given, self.time, self.subject, self.independent_rows = given, time, subject, independent_rows
        self.exclude, self.types, self.missing, self.keep_codes = exclude, types, missing, keep_codes
        self.n_jobs, self.progress = n_jobs, progress

    def fit(self, X: Any, y: Any) -> "Selector":
        """Choose the columns, and return this selector."""
        require_count("k", self.k, optional=True)
        options = DriverOptions(self.k, self.alpha, self.min_gain, self.max_values)
        validate_data(self, X, y, skip_check_array=True)
        table = X if _is_frame(X) else _as_array(X)
        names = unique_names(X.columns if _is_frame(X) else range(table.shape[1]))[0]
        self.n_features_in_ = len(names)
        target = targets_of(variable(y, "y", self.keep_codes), self.classes, G2())
        rows = RowOptions(
            None,
            "omit",
            self.time,
            self.subject,
            self.independent_rows,
            None,
            self.given,
            "position",
            self.keep_codes,
        )
        choice = ColumnOptions(None, self.exclude, self.types, self.missing, self.keep_codes)
        dataset = load_dataset(Sources(table, target), rows, choice)
        with reporting(self.progress) as report:
            result = find_drivers(dataset, options, Runner(make_executor(self.n_jobs), report))
        notes = dataset.notes + result.notes
        warn_of([note for note in notes if note.topic is Topic.DOUBT])
        self.drivers_, self.notes_ = to_input_frame_type(X, result.frame), list(map(str, notes))
        self.support_ = np.isin(names, result.frame["column"].to_list())
        self.support_[positions_of(names_in(self.given), names)] = True
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, in X's own order and with their own types."""
        check_is_fitted(self)
        if not (_is_frame(X) and hasattr(self, "feature_names_in_")):
            X = validate_data(self, X, dtype=None, accept_sparse="csr", ensure_all_finite=False, reset=False)
            return X[:, np.flatnonzero(self.support_)]
        validate_data(self, X, skip_check_array=True, reset=False)
        return getattr(X, "iloc", X)[:, np.flatnonzero(self.support_).tolist()]

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_frame(X: Any) -> bool:
    return is_from(X, "pandas", "DataFrame") or is_from(X, "polars", "DataFrame")


def _as_array(X: Any) -> np.ndarray:
    array = check_array(
        X, dtype=None, accept_sparse=True, ensure_all_finite=False, ensure_min_samples=FEWEST_ROWS
    )
    if isinstance(array, np.ndarray):
        return array
    check_memory(32 * math.prod(array.shape), "A dense copy of X", "Choose among fewer features at a time.")
    return array.toarray()
