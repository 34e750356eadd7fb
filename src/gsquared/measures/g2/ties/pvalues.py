"""One p-value from the tests that suit each kind of pair."""

import numpy as np
from scipy.special import gammaincc

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.categories import cross_tabulate
from gsquared.measures.g2.classes import Classes, number_classes
from gsquared.measures.g2.ties.columns import Columns, describe_columns
from gsquared.measures.g2.ties.groups import group_tests
from gsquared.measures.g2.ties.line import line_pvalues
from gsquared.numerics.arrays import Floats, Rows

_FEWEST_ROWS = 10
# The shares of the level that go to the lesser tests. For two numbers, each is spent in both directions.
_OF_NUMBERS = {"means": 0.03, "spreads": 0.02, "bump": 0.02, "funnel": 0.03}
_OF_CLASSES, _OF_BINS = {"spreads": 0.08, "bump": 0.02}, 0.08
_ROWS_FOR_SHAPES = 20  # fewer off the mode can show little but a line, which then gets more of the level
_MOST_BINS_PER_ROOT = 1.3
# A table whose deviance by chance is this share of its freedom is mostly empty, and its tail far too long.
_THIN, _FEWEST_OFF_MODE, _PLAIN = 0.5, 5, 1e-6


def tied_pvalues(block: Block, pairs: Pairs) -> Floats:
    found = np.full(pairs.size, np.nan)
    if block.n_rows < _FEWEST_ROWS:
        return found
    block, pairs = block.narrowed_to(pairs)
    has_levels = block.categorical & (block.ties.distinct > 2)
    columns = describe_columns(block, has_levels)
    pairs = pairs.turned(has_levels[pairs.y])
    kinds = has_levels[pairs.x] * 1 + has_levels[pairs.y]
    for kind, test in enumerate((_two_numbers, _classes_and_number, _two_categories)):
        if (which := kinds == kind).any():
            found[which] = test(block, columns, pairs.take(which))
    return found


def _two_numbers(block: Block, columns: Columns, pairs: Pairs) -> Floats:
    scale = np.minimum(_off_mode(block, pairs) / _ROWS_FOR_SHAPES, 1)
    ways = [group_tests(columns, way, levels=False) for way in (pairs, pairs.swapped())]
    lesser = [(getattr(way, name), share * scale) for way in ways for name, share in _OF_NUMBERS.items()]
    return _combined(line_pvalues(columns, pairs), lesser)


def _classes_and_number(block: Block, columns: Columns, pairs: Pairs) -> Floats:
    tests, classes = group_tests(columns, pairs, levels=True), number_classes(block, block.categorical)
    lesser = [(getattr(tests, name), share) for name, share in _OF_CLASSES.items()]
    # The classes' shares along the number. Its means and spreads have shown what thirds would.
    counts = columns.groups[pairs.y]
    used = (counts > 3) & (counts <= _MOST_BINS_PER_ROOT * block.n_rows**0.5)
    for rung in np.flatnonzero(used.any(axis=0)):
        which, pvalues = used[:, rung], np.full(pairs.size, np.nan)
        labels = np.zeros((block.size, block.n_rows + 1))
        np.put_along_axis(labels, columns.edges[:, rung], 1, axis=1)
        labels = np.where(block.categorical[:, None], block.sorted.values, labels[:, :-1].cumsum(axis=1))
        gain, _ = _information(block, labels, classes, pairs.take(which).swapped())
        pvalues[which] = _information_tail(gain, _half_freedom(counts[which, rung], classes.counts[pairs.x[which]]))
        lesser.append((pvalues, _OF_BINS / used.sum(axis=1).clip(1)))
    return _unless_thin(_combined(tests.means, lesser), tests.filled, _off_mode(block, pairs))


def _two_categories(block: Block, columns: Columns, pairs: Pairs) -> Floats:
    classes, rows = number_classes(block, block.categorical), block.n_rows
    gain, chance = _information(block, block.sorted.values, classes, pairs)
    half = _half_freedom(classes.counts[pairs.x], classes.counts[pairs.y])
    filled = (chance + classes.entropy[pairs.x] + classes.entropy[pairs.y] - rows * np.log(rows)) / half
    # Cells of a few rows raise the variance as well as the mean.
    pvalues = _information_tail(gain / (1.5 * filled - 0.5).clip(1, 1.2), half)
    return _unless_thin(pvalues, filled, _off_mode(block, pairs))


def _information(block: Block, labels: Floats, classes: Classes, pairs: Pairs) -> tuple[Floats, Floats]:
    """The log likelihood ratio of each joint table less its mean by chance, and its sum of k log k by chance."""
    sums, chance, _ = cross_tabulate(block.sorted.order, labels, classes, pairs, None)
    return (sums - chance)[:, 0], chance[:, 0]


def _half_freedom(x_groups: Rows, y_groups: Rows) -> Floats:
    return (x_groups - 1.0) * (y_groups - 1) / 2


def _information_tail(gain: Floats, half_freedom: Floats) -> Floats:
    """The G test, about its exact mean."""
    return gammaincc(half_freedom, (half_freedom + gain).clip(0))


def _off_mode(block: Block, pairs: Pairs) -> Rows:
    return block.n_rows - np.maximum(block.ties.largest[pairs.x], block.ties.largest[pairs.y])


def _combined(main: Floats, lesser: list[tuple[Floats, Floats | float]]) -> Floats:
    """Sidak's rule with weights. The main test gets what is left by those of the others that could be made."""
    left, log_larger = np.ones(len(main)), np.full(len(main), -np.inf)
    with np.errstate(divide="ignore"):
        for pvalues, share in lesser:
            left -= share * ~np.isnan(pvalues)
            small = np.flatnonzero(pvalues < 1)
            own = np.log1p(-pvalues[small]) / np.broadcast_to(share, len(main))[small]
            log_larger[small] = np.maximum(log_larger[small], own)
        return -np.expm1(np.maximum(log_larger, np.log1p(-main) / left))


def _unless_thin(pvalues: Floats, filled: Floats, off_mode: Rows) -> Floats:
    """Permutations see far more in a thin table, unless the answer is plain anyway."""
    return np.where(((filled < _THIN) | (off_mode < _FEWEST_OFF_MODE)) & (pvalues > _PLAIN), np.nan, pvalues)
