"""The one cross-validation loop: each candidate is fitted in each fold, and then assessed."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from .. import _core
from .._calls.options import running
from .._data.arrays import Floats, Integers
from .._data.errors import MeasureError
from .._data.labels import as_column, as_values, as_weights, encode
from .._data.measures import as_measures
from .._estimators.classifiers import FlexSVM, with_widths
from .._estimators.machine import Machine
from .._estimators.one_class import OneClassSMM
from .._estimators.transfer import Transfer
from .folds import Fold, length
from .held_out import with_decisions, with_groups

Params = dict[str, Any]
WIDTHS = frozenset(["std", "var", "cov"])


class Candidate(NamedTuple):
    """An unfitted estimator, and factors on the values that it derives from the data."""

    estimator: Any
    factors: Mapping[str, float] = {}


class Outcome(NamedTuple):
    """What `assess` made of one fit, or why the fit failed."""

    value: Any = None
    seconds: float = 0.0
    error: Exception | None = None


def is_machine(estimator: Any) -> bool:
    """Whether the core can cross-validate it."""
    alone = isinstance(estimator, Machine) and not isinstance(estimator, Transfer)
    return alone and estimator.kernel != "precomputed"


def takes_widths_from_fold(estimator: Any, fit_params: Params) -> bool:
    return isinstance(estimator, FlexSVM) and not fit_params.keys() & WIDTHS


def group_params(estimator: Any, groups: Any) -> Params:
    """The argument by which `fit` takes groups, if it does."""
    if groups is None or getattr(estimator, "group_column", None) is not None:
        return {}
    if get_config()["enable_metadata_routing"]:
        takes = get_routing_for_object(estimator).consumes("fit", ["groups"])
    elif isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return {f"{name}__{key}": groups for key in group_params(last, groups)}
    else:
        takes = has_fit_parameter(estimator, "groups")
    return {"groups": groups} if takes else {}


@dataclass
class Loop:
    """Data, and how to run folds on it.

    With `share`, machines go through the core, which computes once whatever does not see the
    labels. Anything else is cloned and fitted. With `tolerant`, a failed fit is an outcome.
    """

    X: Any
    y: Any
    fit_params: Params = field(default_factory=dict)
    share: bool = True
    tolerant: bool = False
    n_jobs: int | None = None
    verbose: bool = False
    title: str = "Search"

    def run(
        self,
        candidates: Sequence[Candidate],
        folds: Sequence[Fold],
        assess: Callable[[Any, Any, Fold], Any],
    ) -> list[list[Outcome]]:
        """One outcome for each candidate and fold, from ``assess(model, X_test, fold)``."""
        if self.share and all(is_machine(candidate.estimator) for candidate in candidates):
            return self._run_shared(candidates, folds, assess)
        pairs = list(product(candidates, folds))
        shown = tqdm(pairs, self.title, unit="fit", leave=False, disable=not self.verbose)
        flat = Parallel(self.n_jobs)(
            delayed(self._fit_clone)(candidate.estimator, fold, assess) for candidate, fold in shown
        )
        return [flat[start : start + len(folds)] for start in range(0, len(flat), len(folds))]

    def view(self, model: Any, rows: Integers, fold: Fold) -> tuple[Any, Any]:
        """The fold's model and the data of `rows`, such that ``model.predict(data)`` works."""
        X = self._rows(model, rows, fold)
        if getattr(model, "group_column", "") is None:
            groups = self.params_of(self.fit_params, rows).get("groups")
            return with_groups(model, X, groups), X
        if isinstance(model, OneClassSMM):
            return with_decisions(model, X, partial(model._decisions, X)), X
        return model, X

    def params_of(self, params: Params, rows: Integers) -> Params:
        """The arguments for `rows`: those with one value a measure are split."""

        def splits(value: Any) -> bool:
            is_array = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
            return is_array and length(value) == length(self.X)

        return {k: _safe_indexing(v, rows) if splits(v) else v for k, v in params.items()}

    def y_of(self, rows: Integers, fold: Fold) -> Any:
        y = self.y if fold.y is None else fold.y
        return None if y is None else _safe_indexing(y, rows)

    def _failure(self, error: Exception) -> Outcome:
        if not self.tolerant:
            raise error
        return Outcome(error=error)

    def fitted(self, estimator: Any, fold: Fold) -> Any:
        """A clone that is trained on the fold's training rows."""
        X, params = (
            self._rows(estimator, fold.train, fold),
            self.params_of(self.fit_params, fold.train),
        )
        try:
            return clone(estimator).fit(X, self.y_of(fold.train, fold), **params)
        except MeasureError as error:
            raise MeasureError(int(fold.train[error.index]), error.cause) from None

    def _rows(self, estimator: Any, rows: Integers, fold: Fold) -> Any:
        X = _safe_indexing(self.X, rows)
        is_kernel = get_tags(estimator).input_tags.pairwise
        return _safe_indexing(X, fold.train, axis=1) if is_kernel else X

    def _fit_clone(self, estimator: Any, fold: Fold, assess: Callable[..., Any]) -> Outcome:
        start = time.perf_counter()
        try:
            model = self.fitted(estimator, fold)
        except Exception as error:
            return self._failure(error)
        seconds = time.perf_counter() - start
        return Outcome(assess(*self.view(model, fold.test, fold), fold), seconds)

    def _run_shared(
        self, candidates: Sequence[Candidate], folds: Sequence[Fold], assess: Callable[..., Any]
    ) -> list[list[Outcome]]:
        more = {name: value for name, value in self.fit_params.items() if value is not None}
        # Widths given to fit are for training; predictions are on the plain points.
        widths = {name: more.pop(name) for name in WIDTHS & more.keys()}
        measures = as_measures(with_widths(self.X, **widths))
        if unknown := more.keys() - {"sample_weight", "qid", "groups"}:
            raise ValueError(f"folds cannot split {min(unknown)}; give one value of y a measure")
        first = candidates[0].estimator
        more = group_params(first, measures.groups) | more
        weights = as_weights(more.pop("sample_weight", None), len(measures))
        y = None if self.y is None else as_column(self.y, "y")
        targets, classes = first._targets(y, weights, **more)
        splits: list[Any] = [
            fold[:2] if fold.y is None else (*fold[:2], _numbers(fold.y, classes)) for fold in folds
        ]
        outcomes = [[Outcome()] * len(folds) for _ in candidates]
        # The core reports a fold's candidates far apart, so their test data is kept between them.
        parts: dict[int, Any] = {}

        def report(c: int, f: int, core: Any, decisions: Floats, seconds: float, why: str) -> None:
            if core is None:
                outcomes[c][f] = self._failure(ValueError(why))
                return
            model = copy.copy(candidates[c].estimator)
            model._finish(core, measures, classes)
            X = parts[f] if f in parts else _safe_indexing(self.X, folds[f].test)
            if len(candidates) > 1:
                parts[f] = X
            model = model if widths else with_decisions(model, X, lambda: decisions)
            outcomes[c][f] = Outcome(assess(model, X, folds[f]), seconds)

        def attempt(chosen: Sequence[int]) -> None:
            """Run candidates together. If one of them is refused, halving finds it."""
            try:
                options = [_options(candidates[c], measures, classes) for c in chosen]
                with running(self.n_jobs or first.n_jobs, self.verbose or first.verbose) as run:
                    _core.cross_validate(
                        measures._core,
                        targets,
                        options,
                        splits,
                        lambda c, *trial: report(chosen[c], *trial),
                        run,
                    )
            except ValueError as error:
                if not self.tolerant or isinstance(error, MeasureError):
                    raise
                if len(chosen) == 1:
                    outcomes[chosen[0]] = [Outcome(error=error)] * len(folds)
                    return
                attempt(chosen[: len(chosen) // 2])
                attempt(chosen[len(chosen) // 2 :])

        attempt(range(len(candidates)))
        return outcomes


def _numbers(y: Any, classes: Any) -> Floats:
    return as_values(y) if classes is None else encode(y, "y")[1].astype(np.float64)


def _options(candidate: Candidate, measures: Any, classes: Any) -> _core.TrainOptions:
    options = candidate.estimator._options(measures, classes)
    for name, factor in candidate.factors.items():
        setattr(options.machine if name == "C" else options.kernel, f"{name}_factor", factor)
    return options
