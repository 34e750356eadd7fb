"""Scoring features against a target, and what shapes, plots and reports add to a screen."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import Entrant, Race
from workloads import installed, pair, table

import gsquared as gs
from gsquared.api.features import feature_scores
from gsquared.reporting.entry import report


def features():
    X = table(2000, 1000)
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    selection = installed("sklearn.feature_selection")
    for kind, target, peer in ("numeric", y, "regression"), ("class", np.digitize(y, [-1, 1]), "classif"):
        name = f"mutual_info_{peer}"
        peers = {name: Entrant(partial(getattr(selection, name), X[:, :50], target), 20)} if selection else {}
        ours = partial(feature_scores, X, target, n_jobs=1)
        yield Race(f"1,000 features of 2,000 rows, {kind} target, with p-values", ours, peers, 20)


def shapes():
    """The peer is the same screen without p-values or shapes."""
    for rows, columns in (50, 500), (500, 150):
        noise, common = table(rows, columns), np.random.default_rng(4).normal(size=(rows, 1))
        bent = np.where(np.arange(columns) % 2, common, common**2)
        for kind, data in (
            ("unrelated", noise),
            ("all related", noise + common),
            ("half curved", noise / 2 + bent),
        ):
            screen = partial(gs.screen, data, n_jobs=1)
            bare = {"statistics alone": partial(screen, pvalues=False)}
            yield Race(f"p, q and shapes, {columns} x {rows}, {kind}", screen, bare, 1 / 1.3)


def residuals():
    """The peer is the ordinary screen against the same target."""
    data = table(2000, 1000)
    screen = partial(gs.screen, data, np.random.default_rng(5).normal(size=2000), n_jobs=1)
    yield Race(
        "the mean alone, 1,000 columns of 2,000 rows",
        partial(screen, part="mean"),
        {"both parts": screen},
        0.5,
    )


def pictures():
    from matplotlib.figure import Figure

    from gsquared import plots

    x, y = pair(1_000_000)
    yield Race(
        "plot a million points",
        lambda: plots.pair(x, y, ax=Figure().add_subplot()).figure.savefig(io.BytesIO()),
    )
    with tempfile.TemporaryDirectory() as folder:
        yield Race("report on the example", partial(report, gs.example(), Path(folder, "out.html"), n_jobs=1))
        rng = np.random.default_rng(6)
        related = rng.normal(size=(200, 270)) + rng.normal(size=(200, 1))
        related[rng.random(related.shape) < 0.2] = np.nan
        yield Race(
            "report on 270 related columns of 200 rows",
            partial(report, related, Path(folder, "out.html"), n_jobs=1),
        )


def races():
    yield from features()
    yield from shapes()
    yield from residuals()
    yield from pictures()
