"""Where things lie in a picture of 2-d measures: components, the grid and its probes."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.constructors import from_columns
from .._data.measures import Measures

Array = NDArray[np.float64]

_LARGEST_PROBE = 100


def flatten(X: Measures) -> tuple[NDArray[np.int64], Array, Array, Array]:
    """Return each component's measure, share of that measure's weight, mean and covariance."""
    weights, means, covariances = map(
        np.concatenate, zip(*map(X.components, range(len(X))), strict=True)
    )
    owners = np.repeat(np.arange(len(X)), X.sizes)
    return owners, weights / np.bincount(owners, weights)[owners], means, covariances


def centres(owners: NDArray[np.int64], shares: Array, means: Array) -> Array:
    """Return each measure's centre of mass, from its flattened components."""
    return np.column_stack([np.bincount(owners, shares * column) for column in means.T])


def is_support(model: Any, X: Measures) -> Any:
    """Recognise support measures by place and size, so that `X` need not be the training set."""
    if model.kernel_ == "learned":  # It keeps no measures.
        return np.zeros(len(X), dtype=bool)
    support = model.support_measures_
    means = X.means()
    if X.feature_names and support.feature_names:
        means = means[:, [X.feature_names.index(name) for name in support.feature_names]]
    marked = np.zeros(len(X), dtype=bool)
    slack = 1e-9 * np.ptp(means, axis=0) + 1e-13 * np.abs(means).max(axis=0)
    for mean, size in zip(support.means(), support.sizes, strict=True):
        marked |= (np.abs(means - mean) <= slack).all(axis=1) & (X.sizes == size)
    return marked


def extent(X: Measures) -> list[tuple[float, float]]:
    """Return the range along each axis that covers the measures, with a margin."""
    _, _, means, covariances = flatten(X)
    deviations = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
    low, high = (means - deviations).min(axis=0), (means + deviations).max(axis=0)
    margin = np.where(high > low, 0.06 * (high - low), 1.0)
    return list(zip(low - margin, high + margin, strict=True))


def probes(X: Measures, xs: Array, ys: Array, *, as_points: bool) -> Measures:
    """Return one measure at each grid point: a point, or one of the average shape in `X`."""
    places = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 1, 2)
    if as_points:
        return from_columns(list(places[:, 0].T), feature_names=X.feature_names)
    owners, shares, means, covariances = flatten(X)
    size = min(int(np.median(X.sizes)), _LARGEST_PROBE)
    drawn = np.random.default_rng(0).choice(len(means), size, p=shares / shares.sum())
    offsets = (means - centres(owners, shares, means)[owners])[drawn]
    points = (places + offsets - offsets.mean(axis=0)).reshape(-1, 2)
    deviations = np.sqrt(np.average(covariances, axis=0, weights=shares).diagonal())
    return from_columns(
        list(points.T),
        codes=np.repeat(np.arange(len(places)), size),
        std=[np.full(len(points), s) for s in deviations] if deviations.any() else None,
        pool=X.pool,
        feature_names=X.feature_names,
    ).annotated(covariates=_usual_covariates(X, len(places)))


def _usual_covariates(X: Measures, n: int) -> dict[str, Any] | None:
    if X.covariates is None:
        return None
    return {name: np.full(n, _usual(values), values.dtype) for name, values in X.covariates.items()}


def _usual(values: NDArray[Any]) -> Any:
    if values.dtype == object:
        return Counter(values).most_common(1)[0][0]
    return np.nan if np.isnan(values).all() else np.nanmedian(values)
