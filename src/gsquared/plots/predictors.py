"""Which variable a picture slices along, so that it shows the shape that its text names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.measure import G2
from gsquared.numerics.arrays import Flags


def sliced_along_y(
    measure: G2, block: Block, pairs: Pairs, described: Mapping[str, Any], target: int | None = None
) -> Flags:
    """For a complete block's pairs: whether the shape was read with y as the predictor.

    `target` is 0 if x is a target, and 1 if y is. It is the response wherever that shows the same shape.
    """
    shapes = measure.read_shapes(block, pairs, described)
    along_y = described["direction"].astype(np.bool_) ^ shapes.turned
    if target is None or not measure.symmetric:
        return along_y
    one_way = replace(measure, direction="y|x" if target else "x|y")
    own = one_way.read_shapes(block, pairs, one_way.describe(one_way.prepare(block), pairs))
    return np.where(own.codes == shapes.codes, not target, along_y)
