"""Many pairs at once: a ranked screen, or a square matrix."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from gsquared.api.inputs import to_input_frame_type, wants_pandas, warn_of
from gsquared.api.loading import ColumnOptions, Sources, load_dataset
from gsquared.dataset.options import NanPolicy, On, RowOptions
from gsquared.inference.corrections import DISCOVERY_LEVEL, Correction, FamilyOptions
from gsquared.inference.options import NullOptions, root_seed
from gsquared.io.writing import SUFFIXES, check_folder, check_output
from gsquared.measures.registry import MeasureLike, default_measure, get_measure, get_measures
from gsquared.measures.shapes import shape_names
from gsquared.screening.conditioning import check_measure
from gsquared.screening.options import Destinations, ScreenOptions
from gsquared.screening.ranking import Sort
from gsquared.screening.refusals import check_rows
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Progress, Runner, make_executor, reporting
from gsquared.screening.screen import run_screen
from gsquared.screening.selection import Selection
from gsquared.screening.validation import validate_measure
from gsquared.system.forking import refuse_if_polars_would_hang
from gsquared.tables.choice import Missing, Names, Types
from gsquared.tables.limits import check_memory

PathLike = str | os.PathLike[str]


def screen(
    table: Any,
    target: Any = None,
    against: Any = None,
    measure: MeasureLike | Sequence[MeasureLike] | None = None,
    *,
    groups: Mapping[str, Sequence[str]] | PathLike | None = None,
    metadata: Any = None,
    missingness: bool = False,
    top: int | None = None,
    min_statistic: float | None = None,
    max_qvalue: float | None = None,
    shape: str | Sequence[str] | None = None,
    sort: Sort = "statistic",
    per_column: int | None = None,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    n_jobs: int | None = None,
    pvalues: bool = True,
    correction: Correction = "bh",
    alpha: float = DISCOVERY_LEVEL,
    given: Any = None,
    time: Any = None,
    subject: Any = None,
    independent_rows: bool = False,
    lags: int | None = None,
    n_resamples: int | None = None,
    rng: Any = 0,
    strata: Any = None,
    block_size: int | None = None,
    nan_policy: NanPolicy = "omit",
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    keep_codes: bool = False,
    layer: str | None = None,
    min_nonzero: int | None = None,
    on: On = None,
    client: Any = None,
    progress: Progress | bool = False,
    _on_summary: Callable[[ScreenResult, Runner], None] | None = None,
    **options: Any,
) -> Any:
    """Score and test pairs of columns, and rank them.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array, sparse matrix, AnnData or path
        By default every pair of its columns is scored once. AnnData's `obs` serves as `metadata` does.
    target : name or column, optional
        Score each column against this one, which becomes `y`.
    against : table, optional
        Score each column against each column of this table.
    measure : str, Measure, function or a list of them, optional
        By default "g2", or "adaptive" for groups. Of several, the first tests and ranks the pairs, and
        each of the others adds a column of its statistics.
    groups : dict or path, optional
        Score named sets of columns in place of single ones: {name: columns}, or a file for `read_groups`.
    metadata : table, optional
        A second table about the rows, or about their subjects. Its columns can be named as the target,
        `given`, `time`, `subject` or `strata`, and are not screened otherwise.
    missingness : bool
        Also screen whether each column is missing, as a column called "NAME is missing".
    top, min_statistic, max_qvalue : optional
        Keep only this many pairs, or those this strong or this significant. The q-values still refer to
        all the pairs tested.
    shape : str or list of str, optional
        Keep only these shapes: "near-duplicate", "increasing", "decreasing", "U or hump", "oscillating",
        "spread only", "by group" or "none". It needs G-squared and p-values.
    sort : {"statistic", "nonlinearity"}
        What to rank by, among the discoveries and then among the rest.
    per_column : int, optional
        Going down the ranking, pass over a pair once either column has appeared this often. A target is
        exempt. `top` applies after `shape`, `sort` and this.
    output : path, optional
        Write the result to this .csv, .tsv, .parquet or .json file, and return None.
    checkpoint : path, optional
        Keep finished work in this folder, so that the same call continues where it was stopped.
    n_jobs : int, optional
        The number of threads; by default, one for each core. It never changes the result.
    pvalues : bool
        False gives the statistics alone.
    correction : {"bh", "by", "holm"}
        How `qvalue` is made: Benjamini-Hochberg, Benjamini-Yekutieli or Holm.
    alpha : float
        The largest q-value of a discovery.
    given : names, patterns or columns, optional
        Covariates. Each pair is scored and tested for what they leave, beside its `pairwise` statistic.
    time, subject, independent_rows, lags, n_resamples, rng, strata, block_size, nan_policy
        As in `independence_test`. `time`, `subject` and `strata` may also name one column or several.
    columns, exclude : names or patterns, optional
        The columns of `table` to use, and to leave out.
    types : dict, optional
        For a name or pattern, its kind, or its labels from lowest to highest.
    missing : list or dict, optional
        Codes that mean missing: in every column, or by name or pattern.
    keep_codes : bool
        Keep numbers such as -999 even where they are plainly codes for missing.
    layer : str, optional
        Of AnnData or an .h5ad file: the layer to use in place of X, or "raw".
    min_nonzero : int, optional
        Skip the columns of numbers or booleans that have fewer non-zero rows than this. A target is exempt.
    on : str or list of str, optional
        How the rows of two inputs match: by these columns, by "index" or by "position". By default, by a
        shared ID or by text labels in the index if there are any, and otherwise by position.
    client : distributed.Client, optional
        Run on a Dask cluster instead of threads.
    progress : bool or callable
        True shows the time remaining. A callable gets a stage's name, its finished pairs and all its pairs.
    **options
        The measure's own options.

    Returns
    -------
    frame
        pandas for pandas or AnnData input, and Polars otherwise. Discoveries (q <= alpha) come first,
        strongest first. Pairs that could not be scored come last, with the reason in `note`.

    References
    ----------
    Wang, Jiang and Liu (2017). Generalized R-squared for detecting dependence. *Biometrika* 104, 129-139.
    https://doi.org/10.1093/biomet/asw071

    Benjamini and Hochberg (1995). Controlling the false discovery rate. *Journal of the Royal Statistical
    Society B* 57, 289-300.

    Examples
    --------
    >>> import gsquared as gs
    >>> weather = gs.example()
    >>> pairs = gs.screen(weather, sort="nonlinearity")
    >>> pairs.select("x", "y", "shape").head(2).rows()
    [('date', 'temp_max', 'oscillating'), ('date', 'temp_min', 'oscillating')]

    What is related to the wind, among days that were equally warm:

    >>> gs.screen(weather, "wind", given="temp_max", top=1).select("x", "shape").rows()
    [('precipitation', 'increasing')]
    """
    sources = Sources(table, target, against, groups, metadata, missingness)
    folder = None if checkpoint is None else check_folder(checkpoint, "checkpoint")
    _check_lazy(table, against, metadata)
    if output:
        check_output(output, SUFFIXES, *sources.files)
    rows = RowOptions(strata, nan_policy, time, subject, independent_rows, lags, given, on, keep_codes)
    choice = ColumnOptions(columns, exclude, types, missing, keep_codes, layer, min_nonzero)
    dataset = load_dataset(sources, rows, choice)
    warn_of(dataset.notes)
    asked = ScreenOptions(
        get_measures(
            default_measure(dataset.block.has_sets, given is not None) if measure is None else measure,
            **options,
        ),
        NullOptions(root_seed(rng), n_resamples, block_size) if pvalues else None,
        FamilyOptions(correction, alpha),
        Selection(top, min_statistic, max_qvalue, shape_names(shape), sort, per_column),
        summarise=_on_summary is not None,
    )
    with reporting(progress) as report:
        runner = Runner(make_executor(n_jobs, client), report)
        result = run_screen(dataset, asked, runner, Destinations(_as_path(output), folder))
        if _on_summary:
            _on_summary(result, runner)
    warn_of([result.rows_note] if result.rows_note else [])
    return None if output or result.frame is None else to_input_frame_type(table, result.frame)


def matrix(
    table: Any,
    measure: MeasureLike = "g2",
    *,
    given: Any = None,
    n_jobs: int | None = None,
    independent_rows: bool = False,
    nan_policy: NanPolicy = "omit",
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    keep_codes: bool = False,
    layer: str | None = None,
    min_nonzero: int | None = None,
    on: On = None,
    client: Any = None,
    progress: Progress | bool = False,
    **options: Any,
) -> Any:
    """The statistic for every pair of columns, as a square table. The arguments are those of `screen`.

    Returns
    -------
    frame
        pandas for pandas or AnnData input, and Polars otherwise, with the rows in the order of the
        named columns. The row is x and the column is y. A pair that could not be scored is NaN.

    Examples
    --------
    >>> import gsquared as gs
    >>> table = gs.example().select("temp_max", "temp_min", "wind")
    >>> gs.matrix(table).to_numpy().round(2)
    array([[1.  , 0.78, 0.1 ],
           [0.78, 1.  , 0.07],
           [0.1 , 0.07, 1.  ]])
    """
    chosen = get_measure(measure, **options)
    _check_lazy(table)
    independent = independent_rows or chosen.signed
    rows = RowOptions(
        nan_policy=nan_policy, independent_rows=independent, given=given, on=on, keep_codes=keep_codes
    )
    choice = ColumnOptions(columns, exclude, types, missing, keep_codes, layer, min_nonzero)
    dataset = load_dataset(Sources(table), rows, choice)
    warn_of(dataset.notes)
    check_rows(chosen, dataset.block)
    check_measure(chosen, dataset, None)
    chosen, size = validate_measure(chosen, dataset.block, dataset.whole.sample()), dataset.block.size
    check_memory(
        16 * size**2, f"A matrix of {size:,} columns", "Use screen, and keep only the pairs you want."
    )
    with reporting(progress) as report:
        square = Runner(make_executor(n_jobs, client), report).square(chosen, dataset)
    if wants_pandas(table):
        import pandas as pd

        return pd.DataFrame(square, index=dataset.names, columns=dataset.names)
    return pl.DataFrame(square, schema=dataset.names, orient="row")


def _check_lazy(*tables: Any) -> None:
    if any(isinstance(table, pl.LazyFrame) for table in tables):
        refuse_if_polars_would_hang()


def _as_path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given).expanduser()
