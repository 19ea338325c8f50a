"""What all estimators share: their fitted state, their input and their file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import _core
from .._data.arrays import Names
from .._data.measures import Measures, as_measures
from .record import Path, encoded_labels, plain, with_record, write

Class = TypeVar("Class", bound=type)

# Parameters are dataclass fields, so that each is declared once and every class still has the
# explicit signature that scikit-learn reads.


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):
    """An estimator whose fitted state is one object of the core, `_model`."""

    n_jobs: int | None = None
    verbose: bool = False

    _core_type: ClassVar[Any]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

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
        self.n_features_in_: int = n_features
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

    def save(self, path: Path) -> None:
        """Write the fitted estimator to a file that `supportmeasure.load` reads.

        Parameters
        ----------
        path : str or path
            A failed save leaves any old file whole.
        """
        write(self._archive(getattr(self, "notes_", None)), path)

    def _archive(self, notes: Any = None) -> _core.Archive:
        if not type(self).__module__.startswith(f"{__package__}."):
            raise unsaveable(self)
        classes = vars(self).get("classes_")
        model = self._fitted
        if isinstance(model, _core.Model):
            model = _with_names(model, self._names, classes)
            model = model.breaking_ties(vars(self).get("break_ties", False))
        record = {
            "notes": notes,
            "class": type(self).__name__,
            "params": {name: plain(value) for name, value in self.get_params().items()},
            "n_features": self.n_features_in_,
            "feature_names": self._names,
            "classes": None if classes is None else encoded_labels(classes),
            "output": vars(self).get("_sklearn_output_config", {}).get("transform"),
        }
        return with_record(model.to_archive(), record)


def unsaveable(estimator: Any) -> TypeError:
    return TypeError(
        f"a model file cannot hold a {type(estimator).__name__}, only fitted estimators of "
        "supportmeasure and pipelines of them; use pickle or joblib"
    )


def _with_names(model: Any, features: Names | None, classes: NDArray[Any] | None) -> Any:
    """Give a model what a C++ reader needs: names, and numeric labels as they are."""
    labels = [] if classes is None else classes.tolist()
    numeric = all(isinstance(label, int | float) and abs(label) < 2**53 for label in labels)
    return model.renamed(
        features or [], [str(label) for label in labels], labels if numeric else []
    )


_SHARED_DOCS = {
    "point_kernel": """kernel : str
        A kernel on points, as in `gram`. `SMM`, `SMMRegressor`, `SMMRanker` and `OneClassSMM` also
        take ``"learned"``, and by default ``"auto"``. That is ``"learned"``, but ``"rbf"`` for
        plain points, ``pool="sum"``, or where another kernel argument is set.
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
        ``"scale"`` is 2 / (the mean squared distance between the training embeddings). With the
        learned kernel a number is a factor on its terms' rates.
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
