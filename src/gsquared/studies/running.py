"""Running a study by name, and saving what it found."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from gsquared.inference.options import root_seed
from gsquared.io.writing import atomic_path, check_folder, write_table
from gsquared.measures.options import require_choice
from gsquared.measures.registry import MeasureLike
from gsquared.screening.runner import Runner, make_executor, reporting
from gsquared.studies.catalogue import STUDIES
from gsquared.studies.engine import Simulation
from gsquared.studies.experiment import Experiment, Setup, labelled
from gsquared.studies.relationships import Shape, get_relationships
from gsquared.system.forking import refuse_if_polars_would_hang

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Entrants = MeasureLike | Iterable[MeasureLike] | Mapping[str, MeasureLike]


@dataclass(frozen=True)
class StudyResult:
    """The outcome of `run_study`.

    Attributes
    ----------
    study : str
    tables : dict
        A tidy Polars frame for each of the study's experiments, by name.
    """

    study: str
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)

    def summaries(self) -> dict[str, pl.DataFrame]:
        """A short table for each experiment."""
        return {name: experiments(self.study)[name].summarise(table) for name, table in self.tables.items()}

    def figures(self) -> dict[str, "Figure"]:
        """A Matplotlib figure for each experiment."""
        from gsquared.plots.fonts import with_fonts

        return {
            name: with_fonts(experiments(self.study)[name].draw(table)) for name, table in self.tables.items()
        }

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write NAME.csv and NAME.png for each experiment, replacing such files, and return their paths."""
        place = check_folder(folder, "The output")
        place.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            write_table(table, place / f"{name}.csv")
        for name, figure in self.figures().items():
            with atomic_path(place / f"{name}.png") as temporary:
                figure.savefig(temporary, dpi=100)
        return [place / f"{name}.{suffix}" for name in self.tables for suffix in ("csv", "png")]


def experiments(study: str) -> dict[str, Experiment]:
    require_choice("The study", study, STUDIES)
    module = import_module(f"gsquared.studies.experiments.{study.replace('-', '_')}")
    return {experiment.name: experiment for experiment in module.EXPERIMENTS}


def run_study(
    name: str,
    *,
    measures: Entrants | None = None,
    add: Entrants = (),
    relationships: Shape | Iterable[Shape] | None = None,
    replications: int | None = None,
    quick: bool = False,
    rng: Any = 0,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> StudyResult:
    """Rerun one of the simulation studies.

    Parameters
    ----------
    name : str
        "consistency", "power", "sample-size", "equitability", "penalty", "timing", "cdc-power",
        "cdc-null", "robustness" or "adaptive".
    measures : list or dict, optional
        In place of the study's own: names, measures, or functions of x and y. A dict gives their labels.
    add : list or dict
        Measures to run as well.
    relationships : list, optional
        In place of the study's own: names, families, functions of x, or `Relationship` objects.
    replications : int, optional
        Data sets for each point. By default as many as were published.
    quick : bool
        Use few replications and coarse grids.
    rng : int or numpy.random.Generator
    n_jobs : int, optional
        Threads to use; by default, every core.
    client : distributed.Client, optional
        Run on this Dask cluster. The results are the same.
    progress : bool

    Returns
    -------
    StudyResult

    References
    ----------
    Wang, Jiang and Liu (2017). Generalized R-squared for detecting dependence. *Biometrika* 104, 129-139.
    https://doi.org/10.1093/biomet/asw071

    Jiang and Ding. Dependence measure for non-additive model.

    Examples
    --------
    >>> import gsquared as gs
    >>> result = gs.run_study("power", measures=["g2", "pearson"], relationships="radical", quick=True)
    >>> list(result.tables)
    ['power']
    """
    refuse_if_polars_would_hang()
    result, executor, seed = StudyResult(name), make_executor(n_jobs, client), root_seed(rng)
    chosen, added = None if measures is None else labelled(measures), labelled(add)
    if chosen == added == {}:
        raise ValueError("Name at least one measure.")
    shapes = None if relationships is None else get_relationships(relationships)
    with reporting(progress) as report:
        for experiment in experiments(name).values():
            own = labelled(experiment.measures) if chosen is None else chosen
            if clashes := own.keys() & added.keys():
                raise ValueError(f"The study already has a measure called {min(clashes)!r}. Rename yours.")
            entrants = {
                label: measure
                for label, measure in (own | added).items()
                if not experiment.needs_sets or measure.takes_sets != "neither"
            }
            usual = experiment.quick_replications if quick else experiment.replications
            simulation = Simulation(
                Runner(executor, report), seed, usual if replications is None else replications
            )
            its_shapes = get_relationships(experiment.relationships) if shapes is None else shapes
            if entrants or not experiment.measures:
                result.tables[experiment.name] = experiment.run(
                    Setup(simulation, entrants, its_shapes, quick)
                )
    return result
