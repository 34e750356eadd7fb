"""Tables of k log k, and a vector's worth of look-ups in a table."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from gsquared.numerics.arrays import Floats
from gsquared.numerics.compiler import intrinsic
from gsquared.numerics.simd import Vector


def count_log_count(most: int) -> Floats:
    """k log k for k from 0 to `most`."""
    counts = np.arange(most + 1.0)
    return counts * np.log(np.maximum(counts, 1))


@intrinsic
def look_up(typing: Any, table: Any, shift: Any, keys: Any, offset: Any) -> Any:
    """Lane `i` is `table[shift + keys[offset + i]]`, for contiguous arrays. Bounds are not checked."""
    vector = Vector(table.dtype)

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        shifted = builder.gep(context.make_array(table)(context, builder, arguments[0]).data, [arguments[1]])
        first = builder.gep(context.make_array(keys)(context, builder, arguments[2]).data, [arguments[3]])
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane in map(ir.IntType(32), range(vector.lanes)):
            key = builder.load(builder.gep(first, [lane]))
            result = builder.insert_element(result, builder.load(builder.gep(shifted, [key])), lane)
        return result

    return vector(table, types.intp, keys, types.intp), generate
