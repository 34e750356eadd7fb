"""Why a measure cannot use a variable."""

import numpy as np

from gsquared.measures.block import Block
from gsquared.measures.function import FunctionMeasure
from gsquared.measures.protocol import Measure
from gsquared.numerics.arrays import Codes, Flags, Floats, Ints
from gsquared.numerics.compiler import kernel

CONSTANT = "is constant"
NO_VALUE = "the measure gave NaN"
_VARIES, _INFINITE, _CATEGORY, _MANY_LEVELS = 1, 2, 4, 8


def is_built_in(measure: Measure) -> bool:
    """Built-in measures are known not to mind how two values are coded, but for a correlation's sign."""
    return type(measure).__module__.startswith("gsquared.") and not isinstance(measure, FunctionMeasure)


def objections(measure: Measure, block: Block) -> dict[int, str]:
    """The unusable variables of a complete block, each with a reason that follows its name."""
    traits = np.empty(block.size, np.uint8)
    found = {}
    if not _inspect(block.values, block.starts, block.categorical, traits):
        needs_labels = _MANY_LEVELS if is_built_in(measure) else _CATEGORY
        for variable in np.flatnonzero(traits != _VARIES).tolist():
            if not traits[variable] & _VARIES:
                found[variable] = CONSTANT
            elif traits[variable] & needs_labels and not measure.takes_categories:
                found[variable] = f"holds unordered categories, which {measure.name} cannot take: use g2"
            elif traits[variable] & _INFINITE and not measure.rank_based:
                found[variable] = "has an infinite value: make it missing, or use a rank-based measure"
    if not found:
        return measure.objections(block)
    rest = np.delete(np.arange(block.size), list(found))
    own = measure.objections(block.take(rest)) if len(rest) else {}
    return found | {int(rest[variable]): reason for variable, reason in own.items()}


def size_objection(measure: Measure, rows: int) -> str | None:
    if rows < measure.min_rows:
        return f"too few complete rows: {measure.name} needs {measure.min_rows}"
    if rows > measure.max_rows:
        return (
            f"too many rows: with these options {measure.name} takes {measure.max_rows:,}, and one pair of "
            f"{rows:,} would take about {measure.nanoseconds(rows) / 1e9:,.0f} s. Take a sample of the rows"
        )
    return None


def check_sets(measure: Measure, x_is_set: bool, y_is_set: bool) -> None:
    if (y_is_set and measure.takes_sets != "both") or (x_is_set and measure.takes_sets == "neither"):
        takes = "a set of columns only as x" if measure.takes_sets == "x" else "single columns, not sets"
        raise ValueError(f"{measure.name} takes {takes}. Choose a measure for sets, or screen the columns.")


@kernel
def _inspect(values: Floats, starts: Ints, categorical: Flags, traits: Codes) -> bool:
    all_plain = True
    for variable in range(len(traits)):
        varies = infinite = category = many_levels = False
        for column in range(starts[variable], starts[variable + 1]):
            category |= categorical[column]
            row, first = values[column], values[column, 0]
            for position in range(len(row)):
                varies |= row[position] != first
                infinite |= abs(row[position]) == np.inf
                many_levels |= categorical[column] & (row[position] > 1)
        traits[variable] = varies * _VARIES + infinite * _INFINITE + category * _CATEGORY
        traits[variable] += many_levels * _MANY_LEVELS
        all_plain &= traits[variable] == _VARIES
    return all_plain
