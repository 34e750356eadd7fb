"""A vector type for kernels: 16 float32 or 8 float64 values that move and compute as one.

Numba's own vectoriser gives up on logarithms and on most reductions. These operations become
portable LLVM vector instructions, which LLVM maps to AVX-512, AVX2 or NEON. Inside a kernel,
`+ - * /` work on two vectors, or on a vector and a number.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import lower_builtin, models, register_model, type_callable

from gsquared.numerics.compiler import intrinsic

VECTOR_BYTES = 64
SINGLE_LANES = VECTOR_BYTES // 4
DOUBLE_LANES = VECTOR_BYTES // 8
FUSE = ("contract",)  # lets a product and a sum become one instruction


class Vector(types.Type):
    def __init__(self, element: types.Float) -> None:
        self.element = element
        self.lanes = VECTOR_BYTES * 8 // element.bitwidth
        super().__init__(f"Vector({element})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def aligned_empty(shape: tuple[int, ...], dtype: type, allocate: Any = np.empty) -> Any:
    """Scratch space that starts on a cache line, so that no load straddles two."""
    raw: Any = allocate(math.prod(shape) + VECTOR_BYTES, dtype)
    return np.ndarray(
        shape, dtype, raw, -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % VECTOR_BYTES
    )


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> Any:
    return aligned_empty(shape, dtype, np.zeros)


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes))


def _widen(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    element = context.cast(builder, value, given, vector.element)
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, element, ir.IntType(32)(0)), [0] * vector.lanes)


def _vector_among(*operands: Any) -> Vector | None:
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    usable = all(isinstance(operand, Vector | types.Number) for operand in operands)
    return vectors.pop() if usable and len(vectors) == 1 else None


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        operands = zip(arguments, call.args, strict=True)
        return emit(builder, *(_widen(context, builder, *operand, call.return_type) for operand in operands))

    return generate


def _define_operator(functions: tuple[Any, ...], instruction: str) -> None:
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=FUSE))
    for function in functions:
        type_callable(function)(lambda context: lambda a, b: _vector_among(a, b))
        for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(function, *operands)(generate)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


def emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    pointer = context.get_value_type(Vector(array_type.dtype)).as_pointer()
    return builder.bitcast(builder.gep(data, [offset]), pointer)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The vector that starts `offset` elements into a contiguous array. Bounds are not checked."""

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def load_from(typing: Any, address: Any, offset: Any) -> Any:
    """The same for float32 values that start at this address. The caller keeps their array alive."""
    vector = Vector(types.float32)

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        first = builder.gep(builder.inttoptr(arguments[0], ir.FloatType().as_pointer()), [arguments[1]])
        return builder.load(builder.bitcast(first, context.get_value_type(vector).as_pointer()), align=4)

    return vector(types.int64, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector, or one number in every lane, `offset` elements into a contiguous array."""

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        vector = _widen(context, builder, arguments[2], value, Vector(array.dtype))
        builder.store(vector, _address(context, builder, array, *arguments[:2]), align=4)

    return types.none(array, types.intp, value), generate


@intrinsic
def element(typing: Any, array: Any, offset: Any) -> Any:
    """One element of a contiguous array, without the cost of allowing a negative index."""

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load(builder.gep(data, [arguments[1]]))

    return array.dtype(array, types.intp), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """A float32 or float64 in every lane."""
    return Vector(number)(number), _lanewise(lambda builder, vector: vector)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    return signature(_vector_among(a, b), a, b), _lanewise(emit_maximum)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane; `b` where either is NaN."""
    emit = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
    return signature(_vector_among(a, b), a, b), emit


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a < b else otherwise` in each lane."""
    emit = _lanewise(
        lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered("<", a, b), *choices)
    )
    return signature(_vector_among(a, b, then, otherwise), a, b, then, otherwise), emit


def _llvm_function(name: str, vector: Vector) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        full_name = f"llvm.{name}.v{vector.lanes}f{vector.element.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), arguments)

    return vector(vector), generate


@intrinsic
def absolute(typing: Any, vector: Any) -> Any:
    return _llvm_function("fabs", vector)


@intrinsic
def square_root(typing: Any, vector: Any) -> Any:
    return _llvm_function("sqrt", vector)


def _folded(vector: Vector, combine: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        value, lanes = arguments[0], vector.lanes
        while lanes > 1:
            halves = list(range(lanes // 2)), list(range(lanes // 2, lanes))
            value, lanes = combine(builder, *(_shuffle(builder, value, half) for half in halves)), lanes // 2
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.element(vector), generate


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    return _folded(vector, lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def lane_max(typing: Any, vector: Any) -> Any:
    return _folded(vector, emit_maximum)
