"""Giving a dataset the roles that the user named or the table shows, and its rows in that order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gsquared.dataset.aligning import side_by_side
from gsquared.dataset.copies import first_copies, may_hold_copies
from gsquared.dataset.dataset import Dataset
from gsquared.dataset.design import INDEPENDENT_ROWS, Design
from gsquared.dataset.diagnosis import FEWEST_JUDGED
from gsquared.dataset.options import RowOptions
from gsquared.dataset.roles import Labels, Time, as_time, find_roles, time_steps
from gsquared.dataset.variables import as_block, combined_codes, with_standard_codes
from gsquared.measures.block import THE_PAIR
from gsquared.messages import InputError, Note, Option, Topic
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import codes_of
from gsquared.tables.storage import stacked, with_gaps
from gsquared.tables.table import Column, Kind, Table

_STRAY_DUPLICATES = (
    0.02  # so few rows at an earlier row's time, as when clocks go back, leave a series a series
)


class Roles(NamedTuple):
    """The columns that the user gave for each role, on the dataset's rows."""

    strata: Table | None
    time: Table | None
    subject: Table | None
    given: Table | None


def with_design(dataset: Dataset, roles: Roles, options: RowOptions) -> Dataset:
    if options.nan_policy == "raise":
        for table in Table(dataset.columns, dataset.block.stored), *filter(None, roles):
            _refuse_missing(table)
    if any(roles):
        dataset, roles = _where_roles_are_known(dataset, roles)
    strata = combined_codes(roles.strata) if roles.strata else None
    if roles.strata or roles.given or options.lags:
        covariates, columns = (
            (np.asarray(roles.given.values), roles.given.columns) if roles.given else (None, ())
        )
        dataset.design = Design(
            strata,
            independent=options.independent_rows,
            max_lag=options.lags or 0,
            covariates=covariates,
            covariate_columns=columns,
        )
    elif options.independent_rows:
        dataset.design = INDEPENDENT_ROWS
    if options.independent_rows:
        return dataset
    if roles.given:
        # A covariate may also be the time, the subject or the sort key.
        dataset.context = side_by_side(roles.given, dataset.context)
    time, subject = _roles_of(dataset, roles)
    if time or subject:
        dataset = _in_order(dataset, time, subject)
    if options.lags:
        _check_lags(dataset, options.lags)
    keyed = dataset.design.time is not None and not dataset.design.times_repeat
    # Two columns are a pair, whose copies are found when it is scored.
    return (
        dataset
        if keyed or options.lags or (len(dataset.columns) < 3 and not roles.given)
        else with_copies_once(dataset)
    )


def _refuse_missing(table: Table) -> None:
    for position in with_gaps(table.values):
        name = table.columns[position].name
        raise InputError(
            f"{name} has missing values. ", Option("nan_policy", "omit"), " leaves those rows out."
        )


def _where_roles_are_known(dataset: Dataset, roles: Roles) -> tuple[Dataset, Roles]:
    known = np.ones(dataset.n_rows, np.bool_)
    for role, table in roles._asdict().items():
        if table and not (known := known & ~np.isnan(table.values).any(axis=0)).any():
            raise InputError(Option(role), " is missing in every row.")
    if known.all():
        return dataset, roles
    return dataset.on_rows(known), Roles(
        *(table and replace(table, values=table.values[:, known]) for table in roles)
    )


def _roles_of(dataset: Dataset, roles: Roles) -> tuple[Time | None, Labels | None]:
    time = subject = None
    if roles.time:
        for column in roles.time.columns:
            if column.kind is Kind.CATEGORY:
                order = Option("types", {column.name: ["first", "second"]})
                raise InputError(
                    f"The time {column.name!r} holds labels. Give numbers or dates, or their order: ", order
                )
        time = as_time(list(map(Labels, roles.time.columns, roles.time.values)))
    if roles.subject:
        codes = codes_of(*map(_by_label, roles.subject.columns, roles.subject.values))
        subject = Labels(Column(", ".join(roles.subject.names)), codes.astype(np.float64))
    stored, context = dataset.block.stored, dataset.context
    if not context:
        return find_roles(dataset.columns, stored.__getitem__, time, subject)

    def values_at(position: int) -> Floats:
        own = position - len(context.columns)
        return context.values[position] if own < 0 else stored[own]

    return find_roles(context.columns + dataset.columns, values_at, time, subject)


def _by_label(column: Column, values: Floats) -> Floats:
    """Codes that do not depend on the order of the rows. A row with no label is a subject of its own."""
    missing = np.isnan(values)
    if column.kind is Kind.CATEGORY:
        values = np.argsort(np.argsort(column.labels)).astype(np.float64)[
            np.nan_to_num(values).astype(np.int64)
        ]
    return np.where(missing, np.nanmax(values) + missing.cumsum(), values)


def _in_order(dataset: Dataset, time: Time | None, subject: Labels | None) -> Dataset:
    who = None if subject is None else codes_of(_by_label(*subject))
    when = None if time is None else time_steps(time)
    if who is not None and who.max() == 0:
        who = None
    names = time.names if time else ()
    dataset.design = replace(
        dataset.design, subject=who, time=when, time_names=names, subject_name=subject and subject.column.name
    )
    if keys := [codes for codes in (when, who) if codes is not None]:
        order = np.lexsort(keys)
        if (order[1:] < order[:-1]).any():
            dataset = dataset.on_rows(order)
            recoded = with_standard_codes(Table(dataset.columns, dataset.block.stored))
            dataset.columns, dataset.block = recoded.columns, as_block([recoded], dataset.block.starts)
    if dataset.design.times_repeat:
        dataset.design = _without_stray_duplicates(dataset.design)
    return dataset


def _without_stray_duplicates(design: Design) -> Design:
    assert design.time is not None
    rows = np.arange(len(design.time))
    apart: Ints | int = 0 if design.subject is None else design.subject * (design.time.max() + len(rows))
    key = design.time + apart
    if np.mean(key[1:] == key[:-1]) > _STRAY_DUPLICATES:
        return design
    return replace(design, time=np.maximum.accumulate(key - rows) + rows - apart)


def _check_lags(dataset: Dataset, lags: int) -> None:
    design = dataset.design
    if design.times_repeat:
        text = (
            f" needs one row for each time, and {design.time_names[0]!r} repeats. Say whose each row is with "
        )
        raise InputError(Option("lags"), text, Option("subject"), ".")
    if dataset.n_rows < FEWEST_JUDGED:
        raise InputError(Option("lags"), f" needs {FEWEST_JUDGED} rows, and there are {dataset.n_rows}.")
    longest = dataset.n_rows if design.subject is None else int(np.bincount(design.subject).max())
    if lags > longest // 2:
        raise InputError(
            Option("lags"), f" can be at most half the series' length, which is {longest:,} rows."
        )


def with_copies_once(dataset: Dataset) -> Dataset:
    covariates = dataset.design.covariate_block()
    if (
        len(dataset.columns) == 2
        and dataset.design.covariates is None
        and not len(may_hold_copies(dataset.block, THE_PAIR))
    ):
        return dataset
    values, numeric = dataset.block.stored, ~dataset.block.categorical
    if covariates:
        values, numeric = stacked([values, covariates.values]), np.append(numeric, ~covariates.categorical)
    if dataset.design.subject is not None:
        values, numeric = (
            stacked([values, dataset.design.subject[None].astype(np.float64)]),
            np.append(numeric, False),
        )
    if (once := first_copies(values, numeric)) is None:
        return dataset
    text = f"Counted copied rows once: {int(once.sum()):,} of the {len(once):,} are distinct. "
    dataset.notes += (Note(Topic.ROWS, text, Option("independent_rows", True), " counts them all."),)
    return dataset.on_rows(once)
