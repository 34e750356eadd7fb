"""Many pairs at once: a ranked screen, or a square matrix."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import polars as pl

from gsquared.api.groups import read_groups
from gsquared.api.layout import Layout, lay_out, named_columns
from gsquared.api.observations import NanPolicy, TableWarning, refuse_missing
from gsquared.api.request import Request
from gsquared.inference.corrections import Correction
from gsquared.inference.scheme import Scheme, root_seed
from gsquared.io.reading import as_table
from gsquared.io.writing import SUFFIXES, check_output
from gsquared.measures.options import require_choice
from gsquared.measures.registry import MeasureLike, default_measure, get_measure, get_measures
from gsquared.measures.shapes import shape_names
from gsquared.screening.executors import make_executor
from gsquared.screening.runner import Progress, Runner, reporting
from gsquared.screening.selection import Keep
from gsquared.screening.trial import tried
from gsquared.screening.views import Sort, View
from gsquared.tables.choice import Missing, Names, Types
from gsquared.tables.frames import is_from
from gsquared.tables.limits import check_memory

PathLike = str | os.PathLike[str]


def screen(
    table: Any,
    target: Any = None,
    against: Any = None,
    measure: MeasureLike | Sequence[MeasureLike] | None = None,
    *,
    groups: Mapping[str, Sequence[str]] | PathLike | None = None,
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
    n_resamples: int | None = None,
    rng: Any = 0,
    strata: Any = None,
    block_size: int | None = None,
    nan_policy: NanPolicy = "omit",
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    client: Any = None,
    progress: Progress | bool = False,
    **options: Any,
) -> Any:
    """Score and test pairs of columns, and rank them.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array or path
        By default every pair of its columns is scored once.
    target : name or column, optional
        Score each column against this one, which becomes `y`.
    against : table, optional
        Score each column against each column of this table. Rows are matched by position.
    measure : str, Measure, function or a list of them, optional
        By default "g2", or "adaptive" for groups. Of several, the first tests and ranks the pairs, and
        each of the others adds a column of its statistics.
    groups : dict or path, optional
        Score named sets of columns in place of single ones: {name: columns}, or a file for `read_groups`.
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
    n_resamples, rng, strata, block_size, nan_policy
        As in `independence_test`. `strata` may also name a column.
    columns, exclude : names or patterns, optional
        The columns of `table` to use, and to leave out.
    types : dict, optional
        For a name or pattern, its kind, or its labels from lowest to highest.
    missing : list or dict, optional
        Codes that mean missing: in every column, or by name or pattern.
    client : distributed.Client, optional
        Run on a Dask cluster instead of threads.
    progress : bool or callable
        True shows the time remaining. A callable gets a stage's name, its finished pairs and all its pairs.
    **options
        The measure's own options.

    Returns
    -------
    frame
        pandas for pandas input, and Polars otherwise. Discoveries (q <= 0.05) come first, strongest first.
        Pairs that could not be scored come last, with the reason in `note`.
    """
    with requested(SimpleNamespace(**locals())) as request:
        frame = request.run().frame
    return None if frame is None or output else like(table, frame)


@contextmanager
def requested(given: SimpleNamespace) -> Iterator[Request]:
    """The request that `screen`'s arguments, all of them by name, stand for."""
    if given.output:
        check_output(given.output, SUFFIXES, given.table, given.against, given.groups)
    choice = {name: getattr(given, name) for name in ("columns", "exclude", "types", "missing")}
    first = as_table(given.table, keep=named_columns(given.target, given.strata), **choice)
    # Codes given for every column hold for the second table too.
    everywhere = None if isinstance(given.missing, dict) else given.missing
    second = None if given.against is None else as_table(given.against, missing=everywhere)
    sets = read_groups(given.groups) if isinstance(given.groups, str | os.PathLike) else given.groups
    layout = _checked(lay_out(first, given.target, second, given.strata, sets), given.nan_policy, 5)
    measure = default_measure(layout.block.has_sets) if given.measure is None else given.measure
    with reporting(given.progress) as report:
        yield Request(
            layout,
            get_measures(measure, **given.options),
            Scheme(root_seed(given.rng), given.n_resamples, given.block_size, layout.strata)
            if given.pvalues
            else None,
            Runner(make_executor(given.n_jobs, given.client), report),
            given.correction,
            Keep(given.top, given.min_statistic, given.max_qvalue),
            None if given.checkpoint is None else Path(given.checkpoint).expanduser(),
            None if given.output is None else Path(given.output).expanduser(),
            View(shape_names(given.shape), given.sort, given.per_column),
        )


def matrix(
    table: Any,
    measure: MeasureLike = "g2",
    *,
    n_jobs: int | None = None,
    nan_policy: NanPolicy = "omit",
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    client: Any = None,
    progress: Progress | bool = False,
    **options: Any,
) -> Any:
    """The statistic for every pair of columns, as a square table. The arguments are those of `screen`.

    Returns
    -------
    frame
        pandas for pandas input, and Polars otherwise, with the rows in the order of the named columns.
        The row is x and the column is y. A pair that could not be scored is NaN.
    """
    chosen = get_measure(measure, **options)
    typed = as_table(table, columns=columns, exclude=exclude, types=types, missing=missing)
    layout = _checked(lay_out(typed), nan_policy)
    chosen, size = tried(chosen, layout.block, layout.whole.sample()), layout.block.size
    check_memory(
        16 * size**2, f"A matrix of {size:,} columns", "Use screen, and keep only the pairs you want."
    )
    with reporting(progress) as report:
        square = Runner(make_executor(n_jobs, client), report).square(chosen, layout.block)
    if is_from(table, "pandas", "DataFrame"):
        import pandas as pd

        return pd.DataFrame(square, index=layout.names, columns=layout.names)
    return pl.DataFrame(square, schema=layout.names, orient="row")


def _checked(layout: Layout, nan_policy: NanPolicy, stacklevel: int = 3) -> Layout:
    require_choice("nan_policy", nan_policy, ("omit", "raise"))
    if nan_policy == "raise":
        refuse_missing(*layout.tables)
    if layout.remarks:
        warnings.warn("\n".join(layout.remarks), TableWarning, stacklevel=stacklevel)
    return layout


def like(source: Any, frame: pl.DataFrame) -> Any:
    if not is_from(source, "pandas", "DataFrame"):
        return frame
    import pandas as pd

    # Polars' own conversion needs PyArrow.
    return pd.DataFrame({column.name: column.to_numpy() for column in frame})
