"""Many pairs at once: a ranked screen, or a square matrix."""

import warnings
from typing import Any

import numpy as np
import polars as pl

from gsquared.api.layout import Layout, lay_out, named_columns, remarks
from gsquared.api.observations import NanPolicy, refuse_missing
from gsquared.inference.corrections import CORRECTIONS, Correction
from gsquared.inference.effort import Effort
from gsquared.inference.scheme import Scheme, root_seed
from gsquared.inference.serial import autocorrelated
from gsquared.measures.options import require_choice, require_count
from gsquared.measures.protocol import Measure
from gsquared.measures.registry import get_measure
from gsquared.screening.driver import Progress, Runner, add_qvalues, score_all, score_square
from gsquared.screening.results import Totals, as_frame, ranking, totals
from gsquared.screening.scoring import Job
from gsquared.screening.threads import thread_count
from gsquared.tables.choice import Missing, Names, Types
from gsquared.tables.columns import as_table
from gsquared.tables.frames import is_from
from gsquared.tables.limits import check_memory
from gsquared.tables.table import Table

_BYTES_PER_PAIR = 300


class TableWarning(UserWarning):
    """Columns were skipped, or something in the table deserves a look."""


def screen(
    table: Any,
    target: Any = None,
    against: Any = None,
    measure: str | Measure = "g2",
    *,
    top: int | None = None,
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
    progress: Progress | None = None,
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
    measure : str or Measure
    top : int, optional
        Keep this many pairs. The q-values still refer to all that were tested.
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
    progress : callable, optional
        Called with a stage's name, the pairs that it has finished and the pairs that it has in all.
    **options
        The measure's own options.

    Returns
    -------
    frame
        pandas for pandas input, and Polars otherwise. Discoveries (q <= 0.05) come first, strongest first.
        Pairs that could not be scored come last, with the reason in `note`.
    """
    chosen = get_measure(measure, **options)
    choice: dict[str, Any] = {"columns": columns, "exclude": exclude, "types": types, "missing": missing}
    first = _table(table, nan_policy, keep=named_columns(target, strata), **choice)
    # Codes given for every column hold for the second table too.
    everywhere = None if isinstance(missing, dict) else missing
    second = None if against is None else _table(against, nan_policy, missing=everywhere)
    layout = lay_out(first, target, second, strata)
    scheme = Scheme(root_seed(rng), n_resamples, block_size, layout.strata) if pvalues else None
    frame = screen_layout(layout, chosen, scheme, correction, top, Runner(thread_count(n_jobs), progress))[0]
    return _like(table, frame)


def screen_layout(
    layout: Layout,
    measure: Measure,
    scheme: Scheme | None,
    correction: Correction,
    top: int | None,
    runner: Runner,
) -> tuple[pl.DataFrame, Totals]:
    """The ranked pairs, and counts over all pairs, kept or not."""
    require_choice("correction", correction, CORRECTIONS)
    require_count("top", top, optional=True)
    block, whole = layout.block, layout.whole
    check_memory(_BYTES_PER_PAIR * whole.size, f"A screen of {whole.size:,} pairs")
    either_way = whole.xs == whole.ys and not measure.symmetric
    job = Job(measure, Effort(whole.size, block.rows), scheme, either_way=either_way)
    scores = score_all(job, block, whole, runner)
    if scheme:
        add_qvalues(job, block, scores, correction, runner)
    serial = autocorrelated(block) if scheme and scheme.exchangeable else np.zeros(block.size, np.bool_)
    return as_frame(measure, scores, ranking(measure, scores, top), layout.names, serial), totals(scores)


def matrix(
    table: Any,
    measure: str | Measure = "g2",
    *,
    n_jobs: int | None = None,
    nan_policy: NanPolicy = "omit",
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types | None = None,
    missing: Missing | None = None,
    progress: Progress | None = None,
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
    layout = lay_out(
        _table(table, nan_policy, columns=columns, exclude=exclude, types=types, missing=missing)
    )
    block, runner = layout.block, Runner(thread_count(n_jobs), progress)
    check_memory(50 * block.size**2, f"A matrix of {block.size:,} columns")
    square = score_square(chosen, block, runner)
    if is_from(table, "pandas", "DataFrame"):
        import pandas as pd

        return pd.DataFrame(square, index=layout.names, columns=layout.names)
    return pl.DataFrame(square, schema=layout.names, orient="row")


def _table(source: Any, nan_policy: NanPolicy, **choice: Any) -> Table:
    require_choice("nan_policy", nan_policy, ("omit", "raise"))
    table = as_table(source, **choice)
    if nan_policy == "raise":
        refuse_missing(table)
    if found := remarks(table):
        warnings.warn("\n".join(found), TableWarning, stacklevel=3)
    return table


def _like(source: Any, frame: pl.DataFrame) -> Any:
    if not is_from(source, "pandas", "DataFrame"):
        return frame
    import pandas as pd

    # Polars' own conversion needs PyArrow.
    return pd.DataFrame({column.name: column.to_numpy() for column in frame})
