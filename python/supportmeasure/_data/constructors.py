"""The named kinds of measure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._calls.options import choice, quietly
from .._calls.workers import scatter_task
from .arrays import Floats, Names, as_floats, as_matrix, column_names, is_sparse, places_of
from .errors import MeasureError
from .measures import Measures, bag_measures, per_measure, point_measures


def points(X: ArrayLike) -> Measures:
    """Make one point mass a row.

    Parameters
    ----------
    X : array-like of shape (n, d)
    """
    return point_measures(X)


def bags(
    arrays: Any,
    *,
    weights: Any = None,
    pool: str = "mean",
    covariates: Any = None,
    groups: Any = None,
) -> Measures:
    """Make one measure a sample of points.

    Parameters
    ----------
    arrays : list of array-like of shape (size, d), or array of shape (n, size, d)
        The sizes may differ.
    weights : list of array-like of shape (size,), optional
    pool : {"mean", "sum"}, default="mean"
        ``"mean"`` rescales each bag's weights to sum to 1. ``"sum"`` leaves them (1 a point by
        default), for targets that grow with the bag.
    covariates : frame, dict of columns or array-like of shape (n, c), optional
        One row a bag, of numbers and of text or categories. Gaps are fine.
    groups : array-like of shape (n,), optional
        Bags that belong together, such as one patient's. Every fold keeps them together.
    """
    measures = bag_measures(arrays, weights, pool)
    if covariates is None and groups is None:
        return measures
    return measures.annotated(groups=groups, covariates=covariates)


def gaussians(means: ArrayLike, *, std: Any = None, var: Any = None, cov: Any = None) -> Measures:
    """Make one Gaussian a row. Give exactly one of `std`, `var` and `cov`.

    Parameters
    ----------
    means : array-like of shape (n, d)
        NaN marks a missing value, which `Shrinkage` fills.
    std, var : scalar or array-like of shape (n,), (n, d) or (1, d)
        Shape (n,) is always one value a measure. Zeros are fine.
    cov : array-like of shape (d, d), (1, d, d) or (n, d, d)
        Positive semidefinite; singular is fine.
    """
    name, spread = _one_spread(std, var, cov)
    centres, names = as_matrix(means, "means"), column_names(means)
    return Measures(_core.Measures(centres, **_covariances(name, spread, centres, names)), names)


def mixtures(
    means: Any,
    *,
    weights: Any = None,
    std: Any = None,
    var: Any = None,
    cov: Any = None,
    pool: str = "mean",
) -> Measures:
    """Make Gaussian mixtures, or bags whose points have error bars.

    Parameters
    ----------
    means : list of array-like of shape (k, d), or list of fitted ``GaussianMixture``
    weights : list of array-like of shape (k,), optional
    std, var, cov : list with one entry a measure, each as in `gaussians`
        Give exactly one. `std` and `var` may also be one scalar for all.
    pool : {"mean", "sum"}, default="mean"
        As in `bags`.
    """
    means = list(means)
    if means and hasattr(means[0], "covariance_type"):
        if not (weights is None and std is None and var is None and cov is None):
            raise ValueError("fitted mixtures bring their own weights and covariances; give none")
        for i, model in enumerate(means):
            if not hasattr(model, "means_"):
                raise MeasureError(i, "it is not a fitted GaussianMixture; call fit first")
        is_full = [model.covariance_type in ("full", "tied") for model in means]
        kinds = ["cov" if full else "var" for full in is_full]
        spreads = [model.covariances_ for model in means]
        means, weights = [model.means_ for model in means], [model.weights_ for model in means]
    else:
        name, spread = _one_spread(std, var, cov)
        kinds = [name] * len(means)
        spreads = list(spread) if np.iterable(spread) else [spread] * len(means)
        if len(spreads) != len(means):
            raise ValueError(f"{name} has {len(spreads)} entries for {len(means)} measures")
    bare = bag_measures(means, pool=pool)
    centres, offsets, *_ = bare._core.components()
    shares = weights if weights is None else per_measure(weights, "weights", list(bare.sizes))
    orders = [column_names(bag) for bag in means]
    parts = []
    for i, block in enumerate(np.split(centres, offsets[1:-1])):
        try:
            part = _core.Measures(
                block,
                np.array([0, len(block)]),
                weights=None if shares is None else shares[i],
                pool=bare._core.pool,
                **_covariances(kinds[i], spreads[i], block, bare.feature_names, orders[i]),
            )
        except ValueError as error:
            raise MeasureError(i, getattr(error, "cause", str(error))) from None
        parts.append(part)
    return Measures(_core.concatenate(parts), bare.feature_names)


def histograms(counts: Any, support: ArrayLike) -> Measures:
    """Make one histogram a row, on a support that all share.

    Parameters
    ----------
    counts : array-like or sparse matrix of shape (n, m)
        Each row is rescaled to sum to 1.
    support : array-like of shape (m, d)
    """
    locations = as_matrix(support, "support")
    if not is_sparse(counts):
        core = _core.histograms(as_matrix(counts, "counts"), locations)
        return Measures(core, column_names(support))
    table = counts.tocsr(copy=True)
    if table.shape[1:] != (len(locations),):
        raise ValueError(
            f"counts has shape {table.shape}, but support has {len(locations)} rows; "
            "give one column of counts a point"
        )
    table.sum_duplicates()
    table.eliminate_zeros()
    if table.shape[0] == 0:
        locations = locations[:0]
    core = _core.Measures(locations, table.indptr, table.indices, as_floats(table.data, "counts"))
    return Measures(core, column_names(support))


def from_columns(
    columns: Sequence[NDArray[Any]],
    *,
    codes: NDArray[Any] | None = None,
    std: Sequence[Floats | None] | None = None,
    weight: Floats | None = None,
    pool: str = "mean",
    feature_names: Sequence[str] | None = None,
    ids: NDArray[Any] | None = None,
) -> Measures:
    """Group a table's rows by `codes`, which number the measures from 0."""
    pooling = choice("pool", pool, _core.Pool.__members__)
    core = _core.from_columns(columns, codes, std or [], weight, pooling, quietly(None))
    return Measures(core, feature_names, ids)


def deferred_bags(
    load: Callable[[int], Any],
    sizes: ArrayLike,
    feature_names: Sequence[str],
    *,
    pool: str = "mean",
) -> Measures:
    """Bags that are read when they are needed, by Dask's workers if a client is running.

    ``load(i)`` is picklable, and returns bag i as a 2-d array or as one measure.
    """
    fetch = partial(_fetch, load, pool)
    pooling = choice("pool", pool, _core.Pool.__members__)
    scatter = partial(scatter_task, fetch)
    core = _core.deferred(fetch, scatter, np.asarray(sizes), len(feature_names), pooling)
    return Measures(core, feature_names)


def _fetch(load: Callable[[int], Any], pool: str, i: int) -> _core.Measures:
    bag = load(i)
    return (bag if isinstance(bag, Measures) else bag_measures([bag], pool=pool))._core


def _one_spread(std: Any, var: Any, cov: Any) -> tuple[str, Any]:
    given = [(n, v) for n, v in (("std", std), ("var", var), ("cov", cov)) if v is not None]
    if len(given) != 1:
        raise ValueError("give exactly one of std, var and cov")
    return given[0]


def _covariances(
    name: str, spread: Any, centres: Floats, names: Names | None, given: Names | None = None
) -> dict[str, Any]:
    """The core's arguments for covariances, whose features came as `given` and go as `names`."""
    n, d = centres.shape
    if names and set(column_names(spread) or ()) == set(names):
        given = column_names(spread)
    values = as_floats(spread, name)
    kinds = _core.Covariance
    shapes: dict[tuple[int, ...], _core.Covariance]
    if name == "cov":
        shapes = dict.fromkeys([(d, d), (1, d, d), (n, d, d)], kinds.full)
        allowed = f"({d}, {d}) or ({n}, {d}, {d})"
    else:
        shapes = dict.fromkeys([(), (n,), (n, 1)], kinds.spherical)
        shapes |= dict.fromkeys([(n, d), (1, d)], kinds.diagonal)
        allowed = f"a scalar, ({n},) for one a measure, (1, {d}) for one a feature, or ({n}, {d})"
    if values.shape not in shapes:
        raise ValueError(f"{name} has shape {values.shape}; it must be {allowed}")
    if names and given and given != names:
        order = places_of(names, given)
        values = values[..., order] if shapes[values.shape] != kinds.spherical else values
        values = values[..., order, :] if name == "cov" else values
    return {"covariance": shapes[values.shape], "covariances": values, "deviations": name == "std"}
