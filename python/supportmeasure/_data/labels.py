"""Targets, class labels and group ids as the numbers that the core takes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from .arrays import Floats, Integers, as_floats, as_vector, is_missing
from .errors import MeasureError


def as_column(values: Any, name: str) -> NDArray[Any]:
    if values is None:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is None")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} is a masked array with masked values; leave those measures out")
    array = np.asarray(values)
    return array if array.ndim == 1 else column_or_1d(array, warn=True)


def as_values(y: Any) -> Floats:
    return as_floats(as_column(y, "y"), "y")


def as_weights(sample_weight: Any, n: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight")
    weights = as_vector(np.full(n, weights) if weights.ndim == 0 else weights, "sample_weight")
    if len(weights) != n:
        raise ValueError(f"sample_weight has {len(weights)} values for {n} measures")
    return weights


def encode(values: Any, name: str) -> tuple[NDArray[Any], Integers]:
    """The sorted distinct values, and each one's place among them."""
    array = as_column(values, name)
    gaps = np.array(list(map(is_missing, array))) if array.dtype == object else array != array
    if gaps.any():
        raise MeasureError(int(gaps.argmax()), f"{name} is NaN or missing; fill it or leave it out")
    try:
        distinct, places = np.unique(array, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"{name} mixes types that cannot be sorted: {error}") from None
    return distinct, places


def group_codes(groups: Any) -> Integers | None:
    return None if groups is None else encode(groups, "groups")[1]


def encode_labels(y: Any) -> tuple[NDArray[Any], Integers]:
    classes, codes = encode(y, "y")
    if classes.dtype.kind == "c":
        raise ValueError("Complex data not supported in y")
    if classes.dtype.kind in "fO":
        reals = [float(label) for label in classes if isinstance(label, float | np.floating)]
        if not np.isfinite(reals).all():
            raise ValueError("y contains infinity, which is no class label")
        if any(label % 1 for label in reals):
            raise ValueError(
                "Unknown label type: continuous. y has fractional values; use SMMRegressor, "
                "or give class labels as integers or text"
            )
    return classes, codes
