"""Classification."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from .. import _core
from .._calls.options import choice, number
from .._data.arrays import Floats, select_columns
from .._data.constructors import gaussians
from .._data.labels import encode_labels, group_codes
from .._data.measures import Measures
from .base import fill_docs
from .machine import Classes, Machine, flat


def has_probabilities(estimator: Any) -> bool:
    if not estimator.probability:
        raise AttributeError("predict_proba needs probability=True")
    return True


@fill_docs
@dataclass(repr=False, eq=False)
class SMM(ClassifierMixin, Machine):
    """Support Measure Machine: a support vector classifier whose examples are distributions.

    With no arguments it works on raw data; on a plain array it is then a standardised ``SVC()``.
    With numbers and ``standardize=False`` it equals LIBSVM on `gram`. It also takes
    ``kernel="precomputed"``.

    Parameters
    ----------
    C : float or "scale", default="scale"
        ``"scale"`` is 10 / (the mean diagonal of the final kernel), with 1 for 10 on plain points,
        and 3 for single Gaussians under the learned kernel.
    nu : float, optional
        Selects the nu form, in place of `C`.
    class_weight : dict or "balanced", optional
    probability : bool, default=False
        Calibrate `predict_proba` on held-out decisions. `predict` then follows it.
    decision_function_shape, break_ties
        As in ``SVC``.
    %(point_kernel)s
    %(level2)s
    %(solver)s

    Attributes
    ----------
    classes_, support_, n_support_, dual_coef_, intercept_, n_iter_, n_features_in_
        As in ``SVC``. A class without weight is left out.
    kernel_, C_, gamma_, level2_, level2_gamma_, kernel_method_
        The values in use.
    feature_importances_, covariate_names_in_
        With the learned kernel: each feature's share, then each covariate's.
    """

    C: float | str = "scale"
    nu: float | None = None
    _: KW_ONLY
    class_weight: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    probability: bool = False

    _task: ClassVar[_core.Task] = _core.Task.classification

    def _targets(
        self, y: Any, weights: Floats | None, groups: Any = None
    ) -> tuple[_core.Targets, Classes]:
        classes, codes = encode_labels(y)
        return _core.Targets(codes, weights, groups=group_codes(groups)), classes

    def _options(self, data: Measures | Floats, classes: Classes) -> _core.TrainOptions:
        options = super()._options(data, classes)
        self._by_class()
        weights = self.class_weight
        if isinstance(weights, Mapping) and classes is not None:
            labels = classes.tolist()
            # A fold may lack a class, so a stray key is an error only if it may be a misspelling.
            stray = [key for key in weights if key not in labels]
            if stray and not all(label in weights for label in labels):
                raise ValueError(f"class_weight names {stray}, but the classes in y are {labels}")
            options.machine.class_weights = [
                number("class_weight", weights.get(label, 1.0)) for label in labels
            ]
        elif isinstance(weights, str) and weights == "balanced":
            options.machine.balanced = True
        elif weights is not None:
            raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {weights!r}")
        return options

    def _by_class(self) -> bool:
        shapes = {"ovr": True, "ovo": False}
        return choice("decision_function_shape", self.decision_function_shape, shapes)

    def _decision_function_from(self, decisions: Floats) -> Floats:
        if decisions.shape[1] > 1 and self._by_class():
            return self._machine.class_scores_from(decisions)
        return flat(decisions)

    def _predict_from(self, decisions: Floats) -> NDArray[Any]:
        return self._labels(
            self._machine.breaking_ties(self.break_ties).predictions_from(decisions)
        )

    def _labels(self, predictions: Floats) -> NDArray[Any]:
        numbers = self._machine.solution.classes
        order = np.argsort(numbers)
        return self.classes_[order[np.searchsorted(numbers, predictions, sorter=order)]]

    def _predict_proba_from(self, decisions: Floats) -> Floats:
        return self._machine.probabilities_from(decisions)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        gram: Any = None,
    ) -> SMM:
        """Train.

        Parameters
        ----------
        X : measures
            A `Measures`, a list of 2-d arrays (bags), or a 2-d array (points).
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
            Repetitions; 0 removes a row.
        groups : array-like of shape (n,), optional
            Measures that every inner fold keeps together, such as one patient's; by default
            ``X.groups``.
        gram : array of shape (n, n), optional
            This very kernel on `X`, if it is already computed.
        """
        self._fit(X, y, sample_weight, gram, groups=groups)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the decisions: of shape (n,) for two classes, positive for the second."""
        return self._from_decisions(X, self._decision_function_from)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each measure's class."""
        return self._from_decisions(X, self._predict_from)

    @available_if(has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities, of shape (n, classes), in the order of `classes_`."""
        return self._from_decisions(X, self._predict_proba_from)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of `predict_proba`."""
        return np.log(self.predict_proba(X))


@fill_docs
@dataclass(repr=False, eq=False)
class FlexSVM(SMM):
    """Flexible SVM: each training point has a kernel of its own width.

    It is a linear SMM on the points smoothed by Gaussians. Without given widths, a point's
    variance is 4 r / d, for training and new points alike, where r is its mean squared distance
    to the 7 nearest distinct training points.

    Parameters
    ----------
    C, nu, class_weight, probability, decision_function_shape, break_ties
        As in `SMM`.
    %(point_kernel)s
    %(level2)s
    %(solver)s

    Notes
    -----
    Here `normalize` is True by default, and ``level2="auto"`` is linear.
    """

    _: KW_ONLY
    kernel: str = "rbf"
    normalize: bool = True

    def _options(self, data: Measures | Floats, classes: Classes) -> _core.TrainOptions:
        if not isinstance(data, Measures):
            raise ValueError("FlexSVM needs points; for kernel='precomputed' use SMM")
        options = super()._options(data, classes)
        options.kernel.neighbour_widths = data._core.covariance == _core.Covariance.none
        if options.kernel.level2 is None:
            options.kernel.level2 = _core.Level2.linear
        return options

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        std: Any = None,
        var: Any = None,
        cov: Any = None,
    ) -> FlexSVM:
        """Train.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,)
        sample_weight, groups : array-like of shape (n,), optional
        std, var, cov : optional
            The widths in the data's units, as in `gaussians`.
        """
        self._fit(with_widths(X, std, var, cov), y, sample_weight, groups=groups)
        return self

    def _smoothed(self, X: Any, *widths: Any) -> Any:
        return with_widths(select_columns(X, self._names), *widths)

    def decision_function(
        self, X: Any, *, std: Any = None, var: Any = None, cov: Any = None
    ) -> Floats:
        """Return the decisions, on plain points or on points with widths."""
        return super().decision_function(self._smoothed(X, std, var, cov))

    def predict(self, X: Any, *, std: Any = None, var: Any = None, cov: Any = None) -> NDArray[Any]:
        """Return each point's class."""
        return super().predict(self._smoothed(X, std, var, cov))

    @available_if(has_probabilities)
    def predict_proba(self, X: Any, *, std: Any = None, var: Any = None, cov: Any = None) -> Floats:
        """Return the probabilities, of shape (n, classes), in the order of `classes_`."""
        return super().predict_proba(self._smoothed(X, std, var, cov))


def with_widths(X: Any, std: Any = None, var: Any = None, cov: Any = None) -> Any:
    if std is None and var is None and cov is None:
        return X
    if isinstance(X, Measures):
        raise ValueError("std, var and cov go with a plain array X, not with measures")
    return gaussians(X, std=std, var=var, cov=cov)
