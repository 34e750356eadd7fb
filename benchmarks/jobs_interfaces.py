"""The same screen through each interface, real tables, and start-up.

Set GSQUARED_BENCHMARK_TABLE to the path of a file to time that table too.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from harness import Process, Race
from jobs_g2 import rowwise, xi_loop
from workloads import table

import gsquared as gs
from gsquared.data import EXAMPLE_PATH
from gsquared.io.reading import as_table

COMMAND = sys.executable, "-m", "gsquared"
DCOR_SCRIPT = """
import sys, dcor, numpy as np, pandas as pd
columns = pd.read_csv(sys.argv[1]).to_numpy().T.copy()
x, y = np.triu_indices(len(columns), 1)
print(dcor.rowwise(dcor.distance_correlation, columns[x], columns[y]))
"""


def interfaces(folder):
    values = table()
    pl.DataFrame(values).write_csv(path := folder / "table.csv")
    for name, given in {
        "NumPy": values,
        "pandas": pd.DataFrame(values),
        "Polars": pl.DataFrame(values),
    }.items():
        yield Race(f"screen 100 x 500 from {name}", partial(gs.screen, given, n_jobs=1), rowwise(values), 10)
    peer = {"a script with pandas and dcor": Process(sys.executable, "-c", DCOR_SCRIPT, path, runs=2)}
    yield Race("screen 100 x 500, whole command", Process(*COMMAND, "screen", path, "--jobs", 1), peer, 2)
    labels = np.array(list("abcdef"))[np.random.default_rng(0).integers(6, size=(500, 50))]
    mixed = pl.DataFrame(values).with_columns(pl.DataFrame(labels))
    peer = xi_loop(np.column_stack([labels.view(np.uint32), values[:, 50:]]))
    yield Race("screen 100 x 500, half of them categories", partial(gs.screen, mixed, n_jobs=1), peer, 2)


def real_tables():
    for path in map(Path, filter(None, [EXAMPLE_PATH, os.environ.get("GSQUARED_BENCHMARK_TABLE")])):
        values = as_table(path).values.T
        yield Race(f"screen {path.name} with p and q", partial(gs.screen, path, n_jobs=1), xi_loop(values), 1)


def start_up(folder):
    numpy = {"import numpy": Process(sys.executable, "-c", "import numpy", runs=9)}
    yield Race("import gsquared", Process(sys.executable, "-c", "import gsquared", runs=9), numpy, 0.5)
    yield Race("gsquared --help", Process(*COMMAND, "--help", runs=9), numpy, 0.5)
    example = *COMMAND, "screen", "--example"
    yield Race("the example, first run", Process(*example, runs=1, NUMBA_CACHE_DIR=str(folder / "cold")))
    yield Race("the example, once compiled", Process(*example))
    for question in "screen --given temp_max", "screen --lags 7", "drivers --target wind", "network":
        yield Race(f"the example, {question}", Process(*COMMAND, *question.split(), "--example"))
    yield Race("the example, screen --report", Process(*example, "--report", folder / "report.html"))
    for name in "pearson", "g2", "cdc":
        code = f"import gsquared; gsquared.score(range(99), range(99), {name!r})"
        first = Process(sys.executable, "-c", code, runs=1, NUMBA_CACHE_DIR=str(folder / name))
        yield Race(f"a script's first score with {name}, compiling", first)


def races():
    with tempfile.TemporaryDirectory() as folder:
        yield from interfaces(Path(folder))
        yield from real_tables()
        yield from start_up(Path(folder))
