"""Deciding, once for a table, whether its rows are exchangeable, and which columns show that they are not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from gsquared.dataset.design import Design
from gsquared.dataset.exchangeability import exchangeability_pvalues
from gsquared.dataset.ordering import (
    detrended,
    is_clock,
    is_evenly_spaced,
    is_sorted_by,
    is_sorted_in_runs,
    lists_cells,
)
from gsquared.dataset.role_names import names_identifiers
from gsquared.dataset.roles import Labels
from gsquared.dataset.tile import Tile
from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Flags, Floats, Ints
from gsquared.numerics.groups import codes_of, edges_of
from gsquared.numerics.ranks import mid_ranks
from gsquared.tables.table import Column, Kind, Table

# Two columns are both dependent if both p-values are below the first; or if one is below the second and the
# other below the third. Exchangeable pairs pass one time in two thousand.
_BOTH, _PLAIN, _HINT = 0.02, 1e-4, 0.2
FEWEST_JUDGED = 8  # rows
_BATCHES = 6
_STRETCHES, _STRETCH_ROWS = 60, 256  # a longer column is judged on this much of it
_ELEMENTS = 500_000
_MOST_SECONDARY = 200


class Structure(StrEnum):
    INDEPENDENT = "independent"
    SERIES = "series"
    SUBJECTS = "subjects"
    PANEL = "panel"  # subjects that share their times
    TIMES = "times"  # several rows at each time, and no subjects


@dataclass(frozen=True, eq=False)
class Diagnosis:
    structure: Structure = Structure.INDEPENDENT
    # The rest have an entry for each variable.
    pvalue: Floats = field(default_factory=lambda: np.empty(0))  # that its rows are exchangeable
    clock: Flags = field(default_factory=lambda: np.empty(0, np.bool_))  # time or a part of it, or a sort key
    is_subject: Flags = field(default_factory=lambda: np.empty(0, np.bool_))
    ordered_by: tuple[str, ...] = ()

    @property
    def structured(self) -> bool:
        return self.structure is not Structure.INDEPENDENT

    def with_clock(self, pairs: Pairs) -> Flags:
        """Pairs with a clock or a sort key, which ask whether the other column moved with it at all."""
        return (
            self.clock[pairs.x] | self.clock[pairs.y] if len(self.clock) else np.zeros(pairs.size, np.bool_)
        )

    def both_dependent(self, pairs: Pairs) -> Flags:
        """If either variable is exchangeable, the ordinary test is already right."""
        return _both_dependent(self.pvalue[pairs.x], self.pvalue[pairs.y])


INDEPENDENT = Diagnosis()


def diagnose(
    block: Block, columns: Sequence[Column], whole: Tile, design: Design, context: Table | None
) -> Diagnosis:
    if design.independent or block.n_rows < FEWEST_JUDGED:
        return INDEPENDENT
    pvalue = np.ones(block.size)
    # If a target is exchangeable, the other columns need no look.
    for side in [range(block.size)] if block.size <= 64 or whole.xs == whole.ys else sorted(whole, key=len):
        pvalue[side.start : side.stop] = found = _variable_pvalues(block, side, design)
        if found.min() > _HINT and not design.max_lag:
            return INDEPENDENT
    if not _beyond_chance(pvalue, whole) and not design.max_lag:
        return INDEPENDENT
    suspects = np.flatnonzero((pvalue <= _HINT) & (block.widths == 1)).tolist()

    def labels(variable: int) -> Labels:
        return Labels(columns[block.starts[variable]], block.stored[block.starts[variable]])

    clock, is_subject, ordered_by = (
        np.zeros(block.size, np.bool_),
        np.zeros(block.size, np.bool_),
        design.time_names,
    )
    for variable in suspects:
        column, values = labels(variable)
        is_subject[variable] = design.subject is not None and _labels_groups(column, values, design)
        clock[variable] = column.name in design.time_names or _is_clock(column, values, design)
    if design.time is None and design.subject is None:
        keys = {variable: each for variable in suspects if is_sorted_by(*(each := labels(variable)))}
        if steps := [
            variable
            for variable, each in keys.items()
            if each[0].kind is Kind.NUMBER and is_evenly_spaced(each[1])
        ]:
            clock[steps], ordered_by = True, (keys[steps[0]][0].name,)
        elif not design.max_lag:
            if block.size <= _MOST_SECONDARY and lists_cells(block.stored):
                return INDEPENDENT
            if (sorting := _sorting(suspects, labels, keys, context)) is not None:
                left = _variable_pvalues(block, range(block.size), design, sorting.runs)
                # Among on-off states that last, one may switch only once, and is no sort key for that.
                states = len(sorting.keys) == 1 and (block.ties.distinct[block.starts[suspects]] == 2).all()
                if not states or left.min() > _HINT:
                    clock[sorting.keys], pvalue = True, left
    plain = is_subject | (clock & (design.subject is None))
    structured = design.max_lag or _beyond_chance(np.where(plain, 1, pvalue), whole)
    return Diagnosis(
        _structure(design) if structured else Structure.INDEPENDENT, pvalue, clock, is_subject, ordered_by
    )


class _Sorting(NamedTuple):
    keys: list[int]  # the variables that the rows are sorted by, first or within others
    runs: Ints  # for each row, the number of its run of equal keys


def _sorting(
    suspects: list[int], labels: Callable[[int], Labels], keys: dict[int, Labels], context: Table | None
) -> _Sorting | None:
    keys = keys | {variable: each for variable in suspects if is_sorted_in_runs(*(each := labels(variable)))}
    aside = map(Labels, context.columns, context.values) if context else ()
    if not (leading := [*keys.values(), *filter(_is_key_aside, aside)]):
        return None
    runs, found = _runs_of(*(each.values for each in leading)), list(keys)
    others = [variable for variable in suspects if variable not in keys][:_MOST_SECONDARY]
    while runs[-1] < len(runs) / 4 and (further := [v for v in others if is_sorted_by(*labels(v), runs)]):
        found, others = found + further, [variable for variable in others if variable not in further]
        runs = _runs_of(runs, *(labels(variable).values for variable in further))
    return _Sorting(found, runs)


def _structure(design: Design) -> Structure:
    if design.subject is None:
        return Structure.TIMES if design.times_repeat else Structure.SERIES
    shared = design.time is not None and len(np.unique(design.time)) <= 0.55 * len(design.time)
    return Structure.PANEL if shared else Structure.SUBJECTS


def _both_dependent(first: Floats, second: Floats) -> Flags:
    larger = np.maximum(first, second)
    return (larger <= _BOTH) | ((np.minimum(first, second) <= _PLAIN) & (larger <= _HINT))


def _beyond_chance(pvalue: Floats, whole: Tile) -> bool:
    """Whether two variables that meet are dependent, by Simes's rule for having looked at many."""
    if whole.xs == whole.ys:
        ordered = np.sort(pvalue)
        sides = [ordered[:1] * len(ordered) / 2, ordered[1:]]
    else:
        sides = [np.sort(pvalue[side.start : side.stop]) for side in whole]
    first, second = (
        side[0] if len(side) == 1 else (side * len(side) / np.arange(1, len(side) + 1)).min()
        for side in sides
    )
    return bool(max(first, second) <= _BOTH or (min(first, second) <= _PLAIN and max(first, second) <= _HINT))


def _variable_pvalues(block: Block, variables: range, design: Design, key_runs: Ints | None = None) -> Floats:
    """With `key_runs`, after removing the smooth effect of the columns that the rows are sorted by."""
    n_rows, rows = block.n_rows, None
    if (
        design.subject is None
        and not design.times_repeat
        and n_rows > 2 * _STRETCHES * _STRETCH_ROWS
        and key_runs is None
    ):
        firsts = np.linspace(0, n_rows - _STRETCH_ROWS, _STRETCHES).astype(np.int64)
        rows, n_rows = (firsts[:, None] + np.arange(_STRETCH_ROWS)).ravel(), _STRETCHES * _STRETCH_ROWS
    groupings = [
        codes
        for codes in (
            design.subject,
            design.time if design.subject is not None or design.times_repeat else None,
        )
        if codes is not None
    ]
    stacked = np.array(groupings) if groupings else np.arange(0, _BATCHES * n_rows, _BATCHES)[None] // n_rows
    n_groups = int(stacked.max()) + 1 if groupings else _BATCHES
    first, last, size = (
        block.starts[variables.start],
        block.starts[variables.stop],
        max(_ELEMENTS // n_rows, 2),
    )
    parts = []
    for start in range(first, last, size):
        some = slice(start, min(start + size, last))
        part = block.part(some) if rows is None else Block.of_columns(block.stored[some].take(rows, axis=1))
        values, ranks = part.values, mid_ranks(part.sorted)
        bias = 0.0
        if key_runs is not None:
            ranks, stretches = detrended(ranks, values, key_runs)
            bias = 2 * stretches / n_rows**0.5
        parts.append(exchangeability_pvalues(ranks, values, stacked, n_groups, bias))
    pvalues = parts[0] if len(parts) == 1 else np.concatenate(parts)
    if not block.has_sets:
        return pvalues
    starts = block.starts[variables.start : variables.stop + 1]
    return np.minimum(np.minimum.reduceat(pvalues, starts[:-1] - first) * np.diff(starts), 1)


def _is_clock(column: Column, values: Floats, design: Design) -> bool:
    if design.time is None or (design.subject is None and not design.times_repeat):
        return design.subject is None and is_clock(column, values)
    by_time = np.full(int(design.time.max()) + 1, np.nan)
    by_time[design.time] = values
    return bool(np.array_equal(by_time[design.time], values, equal_nan=True)) and is_clock(column, by_time)


def _labels_groups(column: Column, values: Floats, design: Design) -> bool:
    """The subjects' column, or another label for the same subjects."""
    assert design.subject is not None
    if column.name == design.subject_name:
        return True
    same_runs = np.array_equal(edges_of(values), edges_of(design.subject))
    return same_runs and column.kind is Kind.CATEGORY and len(column.labels) == design.subject.max() + 1


def _is_key_aside(labels: Labels) -> bool:
    """Among the columns that are not scored, counters and identifiers only record the order."""
    column, values = labels
    distinct = len(np.unique(values[:1000]))
    counts = is_evenly_spaced(values) or (column.kind is Kind.CATEGORY and distinct == len(values[:1000]))
    return (
        not counts
        and not names_identifiers(column.name)
        and bool(np.ptp(np.nan_to_num(values)))
        and is_sorted_by(column, values)
    )


def _runs_of(*keys: np.ndarray) -> Ints:
    codes = codes_of(*keys)
    return np.append(0, (codes[1:] != codes[:-1]).cumsum())
