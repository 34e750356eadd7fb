"""Lets one kernel fit a single pair, or eight side by side.

Work space of shape (series, rows) holds one fit, and of shape (series, rows, 8) holds eight.
Either way `read` gives a vector, so the arithmetic is written once.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from gsquared.numerics.compiler import intrinsic
from gsquared.numerics.simd import Vector


class _OneLane(Vector):
    def __init__(self) -> None:
        self.element, self.lanes = types.float64, 1
        types.Type.__init__(self, "OneLane")


@register_model(_OneLane)
class _OneLaneModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.DoubleType(), 1))


def _vector_of(work: Any) -> Vector:
    return _OneLane() if work.ndim == 2 else Vector(types.float64)


def _address(context: Any, builder: Any, work: Any, arguments: Any) -> Any:
    array = context.make_array(work)(context, builder, arguments[0])
    offset = builder.add(builder.mul(arguments[1], builder.extract_value(array.shape, 1)), arguments[2])
    start = builder.bitcast(array.data, context.get_value_type(_vector_of(work)).as_pointer())
    return builder.gep(start, [offset])


@intrinsic
def read(typing: Any, work: Any, series: Any, position: Any) -> Any:
    """`work[series, position]` as a vector. Bounds are not checked."""

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, work, arguments), align=8)

    return _vector_of(work)(work, types.intp, types.intp), generate


@intrinsic
def write(typing: Any, work: Any, series: Any, position: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, work, arguments), align=8)

    return types.none(work, types.intp, types.intp, _vector_of(work)), generate


@intrinsic
def zeros(typing: Any, work: Any) -> Any:
    """A zero for each lane of the work space."""
    vector = _vector_of(work)
    return vector(work), lambda context, *_: ir.Constant(context.get_value_type(vector), None)
