"""Distribution functions of a Gaussian kernel estimate and of a fitted normal, at the data's own rows."""

import numpy as np
from scipy.special import ndtr, ndtri

from gsquared.measures.stepping import steps
from gsquared.numerics.arrays import Floats
from gsquared.numerics.blas import on_one_blas_thread
from gsquared.numerics.compiler import reordering_kernel
from gsquared.numerics.interrupt import stop_if_asked
from gsquared.numerics.standardising import unit_columns

_KERNEL_NANOSECONDS = 0.4  # for each pair of rows and each column
_NORMAL_IQR = 1.349
_POINTS = 256  # of the normal's quadrature
_RIDGE = 1e-10  # lets collinear columns be factorised
_ELEMENTS = 500_000


def marginal_cdfs(columns: Floats, cdf: str) -> Floats:
    """Each column's own function, as (columns, rows)."""
    scores = _standard(columns)
    return _kernel_cdf(_in_bandwidths(scores)[:, None].copy()) if cdf == "kernel" else ndtr(scores)


def joint_cdf(columns: Floats, cdf: str) -> Floats:
    """The function of one set. Its constant columns are left out."""
    scores = _standard(columns[columns.min(axis=1) < columns.max(axis=1)])
    return _kernel_cdf(_in_bandwidths(scores)[None].copy())[0] if cdf == "kernel" else _normal_cdf(scores)


def _standard(columns: Floats) -> Floats:
    rows = columns.shape[1]
    return unit_columns(columns)[:, :rows] * rows**0.5


def _in_bandwidths(columns: Floats) -> Floats:
    """Each column over (4 / n)^(1/3) times its spread: the best bandwidth for a normal's distribution."""
    lower, upper = np.quantile(columns, [0.25, 0.75], axis=1, keepdims=True)
    spread = np.where(upper > lower, np.clip((upper - lower) / _NORMAL_IQR, 1e-100, 1), 1)
    return columns / (spread * (4 / columns.shape[1]) ** (1 / 3))


def _kernel_cdf(sets: Floats) -> Floats:
    """For equally wide sets at once: (sets, columns, rows), in bandwidths, to (sets, rows)."""
    count, width, rows = sets.shape
    result, products = np.empty((count, rows)), np.empty(rows)
    for some in steps(count * rows, _KERNEL_NANOSECONDS * width * rows):
        _sum_kernels(sets, some.start, min(some.stop, count * rows), products, result)
    return result


@reordering_kernel
def _sum_kernels(sets: Floats, start: int, stop: int, products: Floats, result: Floats) -> None:
    _, width, rows = sets.shape
    for job in range(start, stop):
        which, row = job // rows, job % rows
        for other in range(rows):
            products[other] = 1.0
        for column in range(width):
            values = sets[which, column]
            own = values[row]
            for other in range(rows):
                # The normal distribution function within 1.5e-7 (Abramowitz and Stegun, 26.2.19).
                z = min(abs(own - values[other]), 20.0)
                inner = 0.0032776263 + z * (0.0000380036 + z * (0.0000488906 + z * 0.0000053830))
                tail = 0.5 / (1 + z * (0.0498673470 + z * (0.0211410061 + z * inner))) ** 16
                products[other] *= tail if own < values[other] else 1 - tail
        total = 0.0
        for other in range(rows):
            total += products[other]
        result[which, row] = total / rows


@on_one_blas_thread
def _normal_cdf(columns: Floats) -> Floats:
    """By Genz's (1992) separation of variables, on fixed points, so that the result never varies."""
    from scipy.stats.qmc import Sobol

    width, rows = columns.shape
    factor = np.linalg.cholesky(columns @ columns.T / rows + _RIDGE * np.eye(width))
    points = Sobol(width, scramble=False).random(_POINTS).T + 0.5 / _POINTS
    result, size = np.empty(rows), max(_ELEMENTS // (width * _POINTS), 1)
    for first in range(0, rows, size):
        stop_if_asked()
        limits = columns[:, first : first + size, None]
        draws, mass = np.empty((width, limits.shape[1], _POINTS)), np.ones((limits.shape[1], _POINTS))
        for column in range(width):
            mean = np.einsum("c,crp->rp", factor[column, :column], draws[:column]) if column else 0
            share = ndtr((limits[column] - mean) / factor[column, column])
            mass *= share
            if column < width - 1:
                draws[column] = ndtri(np.maximum(share * points[column], 1e-300))
        result[first : first + size] = mass.mean(axis=1)
    return result
