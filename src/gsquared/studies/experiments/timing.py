"""Figure 1 of the G-squared supplement: what one data set costs each measure, in a batch."""

import time
from functools import partial

import polars as pl

from gsquared.studies import figures
from gsquared.studies.engine import Case, Measures, batch_sizes, checked, score_block
from gsquared.studies.experiment import Experiment, Setup, means


def _microseconds(shared: tuple[int, int, Measures], task: tuple[Case, str]) -> float:
    """The time of this thread alone, so that other work on the machine counts for little."""
    (seed, replications, measures), (case, label) = shared, task
    sizes, seconds = batch_sizes(case.n, replications), 0.0
    score_block(measures[label], case.block(seed, 0, min(sizes[0], 16)))  # compiles, and fills caches
    for batch, count in enumerate(sizes):
        block, start = case.block(seed, batch, count), time.thread_time()
        score_block(measures[label], block)
        seconds += time.thread_time() - start
    return 1e6 * seconds / replications


def _run(setup: Setup) -> pl.DataFrame:
    cases, simulation = setup.cases([50, 100, 225, 500], [0.1]), setup.simulation
    tasks = [(case, label) for case in cases for label in setup.measures]
    shared = simulation.seed, simulation.replications, checked(cases, setup.measures)
    times = simulation.runner.executor.map(_microseconds, shared, tasks)
    return pl.DataFrame(
        setup.row(*task, microseconds=taken) for task, taken in zip(tasks, times, strict=True)
    )


EXPERIMENTS = [
    Experiment(
        name="timing",
        run=_run,
        draw=partial(figures.lines, x="n", y="microseconds", log="xy"),
        summarise=means("microseconds", "measure", "n"),
        measures=[
            *("g2t-paper", "g2m-paper", "g2", "pearson", "dcor", "heller-paper", "tic"),
            *("mi", "mic", "ace", "ecf", "genest", "hoeffding"),
        ],
        relationships=["linear"],
        quick_replications=32,
    )
]
