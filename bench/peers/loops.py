"""Closed forms for Gaussians as parallel Numba loops over the pairs of the upper triangle."""

import numpy as np
from numba import njit, prange

_compiled = njit(fastmath=True, error_model="numpy", cache=True, nogil=True)
_parallel = njit(fastmath=True, error_model="numpy", cache=True, parallel=True)


@_compiled
def _balanced_row(task: int, n: int) -> int:
    """Alternate long and short rows, so that each thread gets an equal share of the triangle."""
    task = np.int64(task)
    return task // 2 if task % 2 == 0 else n - 1 - task // 2


@_parallel
def _mirror(K: np.ndarray) -> None:
    n, blocks = len(K), (len(K) + 31) // 32
    for task in prange(blocks):
        start = 32 * _balanced_row(task, blocks)
        for j in range(start, n):
            for i in range(start, min(start + 32, j)):
                K[j, i] = K[i, j]


@_parallel
def _fill_diagonal(means: np.ndarray, variances: np.ndarray, gamma: float, K: np.ndarray) -> None:
    """Fill ``K`` for mixtures of equally weighted diagonal Gaussians, given as (n, k, d).

    The features are the outer loop, so that all but the exponential is vectorised across pairs.
    """
    n, k, d = means.shape
    centres = np.ascontiguousarray(means.reshape(n * k, d).T)
    widths = (2 * gamma * variances.reshape(n * k, d).T + 0.5).astype(K.dtype).copy()
    for task in prange(n):
        i = _balanced_row(task, n)
        row, count = K[i, i:], (n - i) * k
        row[:] = 0
        for own in range(i * k, (i + 1) * k):
            exponents, determinants = np.zeros(count, K.dtype), np.ones(count, K.dtype)
            for f in range(d):
                centre, width = centres[f, own], widths[f, own]
                other_centres, other_widths = centres[f, i * k :], widths[f, i * k :]
                for j in range(count):
                    a = width + other_widths[j]
                    exponents[j] += (centre - other_centres[j]) ** 2 / a
                    determinants[j] *= a
            for j in range(count):
                exponents[j] = np.exp(-gamma * exponents[j]) / (np.sqrt(determinants[j]) * k * k)
            for other in range(k):
                for j in range(n - i):
                    row[j] += exponents[j * k + other]
    _mirror(K)


@_parallel
def _fill_full(means: np.ndarray, covariances: np.ndarray, gamma: float, K: np.ndarray) -> None:
    """Fill ``K`` for full Gaussians: one Cholesky factor a pair, fused with its solve."""
    n, d = means.shape
    for task in prange(n):
        i = _balanced_row(task, n)
        factor, reciprocals, solved = np.empty((d, d)), np.empty(d), np.empty(d)
        for j in range(i, n):
            exponent, scale = 0.0, 1.0
            for row in range(d):
                residual = means[i, row] - means[j, row]
                for column in range(row + 1):
                    entry = 2 * gamma * (covariances[i, row, column] + covariances[j, row, column])
                    for k in range(column):
                        entry -= factor[row, k] * factor[column, k]
                    if column < row:
                        factor[row, column] = entry * reciprocals[column]
                        residual -= factor[row, column] * solved[column]
                    else:
                        reciprocals[row] = 1 / np.sqrt(1 + entry)
                solved[row] = residual * reciprocals[row]
                exponent += solved[row] ** 2
                scale *= reciprocals[row]
            K[i, j] = scale * np.exp(-gamma * exponent)
    _mirror(K)


def gaussian_gram(means: np.ndarray, spreads: np.ndarray, gamma: float) -> np.ndarray:
    """Return the RBF Gram in the precision of ``means``.

    Takes (n, d) means with (n, d, d) covariances, or (n, k, d) means with (n, k, d) variances.
    """
    K = np.empty((len(means), len(means)), means.dtype)  # NumPy asks for huge pages; Numba does not
    (_fill_full if means.ndim == 2 else _fill_diagonal)(means, spreads, K.dtype.type(gamma), K)
    return K


@_compiled
def negative_manhattan(points: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Fill ``out`` with minus the L1 distances from the rows of one array to another's columns."""
    for i in range(len(points)):
        row = out[i]
        row[:] = 0
        for f in range(len(columns)):
            value, others = points[i, f], columns[f]
            for j in range(len(row)):
                row[j] -= abs(value - others[j])
