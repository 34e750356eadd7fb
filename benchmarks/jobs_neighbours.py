"""Mutual information against scikit-learn and ennemi, and HHG against hyppo. No peer for RDC installs."""

import math
from functools import partial

from harness import Entrant, Race
from workloads import PERMUTATIONS, installed, pair, pair_by_pair, permuting, table

import gsquared as gs


def one_pair_peers(name):
    peers = {}
    if name == "mi" and (selection := installed("sklearn.feature_selection")):
        peers["scikit-learn"] = lambda x, y: selection.mutual_info_regression(x[:, None], y)
    if name == "mi" and (ennemi := installed("ennemi")):
        peers["ennemi"] = partial(ennemi.estimate_mi, max_threads=1)
    if name == "hhg" and (hyppo := installed("hyppo.independence")):
        peers["hyppo"] = lambda x, y: hyppo.HHG().statistic(x.reshape(len(x), -1), y.reshape(len(y), -1))
    return peers


def races():
    d = table()
    for name, sample in ("mi", 100), ("hhg", 2), ("rdc", 0):
        scores = one_pair_peers(name).items()
        peers = {peer: pair_by_pair(score, d, sample) for peer, score in scores}
        if "ennemi" in peers:
            peers["ennemi"] = Entrant(
                partial(installed("ennemi").pairwise_mi, d[:, :16], max_threads=1), 4950 / 120
            )
        columns = 32 if name == "hhg" else 100  # a sample, to keep the group short
        ours = Entrant(partial(gs.matrix, d[:, :columns], name, n_jobs=1), 4950 / math.comb(columns, 2))
        yield Race(f"{name}, all pairs of 100 x 500", ours, peers, 2)

        for rows in (1000,) if name == "hhg" else (1000, 100_000):
            x, y = pair(rows)
            peers = {peer: partial(score, x, y) for peer, score in scores}
            yield Race(f"{name}, one pair of {rows:,}", partial(gs.score, x, y, name), peers, 2)

        x, y = pair(500, 3)
        peers = {peer: partial(score, x, y) for peer, score in scores if peer == "hyppo"}
        yield Race(f"{name}, two sets of 3 x 500", partial(gs.score, x, y, name), peers, 2)

        x, y = pair(225)
        peers = {peer: permuting(score, x, y, sample) for peer, score in scores}
        ours = partial(gs.independence_test, x, y, name, n_resamples=PERMUTATIONS, n_jobs=1)
        yield Race(f"{name}, 1,000 permutations of 225", ours, peers, 2)
