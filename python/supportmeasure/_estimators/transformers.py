"""From measures to vectors, and from rough data to better measures."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .. import _core
from .._calls.options import choice, integer, kernel_options, number, quietly, running, seed
from .._data.arrays import Floats, select_columns
from .._data.constructors import gaussians
from .._data.labels import encode_labels
from .._data.measures import Measures, as_measures
from .base import Estimator, fill_docs


@dataclass(repr=False, eq=False, kw_only=True)
class FeatureMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    normalize: bool = False
    standardize: bool = True

    _core_type: ClassVar[Any] = _core.FeatureMap

    def _settings(self) -> tuple[_core.MapKind, int, int]:
        """The kind, the number of components and the seed."""
        return _core.MapKind.kernel_rows, 0, 0

    @property
    def gamma_(self) -> float:
        """The gamma in use, on standardised features."""
        return self._fitted.kernel.gamma

    @property
    def _n_features_out(self) -> int:
        return self._fitted.n_components

    def fit(self, X: Any, y: Any = None) -> Any:
        """Derive the scaling and the kernel from the measures `X`; `y` is ignored."""
        measures = as_measures(X)
        kind, count, start = self._settings()
        options = kernel_options(vars(self), unset="scale")
        with running(self.n_jobs, self.verbose) as run:
            model = _core.FeatureMap(measures._core, kind, options, count, start, run)
        self._adopt(model, measures.n_features, measures.feature_names)
        return self

    def transform(self, X: Any) -> Floats:
        """Return one row a measure. A row does not depend on the others, so data can stream."""
        with running(self.n_jobs, self.verbose) as run:
            return self._fitted.transform(self._new_measures(X)._core, run)


@fill_docs
@dataclass(repr=False, eq=False, kw_only=True)
class MeasureKernel(FeatureMap):
    """Turn measures into their kernel values against the training measures.

    Put it before any estimator with ``kernel="precomputed"``, such as ``KernelRidge`` or
    ``KernelPCA``.

    Parameters
    ----------
    %(point_kernel)s
    %(level2)s
    """

    level2: str = "auto"
    level2_gamma: float | str = "scale"
    level2_degree: int = 2
    level2_coef0: float = 1.0
    kernel_tol: float = 1e-5

    @property
    def level2_(self) -> str:
        """The level-2 kernel in use."""
        return self._fitted.kernel.level2.name

    @property
    def level2_gamma_(self) -> float:
        """The level2_gamma in use."""
        return self._fitted.kernel.level2_gamma

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Return the training measures' Gram matrix, which is exactly symmetric."""
        self.fit(X)
        with running(self.n_jobs, self.verbose) as run:
            return self._fitted.training_gram(run)


@fill_docs
@dataclass(repr=False, eq=False)
class MeanEmbedding(FeatureMap):
    """Turn measures into vectors whose inner products approximate the embedding kernel.

    Time and memory are linear in the number of points. Fit on a sample, then transform batches
    for any linear model.

    Parameters
    ----------
    n_components : int, default=256
    method : {"nystroem", "fourier"}, default="nystroem"
        Nystroem features are the more accurate, and suit every kernel; components that add
        nothing are 0. Random Fourier features need ``"rbf"``, ``"laplacian"`` or ``"matern"``.
    random_state : int, optional
        None is a fixed seed.
    %(point_kernel)s
    """

    n_components: int = 256
    method: str = "nystroem"
    _: KW_ONLY
    random_state: Any = None

    def _settings(self) -> tuple[_core.MapKind, int, int]:
        kinds = {"nystroem": _core.MapKind.nystroem, "fourier": _core.MapKind.fourier}
        count = integer("n_components", self.n_components)
        return choice("method", self.method, kinds), count, seed(self.random_state)


@dataclass(repr=False, eq=False, kw_only=True)
class Shrinkage(TransformerMixin, Estimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Replace noisy or missing values by their posterior under a Gaussian prior fitted by EM.

    It takes `gaussians`, in which a NaN mean marks a missing value, or a plain array of exact
    values with NaNs, and returns `Measures`.

    Parameters
    ----------
    covariance : {"auto", "full", "diagonal"}, default="auto"
        What is kept of each posterior covariance. A kernel value costs d ** 3 / 3 for full ones,
        so ``"auto"`` keeps them up to 32 features, and their diagonals beyond.
    max_iter : int, default=200
    tol : float, default=1e-3
        EM stops when a step moves the prior by less than this many deviations.
    n_jobs : int, optional
    verbose : bool, default=False

    Attributes
    ----------
    mean_ : ndarray of shape (d,)
    covariance_ : ndarray of shape (d, d)
        The prior. A wild value takes no part in it.
    """

    covariance: str = "auto"
    max_iter: int = 200
    tol: float = 1e-3

    _core_type: ClassVar[Any] = _core.Shrinkage

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def set_output(self, *, transform: str | None = None) -> Shrinkage:
        """Accept a pipeline's setting. The output stays `Measures`, which no frame can hold."""
        return self

    @property
    def mean_(self) -> Floats:
        return self._fitted.mean

    @property
    def covariance_(self) -> Floats:
        return self._fitted.covariance

    @property
    def n_iter_(self) -> int:
        return self._fitted.iterations

    def _kind(self, d: int) -> _core.Covariance:
        kinds = {"full": _core.Covariance.full, "diagonal": _core.Covariance.diagonal}
        kinds["auto"] = kinds["full" if d <= 32 else "diagonal"]
        return choice("covariance", self.covariance, kinds)

    def _archive(self, notes: Any = None) -> _core.Archive:
        self._fitted.kept = self._kind(self.n_features_in_)
        return super()._archive(notes)

    def fit(self, X: Any, y: Any = None) -> Shrinkage:
        """Fit the prior to the measures `X`; `y` is ignored."""
        measures = with_gaps(X)
        self._kind(measures.n_features)
        limits = integer("max_iter", self.max_iter), number("tol", self.tol)
        with running(self.n_jobs, self.verbose) as run:
            model = _core.Shrinkage(measures._core, *limits, run)
        self._adopt(model, measures.n_features, measures.feature_names)
        return self

    def transform(self, X: Any) -> Measures:
        """Return each row's posterior, as a Gaussian."""
        measures = self._new_measures(with_gaps(select_columns(X, self._names)))
        kind = self._kind(measures.n_features)
        core = self._fitted.transform(measures._core, kind, quietly(self.n_jobs))
        return measures._with_core(core, measures.feature_names)


def with_gaps(X: Any) -> Measures:
    if isinstance(X, Measures):
        return X
    if isinstance(X, list | tuple | np.ndarray) and len(X) and np.ndim(X[0]) > 1:
        raise ValueError("X holds bags; Shrinkage takes one row of values a measure, as gaussians")
    return gaussians(X, var=0.0)


def squash(
    X: ArrayLike,
    y: ArrayLike,
    n_measures: int,
    *,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> tuple[Measures, NDArray[Any], Floats]:
    """Replace many labelled points by few Gaussians, in time linear in the number of points.

    Train ``SMM(level2="linear")`` on the result, with the weights as `sample_weight`; that model
    predicts plain points.

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,)
    n_measures : int
        The most clusters in all. Classes get them in proportion, and at least one each.
    random_state : int, optional
        None is a fixed seed.
    n_jobs : int, optional

    Returns
    -------
    measures : Measures
        One diagonal Gaussian a k-means cluster.
    labels : ndarray
    weights : ndarray
        In proportion to the clusters' counts.
    """
    points = as_measures(X)
    classes, codes = encode_labels(y)
    count = integer("n_measures", n_measures)
    core, chosen, weights = _core.squash(
        points._core, codes, count, seed(random_state), quietly(n_jobs)
    )
    return Measures(core, points.feature_names), classes[chosen], weights
