"""Arguments in, and frames and warnings out, for the Python functions."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gsquared.dataset.building import pair_dataset
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.designing import with_copies_once
from gsquared.dataset.options import NanPolicy, On, RowOptions
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import CONSTANT, objections, size_objection
from gsquared.messages import Note
from gsquared.tables.frames import is_anndata, is_from

if TYPE_CHECKING:
    import polars as pl

_BY_DEFAULT = RowOptions(independent_rows=True)


class TableWarning(UserWarning):
    """Columns were skipped, or something in the data deserves a look."""


def warn_of(notes: Sequence[Note], stacklevel: int = 3) -> None:
    if notes:
        warnings.warn("\n".join(map(str, notes)), TableWarning, stacklevel=stacklevel)


def complete_pair(
    x: Any,
    y: Any,
    nan_policy: NanPolicy = "omit",
    independent_rows: bool = True,
    on: On = None,
    keep_codes: bool = False,
) -> Dataset:
    """The two arguments of a single-pair function, without incomplete rows, and without copies if asked."""
    rows = _BY_DEFAULT
    if nan_policy != "omit" or on or keep_codes:
        rows = RowOptions(nan_policy=nan_policy, independent_rows=True, on=on, keep_codes=keep_codes)
    pair = pair_dataset(x, y, rows)
    pair = pair.complete() if independent_rows else with_copies_once(pair.complete())
    warn_of(pair.notes, 4)
    return pair


def why_undefined(measure: Measure, pair: Dataset) -> str | None:
    """Why a complete pair's statistic is NaN, if it is. Raises for input that the measure cannot use."""
    if pair.design.covariates is None:
        pair.check_sets(measure)
    if reason := size_objection(measure, pair.n_rows):
        raise ValueError(f"{pair.n_rows:,} is {reason}.")
    found = objections(measure, pair.block)
    for variable, reason in found.items():
        if reason != CONSTANT:
            raise ValueError(f"{pair.names[variable]} {reason}.")
    return f"{pair.names[min(found)]} {CONSTANT}" if found else None


def wants_pandas(source: Any) -> bool:
    return is_from(source, "pandas", "DataFrame") or is_anndata(source)


def to_input_frame_type(source: Any, frame: "pl.DataFrame") -> Any:
    if not wants_pandas(source):
        return frame
    import pandas as pd

    # Polars' own conversion needs PyArrow.
    return pd.DataFrame({column.name: column.to_numpy() for column in frame})
