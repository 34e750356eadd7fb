"""How many times faster a job runs on more threads, up to one for each core."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from harness import seconds, shown
from workloads import pair, table

import gsquared as gs
from gsquared.measures.block import THE_PAIR, Block
from gsquared.measures.registry import get_measure
from gsquared.numerics.shuffling import random_orders


def bare_kernel(n_jobs):
    """Equal tasks that share nothing and leave Python at once: the most that the machine allows."""
    measure = get_measure("g2")
    prepared = measure.prepare(Block.of_columns(table(2, 500)))
    orders = random_orders(np.arange(1024, dtype=np.uint64), 500)
    with ThreadPoolExecutor(n_jobs) as pool:
        list(pool.map(lambda _: measure.evaluate(prepared, THE_PAIR, orders), range(64)))


def jobs():
    rng = np.random.default_rng(0)
    gappy = np.where(rng.random((200, 600)) < 0.3, np.nan, table(200, 600))
    yield "the G-squared kernel alone", bare_kernel
    yield "g2 matrix, 400 columns x 500 rows", partial(gs.matrix, table(500, 400))
    yield "g2 screen, 200 x 500", partial(gs.screen, table(500, 200))
    yield "g2 screen, 1,400 x 100, top 1,000", partial(gs.screen, table(100, 1400), top=1000)
    yield "g2 screen, 1,000 x 100, all kept", partial(gs.screen, table(100, 1000))
    yield "g2 screen, 300 x 5,000", partial(gs.screen, table(5000, 300))
    yield "g2 screen, 24 x 500,000", partial(gs.screen, table(500_000, 24))
    yield "g2 screen, 600 x 200, 30% missing", partial(gs.screen, gappy)
    yield "g2 screen, 100 x 1,000, tied counts", partial(gs.screen, rng.poisson(3, (1000, 100)))
    yield "dcor screen, 100 x 500", partial(gs.screen, table(), measure="dcor")
    yield "mic screen, 80 x 500", partial(gs.screen, table(500, 80), measure="mic")
    yield "hhg, 999 permutations of 300", partial(gs.independence_test, *pair(300), "hhg", n_resamples=999)
    if path := os.environ.get("GSQUARED_BENCHMARK_TABLE"):
        yield f"g2 screen, {Path(path).name}", partial(gs.screen, gs.read_table(path))


def print_table(only=""):
    counts = [count for count in (2, 4, 8, 16, 32) if count <= (os.cpu_count() or 1)]
    print("| Job | One thread | " + " | ".join(map(str, counts)) + " |\n|" + "---|" * (2 + len(counts)))
    for label, job in jobs():
        if only in label:
            *others, alone = (seconds(partial(job, n_jobs=count)) for count in [*counts[::-1], 1])
            gains = (f"{alone / taken:.1f}" for taken in others[::-1])
            print(f"| {label} | {shown(alone)} | " + " | ".join(gains) + " |", flush=True)
