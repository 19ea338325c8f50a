"""What the support vector machines share: training, and the fitted attributes of `SVC`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from .. import _core, _kernels
from .._calls.options import (
    flag,
    integer,
    kernel_options,
    method_name,
    number,
    quietly,
    running,
    seed,
    uses_gamma,
)
from .._data.arrays import Floats, Integers, as_matrix, is_frame
from .._data.labels import as_values, as_weights, group_codes
from .._data.measures import Measures, as_measures
from .base import Estimator
from .findings import Population, classes_of, population

Classes = NDArray[Any] | None


def _has_findings(machine: Machine) -> bool:
    """Before `fit`, whether it may come to have them."""
    kernel = machine.kernel_ if machine.__sklearn_is_fitted__() else machine.kernel
    if kernel not in ("auto", "learned") or machine._task == _core.Task.one_class:
        raise AttributeError(
            "feature_importances_ and populations need a model that was trained on labels with "
            "kernel='learned'"
        )
    return True


@dataclass(repr=False, eq=False, kw_only=True)
class Machine(Estimator):
    """A machine with one `_core.Model`.

    A subclass names its `_task`, reads its `_targets`, and has a ``_NAME_from(decisions)`` for
    each method NAME that follows from the decisions, which cross-validation calls too.
    """

    kernel: str = "auto"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    normalize: bool = False
    standardize: bool = True
    level2: str = "auto"
    level2_gamma: float | str = "scale"
    level2_degree: int = 2
    level2_coef0: float = 1.0
    kernel_tol: float = 1e-5
    tol: float = 1e-3
    max_iter: int | None = None
    cache_size: float = 1024
    random_state: Any = None

    _core_type: ClassVar[Any] = _core.Model
    _task: ClassVar[_core.Task]
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _kernel_options(self) -> _core.KernelOptions:
        if self.kernel != "precomputed":
            return kernel_options(vars(self), unset="scale")
        if self.normalize or self.level2 not in ("auto", "linear"):
            raise ValueError(
                "kernel='precomputed' is final, so normalize and a nonlinear level2 cannot apply; "
                "pass them to gram instead"
            )
        return _core.KernelOptions()

    def _fixed_kernel(self) -> dict[str, Any]:
        """The arguments that make `gram` this very kernel. None may be left to the data."""
        params = vars(self)
        used = {
            "gamma": uses_gamma(self.kernel),
            "level2_gamma": self.level2 != "linear",
        }
        names = (_kernels.gram.__kwdefaults__ or {}).keys() - {"n_jobs", "verbose"}
        kernel = {name: params[name] for name in names if used.get(name, True)}
        remedies = ["a kernel on points"] if self.kernel in ("precomputed", "learned") else []
        remedies += [f"a number for {name}" for name in used if kernel.get(name) == "scale"]
        remedies += ['level2="rbf", "poly" or "linear"'] if self.level2 == "auto" else []
        remedies += [f"{name}=False" for name in ("standardize", "calibrate") if params.get(name)]
        if remedies:
            raise ValueError(
                f"training on a finished Gram matrix needs {', '.join(remedies)}; a plain fit on "
                "a sample of the measures shows suitable numbers in gamma_ and level2_gamma_"
            )
        return kernel

    def _options(self, data: Measures | Floats, classes: Classes) -> _core.TrainOptions:
        params = vars(self)
        options = _core.TrainOptions()
        options.kernel = self._kernel_options()
        options.cache_size = number("cache_size", self.cache_size)
        machine = options.machine
        machine.task = self._task
        machine.tol = number("tol", self.tol)
        machine.seed = seed(self.random_state)
        if self.max_iter not in (None, -1):
            machine.max_iter = integer("max_iter", self.max_iter, 2**62)
        for name, unset in (("C", "scale"), ("epsilon", "scale"), ("nu", None)):
            if name in params:
                setattr(machine, name, number(name, params[name], unset=unset))
        for name in ("probability", "break_ties", "calibrate"):
            if name in params:
                setattr(machine, name, flag(name, params[name]))
        return options

    def _targets(
        self, y: Any, weights: Floats | None, groups: Any = None
    ) -> tuple[_core.Targets, Classes]:
        return _core.Targets(as_values(y), weights, groups=group_codes(groups)), None

    def _finish(self, model: Any, X: Measures | Floats, classes: Classes) -> None:
        """Adopt a model that was trained on `X`, with its classes numbered as in `classes`."""
        if not model.solution.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge; raise max_iter or tol, lower C, gamma "
                "or the degree, raise nu, or centre the features",
                ConvergenceWarning,
                stacklevel=4,
            )
        if isinstance(X, Measures):
            self._adopt(model, X.n_features, X.feature_names)
        else:
            self._adopt(model, X.shape[1], None)
        if classes is not None:
            self.classes_ = classes[model.solution.classes.astype(np.intp)]

    @property
    def _machine(self) -> _core.Model:
        return self._fitted

    @property
    def _kernel(self) -> Any:
        if self._machine.method != _core.Method.precomputed:
            return self._machine.kernel
        final = _core.KernelOptions()
        final.level2 = _core.Level2.linear
        return final

    def _fit(self, X: Any, y: Any, sample_weight: Any, gram: Any = None, **more: Any) -> None:
        data: Measures | Floats
        if gram is not None:
            data = self._checked_gram(gram, len(X))
        else:
            data = _kernel_matrix(X) if self.kernel == "precomputed" else as_measures(X)
        if more.get("groups") is None and isinstance(X, Measures):
            more["groups"] = X.groups
        targets, classes = self._targets(y, as_weights(sample_weight, len(data)), **more)
        options = self._options(data, classes)
        with running(self.n_jobs, self.verbose) as run:
            model = _core.train(_unwrap(data), targets, options, run)
            if not isinstance(data, Measures) and gram is not None:
                rows = model.solution.support
                among = data[rows, rows], data[rows[:1], rows] if len(rows) else rows
                whole = isinstance(X, list | tuple) or is_frame(X)
                data = as_measures(X)[rows] if whole else as_measures(X[rows])
                model = model.with_measures(data._core, options.kernel, *among, run)
        self._finish(model, data, classes)

    def _checked_gram(self, gram: Any, n: int) -> Floats:
        self._fixed_kernel()
        matrix = as_matrix(gram, "gram")
        if matrix.shape != (n, n):
            raise ValueError(f"gram has shape {matrix.shape}, but X has {n} measures")
        return matrix

    def _input(self, X: Any) -> Any:
        if self._machine.method == _core.Method.precomputed:
            return _kernel_matrix(X)
        measures = self._new_measures(X)
        if _is_one_table(X) and self._machine.takes_bags and self.level2_ != "linear":
            raise ValueError(
                "X is one 2-d array, but the model was trained on bags; pass [bag] for one bag, "
                "or smm.points(X) for a prediction on each point alone"
            )
        return measures._core

    def _decisions(self, X: Any) -> Floats:
        with running(self.n_jobs, self.verbose) as run:
            return self._machine.decision_function(self._input(X), run)

    def _from_decisions(self, X: Any, step: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Apply `step` to the decisions, which the core hands over in blocks."""
        with running(self.n_jobs, self.verbose) as run:
            parts = self._machine.decision_blocks(self._input(X), step, run)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @property
    def kernel_(self) -> str:
        """The kernel in use: ``"learned"``, one on points, or ``"precomputed"``."""
        precomputed = self._machine.method == _core.Method.precomputed
        return "precomputed" if precomputed else self._kernel.kernel.name

    @property
    def gamma_(self) -> float:
        """The gamma in use, on standardised features."""
        return self._kernel.gamma

    @property
    def covariate_names_in_(self) -> list[str]:
        """The covariates that new measures need."""
        return self._machine.covariate_names

    @property
    def level2_(self) -> str:
        """The level-2 kernel in use."""
        return self._kernel.level2.name

    @property
    def level2_gamma_(self) -> float:
        """The level2_gamma in use."""
        return self._kernel.level2_gamma

    @property
    def support_(self) -> Integers:
        """The rows of the training data that are support measures."""
        return self._fitted.solution.support

    @property
    def n_support_(self) -> Integers:
        """How many of them each class has."""
        return self._fitted.solution.n_support

    @property
    def dual_coef_(self) -> Floats:
        """Their coefficients, laid out as in ``SVC``."""
        return self._fitted.solution.dual_coef

    @property
    def intercept_(self) -> Floats:
        """One for each pair of classes, or one."""
        return self._fitted.solution.intercept

    @property
    def n_iter_(self) -> Any:
        """The solver's steps: for each pair of classes, or one number."""
        steps = self._fitted.solution.iterations
        return steps if self._task == _core.Task.classification else int(steps[0])

    @property
    def C_(self) -> float | None:
        """The C in use; None where nu takes its place."""
        return self._fitted.solution.C or None

    @property
    def kernel_method_(self) -> str:
        """``"double"``, ``"single"``, ``"low-rank"`` or ``"precomputed"``."""
        return method_name(self._machine.method)

    @property
    def scale_(self) -> Floats:
        """What each feature is divided by; 1 for a constant one, which plays no part."""
        self._require_measures("scale_")
        return self._machine.scales

    def _require_measures(self, name: str) -> None:
        if self._machine.method == _core.Method.precomputed:
            raise AttributeError(f"{name} is not available with kernel='precomputed'")

    @property
    def _explained(self) -> _core.Model:
        """The model, for whatever describes its decisions by the measures alone."""
        return self._machine

    @property
    def support_measures_(self) -> Measures:
        """The support measures, in the data's units."""
        self._require_measures("support_measures_")
        if self.kernel_ == "learned":
            raise AttributeError(
                "the learned kernel keeps no measures; take X[support_], or use kernel='rbf'"
            )
        return Measures(self._explained.support_measures, self._names)

    @property
    def support_vectors_(self) -> Floats:
        """Their means."""
        return self.support_measures_.means()

    @property
    def coef_(self) -> Floats:
        """The weight of each feature in the data's units, for a linear kernel and level 2."""
        self._require_measures("coef_")
        kernel = self._kernel
        if not self.kernel_ == self.level2_ == "linear" or kernel.normalize:
            raise AttributeError("coef_ needs kernel='linear', a linear level2 and normalize=False")
        # Steps of one scale from inside the data lose no digits to a distant origin.
        inside = self.support_vectors_[:1].sum(axis=0)
        moved = inside + np.diag(self.scale_)
        values = self._explained.witness(np.vstack([moved, inside]), quietly(self.n_jobs))
        return (values[:-1] - values[-1]).T / self.scale_

    def witness(self, points: ArrayLike) -> Floats:
        """Evaluate the function f whose mean over a measure is its decision.

        Needs a linear level 2. The intercept counts once: it is the rest of f that is summed with
        ``pool="sum"``, and divided by sqrt(K(P, P)) with `normalize`. For a one-class model this
        gives the decision before calibration.

        Parameters
        ----------
        points : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n,), or (n, pairs of classes) for more than two classes
            With the intercept.
        """
        measures = self._new_measures(points)
        if (measures.sizes > 1).any():
            raise ValueError("points must be a 2-d array, one row a point; for bags use explain")
        return flat(self._explained.witness(measures.means(), quietly(self.n_jobs)))

    def explain(self, X: Any) -> list[Floats]:
        """Say how much each point of each measure moves the decision.

        Parameters
        ----------
        X : measures

        Returns
        -------
        list of ndarray of shape (size,), or (size, pairs of classes) for more than two classes
            The derivative of the decision in the point's weight. With ``pool="mean"`` the
            weights are rescaled to sum to 1 again, so the values average 0 over the measure.
            Under the learned kernel the derivative is averaged along the way from the average
            training measure to this one.
        """
        measures = self._new_measures(X)
        with running(self.n_jobs, self.verbose) as run:
            values = flat(self._explained.explain(measures._core, run))
        return np.split(values, np.cumsum(measures.sizes))[:-1]

    @property
    def feature_importances_(self) -> Floats:
        """How much the decisions vary with each feature, then each covariate. They sum to 1."""
        _has_findings(self)
        return _core.feature_importances(self._explained, quietly(self.n_jobs))

    @available_if(_has_findings)
    def populations(self, X: Any, y: ArrayLike) -> list[Population]:
        """Find the sets of similar points whose share of a measure tells its class.

        Needs the learned kernel.

        Parameters
        ----------
        X : measures
            The training measures, or new ones.
        y : array-like of shape (n,)
            Outside classification, its quarters are the classes.

        Returns
        -------
        list of Population
            At most ten, the most telling first. Each has a ``centre`` in the data's units,
            ``shares`` by class, the ``features`` that set it apart, and a ``text``.
        """
        measures = self._new_measures(X)
        labels, codes = classes_of(y, self._task)
        n_groups = len(measures) if measures.groups is None else len(set(measures.groups))
        with running(self.n_jobs, self.verbose) as run:
            found = _core.populations(self._explained, measures._core, codes, n_groups, run)
        return [population(each, labels, self._names) for each in found]

    def risk_deviation_bound(self, X: Any) -> Floats:
        """Bound how far the loss of a measure's decision is from the mean loss over its points.

        The bound is 2 C_f sigma for a loss with Lipschitz constant 1, such as the hinge: C_f is
        that of `witness`, and sigma ** 2 the measure's total variance. Needs a linear level 2 and
        the kernel ``"rbf"`` or ``"linear"``.

        Parameters
        ----------
        X : measures

        Returns
        -------
        ndarray of shape (n,), or (n, pairs of classes) for more than two classes
        """
        measures = self._new_measures(X)._core
        return flat(self._explained.risk_deviation_bound(measures, quietly(self.n_jobs)))


def flat(values: Floats) -> Floats:
    return values[:, 0] if values.shape[1] == 1 else values


def _is_one_table(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and not isinstance(X[0], Measures) and np.ndim(X[0]) == 1
    return len(X.shape if hasattr(X, "shape") else np.asarray(X).shape) == 2


def _unwrap(data: Measures | Floats) -> Any:
    return data._core if isinstance(data, Measures) else data


def _kernel_matrix(X: Any) -> Floats:
    if isinstance(X, Measures):
        raise ValueError("kernel='precomputed' takes a matrix from gram, not measures")
    return as_matrix(X, "X")
