"""The checks for series and subjects, applied to the columns that a search is weighing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.dataset.diagnosis import Structure
from gsquared.inference.adjusting import Adjuster
from gsquared.inference.row_checks import RowCheck
from gsquared.measures.block import Pairs
from gsquared.messages import Note, Option, Topic
from gsquared.numerics.arrays import Floats, Ints
from gsquared.search.feature_table import completed, sources_of
from gsquared.tables.names import listing
from gsquared.tables.table import Column, Kind

# A search's own test allows for the other columns. Its check needs no finer basis, at many times the cost.
_MOST_TERMS = 80
_SLOW = 0.85  # an autocorrelation
_LONG = 1500  # rows, from which there are frequencies enough, and the check given covariates is slow


def part_of(dataset: Dataset, variables: Ints, rows: Ints | None = None) -> Dataset:
    """These variables and rows. What the rows are was decided once, on the whole table."""
    part, found = (dataset if rows is None else dataset.on_rows(rows)).take(variables), dataset.diagnosis
    if found.structured:
        own = {name: getattr(found, name)[variables] for name in ("pvalue", "clock", "is_subject")}
        found = replace(found, **own)
    part.diagnosis = found
    return part


def rows_notes(dataset: Dataset) -> list[Note]:
    if not dataset.diagnosis.structured:
        return []
    text = f"The rows are {dataset.rows_in_words}, and the p-values allow for that. "
    notes = [Note(Topic.ROWS, text, Option("independent_rows", True), " takes them to be independent.")]
    if labels := [dataset.names[variable] for variable in subject_labels(dataset)]:
        text = f"Left out {listing(labels)}: it only says whose a row is. For within subjects, use "
        notes.append(Note(Topic.SKIPPED, text, Option("given"), "."))
    return notes


def subject_labels(dataset: Dataset) -> Ints:
    """They would explain nearly anything, and nothing about a new subject."""
    found = dataset.diagnosis
    return np.flatnonzero(found.is_subject[: dataset.whole.xs.stop] & found.structured)


def needs_check(dataset: Dataset, x: int, y: int) -> bool:
    found = dataset.diagnosis
    return found.structured and bool(found.both_dependent(Pairs(np.array([x]), np.array([y])))[0])


def is_slow(centred: Floats) -> bool:
    """Whether a column moves so slowly that it would seem to fit any other that does."""
    return bool(centred[1:] @ centred[:-1] > _SLOW * (centred @ centred))


def checked_pvalue(
    dataset: Dataset,
    x: int,
    y: int,
    given: Sequence[int],
    by_frequency: Callable[[], float] | None,
    clear: float,
) -> float:
    """The better of the check and, for a series, the test that sums over frequencies, if that is given.

    Each sees what the other misses, so each gets half of the error rate. Below `clear`, the first will do.
    """
    if by_frequency is None or dataset.diagnosis.structure is not Structure.SERIES:
        return float(row_pvalues(dataset, [x], y, given)[0])
    if given and dataset.n_rows >= _LONG:
        return by_frequency()
    first = 2 * by_frequency()
    return first if first <= clear else min(first, 2 * float(row_pvalues(dataset, [x], y, given)[0]), 1.0)


def row_pvalues(dataset: Dataset, xs: Sequence[int] | Ints, y: int, given: Sequence[int]) -> Floats:
    """Of each x with y, given these variables and the dataset's covariates. 0 where no check is needed."""
    if not given:
        # Each column is then adjusted once for all of its pairs.
        return RowCheck.of(dataset, "curves").check(Pairs(np.array(xs), np.full(len(xs), y))).pvalue
    return _against_last(part_given(dataset, [*xs, y], given))


def part_given(dataset: Dataset, variables: Sequence[int], given: Sequence[int]) -> Dataset:
    """These variables, with the others as further covariates."""
    part, design = part_of(dataset, np.array(variables)), dataset.design
    if added := completed(sources_of(dataset.block, given)):
        held = () if design.covariates is None else design.covariates
        kinds = (Kind.CATEGORY if source.categorical else Kind.NUMBER for source in added)
        part.design = replace(
            design,
            covariates=np.array([*held, *(source.values for source in added)]),
            covariate_columns=(*design.covariate_columns, *(Column("", kind) for kind in kinds)),
        )
    return part


def residual_row_pvalues(dataset: Dataset, xs: Ints, y: int, residual: Floats) -> Floats:
    """A quick look at many columns: each is checked against what a model leaves of y, and not adjusted."""
    part = part_of(dataset, np.append(xs, y))
    part.block.values[-1], part.block.categorical[-1], part.block.known_order = residual, False, None
    part.design = replace(part.design, covariates=None, covariate_columns=())
    return _against_last(part)


def _against_last(dataset: Dataset) -> Floats:
    last = dataset.block.size - 1
    return (
        RowCheck(dataset, Adjuster(dataset, "curves", _MOST_TERMS))
        .check(Pairs(np.arange(last), np.full(last, last)))
        .pvalue
    )
