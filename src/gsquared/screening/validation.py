"""Trying a user's measure on a few pairs, since a trait wrongly declared gives wrong answers in silence.

It is shown only the user's own values, rearranged, unless it claims to see nothing but their ranks.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from gsquared.dataset.overlap import complete_batches
from gsquared.measures.block import THE_PAIR, Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import is_built_in, objections, size_objection
from gsquared.messages import InputError
from gsquared.numerics.arrays import Floats, Rows
from gsquared.numerics.ranks import mid_ranks
from gsquared.screening.failures import NOT_THE_PAIRS_FAULT

_TRAITS = "symmetric", "signed", "rank_based", "takes_categories", "uses_row_order", "converges"


class UnfitMeasureError(TypeError, InputError):
    """A measure contradicts its traits or the protocol."""


def validate_measure(measure: Measure, block: Block, pairs: Pairs) -> Measure:
    """The measure, with a function's `signed` settled. Raises a TypeError if it belies its traits."""
    if is_built_in(measure):
        return measure
    for trait in _TRAITS:
        if callable(getattr(measure, trait)):
            _refuse(measure, f"has {trait} as a method. Write {trait} = True or False, or make it a property")
    if not callable(measure.nanoseconds):
        _refuse(measure, "must have nanoseconds as a method of the number of rows")
    samples = [
        batch.block.take(np.array(pair))
        for batch in complete_batches(block, pairs, same_rows=False)
        for pair in zip(*batch.pairs, strict=True)
    ]
    samples = [
        each for each in samples if not (size_objection(measure, each.n_rows) or objections(measure, each))
    ]
    if measure.signed is None:
        measure = replace(measure, signed=any(_tried(takes_sign, measure, samples)))
    elif type(measure).signed is Measure.signed and any(_tried(takes_sign, measure, samples)):
        _refuse(
            measure, "would miss the lines that make it negative. Set signed = True, or False if it should"
        )
    list(_tried(check_traits, measure, samples))
    return measure


def _tried(trial: Callable[[Measure, Block], Any], measure: Measure, samples: list[Block]) -> Iterator[Any]:
    """The trial's results where the measure works. One that works on no sample is taken to be broken."""
    errors = []
    for sample in samples:
        try:
            yield trial(measure, sample)
        except (UnfitMeasureError, *NOT_THE_PAIRS_FAULT):
            raise
        except Exception as error:
            errors.append(error)
    if errors and len(errors) == len(samples):
        raise errors[0]


def takes_sign(measure: Measure, pair: Block) -> bool:
    """Whether it scores alike but for the sign when y rises with x and when it falls."""
    x, y = (side[:, np.lexsort(side)] for side in map(pair.variable, (0, 1)))
    # A third of the rows are shuffled, since a perfect fit would have many a measure divide by zero.
    rows = np.arange(pair.n_rows)
    rows[::3] = np.random.default_rng(0).permutation(rows[::3])
    rising, falling = (_score(measure, pair, np.vstack([x, side[:, rows]])) for side in (y, y[:, ::-1]))
    return bool(rising and 0.25 < -falling / rising < 4)


def check_traits(measure: Measure, pair: Block) -> None:
    values, rng = pair.values, np.random.default_rng(0)
    repeats = [_score(measure, pair, values) for _ in range(2)]
    if repeats[0] != repeats[1]:  # it is random, and is allowed its own noise
        repeats += [_score(measure, pair, values) for _ in range(6)]
    orders = rng.random((2, pair.n_rows)).argsort().astype(np.int32)
    found, permuted = repeats[0], checked_scores(measure, pair, THE_PAIR, orders)[0]
    tolerance = 1e-4 * np.nan_to_num(np.abs([found, *permuted])).max() + 10 * np.nan_to_num(np.ptp(repeats))

    def differ(first: float, second: float) -> bool:
        return not np.isclose(first, second, 0, tolerance + 1e-12, equal_nan=True)

    if found < measure.bounds[0] - 1e-6 or found > measure.bounds[1] + 1e-6:
        _refuse(measure, f"gives {found:.3g}, outside its bounds of {measure.bounds}")
    if differ(
        permuted[1], _score(measure, pair, np.vstack([pair.variable(0), pair.variable(1)[:, orders[1]]]))
    ):
        _refuse(measure, "does not follow orders. Order k matches row i of x with row orders[k, i] of y")
    if measure.symmetric and differ(found, checked_scores(measure, pair, THE_PAIR.swapped(), None)[0, 0]):
        _refuse(measure, "changes when x and y are swapped. Set symmetric = False")
    if not measure.uses_row_order and differ(found, _score(measure, pair, values[:, orders[0]])):
        _refuse(measure, "changes with the order of the rows. Set uses_row_order = True")
    if measure.rank_based:
        bent = np.where(pair.categorical[:, None], values, (2 * mid_ranks(pair.sorted)) ** 2)
        if differ(found, _score(measure, pair, bent)):
            _refuse(measure, "changes when the values do but their ranks do not. Set rank_based = False")


def checked_scores(measure: Measure, block: Block, pairs: Pairs, orders: Rows | None) -> Floats:
    found = measure.evaluate(measure.prepare(block), pairs, orders)
    wanted = pairs.size, 1 if orders is None else len(orders)
    if not isinstance(found, np.ndarray) or found.shape != wanted:
        given = f"shape {found.shape}" if isinstance(found, np.ndarray) else type(found).__name__
        _refuse(measure, f"must return from evaluate an array of (pairs, orders): here {wanted}, not {given}")
    return found


def _score(measure: Measure, template: Block, values: Floats) -> float:
    block = Block(np.array(values, order="C"), template.starts, template.categorical)
    return float(checked_scores(measure, block, THE_PAIR, None)[0, 0])


def _refuse(measure: Measure, fault: str) -> NoReturn:
    raise UnfitMeasureError(f"The measure {measure.name} {fault}.")
