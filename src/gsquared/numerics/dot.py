"""The dot product inside kernels, where NumPy's would call BLAS."""

from gsquared.numerics.arrays import Floats
from gsquared.numerics.compiler import reordering_kernel


@reordering_kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for at in range(len(first)):
        total += first[at] * second[at]
    return total
