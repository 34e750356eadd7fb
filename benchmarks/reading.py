"""Time gs.read_table, which works out the dialect, against Polars told the dialect.

Run with `python benchmarks/reading.py`. Each figure is the best of five, taken in turn.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from gsquared.tables.reading import load_table, read_table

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


def seconds(read, path: Path, **options) -> float:
    start = time.perf_counter()
    read(path, **options)
    return time.perf_counter() - start


def main(shapes: list[tuple[int, int]]) -> None:
    print(f"Polars {pl.__version__}, {pl.thread_pool_size()} threads")
    print("| Rows x columns | File | Polars, s | read_table, s | Ratio | Ready to screen, s |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.txt"
        for rows, columns in shapes:
            for name, (written, told) in DIALECTS.items():
                sample(rows, columns, "labels" in name).write_csv(path, **written)
                runs = [
                    (seconds(pl.read_csv, path, **told), seconds(read_table, path), seconds(load_table, path))
                    for _ in range(5)
                ]
                theirs, ours, ready = np.min(runs, axis=0)
                figures = f"{theirs:.2f} | {ours:.2f} | {ours / theirs:.1f} | {ready:.2f}"
                print(f"| {rows:,} x {columns:,} | {name} | {figures} |")


if __name__ == "__main__":
    main([SHAPES[int(index)] for index in sys.argv[1:]] or SHAPES)
