"""The container of measures, and the reading of anything that stands for one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._calls.options import choice, quietly
from .arrays import (
    Floats,
    Integers,
    Names,
    as_matrix,
    as_reals,
    as_vector,
    column_names,
    is_frame,
    is_sparse,
    places_of,
    select_columns,
)
from .covariates import Coded, Covariates, coded
from .errors import MeasureError


class Components(NamedTuple):
    """One measure as k weighted Gaussians in d dimensions."""

    weights: Floats
    means: Floats
    covariances: Floats


class Measures:
    """An immutable list of measures, each a weighted sum of Gaussian components.

    Make one with `points`, `bags`, `gaussians`, `mixtures`, `histograms` or `from_frame`.
    Indexing by integer, integer array, slice or mask gives a `Measures` that shares its storage.
    """

    __slots__ = ("_core", "_groups", "_ids", "_names")

    def __init__(
        self,
        core: _core.Measures,
        feature_names: Iterable[str] | None = None,
        ids: NDArray[Any] | None = None,
        groups: NDArray[Any] | None = None,
    ) -> None:
        if not isinstance(core, _core.Measures):
            raise TypeError("make measures with points, bags, gaussians, mixtures or histograms")
        self._core = core
        self._names = None if feature_names is None else tuple(feature_names)
        self._ids = ids
        self._groups = groups

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._core.components(), self._core.covariates()
        return _restore, (*parts, self._names, self._ids, self._groups)

    def _with_core(self, core: _core.Measures, names: Iterable[str] | None) -> Measures:
        """Other measures that stand for the same bags."""
        return Measures(core, names, self._ids, self._groups)

    def annotated(self, *, ids: Any = ..., groups: Any = ..., covariates: Any = ...) -> Measures:
        """Return a copy with other ids, groups or covariates, as in `bags`. None removes them."""
        core = self._core
        if covariates is not ...:
            core = core.with_covariates(*coded({} if covariates is None else covariates))
        return Measures(
            core,
            self._names,
            self._ids if ids is ... else _one_each(ids, "ids", len(self)),
            self._groups if groups is ... else _one_each(groups, "groups", len(self)),
        )

    def __len__(self) -> int:
        return len(self._core)

    @property
    def shape(self) -> tuple[int]:
        """``(n,)``"""
        return (len(self),)

    @property
    def n_features(self) -> int:
        """The dimension of the points."""
        return self._core.n_features

    @property
    def feature_names(self) -> Names | None:
        """The names of the columns that the measures came from."""
        return self._names

    @property
    def ids(self) -> NDArray[Any] | None:
        """Each bag's id, from `from_frame`."""
        return None if self._ids is None else self._ids.copy()

    @property
    def groups(self) -> NDArray[Any] | None:
        """Each measure's group, such as its patient. Every fold keeps a group together."""
        return None if self._groups is None else self._groups.copy()

    @property
    def covariates(self) -> Covariates | None:
        """What else is known of each measure, such as a patient's age."""
        return Covariates(*self._core.covariates()) if self._core.n_covariates else None

    @property
    def sizes(self) -> Integers:
        """The number of components in each measure."""
        return self._core.sizes()

    @property
    def pool(self) -> str:
        """Whether weights are rescaled to sum to 1 (``"mean"``) or left (``"sum"``)."""
        return self._core.pool.name

    def means(self) -> Floats:
        """Return each measure's mean, of shape (n, d)."""
        return self._core.means()

    def components(self, i: int) -> Components:
        """Return measure `i`'s weights (k,), means (k, d) and covariances (k, d, d)."""
        means, offsets, atoms, weights, kind, spreads, *_ = self[i]._core.components()
        k, d = offsets[-1], self.n_features
        weights = weights if len(weights) else np.ones(k)
        if kind == _core.Covariance.full:
            covariances = spreads.reshape(-1, d, d)
        else:
            width = d if kind == _core.Covariance.diagonal else 1
            covariances = (spreads.reshape(-1, 1, width) if len(spreads) else 0) * np.eye(d)
        return Components(
            weights / weights.sum() if self.pool == "mean" else weights,
            means[atoms] if len(atoms) else means,
            np.broadcast_to(covariances, (k, d, d)),
        )

    def __getitem__(self, key: Any) -> Measures:
        if isinstance(key, tuple):
            if len(key) != 2 or key[1] is not Ellipsis:
                raise IndexError("Measures has one axis; index it as X[i] or X[i, ...]")
            key = key[0]
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            chosen = np.array([range(len(self))[key]])
        else:
            chosen = np.atleast_1d(np.arange(len(self))[key])
        if chosen.ndim != 1:
            raise IndexError(f"Measures has one axis, but the index gives shape {chosen.shape}")
        ids, groups = (None if v is None else v[chosen] for v in (self._ids, self._groups))
        return Measures(self._core.subset(chosen), self._names, ids, groups)

    def __iter__(self) -> Iterator[Measures]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("Measures is not an array; use means(), MeanEmbedding or MeasureKernel")

    def __repr__(self) -> str:
        sizes, covariance = self.sizes, self._core.covariance.name
        low, high = (sizes.min(), sizes.max()) if len(sizes) else (1, 1)
        span = str(low) if low == high else f"{low} to {high}"
        if self._core.on_support:
            kind = f"histograms of {span} filled bins"
        elif covariance == "none":
            kind = "points" if high == 1 else f"bags of {span} points"
        else:
            kind = f"{covariance} Gaussians"
            kind = kind if high == 1 else f"mixtures of {span} {kind}"
        pool = ", pool='sum'" if self.pool == "sum" else ""
        return f"Measures({len(self)} {kind}, {self.n_features} features{pool})"


def _restore(components: Any, covariates: Coded, *annotations: Any) -> Measures:
    return Measures(_core.Measures(*components).with_covariates(*covariates), *annotations)


def _one_each(values: Any, name: str, n: int) -> NDArray[Any] | None:
    if values is None:
        return None
    array = np.array(values)
    if array.shape != (n,):
        raise ValueError(f"{name} has shape {array.shape}; give one value for each of {n} measures")
    return array


def point_measures(X: Any, name: str = "X") -> Measures:
    return Measures(_core.Measures(as_matrix(X, name)), column_names(X))


def bag_measures(
    arrays: Any, weights: Any = None, pool: str = "mean", names: Sequence[str] | None = None
) -> Measures:
    """Bags that are frames are matched by name, with `names` or else with the first."""
    if is_frame(arrays) or not isinstance(arrays, Iterable):
        raise ValueError("arrays must be a list of 2-d arrays; for one table use from_frame")
    arrays = list(arrays)
    first = column_names(arrays[0]) if arrays else None
    names = first and (names or first)
    samples = [
        bag if type(bag) is np.ndarray and bag.ndim == 2 and bag.dtype.kind == "f"
        else _sample(i, bag, names)
        for i, bag in enumerate(arrays)
    ]  # fmt: skip
    flat = None
    if weights is not None:
        flat = np.concatenate(per_measure(weights, "weights", [len(bag) for bag in samples]))
    pooling = choice("pool", pool, _core.Pool.__members__)
    return Measures(_core.bags(samples, flat, pooling, quietly(None)), names)


def _sample(i: int, bag: Any, names: Sequence[str] | None) -> NDArray[Any]:
    try:
        array = as_reals(select_columns(bag, names), "the bag")
    except ValueError as error:
        raise MeasureError(i, str(error)) from None
    if array.size == 0 and array.ndim < 2:
        raise MeasureError(i, "it is empty; give it at least one point, or leave it out")
    if array.ndim != 2:
        raise MeasureError(
            i,
            f"it has shape {array.shape}, but a bag is a 2-d array with one row a point; "
            "write one-feature bags as [bag.reshape(-1, 1) for bag in X]",
        )
    return array


def per_measure(values: Any, name: str, sizes: Sequence[int]) -> list[Floats]:
    """One vector a measure, with one value a component."""
    if not hasattr(values, "__len__") or len(values) != len(sizes):
        raise ValueError(f"{name} must be a list with one array for each of {len(sizes)} measures")
    vectors = [as_vector(vector, name) for vector in values]
    for i, (vector, size) in enumerate(zip(vectors, sizes, strict=True)):
        if len(vector) != size:
            raise MeasureError(i, f"{name} has {len(vector)} values for {size} points")
    return vectors


def as_measures(
    X: Any, names: Sequence[str] | None = None, name: str = "X", pool: str = "mean"
) -> Measures:
    """Read a 2-d array or frame as points, and a list of 2-d arrays or a 3-d array as bags.

    If both are known, the features are matched with `names`.
    """
    if isinstance(X, Measures):
        if names is None or X.feature_names in (None, tuple(names)):
            return X
        chosen = X._core.select_features(places_of(names, X.feature_names))
        return X._with_core(chosen, names)
    if is_frame(X):
        return point_measures(select_columns(X, names), name)
    nested = isinstance(X, list | tuple) or (
        getattr(X, "dtype", None) == np.dtype(object) and np.ndim(X) == 1
    )
    if nested and len(X) > 0:
        X = list(X)
        if all(isinstance(part, Measures) for part in X):
            return as_measures(concatenate(X), names)
        if (
            is_sparse(X[0])
            or np.ndim(X[0]) > 1
            or len({len(row) for row in X if hasattr(row, "__len__")}) > 1
        ):
            return bag_measures(X, pool=pool, names=names)
    array = as_reals(X, name)
    if array.ndim != 3:
        return point_measures(array, name)
    n, size, d = array.shape
    offsets, pooling = np.arange(n + 1) * size, _core.Pool.__members__[pool]
    return Measures(_core.Measures(array.reshape(n * size, d), offsets, pool=pooling))


def concatenate(parts: Iterable[Any]) -> Measures:
    """Join lists of measures of any kinds.

    Parameters
    ----------
    parts : iterable of measures
        Named features are matched with those of the first part.

    Returns
    -------
    Measures
        With ids and groups if every part has them.
    """
    joined: list[Measures] = []
    for part in parts:
        joined.append(as_measures(part, joined[0].feature_names if joined else None))
    core = _core.concatenate([part._core for part in joined])
    ids, groups = (
        None if any(values is None for values in column) else np.concatenate(column)
        for column in zip(*((part._ids, part._groups) for part in joined), strict=True)
    )
    return Measures(core, joined[0].feature_names, ids, groups)
