"""The same job on one thread and on more, up to one for each core."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from harness import Entrant, Race, seconds
from workloads import table

import gsquared as gs

LEAST_EFFICIENCY = 0.75


def jobs():
    rng = np.random.default_rng(0)
    gappy = np.where(rng.random((200, 600)) < 0.3, np.nan, table(200, 600))
    yield "g2 matrix, 600 x 500", partial(gs.matrix, table(500, 600))
    yield "g2 screen, 200 x 500", partial(gs.screen, table(500, 200))
    yield "g2 screen, 2,000 x 100, top 1,000", partial(gs.screen, table(100, 2000), top=1000)
    yield "g2 screen, 1,000 x 100, all kept", partial(gs.screen, table(100, 1000))
    yield "g2 screen, 400 x 5,000", partial(gs.screen, table(5000, 400))
    yield "g2 screen, 40 x 500,000", partial(gs.screen, table(500_000, 40))
    yield "g2 screen, 600 x 200, 30% missing", partial(gs.screen, gappy)
    yield "g2 screen, 200 x 1,000, tied counts", partial(gs.screen, rng.poisson(3, (1000, 200)))
    yield "dcor screen, 150 x 500", partial(gs.screen, table(500, 150), measure="dcor")
    yield "mic screen, 100 x 500", partial(gs.screen, table(), measure="mic")
    if path := os.environ.get("GSQUARED_BENCHMARK_TABLE"):
        yield f"g2 screen, {Path(path).name}", partial(gs.screen, gs.read_table(path))


def races():
    counts = [count for count in (2, 4, 8, 16, 32) if count <= (os.cpu_count() or 1)]
    for label, job in jobs():
        alone = Entrant(partial(float, seconds(partial(job, n_jobs=1))), times_itself=True)
        for count in counts:
            ours = partial(job, n_jobs=count)
            yield Race(f"{label}, {count} threads", ours, {"one thread": alone}, LEAST_EFFICIENCY * count)
