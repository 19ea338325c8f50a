"""Learning from points whose environments differ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if

from .. import _core
from .._calls.options import choice, kernel_options, running
from .._data.arrays import Floats, Integers, column_names, select_columns
from .._data.labels import as_weights, encode
from .._data.measures import Measures, as_measures
from .base import fill_docs
from .classifiers import SMM, has_probabilities
from .machine import Machine
from .regressor import SMMRegressor


@dataclass(repr=False, eq=False, kw_only=True)
class Transfer(Machine):
    """What makes a machine decide each row by its group too."""

    kernel: str = "rbf"
    group_column: int | str | None = None

    _core_type: ClassVar[Any] = _core.TransferModel

    def _kernel_options(self) -> _core.KernelOptions:
        choice("level2", self.level2, dict.fromkeys(["auto", "rbf"]))
        options = kernel_options(vars(self), unset="scale")
        options.level2 = None
        return options

    @property
    def level2_(self) -> str:
        """The kernel between groups, always ``"rbf"``."""
        return "rbf"

    @property
    def _machine(self) -> _core.Model:
        return self._fitted.pooled

    @property
    def _explained(self) -> _core.Model:
        raise AttributeError(
            f"{type(self).__name__} decides a row by its group too, so it has no explanation, "
            "intervals or support measures of rows alone; use SMM or SMMRegressor"
        )

    @property
    def level2_gamma_(self) -> float:
        """The strength of transfer in use; 0 is pooling."""
        return self._fitted.level2_gamma

    @property
    def min_group_size_(self) -> int:
        """A new group with fewer rows is predicted as pooling would."""
        return self._fitted.min_group_size

    def _split(self, X: Any, groups: Any) -> tuple[Any, Integers]:
        column = self.group_column
        if (column is None) == (groups is None):
            raise ValueError("give either groups, one a row, or group_column=, and not both")
        if column is None:
            return X, encode(groups, "groups")[1]
        if isinstance(X, Measures):
            raise ValueError("group_column needs an array or a frame; with measures pass groups")
        names = column_names(X)
        table: Any = X if names else np.asarray(X, dtype=getattr(X, "dtype", object))
        choices = names or range(table.shape[-1])
        if isinstance(column, int | np.integer) and -len(choices) <= column < len(choices):
            column = choices[column]
        if column not in choices:
            raise ValueError(f"group_column is {column!r}, but X has the columns {list(choices)}")
        rest: Any = [other for other in choices if other != column]
        if names:
            return select_columns(X, rest), encode(X[column], "group_column")[1]
        return table[:, rest], encode(table[:, column], "group_column")[1]

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Any:
        """Train.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,)
        groups : array-like of shape (n,)
            Each row's environment, unless `group_column` gives it.
        sample_weight : array-like of shape (n,), optional
        """
        rows, codes = self._split(X, groups)
        measures = as_measures(rows)
        targets, classes = self._targets(y, as_weights(sample_weight, len(measures)))
        options = self._options(measures, classes)
        with running(self.n_jobs, self.verbose) as run:
            model = _core.TransferModel(measures._core, targets, codes, options, run)
        self._finish(model, measures, classes)
        return self

    def _decisions(self, X: Any, groups: Any = None) -> Floats:
        return self._ask(self._fitted.decision_function, X, groups)

    def _ask(self, method: Any, X: Any, groups: Any) -> Floats:
        rows, codes = self._split(X, groups)
        with running(self.n_jobs, self.verbose) as run:
            return method(self._new_measures(rows)._core, codes, run)


@fill_docs
@dataclass(repr=False, eq=False)
class TransferSVC(Transfer, SMM):  # type: ignore[misc]
    """Classify points using the distribution of the group that each comes from.

    A point x of a group P gets the kernel exp(-level2_gamma MMD(P, Q) ** 2) k(x, z). At
    prediction a group is described by its rows in that call, so pass each group whole.

    Parameters
    ----------
    level2_gamma : float or "scale", default="scale"
        The strength of transfer; 0 is plain pooling. ``"scale"`` chooses by cross-validation over
        groups, and keeps pooling unless transfer is clearly better. It then also pools a new
        group that is unlike every training group.
    group_column : int or str, optional
        Takes the groups from this column of X, for scikit-learn's cross-validation.
    C, nu, class_weight, probability, decision_function_shape, break_ties, kernel_tol
        As in `SMM`.
    %(point_kernel)s
    %(solver)s
    """

    def decision_function(self, X: Any, groups: ArrayLike | None = None) -> Floats:
        """Return the decisions: of shape (n,) for two classes, positive for the second."""
        return self._decision_function_from(self._decisions(X, groups))

    def predict(self, X: Any, groups: ArrayLike | None = None) -> NDArray[Any]:
        """Return each row's class."""
        return self._labels(self._ask(self._fitted.predict, X, groups))

    @available_if(has_probabilities)
    def predict_proba(self, X: Any, groups: ArrayLike | None = None) -> Floats:
        """Return the probabilities, of shape (n, classes), in the order of `classes_`."""
        return self._ask(self._fitted.predict_proba, X, groups)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any, groups: ArrayLike | None = None) -> Floats:
        """Return the logarithms of `predict_proba`."""
        return np.log(self.predict_proba(X, groups))

    def score(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: Any = None
    ) -> float:
        """Return the accuracy."""
        return float(accuracy_score(y, self.predict(X, groups), sample_weight=sample_weight))


@fill_docs
@dataclass(repr=False, eq=False)
class TransferSVR(Transfer, SMMRegressor):  # type: ignore[misc]
    """Regression on points using the distribution of the group that each comes from.

    Parameters
    ----------
    level2_gamma, group_column
        As in `TransferSVC`.
    C, epsilon, nu, kernel_tol
        As in `SMMRegressor`.
    %(point_kernel)s
    %(solver)s
    """

    def predict(self, X: Any, groups: ArrayLike | None = None) -> Floats:
        """Return each row's value."""
        return self._decisions(X, groups)[:, 0]

    def score(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: Any = None
    ) -> float:
        """Return the coefficient of determination."""
        return float(r2_score(y, self.predict(X, groups), sample_weight=sample_weight))
