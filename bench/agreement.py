"""Measures of agreement, computed in double precision with none of the library's code."""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel


def entry_error(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the largest difference between two arrays, relative to the largest entry."""
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def disagreement(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the share of labels that differ, or the relative error of predicted numbers."""
    if ours.dtype.kind == "f":
        return entry_error(ours, theirs)
    return float(np.mean(ours != theirs))


def kkt_gap(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    """Return the largest violation of optimality by a pair of variables: LIBSVM's ``tol``.

    ``model`` has an RBF kernel, and is laid out as an ``SVR``, or an ``SVC`` of classes 0 and 1.
    """
    C, epsilon = model.C, getattr(model, "epsilon", 0.0)
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    goal, low, high = y, -C, C
    if hasattr(model, "classes_"):
        goal = 2.0 * y - 1
        low, high = np.minimum(goal * C, 0), np.maximum(goal * C, 0)
    support, coefficients = X[model.support_], beta[model.support_]
    blocks = np.array_split(X, 1 + len(X) // 400)
    residuals = goal - np.concatenate(
        [rbf_kernel(block, support, model.gamma) @ coefficients for block in blocks]
    )
    slack = 1e-6 * C  # single precision rounds the bounds
    rising = (residuals - np.where(beta >= 0, epsilon, -epsilon))[beta < high - slack]
    falling = (residuals + np.where(beta <= 0, epsilon, -epsilon))[beta > low + slack]
    return max(float(rising.max() - falling.min()), 0.0)
