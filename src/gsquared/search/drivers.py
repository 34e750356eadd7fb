"""What drives a target. Python, the command line, scikit-learn and the plots all come through here."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from gsquared.dataset.dataset import Dataset
from gsquared.inference.budget import PermutationBudget
from gsquared.measures.block import Pairs
from gsquared.measures.g2.measure import G2
from gsquared.measures.shapes import NONE, SHAPES
from gsquared.messages import InputError, Note, Option, Topic
from gsquared.numerics.arrays import Ints
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.lazy import lazy
from gsquared.screening.explaining import named_classes
from gsquared.screening.runner import Runner
from gsquared.screening.scoring import Job, score_pairs
from gsquared.search import effects
from gsquared.search.driver_tests import DriverTests
from gsquared.search.effects import Effect
from gsquared.search.feature_table import FeatureTable, Source, sources_of
from gsquared.search.forward import MOST_DRIVERS, Choice, ForwardSearch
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
from gsquared.tables.names import listing

_MODEL_COLUMNS = 40  # a model's terms take as much memory as this many columns' features
_LIKELY_REAL = 0.3  # a p-value
_GIVES_AWAY, _FORMULA, _MOST_IN_FORMULA = 0.98, 0.998, 3


class Driver(NamedTuple):
    """Columns are numbered as the dataset's variables."""

    variable: int
    gain: float
    total: float
    alone: float
    pvalue: float
    shape: str
    interacts_with: list[str]  # names, since covariates may be among them
    stand_ins: list[int]
    effect: Effect | None  # on the result's rows. None for a column that only makes up `top`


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
        notes.append(
            Note(
                Topic.SKIPPED,
                f"Searched the {most:,} of {len(every):,} columns that say most by themselves. ",
                Option("max_values"),
                " raises the limit.",
            )
        )
    check_size(len(rows), len(variables))
    whole = len(variables) == target and len(rows) == dataset.n_rows
    searched = dataset if whole else part_of(dataset, np.append(variables, target), rows)
    sources = sources_of(searched.block, range(len(variables))) + sources_of(
        searched.design.covariate_block()
    )
    table = FeatureTable.of(sources, runner) if len(variables) else None
    if table is None or not table.usable[: len(variables)].any():
        return DriversResult(
            dataset, options, [], rows, response, (*notes, Note(Topic.DOUBT, "No other column varies."))
        )
    tests = DriverTests(searched, response, len(every), options)
    choice = ForwardSearch(Model.empty(table, response), len(variables), tests, options, runner).run()
    if len(variables) > (paired := most_paired(len(rows))):
        text = f"Pairs that matter only together were sought among the {paired:,} most promising columns."
        notes.append(Note(Topic.SKIPPED, text))
    drivers = _described(searched, choice, variables, len(every), options.alpha)
    return DriversResult(
        dataset, options, drivers, rows, response, (*_remarks(dataset, drivers, options), *notes)
    )


def _searched_rows(dataset: Dataset, n_columns: int, options: DriverOptions, notes: list[Note]) -> Ints:
    values, name = dataset.block.values[-1], dataset.names[-1]
    rows = np.flatnonzero(~np.isnan(values))
    n_covariates = len(dataset.design.covariate_columns)
    check_rows(dataset, len(rows))
    if values[rows].min() == values[rows].max():
        raise ValueError(f"The target {name!r} is constant.")
    if dataset.block.categorical[-1] and len(np.unique(values[rows])) > len(rows) / 2:
        raise ValueError(f"The target {name!r} has a different label in most rows, so it holds no classes.")
    if len(rows) < dataset.n_rows:
        notes.append(
            Note(
                Topic.CHANGED,
                f"Left out the {dataset.n_rows - len(rows):,} rows in which {name!r} is missing.",
            )
        )
    most = options.max_values // (n_columns + n_covariates + _MODEL_COLUMNS)
    sample = sampled_rows(dataset, rows, most, values)
    enriched = len(sample) > max(most, FEWEST_SAMPLED)
    notes += sample_note(
        len(sample), len(rows), ", in which the target's rare values have more than their share" * enriched
    )
    return sample


def _described(
    searched: Dataset, choice: Choice, variables: Ints, n_searched: int, alpha: float
) -> list[Driver]:
    model, chosen, target = choice.model, choice.drivers, len(variables)
    if not (listed := chosen + choice.runners_up):
        return []
    names = searched.names[:-1] + [column.name for column in searched.design.covariate_columns]
    job = Job(G2(), PermutationBudget(len(listed), searched.n_rows), details=False, adjusted=False)
    alone = score_pairs(
        job, searched, Pairs(np.array(listed), np.full(len(listed), target))
    ).statistic.tolist()
    own, partners = effects.own_effects(model, chosen), effects.interactions(model, chosen)
    shapes, totals = (
        effects.shapes(model, chosen, own, partners),
        _totals(searched, choice, n_searched, alpha),
    )
    gains, total = np.diff(totals, prepend=0).tolist(), totals[-1] if totals else 0.0
    idle = [pvalue > alpha and not gain for pvalue, gain in zip(choice.pvalues, gains, strict=True)]
    return [
        Driver(
            int(variables[column]),
            gains[at],
            totals[at],
            alone[at],
            choice.pvalues[at],
            SHAPES[NONE] if idle[at] else shapes[at],
            [] if idle[at] else [names[other] for other in partners[at]],
            variables[choice.stand_ins[column].columns].tolist(),
            own[at],
        )
        for at, column in enumerate(chosen)
    ] + [
        Driver(int(variables[column]), 0.0, total, alone[at], 1.0, SHAPES[NONE], [], [], None)
        for at, column in enumerate(choice.runners_up, len(chosen))
    ]


def _totals(searched: Dataset, choice: Choice, n_searched: int, alpha: float) -> list[float]:
    model, drivers = choice.model, choice.drivers
    given = [column for column in model.columns if column not in drivers]
    of_mean = np.maximum.accumulate(np.append(0, effects.running_totals(model, searched, given, drivers)))
    # Holding out rows cannot undo the luck of having been the best of many columns, or pairs, on all of them.
    luck, left, totals = 4 * math.log(n_searched) / searched.n_rows, 1.0, []
    for at, (column, pvalue) in enumerate(zip(drivers, choice.pvalues, strict=True)):
        share = (of_mean[at + 1] - of_mean[at]) / (1 - of_mean[at] + 1e-12)
        if pvalue <= alpha:
            left *= (1 - share) * (1 - effects.spread_share(model, column))
        elif pvalue <= _LIKELY_REAL or share > 2 * luck:
            left *= 1 - share
        totals.append(float(1 - left))
    return totals


def _remarks(dataset: Dataset, drivers: list[Driver], options: DriverOptions) -> list[Note]:
    target, names, notes = dataset.names[-1], [dataset.names[each.variable] for each in drivers], []
    advice = (
        "Leave out any column that is made from the target, or is known only afterwards, with ",
        Option("exclude"),
        ".",
    )
    leaks = [
        name
        for name, each in zip(names, drivers, strict=True)
        if each.alone >= _GIVES_AWAY and each.pvalue <= options.alpha
    ]
    if drivers and drivers[0].total >= _GIVES_AWAY and not leaks:
        leaks = names[:1]
    if leaks:
        notes.append(
            Note(
                Topic.DOUBT,
                f"{listing(leaks)} {'gives' if len(leaks) == 1 else 'each give'} {target!r} away. ",
                *advice,
            )
        )
    elif count := next(
        (at for at, each in enumerate(drivers[:_MOST_IN_FORMULA], 1) if each.total >= _FORMULA), 0
    ):
        notes.append(
            Note(
                Topic.DOUBT,
                f"Together, {listing(names[:count])} give {target!r} away, as a formula would. ",
                *advice,
            )
        )
    if options.top and len(drivers) < options.top:
        notes.append(Note(Topic.SKIPPED, f"Only {len(drivers):,} columns could be used."))
    if extra := sum(each.effect is None for each in drivers):
        notes.append(
            Note(
                Topic.SKIPPED,
                f"The model could take no more, so the last {extra:,} columns are ranked by themselves.",
            )
        )
    elif not options.top and len(drivers) >= MOST_DRIVERS:
        notes.append(Note(Topic.SKIPPED, f"The search stopped at its limit of {MOST_DRIVERS} drivers."))
    return notes
