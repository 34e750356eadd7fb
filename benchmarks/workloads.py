"""Inputs for the races between measures, and loops that put a one-pair peer through the larger jobs."""

import importlib
import importlib.util
import itertools
import math

import numpy as np
from harness import Entrant

PERMUTATIONS = 1000


def installed(module):
    return importlib.import_module(module) if importlib.util.find_spec(module.split(".")[0]) else None


def table(rows=500, columns=100):
    return np.random.default_rng(1).normal(size=(rows, columns))


def pair(rows, columns=None):
    x, noise = np.random.default_rng(2).normal(size=(2, rows) if columns is None else (2, rows, columns))
    return x, np.sin(2 * x) + noise


def pair_by_pair(score, data, sample, both_ways=False):
    """All pairs of the columns, timed on the first `sample` of them."""
    columns = np.ascontiguousarray(data.T)
    some = list(itertools.islice(itertools.combinations(columns, 2), sample))
    return Entrant(
        lambda: [score(x, y) for x, y in some], math.comb(len(columns), 2) * (1 + both_ways) / sample
    )


def permuting(score, x, y, sample):
    """A permutation test, timed on `sample` of its permutations."""
    rng = np.random.default_rng(3)
    return Entrant(lambda: [score(x, rng.permutation(y)) for _ in range(sample)], PERMUTATIONS / sample)
