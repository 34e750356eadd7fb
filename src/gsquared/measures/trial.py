"""Trying a user's measure on a small table, since a trait wrongly declared gives wrong answers in silence."""

from typing import NoReturn
from weakref import WeakSet

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Floats, Rows

_X, _CURVE, _RISING, _FALLING, _TIED_X, _TIED_CURVE = range(6)
_LINES = Pairs(np.array([_X, _X]), np.array([_RISING, _FALLING]))
_CURVES = Pairs(np.array([_X, _CURVE, _FALLING]), np.array([_CURVE, _RISING, _CURVE]))
_ALL = Pairs(*np.hstack([_LINES, _CURVES, [[_TIED_X, _TIED_X], [_CURVE, _TIED_CURVE]]]))
_TRAITS = "symmetric", "signed", "rank_based", "takes_categories", "converges"

_CHECKED: WeakSet[type] = WeakSet()


def check_class(measure: Measure) -> Measure:
    """Check the first measure of each class that is not built in."""
    if type(measure) not in _CHECKED and not type(measure).__module__.startswith("gsquared."):
        check(measure)
        _CHECKED.add(type(measure))
    return measure


def check(measure: Measure) -> None:
    """Raise a TypeError unless the measure behaves as its traits say."""
    for trait in _TRAITS:
        if callable(getattr(measure, trait)):
            _refuse(measure, f"has {trait} as a method. Write {trait} = True or False, or make it a property")
    if not callable(measure.nanoseconds):
        _refuse(measure, "must have nanoseconds as a method of the number of rows")
    values = _table(measure)
    if measure.objections(Block.of_columns(values)):
        return
    found = _scores(measure, values, _ALL)
    orders = np.random.default_rng(0).random((2, values.shape[1])).argsort().astype(np.int32)
    permuted = _scores(measure, values, _CURVES, orders)
    if type(measure).signed is Measure.signed and takes_sign(measure):
        _refuse(
            measure,
            "would miss the lines that make it negative. Set signed = True, or False if it should",
        )
    if ((found < measure.bounds[0] - 1e-6) | (found > measure.bounds[1] + 1e-6)).any():
        _refuse(measure, f"gives values outside its bounds, {measure.bounds}")

    def same(first: Floats, second: Floats) -> bool:
        return np.allclose(first, second, 1e-4, 1e-5 * np.abs(np.nan_to_num(found)).max(), equal_nan=True)

    if not same(found, _scores(measure, values, _ALL)):
        return  # it is random, so nothing can be compared
    by_hand = np.vstack([values[_CURVES.x], values[_CURVES.y][:, orders[1]]])
    if not same(permuted[:, 1:], _scores(measure, by_hand, Pairs(*np.arange(len(by_hand)).reshape(2, -1)))):
        _refuse(measure, "does not follow orders. Order k matches row i of x with row orders[k, i] of y")
    if measure.symmetric and not same(found, _scores(measure, values, _ALL.swapped())):
        _refuse(measure, "changes when x and y are swapped. Set symmetric = False")
    if measure.rank_based and not same(found, _scores(measure, values**3 + 5, _ALL)):
        _refuse(measure, "changes when the values do but their ranks do not. Set rank_based = False")


def takes_sign(measure: Measure) -> bool:
    """Whether a rising and a falling line score alike but for their signs."""
    rising, falling = _scores(measure, _table(measure), _LINES)[:, 0]
    return bool(rising and 0.25 < -falling / rising < 4)


def _table(measure: Measure) -> Floats:
    """All positive, for measures that take logarithms."""
    x, *noise = np.random.default_rng(0).normal(
        size=(3, min(max(2 * measure.min_rows, 60), measure.max_rows))
    )
    curve, line = np.exp((x + 0.3) ** 2 / 8 + noise[0] / 20), x + noise[1] / 10
    return np.array([x + 9, curve, 9 + line, 9 - line, np.ceil(2 * x + 18), np.ceil(8 * curve)])


def _scores(measure: Measure, values: Floats, pairs: Pairs, orders: Rows | None = None) -> Floats:
    try:
        found = measure.evaluate(measure.prepare(Block.of_columns(values.copy())), pairs, orders)
    except Exception as error:
        error.add_note(f"gsquared was trying {measure.name} on a small made-up table.")
        raise
    wanted = pairs.size, 1 if orders is None else len(orders)
    if not isinstance(found, np.ndarray) or found.shape != wanted:
        given = f"shape {found.shape}" if isinstance(found, np.ndarray) else type(found).__name__
        _refuse(measure, f"must return from evaluate an array of (pairs, orders): here {wanted}, not {given}")
    return found


def _refuse(measure: Measure, fault: str) -> NoReturn:
    raise TypeError(f"The measure {measure.name} {fault}.")
