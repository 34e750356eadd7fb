"""What drives a column, and which links are direct."""

import os
from collections.abc import Callable
from typing import Any

from gsquared.api.inputs import to_input_frame_type, warn_of
from gsquared.api.loading import ColumnOptions, Sources, load_dataset
from gsquared.dataset.options import NanPolicy, On, RowOptions
from gsquared.inference.corrections import DISCOVERY_LEVEL
from gsquared.io.graphs import LINK_SUFFIXES, write_links
from gsquared.io.writing import check_output
from gsquared.screening.runner import Progress, Runner, make_executor, reporting
from gsquared.search.drivers import DriversResult, find_drivers
from gsquared.search.network import find_network
from gsquared.search.options import DriverOptions, NetworkOptions
from gsquared.tables.choice import Missing, Names, Types


def drivers(
    table: Any,
    target: Any,
    top: int | None = None,
    *,
    alpha: float = DISCOVERY_LEVEL,
    min_gain: float = DriverOptions.min_gain,
    max_values: int = DriverOptions.max_values,
    given: Any = None,
    metadata: Any = None,
    time: Any = None,
    subject: Any = None,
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
    n_jobs: int | None = None,
    progress: Progress | bool = False,
    _on_result: Callable[[DriversResult], None] | None = None,
) -> Any:
    """Choose a short list of columns that explain a target, none of them redundant.

    It finds curves, effects on the spread, and pairs that matter only together. Columns may be numbers or
    categories, and may have gaps.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array or path
    target : name or column
        A number, or classes.
    top : int, optional
        Return this many. By default the search stops by itself.
    alpha : float
        The chance, allowing for the search, of listing a column that adds nothing.
    min_gain : float
        Without `top`, a driver must add this share of all that the drivers explain, or else explain a
        quarter of what the others leave. 0 lists every column that passes the test.
    max_values : int
        The most rows times columns to search, counting 140 columns for the model. Of a larger table it takes
        a sample of the rows, and then the columns that say most by themselves.
    given : names, patterns or columns, optional
        Covariates. The drivers explain what these leave.
    metadata, time, subject, independent_rows, nan_policy, columns, exclude, types, missing, keep_codes, on
        As in `screen`.
    layer, min_nonzero, n_jobs, progress
        As in `screen`.

    Returns
    -------
    frame
        pandas for pandas input, and Polars otherwise, with the most important `column` first. `gain` is the
        share of the target that it explains beyond those above it, and `total` the running sum, both for new
        rows. `alone` is its G-squared with the target. `pvalue` and `shape` are given all the other drivers.
        `interacts_with` names the columns that change its effect, and `stand_ins` those that could take its
        place. `classes` appears if a direction refers to a class.

    Examples
    --------
    >>> import gsquared as gs
    >>> found = gs.drivers(gs.example(), "temp_max", top=2)
    >>> found.select("column", "shape").rows()
    [('temp_min', 'increasing'), ('precipitation', 'decreasing')]
    """
    if target is None:
        raise ValueError("Give a target: a column's name, or its values.")
    options = DriverOptions(top, alpha, min_gain, max_values)
    rows = RowOptions(None, nan_policy, time, subject, independent_rows, None, given, on, keep_codes)
    choice = ColumnOptions(columns, exclude, types, missing, keep_codes, layer, min_nonzero)
    dataset = load_dataset(Sources(table, target, metadata=metadata), rows, choice)
    with reporting(progress) as report:
        result = find_drivers(dataset, options, Runner(make_executor(n_jobs), report))
    warn_of(dataset.notes + result.notes)
    if _on_result:
        _on_result(result)
    return to_input_frame_type(table, result.frame)


def network(
    table: Any,
    *,
    alpha: float = DISCOVERY_LEVEL,
    max_qvalue: float | None = None,
    min_statistic: float | None = None,
    top: int | None = None,
    output: str | os.PathLike[str] | None = None,
    max_values: int = NetworkOptions.max_values,
    given: Any = None,
    metadata: Any = None,
    time: Any = None,
    subject: Any = None,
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
    n_jobs: int | None = None,
    progress: Progress | bool = False,
) -> Any:
    """Find the direct links: the related pairs of columns that no other columns explain away.

    A link has no direction, and does not show that one column causes the other.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array or path
    alpha : float
        The largest q-value of a link.
    max_qvalue : float, optional
        Return the pairs up to this q-value, which is `alpha` by default. 1 ranks every pair.
    min_statistic, top : optional
        Keep only the links this strong, or this many.
    output : path, optional
        Write the links to this .graphml, .csv, .tsv, .parquet or .json file, and return None.
    max_values : int
        The most rows times columns to search. Of a larger table it takes a sample of at least 5,000 rows.
    given : names, patterns or columns, optional
        Covariates. They are taken out of every column, and are not in the network.
    metadata, time, subject, independent_rows, nan_policy, columns, exclude, types, missing, keep_codes, on
        As in `screen`.
    layer, min_nonzero, n_jobs, progress
        As in `screen`.

    Returns
    -------
    frame
        pandas for pandas input, and Polars otherwise, with the strongest link first. `statistic`, `pvalue`
        and `shape` are those of `x` and `y` `given` the columns that came closest to explaining the link
        away. `classes` appears if a direction refers to a class.

    Examples
    --------
    Here a moves b and b moves c, so a is related to c but not linked to it:

    >>> import gsquared as gs
    >>> import numpy as np
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 500)).cumsum(axis=0)
    >>> links = gs.network({"a": a, "b": b, "c": c})
    >>> sorted(sorted(link) for link in links.select("x", "y").rows())
    [['a', 'b'], ['b', 'c']]
    """
    options, sources = (
        NetworkOptions(alpha, max_qvalue, min_statistic, top, max_values),
        Sources(table, metadata=metadata),
    )
    if output:
        check_output(output, LINK_SUFFIXES, *sources.files)
    rows = RowOptions(None, nan_policy, time, subject, independent_rows, None, given, on, keep_codes)
    dataset = load_dataset(
        sources, rows, ColumnOptions(columns, exclude, types, missing, keep_codes, layer, min_nonzero)
    )
    with reporting(progress) as report:
        result = find_network(dataset, options, Runner(make_executor(n_jobs), report))
    warn_of(dataset.notes + result.notes)
    if not output:
        return to_input_frame_type(table, result.frame)
    write_links(result.frame, result.names, output)
    return None
