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
    """Fill ``K`` for diagonal Gaussians.

    The features are the outer loop, so that all but the exponential is vectorised across pairs.
    """
    n, d = means.shape
    centres, widths = means.T.copy(), (2 * gamma * variances.T + 0.5).copy()
    for task in prange(n):
        i = _balanced_row(task, n)
        row, count = K[i, i:], n - i
        exponents, determinants = np.zeros(count), np.ones(count)
        for f in range(d):
            centre, width = centres[f, i], widths[f, i]
            other_centres, other_widths = centres[f, i:], widths[f, i:]
            for j in range(count):
                a = width + other_widths[j]
                exponents[j] += (centre - other_centres[j]) ** 2 / a
                determinants[j] *= a
        for j in range(count):
            row[j] = np.exp(-gamma * exponents[j]) / np.sqrt(determinants[j])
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
    """Return the RBF Gram of (n, d) means with (n, d) variances or (n, d, d) covariances."""
    K = np.empty((len(means), len(means)))  # NumPy asks for huge pages; Numba does not
    (_fill_full if spreads.ndim == 3 else _fill_diagonal)(means, spreads, gamma, K)
    return K
