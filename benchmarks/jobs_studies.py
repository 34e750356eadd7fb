"""Segmented regression against ruptures, and the simulation engine against a loop over data sets."""

import time
from functools import partial

import numpy as np
import ruptures
from harness import Entrant, Race, once
from scipy import stats

from gsquared.api.segmented import segmented_regression
from gsquared.studies.planning import power
from gsquared.studies.relationships import simulate
from gsquared.studies.running import run_study


def _bent(rng, n):
    x = np.sort(rng.uniform(size=n))
    return x, np.interp(x, [0, 0.3, 0.7, 1], [0, 1, 0, 0.5]) + rng.normal(size=n) / 5


def _dynp(x, y, jump):
    """Timed once, in CPU time. With `jump=1` it tries every cut, and must then agree with us."""

    def run():
        ours = segmented_regression(x, y, segments=3).segments
        start = time.process_time()
        search = ruptures.Dynp(model="linear", min_size=int(np.ceil(np.sqrt(len(x)))), jump=jump)
        ends = search.fit(np.c_[y, x, np.ones(len(x))]).predict(n_bkps=2)
        taken = time.process_time() - start
        assert jump > 1 or ends == np.cumsum([segment.n for segment in ours]).tolist()
        return taken

    return Entrant(run, times_itself=True)


def _looped_power(count):
    samples = (simulate("linear", 225, strength=0.03, rng=seed) for seed in range(count))
    return np.mean([stats.pearsonr(x, y).pvalue <= 0.05 for x, y in samples])


def races():
    rng = np.random.default_rng(0)
    for n, jump in (200, 1), (2000, 5), (2000, 1):
        x, y = _bent(rng, n)
        yield Race(
            f"three segments, n = {n:,}, " + ("peer exact" if jump == 1 else "peer on every fifth cut"),
            lambda x=x, y=y: segmented_regression(x, y, segments=3),
            {"ruptures Dynp": _dynp(x, y, jump)},
            100 if n == 2000 else 2,
        )
    for n in 2000, 20_000:
        x, y = _bent(rng, n)
        for label, options in (
            ("number of segments unknown", {}),
            ("continuous, three segments", {"segments": 3, "continuous": True}),
        ):
            yield Race(
                f"{label}, n = {n:,}", lambda x=x, y=y, options=options: segmented_regression(x, y, **options)
            )
    curves = partial(run_study, "power", measures=["g2t-paper", "g2m-paper", "g2"])
    yield Race("the three G-squared power curves, on every core", once(curves))
    yield Race(
        "power of Pearson's test, 2,000 data sets",
        lambda: power("linear", 0.03, 225, "pearson", n_jobs=1),
        {"a loop over SciPy": Entrant(lambda: _looped_power(200), 10)},
        2,
    )
