"""MIC and TIC against fast-mine and R's minerva. No peer for Heller's statistics installs."""

import timeit
from functools import partial

import numpy as np
from harness import Entrant, Race
from rpeer import r_peer
from workloads import PERMUTATIONS, installed, pair, pair_by_pair, permuting, table

import gsquared as gs


def fast_mine(name):
    if not (mine := installed("fast_mine")):
        return {}

    def score(x, y):
        matrix = mine.mine_compute_score(
            mine.MineProblem(x, y, len(x)), mine.MineParameter(est=mine.EST_MIC_E)
        )
        return getattr(mine, f"mine_{name}")(matrix)

    return {"fast-mine": score}


def once(score, x, y):
    """One run of a peer that is already warm, and too slow to repeat."""
    return Entrant(lambda: timeit.timeit(partial(score, x, y), number=1), times_itself=True)


def races():
    d = table()
    for name in "mic", "tic", "heller":
        scores, minerva = fast_mine(name) if name != "heller" else {}, name != "heller"
        peers = {peer: pair_by_pair(score, d, 20) for peer, score in scores.items()}
        peers |= r_peer("minerva", "pstats(d, est = 'mic_e')", d[:, :7], 4950 / 21) if minerva else {}
        yield Race(f"{name}, all pairs of 100 x 500", partial(gs.matrix, d, name, n_jobs=1), peers, 5)

        x, y = pair(1000)
        code = f"mine_stat(x, y, est = 'mic_e', measure = '{name}')"
        peers = {peer: partial(score, x, y) for peer, score in scores.items()}
        peers |= r_peer("minerva", code, np.column_stack([x, y])) if minerva else {}
        yield Race(f"{name}, one pair of 1,000", partial(gs.score, x, y, name), peers, 2)

        x, y = pair(225)
        peers = {peer: permuting(score, x, y, 50) for peer, score in scores.items()}
        ours = partial(gs.independence_test, x, y, name, n_resamples=PERMUTATIONS, n_jobs=1)
        yield Race(f"{name}, 1,000 permutations of 225", ours, peers, 2)

    x, y = pair(100_000)
    for name in "mic", "tic":
        peers = {peer: once(score, x, y) for peer, score in fast_mine(name).items()}
        yield Race(f"{name}, one pair of 100,000", partial(gs.score, x, y, name), peers, 2)
    yield Race("heller, one pair of 100,000", partial(gs.score, x, y, "heller"))
