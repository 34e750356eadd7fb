"""Whole screens of tied tables, beside a continuous table of the same shape; and the sieve.

With GSQUARED_EARLIER set to the `src` folder of an earlier version, each job is also timed with that.
GSQUARED_TABLES may list further files to screen, separated as PATH is.
"""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from harness import shown
from scipy.signal import lfilter
from scipy.special import ndtri
from workloads import table

import gsquared as gs


def factors(rng, rows, columns, count):
    """A few hidden causes, each of which moves a fifth of the columns."""
    return rng.normal(size=(rows, count)) @ (
        rng.normal(0, 0.5, (count, columns)) * (rng.random((count, columns)) < 0.2)
    )


def counts(rng, rows, columns, log_mean, normalised=False):
    depth = rng.lognormal(0, 0.3, (rows, 1))
    found = rng.poisson(depth * np.exp(rng.normal(log_mean, 1, columns) + factors(rng, rows, columns, 3)))
    return np.log1p(found / depth) if normalised else found * 1.0


def scales(rng, rows, columns):
    opinions = factors(rng, rows, columns, 5) + rng.normal(size=(rows, columns)) + rng.normal(0, 0.5, columns)
    return np.digitize(opinions, [-1.5, -0.5, 0.5, 1.5]) * 1.0


def genotypes(rng, rows, columns):
    strands = lfilter([0.6], [1, -0.8], rng.normal(size=(2, rows, columns)))
    return (strands < ndtri(rng.uniform(0.02, 0.5, columns))).sum(axis=0) * 1.0


def categories(rng, rows, columns):
    return {
        f"{place}": np.array(list("abcde"))[answers.astype(int)]
        for place, answers in enumerate(scales(rng, rows, columns).T)
    }


# Each job's rows and columns, what makes its table, and the options of its screen.
JOBS = {
    "counts": (700, 200, lambda *shape: counts(*shape, -1), {}),
    "log-normalised counts": (700, 200, lambda *shape: counts(*shape, -1, normalised=True), {}),
    "sparse and log-normalised": (5000, 100, lambda *shape: counts(*shape, -2.3, normalised=True), {}),
    "rare counts": (60, 850, lambda *shape: counts(*shape, -2.7), {}),
    "five-point scales": (2000, 100, scales, {}),
    "genotypes": (2000, 150, genotypes, {}),
    "categories": (2000, 100, categories, {}),
    "five strata": (700, 60, lambda rng, *shape: table(*shape), {"strata": np.arange(700) % 5}),
    "the sieve, keeping 400": (500, 4000, lambda rng, *shape: table(*shape), {"top": 400}),
}


def timed(data, options):
    """The processor's seconds for one screen, after a first that compiles, and its discoveries."""
    times = []
    while len(times) < 2 or (sum(times) < 2 and len(times) < 5):
        start = time.process_time()
        frame = gs.screen(data, n_jobs=1, **options)
        times.append(time.process_time() - start)
    return min(times), int((frame["qvalue"] <= 0.05).sum())


def run(name):
    if name not in JOBS:
        return timed(name, {})
    rows, columns, make, options = JOBS[name]
    return timed(make(np.random.default_rng(0), rows, columns), options)


def run_earlier(name, source):
    command = [sys.executable, "-W", "ignore", __file__, name]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": source}))


def print_table(only=""):
    earlier, files = (
        os.environ.get("GSQUARED_EARLIER"),
        os.environ.get("GSQUARED_TABLES", "").split(os.pathsep),
    )
    heads = ["Table", "A pair", "Over a continuous table's", "Discoveries"]
    heads += ["Earlier", "Over ours", "Its discoveries"] * bool(earlier)
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    for name in (name for name in (*JOBS, *filter(None, files)) if only in name):
        rows, columns = JOBS[name][:2] if name in JOBS else gs.read_table(name).shape
        (seconds, found), pairs, plain = run(name), math.comb(columns, 2), min(columns, 1000)
        continuous = timed(table(rows, plain), {})[0] / math.comb(plain, 2)
        cells = [
            f"{Path(name).name}, {rows:,} x {columns:,}",
            shown(seconds / pairs),
            f"{seconds / pairs / continuous:.2f}",
            f"{found:,}",
        ]
        if earlier:
            before, found = run_earlier(name, earlier)
            cells += [shown(before / pairs), f"{before / seconds:.1f}", f"{found:,}"]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1])))
