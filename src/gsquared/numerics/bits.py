"""Sets of rows held as bits, in a 64-bit word or in a vector of eight."""

from typing import Any

from numba import types

from gsquared.numerics.compiler import intrinsic
from gsquared.numerics.simd import VECTOR_BYTES

WORDS = VECTOR_BYTES // 8  # in a vector


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, call, arguments: builder.ctpop(arguments[0])


@intrinsic
def intersect(typing: Any, first: Any, second: Any) -> Any:
    """The bits that two vectors share."""
    return first(first, second), lambda context, builder, call, arguments: builder.and_(*arguments)
