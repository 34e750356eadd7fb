"""Simulated inputs, and the values that independent implementations give for them."""

import csv
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("reference")


def rows_of(name):
    with (FOLDER / name).open() as file:
        return list(csv.DictReader(file))


def dataset(name):
    """x and y: each one column, or a matrix of several."""
    rows = rows_of(f"inputs/{name}.csv")
    sides = (
        np.array([[float(v) for key, v in row.items() if key[0] == side] for row in rows]) for side in "xy"
    )
    return tuple(side[:, 0] if side.shape[1] == 1 else side for side in sides)
