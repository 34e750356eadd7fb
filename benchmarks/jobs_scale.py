"""Genome scale. These take about ten minutes on two cores."""

import math
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Entrant, Process, Race, once
from workloads import installed, table

import gsquared as gs


def idle(shared, task):
    return task


def races():
    top = partial(gs.screen, top=10_000)
    small = Entrant(partial(top, table(100, 500)), math.comb(20_000, 2) / math.comb(500, 2))
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(table(100, 20_000)).write_parquet(path := Path(folder, "genes.parquet"))
        whole = Process(sys.executable, "-m", "gsquared", "screen", path, "--top", 10_000, runs=1)
        yield Race("20,000 columns x 100 rows, whole command", whole, {"500 columns, scaled up": small}, 0.8)
    tenth = {"a tenth of the pairs": partial(top, table(100, 1000))}
    yield Race("3,162 columns x 100 rows", partial(top, table(100, 3162)), tenth, 1 / 11)
    for rows in 10_000, 100_000, 1_000_000:
        tenth = {"a tenth of the rows": partial(top, table(rows // 10, 40))}
        yield Race(f"40 columns x {rows:,} rows", partial(top, table(rows, 40)), tenth, 1 / 11)
    if distributed := installed("distributed"):
        yield from on_a_cluster(distributed, top)


def on_a_cluster(distributed, top):
    from gsquared.screening.cluster import Cluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=2, threads_per_worker=1, **loopback) as client:
        top(table(100, 1000), client=client)
        long = table(300, 4000)
        threads = {"two threads": once(partial(top, long, n_jobs=2))}
        workers = once(partial(top, long, client=client))
        yield Race("4,000 columns x 300 rows, two Dask workers", workers, threads, 0.85)
        yield Race("1,000 empty Dask tasks", lambda: list(Cluster(client).map(idle, None, np.arange(1000))))
