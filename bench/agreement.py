"""Measures of agreement, computed in double precision with none of the library's code."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

# (rows, columns, coefficients) -> K[rows, columns] @ coefficients
Expansion = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def entry_error(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the largest difference between two arrays, relative to the largest entry."""
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def disagreement(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the share of labels that differ, or the relative error of predicted numbers."""
    if ours.dtype.kind == "f":
        return entry_error(ours, theirs)
    return float(np.mean(ours != theirs))


def gram_expansion(K: np.ndarray) -> Expansion:
    """Evaluate expansions on a finished, symmetric Gram matrix."""
    return lambda rows, columns, coefficients: (coefficients @ K[columns])[rows]


def rbf_expansion(X: np.ndarray, gamma: float) -> Expansion:
    """Evaluate expansions of the RBF kernel on points, in blocks."""

    def expand(rows: np.ndarray, columns: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        support = X[columns]
        blocks = np.array_split(rows, 1 + len(rows) // 400)
        return np.concatenate(
            [rbf_kernel(X[block], support, gamma=gamma) @ coefficients for block in blocks]
        )

    return expand


def kkt_gap(model: Any, y: np.ndarray, expand: Expansion, C: float, epsilon: float | None) -> float:
    """Return the largest violation of optimality by a pair of variables: LIBSVM's ``tol``.

    ``model`` is laid out as an ``SVC`` (the worst pair of classes counts), or as an ``SVR`` if
    ``epsilon`` is given.
    """
    coefficients = np.zeros((len(model.dual_coef_), len(y)))
    coefficients[:, model.support_] = model.dual_coef_

    def gap(rows: np.ndarray, beta: np.ndarray, goal: np.ndarray, low: Any, high: Any) -> float:
        residuals = goal - expand(rows, rows[beta != 0], beta[beta != 0])
        tube, slack = epsilon or 0.0, 1e-6 * C  # single precision rounds the bounds
        rising = (residuals - np.where(beta >= 0, tube, -tube))[beta < high - slack]
        falling = (residuals + np.where(beta <= 0, tube, -tube))[beta > low + slack]
        return max(float(rising.max() - falling.min()), 0.0)

    if epsilon is not None:
        return gap(np.arange(len(y)), coefficients[0], y, -C, C)
    codes, gaps = np.unique(y, return_inverse=True)[1], []
    for first, second in combinations(range(codes.max() + 1), 2):
        rows = np.flatnonzero((codes == first) | (codes == second))
        signs = np.where(codes[rows] == first, 1.0, -1.0)
        alpha = np.abs(np.where(signs > 0, *coefficients[[second - 1, first]][:, rows]))
        bounds = np.minimum(signs * C, 0), np.maximum(signs * C, 0)
        gaps.append(gap(rows, signs * alpha, signs, *bounds))
    return max(gaps)
