"""Each question on each kind of table, to show any slow corner. Times are the processor's, on one thread."""

import time
from functools import partial

import numpy as np
import polars as pl
from harness import shown

import gsquared as gs


def related(rows, columns):
    """A chain in which each column follows the one before, through a line or a curve."""
    values = np.random.default_rng(3).normal(size=(columns, rows))
    for place in range(1, columns):
        values[place] += 0.7 * (values[place - 1] if place % 3 else np.abs(values[place - 1]))
    return values


def half_missing(values):
    values[2:][np.random.default_rng(4).random(values[2:].shape) < 0.5] = np.nan
    return values


def as_panel(values):
    subject, when = np.divmod(np.arange(values.shape[1]), 20)
    return values + values[:, subject * 20], {"subject": subject, "time": when}


TABLES = {
    "30 rows x 10": lambda: (related(30, 10), {}),
    "2,000 x 50": lambda: (related(2000, 50), {}),
    "the same, tied": lambda: (related(2000, 50).round().clip(0, 4), {}),
    "the same, half missing": lambda: (half_missing(related(2000, 50)), {}),
    "the same, categories": lambda: (np.array(list("abcdef"))[related(2000, 50).round().astype(int) % 6], {}),
    "the same, a panel": lambda: as_panel(related(2000, 50)),
    "the same, series": lambda: (related(2000, 50).cumsum(axis=1), {}),
    "200 x 1,000": lambda: (related(200, 1000), {}),
    "a million x 10": lambda: (related(1_000_000, 10), {}),
}
QUESTIONS = {
    "screen": gs.screen,
    "given two": partial(gs.screen, given=["v0", "v1"]),
    "five lags": partial(gs.screen, lags=5),
    "drivers": partial(gs.drivers, target="v5"),
    "network": gs.network,
    "summary": gs.summary,
}


def seconds(run):
    times = []
    while len(times) < 2 or (sum(times) < 0.5 and len(times) < 20):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def print_table(only=""):
    print("| Table | " + " | ".join(QUESTIONS) + " |\n" + "|---" * (len(QUESTIONS) + 1) + "|")
    for name in (name for name in TABLES if only in name):
        values, roles = TABLES[name]()
        frame = pl.DataFrame({f"v{place}": column for place, column in enumerate(values)})
        cells = (shown(seconds(partial(ask, frame, n_jobs=1, **roles))) for ask in QUESTIONS.values())
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
