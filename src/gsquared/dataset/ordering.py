"""Columns that set the order of the rows, and do not just follow it: sort keys and clocks."""

import numpy as np

from gsquared.dataset.role_names import time_unit
from gsquared.numerics.arrays import Floats, Ints
from gsquared.numerics.groups import edges_of
from gsquared.tables.storage import Values, spans_of
from gsquared.tables.table import Column, Kind

_FIRST_LOOK = 64
_MOST_CLOCK_VALUES = 400


def is_sorted_by(column: Column, values: Floats, within: Ints | None = None) -> bool:
    """Whether the rows are sorted by it, or are so within each run of `within`."""
    if len(values) > 4 * _FIRST_LOOK and not _in_order(
        column, values[:_FIRST_LOOK], None if within is None else within[:_FIRST_LOOK]
    ):
        return False
    return _in_order(column, values, within) and (within is not None or not _wanders_upward(values))


def is_sorted_in_runs(column: Column, values: Floats) -> bool:
    """Whether it only rises, or only falls, but for a few long jumps back: as in sorted tables end to end."""
    values = values[np.isfinite(values)]
    if column.kind is not Kind.NUMBER or len(values) < 20:
        return False
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if not 0 < 6 * min(rises, falls) <= max(rises, falls):
        return False
    ranks = np.sort(values).searchsorted(values) / len(values)
    jumps, back = np.abs(np.diff(ranks)), steps < 0 if falls < rises else steps > 0
    return bool(np.mean(jumps[back]) > max(0.15, 5 * np.mean(jumps[~back])))


def lists_cells(values: Values) -> bool:
    """Whether (columns, rows) is a table of counts written out: equal rows come together, in long runs."""
    steps = (np.diff(np.nan_to_num(values[span], nan=-1.5), axis=1) for span in spans_of(values))
    changes = np.flatnonzero(np.any([(each != 0).any(axis=0) for each in steps], axis=0))
    if len(changes) > values.shape[1] / 4:
        return False
    cells = values[:, np.append(0, changes + 1)]
    return np.unique(cells, axis=1).shape[1] == cells.shape[1]


def is_evenly_spaced(values: Floats) -> bool:
    gaps = np.diff(values)
    return bool(
        np.isfinite(gaps).all() and (np.abs(gaps - np.median(gaps)) < 0.125 * abs(np.median(gaps))).all()
    )


def is_clock(column: Column, values: Floats) -> bool:
    """Whether values in order of time are time itself, or a regular part: an hour, weekday or season."""
    values = values[np.isfinite(values)]
    named = column.kind in (Kind.DATE, Kind.TIME) or time_unit(column.name) is not None
    edges = edges_of(values)
    if len(edges) < 3:
        return False
    if named and _in_order(column, values, None):
        return True
    levels, visited = np.unique(values[edges[:-1]], return_inverse=True)
    if (
        len(levels) > (len(values) if named else _MOST_CLOCK_VALUES)
        or len(visited) < (1 if named else 2) * len(levels) + 2
    ):
        return False
    # Each value has its one successor, and lasts as long each time round.
    moves, counts = np.unique(visited[:-1] * len(levels) + visited[1:], return_counts=True)
    usual = np.zeros(len(levels))
    np.maximum.at(usual, moves // len(levels), counts)
    if usual.sum() < (0.7 if named else 0.9) * (len(visited) - 1):
        return False
    lengths, level = np.diff(edges)[1:-1], visited[1:-1]
    typical = (np.bincount(level, lengths) / np.maximum(np.bincount(level), 1))[level]
    return named or (len(lengths) >= 6 and bool(np.mean(np.abs(lengths - typical) <= 0.1 * typical) >= 0.9))


def detrended(scores: Floats, values: Floats, key_runs: Ints) -> tuple[Floats, int]:
    """The scores less a line in each stretch of the sort key, and the number of stretches."""
    n_rows, edges = scores.shape[1], edges_of(key_runs)
    size = max(int(n_rows**0.5), 8)
    long = np.flatnonzero(np.diff(edges) >= size / 2)
    cuts = np.union1d(
        edges[edges.searchsorted(np.arange(0, n_rows - size / 2, size))],
        np.append(edges[long], edges[long + 1]),
    )
    cuts = cuts[cuts < n_rows]
    sizes, known = np.diff(cuts, append=n_rows), ~np.isnan(values)

    def mean(of: Floats) -> Floats:
        totals, counts = (np.add.reduceat(each, cuts, axis=1) for each in (of * known, known * 1.0))
        return (totals / np.maximum(counts, 1)).repeat(sizes, axis=1)

    place = np.arange(n_rows) - mean(np.arange(n_rows, dtype=np.float64))
    centred = scores - mean(scores)
    return centred - place * mean(centred * place) / np.maximum(mean(place * place), 1e-9), len(cuts)


def _in_order(column: Column, values: Floats, within: Ints | None) -> bool:
    known = ~np.isnan(values)
    values, runs = values[known], np.zeros(known.sum(), np.int64) if within is None else within[known]
    if column.kind is Kind.CATEGORY:
        cells = runs * (values.max(initial=0) + 1) + values
        return len(values) > 0 and len(edges_of(cells)) - 1 == len(np.unique(cells))
    same_run = runs[1:] == runs[:-1]
    return (
        not ((values[1:] > values[:-1]) & same_run).any() or not ((values[1:] < values[:-1]) & same_run).any()
    )


def _wanders_upward(values: Floats) -> bool:
    """A series that happens only to rise has gaps like their neighbours, and yet follows no formula.

    The gaps of a sorted sample are as ragged as exponential draws, for which the mean below is a half.
    """
    values = values[np.isfinite(values)]
    gaps = np.abs(np.diff(values / (np.abs(values).max(initial=0) or 1)))
    if len(gaps) < 10 or np.mean(gaps == 0) > 0.1:
        return False
    raggedness = np.mean(np.abs(np.diff(gaps)) / np.maximum(gaps[1:] + gaps[:-1], 1e-300))
    bends = np.diff(gaps)
    by_formula = np.ptp(gaps.cumsum() - gaps.mean() * np.arange(len(gaps))) < 2 * gaps.mean() or (
        np.count_nonzero(np.diff(np.sign(bends))) <= 2
    )
    return bool(raggedness < 0.5 - max(1 / len(gaps) ** 0.5, 0.12) and not by_formula)
