"""What all estimators share: their kernel arguments, their input and their file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import _core
from .._data.arrays import Names
from .._data.measures import Measures, as_measures

Class = TypeVar("Class", bound=type)

# Parameters are dataclass fields, so that each is declared once and every class still has the
# explicit signature that scikit-learn reads.


class Estimator(BaseEstimator):
    """An estimator whose fitted state is one object of the core, `_model`."""

    _core_type: ClassVar[Any]
    _model: Any
    n_features_in_: int

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    @property
    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self._model

    @property
    def _names(self) -> Names | None:
        names = vars(self).get("feature_names_in_")
        return None if names is None else tuple(names)

    def _adopt(self, model: Any, n_features: int, names: Names | None) -> None:
        """Become fitted. Called last, so that a failed fit leaves an earlier one whole."""
        self._model = model
        self.n_features_in_ = n_features
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif self._names:
            del self.feature_names_in_

    def _new_measures(self, X: Any) -> Measures:
        """Read measures to predict on, with the features and the pooling of `fit`."""
        pool = getattr(self._fitted, "pool", _core.Pool.mean)
        measures = as_measures(X, self._names, pool=pool.name)
        if measures.n_features != self.n_features_in_:
            raise ValueError(
                f"X has {measures.n_features} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return measures

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted estimator to a file that `supportmeasure.load` reads.

        Parameters
        ----------
        path : str or path
            A failed save leaves any old file whole.
        """
        from .files import save

        save(self, path)


@dataclass(repr=False, eq=False, kw_only=True)
class PointKernelArguments(Estimator):
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    normalize: bool = False
    standardize: bool = True
    n_jobs: int | None = None
    verbose: bool = False

    @property
    def gamma_(self) -> float:
        """The gamma in use, on standardised features."""
        return self._kernel.gamma

    @property
    def _kernel(self) -> Any:
        return self._fitted.kernel


@dataclass(repr=False, eq=False, kw_only=True)
class Level2Arguments(PointKernelArguments):
    level2: str = "auto"
    level2_gamma: float | str = "scale"
    level2_degree: int = 2
    level2_coef0: float = 1.0
    kernel_tol: float = 1e-5

    @property
    def level2_(self) -> str:
        """The level-2 kernel in use."""
        return self._kernel.level2.name

    @property
    def level2_gamma_(self) -> float:
        """The level2_gamma in use."""
        return self._kernel.level2_gamma


_SHARED_DOCS = {
    "point_kernel": """kernel : {"rbf", "linear", "poly", "laplacian", "energy"}, default="rbf"
        The kernel on points, as in `gram`.
    gamma : float or "scale", default="scale"
        ``"scale"`` is 1 / (the sum of the features' variances), after `standardize`.
    degree, coef0, normalize
        As in `gram`.
    standardize : bool, default=True
        Centre and scale the features, and their errors with them, by the average measure.
    n_jobs : int, optional
        Threads; by default the cores that the process may use. Results do not depend on it.
    verbose : bool, default=False
        Show progress.""",
    "level2": """level2 : {"auto", "linear", "poly", "rbf"}, default="auto"
        ``"auto"`` is RBF, but linear for plain points and ``pool="sum"``.
    level2_gamma : float or "scale", default="scale"
        ``"scale"`` is 2 / (the mean squared distance between the training embeddings).
    level2_degree, level2_coef0
        As in `gram`.
    kernel_tol : float, default=1e-5
        The largest error in a kernel value, as a fraction of the mean K(P, P).""",
    "solver": """tol : float, default=1e-3
        The solver stops when the optimality conditions hold to this.
    max_iter : int, optional
        By default the larger of 10 million and 100 a variable. Reaching it warns.
    cache_size : float, default=1024
        MiB for kernel values.
    random_state : int, optional
        For calibration folds and sampled pairs. None is a fixed seed.""",
}


def fill_docs(cls: Class) -> Class:
    """Put the shared parameters' descriptions where a docstring says ``%(name)s``."""
    if cls.__doc__:
        indented = "\n    " if "\n    Parameters" in cls.__doc__ else "\n"
        cls.__doc__ %= {k: text.replace("\n    ", indented) for k, text in _SHARED_DOCS.items()}
    return cls
