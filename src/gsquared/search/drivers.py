"""What drives a target. Python, the command line, scikit-learn and the plots all come through here."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.measures.shapes import NONE, SHAPES
from gsquared.messages import InputError, Note, Option, Topic
from gsquared.numerics.arrays import Ints
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.lazy import lazy
from gsquared.screening.explaining import named_classes
from gsquared.screening.runner import Runner
from gsquared.search.driver_list import Driver, leak_notes, length_notes, list_drivers
from gsquared.search.driver_tests import DriverTests
from gsquared.search.feature_table import FeatureTable, Source, sources_of
from gsquared.search.forward import MOST_DRIVERS, ForwardSearch
from gsquared.search.model import Model
from gsquared.search.narrowing import (
    FEWEST_SAMPLED,
    check_rows,
    check_size,
    leading_columns,
    sample_note,
    sampled_rows,
)
from gsquared.search.options import DriverOptions
from gsquared.search.response import Response
from gsquared.search.row_evidence import part_of, rows_notes, subject_labels
from gsquared.search.trials import most_paired

_MODEL_COLUMNS = 140  # the models being compared take as much memory as this many columns' features


@dataclass(frozen=True, eq=False)
class DriversResult:
    dataset: Dataset
    options: DriverOptions
    drivers: list[Driver]
    rows: Ints  # of the dataset, that were searched
    response: Response  # the target on those rows, as it was fitted
    notes: tuple[Note, ...]

    @property
    def target(self) -> int:
        return self.dataset.block.size - 1

    @lazy
    def frame(self) -> pl.DataFrame:
        names, drivers = self.dataset.names, self.drivers

        def texts(values: list[str | None]) -> pl.Series:
            return pl.Series([value or None for value in values], dtype=pl.String)

        columns = {"column": texts([names[each.variable] for each in drivers])}
        for name in "gain", "total", "alone", "pvalue":
            columns[name] = pl.Series(
                np.array([getattr(each, name) for each in drivers], float), nan_to_null=True
            )
        columns["shape"] = texts([each.shape for each in drivers])
        columns["interacts_with"] = texts([", ".join(each.interacts_with) for each in drivers])
        columns["stand_ins"] = texts([", ".join(names[v] for v in each.stand_ins) for each in drivers])
        if any(classes := [self.classes_of(each) for each in drivers]):
            columns["classes"] = texts(classes)
        return pl.DataFrame(columns)

    def classes_of(self, driver: Driver) -> str | None:
        """The classes that its direction refers to."""
        shape = SHAPES.index(driver.shape) if driver.shape in SHAPES else NONE
        return named_classes(self.dataset, driver.variable, self.target, shape)


@on_one_blas_thread
def find_drivers(dataset: Dataset, options: DriverOptions, runner: Runner) -> DriversResult:
    """The dataset sets single columns against one target. `options.max_values` bounds the cost."""
    target, notes = dataset.block.size - 1, rows_notes(dataset)
    if dataset.whole.ys != range(target, target + 1) or dataset.block.has_sets:
        raise InputError(Option("target"), " must be one column.")
    every = np.delete(np.arange(target), subject_labels(dataset))
    rows = _searched_rows(dataset, len(every), options, notes)
    at = slice(None) if len(rows) == dataset.n_rows else rows
    response = Response.of(Source(dataset.block.values[target, at], bool(dataset.block.categorical[target])))
    variables = every
    if len(every) > (most := max(options.max_values // len(rows), 2 * (options.top or MOST_DRIVERS))):
        variables = every[leading_columns(sources_of(dataset.block, every, at), response, most, runner)]
        text = f"Searched the {most:,} of {len(every):,} columns that say most by themselves. "
        notes.append(Note(Topic.SKIPPED, text, Option("max_values"), " raises the limit."))
    check_size(len(rows), len(variables))
    whole = len(variables) == target and len(rows) == dataset.n_rows
    searched = dataset if whole else part_of(dataset, np.append(variables, target), rows)
    candidates = sources_of(searched.block, range(len(variables)))
    table = (
        FeatureTable.of(candidates + sources_of(searched.design.covariate_block()), runner)
        if candidates
        else None
    )
    drivers = []
    if table and table.usable[: len(variables)].any():
        tests = DriverTests(searched, response, len(every), options)
        choice = ForwardSearch(Model.empty(table, response), len(variables), tests, options, runner).run()
        drivers = list_drivers(searched, choice, variables, len(every), options.alpha)
    if len(variables) > (paired := most_paired(len(rows))):
        text = f"Pairs that matter only together were sought among the {paired:,} most promising columns."
        notes.append(Note(Topic.SKIPPED, text))
    notes = leak_notes(dataset, drivers, options.alpha) + notes + length_notes(drivers, options)
    return DriversResult(dataset, options, drivers, rows, response, tuple(notes))


def _searched_rows(dataset: Dataset, n_columns: int, options: DriverOptions, notes: list[Note]) -> Ints:
    values, name = dataset.block.values[-1], dataset.names[-1]
    rows = np.flatnonzero(~np.isnan(values))
    n_covariates = len(dataset.design.covariate_columns)
    check_rows(dataset, len(rows))
    if values[rows].min() == values[rows].max():
        raise InputError(f"The target {name!r} is constant.")
    if dataset.block.categorical[-1] and len(np.unique(values[rows])) > len(rows) / 2:
        raise InputError(f"The target {name!r} has a different label in most rows, so it holds no classes.")
    if len(rows) < dataset.n_rows:
        text = f"Left out the {dataset.n_rows - len(rows):,} rows in which {name!r} is missing."
        notes.append(Note(Topic.CHANGED, text))
    most = max(options.max_values // (n_columns + n_covariates + _MODEL_COLUMNS), FEWEST_SAMPLED)
    sample = sampled_rows(dataset, rows, most, values)
    remark = ", in which the target's rare values have more than their share"
    notes += sample_note(len(sample), len(rows), remark * (len(sample) > most))
    return sample
