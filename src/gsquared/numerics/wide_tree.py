"""Running totals by position, like a Fenwick tree but with 16 children to a node.

Each node holds, for each child, the total of the children before it. So a total is one read for each
level, an addition is one vector operation for each level, and neither branches on the position.
A tree over `rows` positions is a zeroed array of `tree_size(rows)` integers or floats.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from gsquared.numerics.compiler import intrinsic, kernel
from gsquared.numerics.simd import element

_BITS = 4
_WIDTH = 1 << _BITS
_LAST = _WIDTH - 1


def tree_size(rows: int) -> int:
    return sum(((rows >> shift) | _LAST) + 1 for shift in range(0, rows.bit_length(), _BITS))


@intrinsic
def _add_after(typing: Any, array: Any, node: Any, child: Any, amount: Any) -> Any:
    """Add `amount` to the entries after `child`, in the node that starts at element `node`."""

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        def spread(value: Any) -> Any:
            empty = ir.Constant(ir.VectorType(value.type, _WIDTH), ir.Undefined)
            first = builder.insert_element(empty, value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, empty, ir.Constant(lanes.type, None))

        lanes = ir.Constant(ir.VectorType(ir.IntType(32), _WIDTH), list(range(_WIDTH)))
        later = builder.icmp_signed(">", lanes, spread(builder.trunc(arguments[2], ir.IntType(32))))
        amounts = spread(arguments[3])
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), amounts.type.as_pointer())
        add = builder.fadd if isinstance(array.dtype, types.Float) else builder.add
        added = builder.select(later, amounts, ir.Constant(amounts.type, None))
        builder.store(add(builder.load(address, align=4), added), address, align=4)

    return types.none(array, types.intp, types.intp, array.dtype), generate


@kernel
def add_at(tree: np.ndarray, rows: int, position: int, amount: Any) -> None:
    level = 0
    while rows:
        _add_after(tree, level + (position & ~_LAST), position & _LAST, amount)
        level += (rows | _LAST) + 1
        rows >>= _BITS
        position >>= _BITS


@kernel
def total_below(tree: np.ndarray, rows: int, stop: int) -> Any:
    """The sum over the positions below `stop`, which may be `rows`."""
    level, total = 0, element(tree, stop)
    while rows > _LAST:
        level += (rows | _LAST) + 1
        rows >>= _BITS
        stop >>= _BITS
        total += element(tree, level + stop)
    return total
