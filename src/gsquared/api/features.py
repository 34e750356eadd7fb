"""The measures in the forms that scikit-learn's selectors and pandas' `corr` call."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gsquared.api.pairs import score
from gsquared.dataset.building import table_dataset
from gsquared.dataset.options import NanPolicy, RowOptions, Scope
from gsquared.dataset.variables import variable
from gsquared.inference.options import NullOptions, root_seed
from gsquared.measures.options import require_count
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import MeasureLike, get_measure
from gsquared.measures.usability import CONSTANT, NO_VALUE
from gsquared.numerics.arrays import Floats
from gsquared.screening.conditioning import DETERMINED
from gsquared.screening.failures import RAISED
from gsquared.screening.options import ScreenOptions
from gsquared.screening.runner import Runner, make_executor
from gsquared.screening.screen import run_screen
from gsquared.tables.columns import as_variable
from gsquared.tables.skipping import is_rare
from gsquared.tables.table import Column, Kind, Table

_MOST_GUESSED_CLASSES = 20


def feature_scores(
    X: Any,
    y: Any,
    measure: MeasureLike = "g2",
    *,
    classes: bool | None = None,
    n_jobs: int | None = None,
    given: Any = None,
    time: Any = None,
    subject: Any = None,
    independent_rows: bool = False,
    n_resamples: int | None = None,
    rng: Any = 0,
    strata: Any = None,
    block_size: int | None = None,
    keep_codes: bool = False,
    min_nonzero: int | None = None,
    nan_policy: NanPolicy = "omit",
    **options: Any,
) -> tuple[Floats, Floats]:
    """Score and test each feature against a target: a `score_func` for `SelectKBest` and `SelectFdr`.

    Set the options with `functools.partial`.

    Parameters
    ----------
    X : two-dimensional array, sparse matrix or data frame
    y : list, array, or pandas, Polars or Arrow column
    measure : str, Measure or function
    classes : bool, optional
        Whether y holds unordered classes. By default text does, and so do whole numbers with at most 20
        values that each occur twice on average. A measure that takes no categories scores each class
        against the rest: the best score counts, and the best p-value times the number of classes.
    n_jobs, given, time, subject, independent_rows, n_resamples, rng, strata, block_size
        As in `independence_test`. Rows are matched by position, as scikit-learn does.
    keep_codes, nan_policy
        As in `independence_test`.
    min_nonzero : int, optional
        A feature with fewer non-zero rows than this is not scored.
    **options
        The measure's own options.

    Returns
    -------
    scores, pvalues : arrays with one entry for each feature
        Higher scores mean more dependence, so correlations lose their sign. A constant feature, or one
        with too few complete or non-zero rows, gets NaN and 1, and is selected last.

    Examples
    --------
    >>> import gsquared as gs
    >>> from sklearn.feature_selection import SelectKBest
    >>> weather = gs.example()
    >>> X, y = weather.drop("date", "temp_max"), weather["temp_max"]
    >>> SelectKBest(gs.feature_scores, k=1).fit(X, y).get_feature_names_out().tolist()
    ['temp_min']
    """
    if y is None:
        raise ValueError("feature_scores requires y to be passed, but the target y is None.")
    chosen, features = get_measure(measure, **options), as_variable(X, "X", copy=False, keep_codes=keep_codes)
    if features.rows < chosen.min_rows:
        raise ValueError(f"{chosen.name} needs {chosen.min_rows} rows, and got n_samples={features.rows}.")
    targets = targets_of(variable(y, "y", keep_codes), classes, chosen)
    scores, pvalues = np.full(len(features.columns), np.nan), np.ones(len(features.columns))
    scored = np.arange(len(scores))
    require_count("min_nonzero", min_nonzero, 0, optional=True)
    if min_nonzero:
        if not len(scored := np.flatnonzero(~is_rare(features, min_nonzero))):
            return scores, pvalues
        features = features.take(scored.tolist())
    dataset = table_dataset(
        features,
        Scope(targets),
        RowOptions(
            strata,
            nan_policy,
            time,
            subject,
            independent_rows,
            given=given,
            on="position",
            keep_codes=keep_codes,
        ),
    )
    asked = ScreenOptions((chosen,), NullOptions(root_seed(rng), n_resamples, block_size), explain=False)
    result = run_screen(dataset, asked, Runner(make_executor(n_jobs)))
    found = result.scores
    assert found is not None
    for row in np.flatnonzero(~found.scored):
        reason, culprit = found.reason[row], found.culprit[row]
        if reason.startswith(RAISED):  # arrays have no place for a note
            raise ValueError(f"On {dataset.names[found.x[row]]}, {reason}")
        if reason not in (CONSTANT, NO_VALUE, DETERMINED) and found.n[row] >= chosen.min_rows:
            raise ValueError(f"There are {reason}." if culprit < 0 else f"{dataset.names[culprit]} {reason}.")
    np.fmax.at(scores, scored[found.x], result.options.measure.evidence(found.statistic))
    np.fmin.at(pvalues, scored[found.x], found.pvalue * len(targets.columns))
    return scores, pvalues


def corr_method(measure: MeasureLike = "g2", **options: Any) -> Callable[[Any, Any], float]:
    """A measure as the `method` of pandas' `corr` and `corrwith`. `matrix` is much faster.

    Parameters
    ----------
    measure : str, Measure or function
    **options
        The measure's own options.

    Returns
    -------
    callable
        It gives NaN where columns share too few rows. pandas mirrors its matrix, so an asymmetric measure
        gives the stronger of its two directions.

    Examples
    --------
    >>> import gsquared as gs
    >>> frame = gs.example().to_pandas()
    >>> found = frame["temp_max"].corr(frame["temp_min"], method=gs.corr_method("g2"))
    >>> round(float(found), 2)
    0.78
    """
    return partial(_either_way, get_measure(measure, **options))


def _either_way(measure: Measure, x: Any, y: Any) -> float:
    if len(x) < measure.min_rows:
        return math.nan
    forward = score(x, y, measure, on="position")
    return forward if measure.symmetric else max(forward, score(y, x, measure, on="position"))


def targets_of(target: Table, classes: bool | None, measure: Measure) -> Table:
    """The target as a number, as a category, or as one indicator for each class."""
    if len(target.columns) > 1:
        raise ValueError(f"y has {len(target.columns)} columns. Give one target at a time.")
    column, values = target.columns[0], target.values[0]
    present = ~np.isnan(values)
    levels, codes = np.unique(values[present], return_inverse=True)
    if column.kind is Kind.CATEGORY and classes is False:
        raise ValueError("y holds labels, so classes cannot be False.")
    if classes is None:
        few = len(levels) <= min(_MOST_GUESSED_CLASSES, len(codes) / 2)
        whole = column.kind in (Kind.NUMBER, Kind.BOOLEAN) and bool((levels == levels.round()).all())
        classes = column.kind is Kind.CATEGORY or (few and whole)
    if not classes or len(levels) < 2:
        return target
    if measure.takes_categories:
        values = values.copy()
        values[present] = codes
        return Table((Column(column.name, Kind.CATEGORY, tuple(map(str, levels))),), values[None])
    singled_out = levels[:1] if len(levels) == 2 else levels
    indicators = np.where(present, values == singled_out[:, None], np.nan)
    return replace(target, columns=(Column(column.name),) * len(indicators), values=indicators)
