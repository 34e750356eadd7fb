"""What can be said of a variable whatever it is paired with."""

import numpy as np

from gsquared.dataset.dataset import Dataset
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import objections, size_objection
from gsquared.numerics.arrays import Flags
from gsquared.numerics.bits import shared_counts

_THIN_ROWS = 8


def thin_variables(block: Block) -> Flags:
    """A pair's evidence is in the rows that differ from each column's commonest value."""
    return np.minimum.reduceat(block.ties.largest, block.starts[:-1]) > block.n_rows - _THIN_ROWS


def on_every_row(measure: Measure, dataset: Dataset, pairs: Pairs) -> tuple[Flags, Flags]:
    """Which pairs are complete and usable, and which are thin. Each variable is looked at only once."""
    block = dataset.block
    seen, usable, thin = dataset.remembered(
        ("usable", repr(measure)), lambda: np.zeros((3, block.size), np.bool_)
    )
    if not dataset.design.max_lag and not size_objection(measure, block.n_rows):
        both = np.concatenate(pairs)
        new = np.unique(both[~seen[both]])
        complete = (
            new if block.present is None else new[shared_counts(block.present, new, new) == block.n_rows]
        )
        if len(complete):
            part = block.take(complete)
            thin[complete] = thin_variables(part)
            usable[np.delete(complete, list(objections(measure, part)))] = True
        seen[new] = True
    return usable[pairs.x] & usable[pairs.y], thin[pairs.x] | thin[pairs.y]
