"""gs.read_table, which works out the dialect, against Polars told the dialect. Both use every core."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Race

import gsquared as gs

SHAPES = [(100, 20_000), (1_000_000, 20)]
# How to write each file, and what Polars is told.
DIALECTS = {
    "commas": ({}, {}),
    "spaces": ({"separator": " "},) * 2,
    "semicolons, decimal commas": ({"separator": ";", "decimal_comma": True},) * 2,
    "tabs, NA, labels": ({"separator": "\t", "null_value": "NA"}, {"separator": "\t", "null_values": "NA"}),
}


def sample(rows: int, columns: int, mixed: bool) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, columns)).round(5)
    if not mixed:
        return pl.DataFrame(values)
    values[rng.random(values.shape) < 0.05] = np.nan
    labels = pl.Series("column_0", ["north", "south", "east", "west"]).gather(rng.integers(0, 4, rows))
    return pl.DataFrame(values, nan_to_null=True).with_columns(labels)


def races():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.txt"
        for rows, columns in SHAPES:
            for name, (written, told) in DIALECTS.items():
                sample(rows, columns, "labels" in name).write_csv(path, **written)
                peer = {"Polars, told the dialect": partial(pl.read_csv, path, **told)}
                yield Race(f"read {rows:,} x {columns:,}, {name}", partial(gs.read_table, path), peer, 0.5)
        # Here the cells need work that Polars leaves undone: codes for missing, and a row of totals.
        frame = sample(*SHAPES[1], mixed=True).fill_null(-999.0)
        totals = frame.sum().with_columns(column_0=pl.lit("Total"))
        pl.concat([frame, totals]).write_csv(path)
        peer = {
            "Polars, told the dialect": partial(pl.read_csv, path, null_values="-999.0", n_rows=len(frame))
        }
        with warnings.catch_warnings(action="ignore"):
            yield Race("read 1,000,000 x 20, codes and totals", partial(gs.read_table, path), peer, 0.5)
