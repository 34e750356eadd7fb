"""Pearson, Spearman, Kendall, xi and Hoeffding against NumPy, SciPy, hyper-corr and R's Hmisc."""

from functools import partial

import numpy as np
from harness import Entrant, Race
from rpeer import r_peer
from scipy import stats
from workloads import PERMUTATIONS, installed, pair, pair_by_pair, permuting, table

import gsquared as gs

FUNCTIONS = {"pearson": "pearsonr", "spearman": "spearmanr", "kendall": "kendalltau", "xi": "chatterjeexi"}


def one_pair_peers(name):
    peers = {"SciPy": getattr(stats, FUNCTIONS[name])}
    if hyper_corr := installed("hyper_corr"):
        peers["hyper-corr"] = partial(getattr(hyper_corr, FUNCTIONS[name]), pvals=False)
    return peers


def matrices():
    d = table()

    def race(name, peers, target):
        return Race(f"{name}, all pairs of 100 x 500", lambda: gs.matrix(d, name, n_jobs=1), peers, target)

    yield race("pearson", {"NumPy": lambda: np.corrcoef(d, rowvar=False)}, 1 / 1.5)
    ranked = {"SciPy ranks, NumPy": lambda: np.corrcoef(stats.rankdata(d, axis=0), rowvar=False)}
    yield race("spearman", {"SciPy": lambda: stats.spearmanr(d), **ranked}, 1 / 1.5)
    for name, both_ways in ("kendall", False), ("xi", True):
        peers = one_pair_peers(name).items()
        yield race(name, {peer: pair_by_pair(score, d, 200, both_ways) for peer, score in peers}, 2)
    yield race("hoeffding", r_peer("Hmisc", "hoeffd(d)", d[:, :12], 4950 / 66), 2)


def single_pairs():
    for rows in 1000, 100_000:
        x, y = pair(rows)
        for name in FUNCTIONS:
            job, ours = f"{name}, one pair of {rows:,}", partial(gs.score, x, y, name)
            peers = {peer: partial(score, x, y) for peer, score in one_pair_peers(name).items()}
            if name != "xi":
                yield Race(f"{job}, against SciPy", ours, {"SciPy": peers["SciPy"]}, 1)
            yield Race(job, ours, peers, 2 if name == "xi" else None)
        # Hmisc is quadratic, and would take a minute on the long pair.
        hmisc = r_peer("Hmisc", "hoeffd(x, y)", np.column_stack([x, y])) if rows == 1000 else {}
        yield Race(f"hoeffding, one pair of {rows:,}", partial(gs.score, x, y, "hoeffding"), hmisc, 2)


def tests():
    x, y = pair(225)
    for name in *FUNCTIONS, "hoeffding":
        if name == "hoeffding":
            code = "for (i in 1:50) hoeffd(x, sample(y))"
            peers = r_peer("Hmisc", code, np.column_stack([x, y]), PERMUTATIONS / 50)
        else:
            peers = {peer: permuting(score, x, y, 100) for peer, score in one_pair_peers(name).items()}
        if name == "pearson":
            method = stats.PermutationMethod(n_resamples=PERMUTATIONS)
            peers["SciPy's own test"] = Entrant(partial(stats.pearsonr, x, y, method=method))
        ours = partial(gs.independence_test, x, y, name, n_resamples=PERMUTATIONS, n_jobs=1)
        yield Race(f"{name}, 1,000 permutations of 225", ours, peers, 2)


def races():
    yield from matrices()
    yield from single_pairs()
    yield from tests()
