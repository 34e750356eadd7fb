"""Rows of totals, averages and remarks. One total would be an outlier in every column."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gsquared.io.rows import is_value
from gsquared.messages import Note, Topic
from gsquared.tables.names import listing

Floats = NDArray[np.float64]

# These labels need no proof. The others may be a person or a place, unless the numbers bear them out.
_SUMMARY = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|mean|average|median)\W*").fullmatch
_PERHAPS_SUMMARY = re.compile(
    r"(?i)\b(totals?|sum|mean|average|avg|median|all|overall|s\.?[de]|sem|st(d|andard)\.? ?\w*|stdev"
    r"|var(iance)?|min(imum)?|max(imum)?|range|cv|iqr|q[13]|n|count)\b|^[257][05]%$"
).search
_REMARK = re.compile(r"^[#*`!^(\[]|[^\W\d][^ :]*[ :]").search
_DATE_OR_TIME = re.compile(r"\d[-/:]\d").search
_LAST_ROWS = 20
_ROWS_SEEN, _COLUMNS_SEEN = 2000, 8
# A row of data is this unlikely to pass for a summary.
_CHANCE = 1e-5


def drop_summaries(
    frame: pl.DataFrame, kept: NDArray[np.bool_], decimal: str, notes: list[Note], *, by_numbers: bool
) -> None:
    """Clear `kept` for the rows that are not data. Without `by_numbers`, only labels count."""
    if frame.width < 2 or (rows := np.flatnonzero(kept)).size < 2:
        return
    with np.errstate(all="ignore"):
        grid = _Grid(frame, rows, decimal if by_numbers else None)
        if inner := grid.inner_totals():
            notes.append(Note(Topic.CHANGED, f"Left out the rows that add up others: {grid.labels(inner)}."))
            kept[rows[inner]] = False
            grid = _Grid(frame, rows := np.flatnonzero(kept), decimal)
        if footer := range(grid.footer_start(), len(rows)):
            text = f"Left out the summaries or remarks below the table: {grid.labels(footer)}."
            notes.append(Note(Topic.CHANGED, text))
            kept[rows[footer.start :]] = False


class _Grid:
    """The filled rows of a frame, numbered from 0, with the numbers of a few of its columns."""

    def __init__(self, frame: pl.DataFrame, rows: NDArray[np.intp], decimal: str | None) -> None:
        self.frame, self.rows = frame, rows
        spread = sorted({i * (frame.width - 1) // (_COLUMNS_SEEN - 1) for i in range(_COLUMNS_SEEN)})
        found = (_numbers(self._column(i), decimal) for i in spread) if decimal else ()
        self.numbers = [series for series in found if series is not None]
        self.numbers = [
            one if (total := one.sum()) == total else one.alias("").fill_nan(None) for one in self.numbers
        ]
        self.sums = np.array([series.sum() for series in self.numbers], np.float64)
        self.sample = self._values(0, min(len(rows), _ROWS_SEEN))

    def _column(self, position: int) -> pl.Series:
        series = self.frame.to_series(position)
        if len(series) == len(self.rows):
            return series
        return series.head(len(self.rows)) if self.rows[-1] < len(self.rows) else series.gather(self.rows)

    def _values(self, start: int, stop: int) -> Floats:
        """Rows by columns."""
        values = np.array([one.slice(start, stop - start).to_numpy() for one in self.numbers], np.float64)
        return values.reshape(len(self.numbers), stop - start).T

    def _words(self, row: int) -> dict[int, str]:
        cells = {
            i: cell.strip()
            for i, cell in enumerate(self.frame.row(int(self.rows[row]))[:100])
            if type(cell) is str
        }
        return {i: cell for i, cell in cells.items() if cell and not (is_value(cell) and cell[-1] != "%")}

    def _is_unique(self, position: int, word: str) -> bool:
        """A label that other rows share is a level."""
        return (self._column(position).alias("").str.strip_chars() == word).sum() == 1

    def labels(self, rows: Iterable[int]) -> str:
        words = [[*self._words(row).values(), "no label"] for row in rows]
        return listing([next(filter(_PERHAPS_SUMMARY, found), found[0]) for found in words])

    def inner_totals(self) -> list[int]:
        """A total at the top, and subtotals that add up the rows before or after them."""
        if not self.numbers:
            return []
        first = self.sample[0]
        found = {0} if _is_no_accident(first, self.sums - first, self.sample[1:], is_sum=True) else set()
        marked: set[int] = set()
        for i in [i for i, dtype in enumerate(self.frame.dtypes[:10]) if dtype == pl.String][:2]:
            marked.update(self._column(i).alias("").str.contains(r"(?i)total\b").arg_true().to_list())
        if len(marked) > 1:
            values = self._values(0, len(self.rows))
            ends = [-1, *sorted(marked), len(values)]
            for before, row, after in zip(ends, ends[1:], ends[2:], strict=False):
                for run in values[before + 1 : row], values[row + 1 : after]:
                    if len(run) > 1 and _share_agreeing(values[row], np.nansum(run, axis=0)) >= 0.5:
                        found.add(row)
        return sorted(found) if len(found) < len(self.rows) - 1 else []

    def footer_start(self) -> int:
        """The first row from which on each is a remark, or sums up the rows above that first one."""
        rows = range(max(len(self.rows) - _LAST_ROWS, 1), len(self.rows))
        tail = self.sample[rows.start :] if rows.stop <= _ROWS_SEEN else self._values(rows.start, rows.stop)
        # Each row of the tail, against the rows above each place where a footer might start.
        sums = self.sums - np.nancumsum(tail[::-1], axis=0)[::-1]
        counts = [one.count() for one in self.numbers] - np.cumsum(tail[::-1] == tail[::-1], axis=0)[::-1]
        proven = np.zeros((len(rows), len(rows)), bool)
        for expected, least in (sums, 0.5), (sums / counts, 1):
            for start, i in np.argwhere(np.triu(_share_agreeing(tail, expected[:, None]) >= least)):
                above = self.sample[: rows[start]]
                proven[start, i] |= _is_no_accident(tail[i], expected[start], above, is_sum=least < 1)
        labels: dict[int, bool] = {}
        for i in reversed(range(len(rows))):
            if (is_plain := self._read_label(rows[i], tail[i])) is not None:
                labels[i] = is_plain
            elif not proven.any():
                break
        for start in range(len(rows)):
            footer = range(start, len(rows))
            if proven[start].any() or all(i in labels for i in footer):
                sure = (
                    labels.get(i) or proven[start, i] or self._describes(tail[i], rows[start]) for i in footer
                )
                if all(found or (i > start and i in labels) for i, found in zip(footer, sure, strict=True)):
                    return rows[start]
        return rows.stop

    def _read_label(self, row: int, values: Floats) -> bool | None:
        """True if the row's words show that it is no data, False if they suggest it, and otherwise None."""
        words = self._words(row)
        if any(_SUMMARY(word) and self._is_unique(i, word) for i, word in words.items()):
            return True
        if words and 2 * np.count_nonzero(values == values) <= len(values):
            position, word = next(iter(words.items()))
            is_remark = position == 0 and bool(_REMARK(word[:100]))
            # In a file with a gap after every row, a gap says nothing.
            after_gap = (
                self.rows[row] > self.rows[max(row - 3, 0)] + min(row, 3) and self.rows[row - 1] < 1.5 * row
            )
            if (is_remark or after_gap) and self._is_unique(position, word):
                cells = sum(
                    bool(str(cell).strip())
                    for cell in self.frame.row(int(self.rows[row]))
                    if cell is not None
                )
                if cells == 1 or (is_remark and after_gap):
                    return True
        suggests = any(_PERHAPS_SUMMARY(word) and self._is_unique(i, word) for i, word in words.items())
        return False if suggests else None

    def _describes(self, row: Floats, stop: int) -> bool:
        """Whether a row holds one statistic of the rows above `stop`."""
        found = []
        for values in self._values(0, stop).T:
            if (above := values[values == values]).size < 3:
                found.append([np.nan] * 12)
                continue
            deviation, count = above.std(ddof=1), len(above)
            spreads = deviation, above.std(), deviation**2, deviation / count**0.5
            found.append(
                [above.sum(), above.mean(), count, *spreads, *np.percentile(above, range(0, 101, 25))]
            )
        if np.count_nonzero(row == row) < min(2, len(row)) or not found:
            return False
        return bool(_share_agreeing(row, np.array(found).T).max() >= 0.75)


def _numbers(series: pl.Series, decimal: str) -> pl.Series | None:
    """A rough reading of a column's numbers, if it has them."""
    if series.dtype != pl.String:
        if series.dtype == pl.Int128:
            return series.cast(pl.Float64)
        return series if series.dtype.is_numeric() else None
    sample = [cell.strip() for cell in series.head(20).to_list() if cell]
    if 2 * sum(is_value(cell) and not _DATE_OR_TIME(cell) for cell in sample) <= len(sample):
        return None
    numbers = (series := series.alias("")).cast(pl.Float64, strict=False)
    odd = ((numbers.is_null() if decimal == "." else True) & series.is_not_null()).arg_true()
    digits = series.gather(odd).str.replace_all(f"[^0-9{decimal}-]+", "").str.replace(",", ".", literal=True)
    return numbers.scatter(odd, digits.cast(pl.Float64, strict=False)).fill_nan(None)


def _is_no_accident(row: Floats, expected: Floats, others: Floats, *, is_sum: bool) -> bool:
    """Whether a row matches the sums or means of the others more closely than a row of data might."""
    if len(others) < 3 or _share_agreeing(row, expected) < (0.5 if is_sum else 1):
        return False
    agrees = np.abs(row - expected) <= _precision(row)
    others, row = others[:, agrees], row[agrees]
    alike = np.abs(others - row) <= _precision(row)
    density = 6 * _precision(row) / (np.fmax.reduce(others) - np.fmin.reduce(others))
    outside = np.fmin(np.fmax.reduce(np.abs(others)) / np.abs(row), 1)
    chance = np.fmin(np.fmax(alike.mean(axis=0), density) * outside**4, 1)
    # Columns that move together are not separate evidence.
    return not alike.all(axis=1).any() and np.sort(chance)[:4].prod() < _CHANCE


def _precision(values: Floats) -> Floats:
    """Half of the last digit shown."""
    shifted = values[..., None] * 10.0 ** np.arange(9)
    digits = (np.abs(np.rint(shifted) - shifted) > 1e-13 * np.abs(shifted)).sum(axis=-1)
    return np.fmax(0.51 * 0.1**digits, 1e-9 * np.abs(values))


def _share_agreeing(shown: Floats, exact: Floats) -> Floats:
    """The share of each row's numbers that are `exact`, rounded."""
    filled = np.isfinite(shown)
    return (filled & (np.abs(shown - exact) <= _precision(shown))).sum(axis=-1) / np.maximum(
        filled.sum(axis=-1), 1
    )
