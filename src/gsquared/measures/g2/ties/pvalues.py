"""One p-value for a pair, from a main test and lesser ones that look for other shapes."""

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.null_table import moderately_tied, untied_pvalues
from gsquared.measures.g2.ties.columns import Columns, describe_columns
from gsquared.measures.g2.ties.groups import group_tests
from gsquared.measures.g2.ties.line import line_pvalues
from gsquared.measures.g2.ties.shares import band_pvalues, binned_pvalues, table_pvalues
from gsquared.numerics.arrays import Flags, Floats, Rows

_FEWEST_ROWS, _FEWEST_WITH_LEVELS = 10, 50
# The shares of the level that go to the lesser tests. Those of two numbers are spent in both directions.
_OF_NUMBERS = {"means": 0.03, "spreads": 0.02, "bump": 0.02, "funnel": 0.03}
_OF_CLASSES = {"spreads": 0.08, "bump": 0.02}
_OF_BINS, _OF_BANDS, _OF_STATISTIC = 0.05, 0.05, 0.02
_ROWS_FOR_SHAPES = 20  # fewer off the mode can show little but a line, which then gets more of the level
# Rows expected in a median level: with the median level of another category, or off a number's mode.
_LEAST_IN_CELL, _MANY_LEVELS = 2.0, 40
_FEWEST_OFF_MODE = 5
_PLAIN = 1e-6  # permutations see more in a thin table, but could add nothing to such a p-value


def tied_pvalues(block: Block, pairs: Pairs, statistic: Floats) -> Floats:
    """NaN where permutations are needed after all."""
    found = np.full(pairs.size, np.nan)
    if block.n_rows < _FEWEST_ROWS:
        return found
    block, pairs = block.narrowed_to(pairs)
    has_levels = block.categorical & (block.ties.distinct > 2)
    columns, pairs = describe_columns(block, has_levels), pairs.turned(has_levels[pairs.y])
    categories = has_levels[pairs.x] * 1 + has_levels[pairs.y]
    for count, test in enumerate((_two_numbers, _classes_and_number)):
        if (which := categories == count).any():
            found[which] = test(block, columns, pairs.take(which), statistic[which])
    if (which := categories == 2).any():
        found[which] = table_pvalues(block, pairs.take(which))
    if categories.any():
        found[_thin(block, columns, pairs, has_levels) & (found > _PLAIN)] = np.nan
    # Sums round differently in another order of the rows, which so few digits do not show.
    fraction, exponent = np.frexp(found)
    return np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)


def _two_numbers(block: Block, columns: Columns, pairs: Pairs, statistic: Floats) -> Floats:
    """Here two classes count as a number."""
    ways = [group_tests(columns, way, levels=False) for way in (pairs, pairs.swapped())]
    lesser = [(getattr(way, name), share) for way in ways for name, share in _OF_NUMBERS.items()]
    two, moderate = block.ties.distinct == 2, moderately_tied(block)
    if (which := two[pairs.x] != two[pairs.y]).any():
        bands = np.full(pairs.size, np.nan)
        bands[which] = band_pvalues(block, pairs.turned(two[pairs.y]).take(which), statistic[which])
        lesser.append((bands, _OF_BANDS))
    if (which := moderate[pairs.x] & moderate[pairs.y]).any():
        lesser.append((np.where(which, untied_pvalues(statistic, block.n_rows), np.nan), _OF_STATISTIC))
    scale = np.minimum(_off_mode(block, pairs) / _ROWS_FOR_SHAPES, 1)
    return _combined(line_pvalues(columns, pairs), lesser, scale)


def _classes_and_number(block: Block, columns: Columns, pairs: Pairs, statistic: Floats) -> Floats:
    tests = group_tests(columns, pairs, levels=True)
    lesser = [(getattr(tests, name), share) for name, share in _OF_CLASSES.items()]
    bands = np.where(block.ties.distinct[pairs.y] > 2, band_pvalues(block, pairs, statistic), np.nan)
    lesser += [(binned_pvalues(block, columns, pairs), _OF_BINS), (bands, _OF_BANDS)]
    return _combined(tests.means, lesser, np.ones(pairs.size))


def _off_mode(block: Block, pairs: Pairs) -> Rows:
    return block.n_rows - np.maximum(block.ties.largest[pairs.x], block.ties.largest[pairs.y])


def _combined(main: Floats, lesser: list[tuple[Floats, float]], scale: Floats) -> Floats:
    """Sidak's rule with weights. The main test gets whatever share the others do not take."""
    taken, log_above = np.zeros(len(main)), np.full(len(main), -np.inf)
    for pvalues, share in lesser:
        taken += share * ~np.isnan(pvalues)
        small = np.flatnonzero(pvalues < 1)
        log_above[small] = np.maximum(log_above[small], np.log1p(-pvalues[small]) / (share * scale[small]))
    with np.errstate(divide="ignore"):
        return -np.expm1(np.maximum(log_above, np.log1p(-main) / (1 - taken * scale)))


def _thin(block: Block, columns: Columns, pairs: Pairs, has_levels: Flags) -> Flags:
    """Pairs whose category x makes a mostly empty table. Its tail by moments would be far too long."""
    sizes, rows = np.sort(np.diff(columns.edges[has_levels, 0]))[:, ::-1], block.n_rows
    usual = rows - block.ties.largest
    usual[has_levels] = sizes[np.arange(len(sizes)), columns.groups[has_levels, 0] // 2]
    # A number needs fewer if it has few ties, or meets few levels.
    eased = block.ties.largest[pairs.y] / rows * np.minimum(block.ties.distinct[pairs.x] / _MANY_LEVELS, 1)
    least = _LEAST_IN_CELL * np.where(has_levels[pairs.y], 1, eased)
    empty = usual[pairs.x] / rows * usual[pairs.y] < least
    return has_levels[pairs.x] & (
        empty | (_off_mode(block, pairs) < _FEWEST_OFF_MODE) | (rows < _FEWEST_WITH_LEVELS)
    )
