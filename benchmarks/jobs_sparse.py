"""Sparse counts of genes in cells, given depth. These take about a quarter of an hour."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import Process, Race
from scipy import sparse

import gsquared as gs

SCREEN = """
import sys, numpy, scipy.sparse, gsquared
counts, depth = scipy.sparse.load_npz(sys.argv[1]), numpy.load(sys.argv[2])
gsquared.screen(counts, given=depth, top=10_000, n_jobs=1)
"""


def counts_and_depth(cells, genes):
    """About 95% zeros. A fifth of the genes follow one of ten programmes."""
    rng = np.random.default_rng(0)
    depth, programmes = rng.lognormal(0, 0.5, cells), rng.lognormal(0, 0.8, (10, cells))

    def gene(number):
        rate = rng.lognormal(-3.6, 1) * depth * (programmes[number % 10] if number % 100 < 20 else 1)
        return sparse.csc_array(rng.poisson(rate).astype(np.float32)[:, None])

    return sparse.hstack([gene(number) for number in range(genes)], format="csr"), depth


def whole_process(folder, cells):
    counts, depth = counts_and_depth(cells, 2000)
    paths = Path(folder, f"{cells}.npz"), Path(folder, f"{cells}.npy")
    sparse.save_npz(paths[0], counts, compressed=False)
    np.save(paths[1], depth)
    return Process(sys.executable, "-c", SCREEN, *paths, runs=1)


def races():
    counts, depth = counts_and_depth(20_000, 200)
    screen = partial(gs.screen, given=depth, top=1000, n_jobs=1)
    dense = {"the same table, dense": partial(screen, counts.toarray())}
    yield Race("200 genes x 20,000 cells, given depth", partial(screen, counts), dense, 0.9)
    with tempfile.TemporaryDirectory() as folder:
        for cells in 10_000, 100_000:
            yield Race(f"2,000 genes x {cells:,} cells, whole process", whole_process(folder, cells))
