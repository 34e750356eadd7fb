"""Sets of rows held as bits, in a 64-bit word or in a vector of eight."""

from typing import Any

import numpy as np
from numba import types

from gsquared.numerics.arrays import Flags, Ints
from gsquared.numerics.compiler import intrinsic, kernel
from gsquared.numerics.simd import VECTOR_BYTES

WORDS = VECTOR_BYTES // 8  # in a vector


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, call, arguments: builder.ctpop(arguments[0])


@intrinsic
def intersect(typing: Any, first: Any, second: Any) -> Any:
    """The bits that two vectors share."""
    return first(first, second), lambda context, builder, call, arguments: builder.and_(*arguments)


def packed(flags: Flags) -> Ints:
    """Each row of flags as 64-bit words."""
    padded = np.zeros((len(flags), flags.shape[1] + -flags.shape[1] % 64), np.bool_)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view(np.int64)


def unpacked(words: Ints, count: int) -> Flags:
    return np.unpackbits(words.view(np.uint8), count=count, bitorder="little").view(np.bool_)


def shared_counts(sets: Ints, xs: Ints, ys: Ints) -> Ints:
    """How many bits each two of the packed sets share."""
    counts = np.empty(len(xs), np.int64)
    _count(sets, xs, ys, counts)
    return counts


@kernel
def _count(present: Ints, xs: Ints, ys: Ints, counts: Ints) -> None:
    for pair in range(len(xs)):
        x, y, count = present[xs[pair]], present[ys[pair]], 0
        for word in range(len(x)):
            count += count_bits(x[word] & y[word])
        counts[pair] = count
