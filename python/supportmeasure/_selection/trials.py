"""Running and scoring a search's candidates through the core's cross-validation."""

from __future__ import annotations

import copy
import time
import warnings
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from .. import _core
from .._calls.options import number, running
from .._data.arrays import Floats
from .._data.labels import as_column, as_weights
from .._data.measures import as_measures
from .._estimators.classifiers import FlexSVM, with_widths
from .._estimators.machine import Machine
from .._estimators.transfer import Transfer
from .held_out import HeldOut

Params = dict[str, Any]

# Each has 1 in the middle, so the middle candidate of their product is the estimator itself.
_FACTORS = {"gamma": (0.25, 1, 4), "level2_gamma": (0.25, 1, 4), "C": (0.1, 1, 10)}
_WIDTHS = ("std", "var", "cov")


def shares_grams(estimator: Any, grid: list[Params] | None, fit_params: Params) -> bool:
    if isinstance(estimator, Transfer):
        return False
    if isinstance(estimator, FlexSVM) and grid and not fit_params.keys() & _WIDTHS:
        return False  # its widths, and so its Gram, depend on the fold
    kernels = [getattr(estimator, "kernel", None), *(params.get("kernel") for params in grid or [])]
    return isinstance(estimator, Machine) and "precomputed" not in kernels


class Trials:
    def __init__(
        self, estimator: Any, X: Any, y: Any, folds: list[Any], scoring: Any, fit_params: Params
    ) -> None:
        more = dict(fit_params)
        self.estimator = estimator
        self.X, self.measures = X, as_measures(X)
        # Widths given to fit are for training; predictions are on the plain points.
        self.widths = {name: more.pop(name) for name in _WIDTHS if name in more}
        if self.widths:
            self.measures = as_measures(with_widths(X, **self.widths))
        if unknown := more.keys() - {"sample_weight", "qid"}:
            raise ValueError(f"folds cannot split {min(unknown)}; give one value of y a measure")
        self.y = None if y is None else as_column(y, "y")
        self.weights = as_weights(more.pop("sample_weight", None), len(self.measures))
        self.targets, self.classes = estimator._targets(self.y, self.weights, **more)
        self.qid = None if more.get("qid") is None else np.asarray(more["qid"])
        rows = np.arange(len(self.measures))
        self.folds = [(rows[train], rows[test]) for train, test in folds]
        self.scoring = scoring
        self.scorer = check_scoring(estimator, scoring)
        self.parts: dict[tuple[int, int], Any] = {}

    def run(
        self,
        grid: list[Params] | None,
        with_train: bool,
        error_score: Any,
        n_jobs: int | None,
        verbose: bool,
    ) -> Params:
        """Return ``cv_results_``."""
        factors = self._default_grid() if grid is None else [{}] * len(grid)
        given = [{}] * len(factors) if grid is None else grid
        candidates = [clone(self.estimator).set_params(**params) for params in given]
        options = [self._options(*pair) for pair in zip(candidates, factors, strict=True)]
        shape = len(candidates), len(self.folds)
        failed = number("error_score", error_score, unset="raise")
        table: dict[str, Floats] = defaultdict(lambda: np.full(shape, failed or 0.0))
        in_use: dict[str, Floats] = {name: np.full(shape, np.nan) for name in factors[0]}

        errors: list[str] = []

        def report(
            c: int, f: int, model: _core.Model | None, decisions: Floats, seconds: float, error: str
        ) -> None:
            if model is None and failed is None:
                raise ValueError(error)
            if model is None:
                return errors.append(error)
            start = time.perf_counter()
            fitted = copy.copy(candidates[c])
            fitted._finish(model, self.measures, self.classes)
            if not self.widths:
                fitted = HeldOut(fitted, self._part(f, 1), decisions)
            for side, word in [(1, "test"), (0, "train")][: 1 + with_train]:
                for metric, score in self._scores(fitted, f, side).items():
                    table[f"{word}_{metric}"][c, f] = score
            table["fit_time"][c, f] = seconds
            table["score_time"][c, f] = time.perf_counter() - start
            for name, values in in_use.items():
                values[c, f] = getattr(fitted, f"{name}_")

        with running(n_jobs or self.estimator.n_jobs, verbose or self.estimator.verbose) as run:
            _core.cross_validate(
                self.measures._core, self.targets, options, self.folds, report, run
            )
        if len(errors) == shape[0] * shape[1]:
            raise ValueError(f"all {len(errors)} fits failed: {errors[0]}")
        if errors:
            message = f"{len(errors)} fits failed, and score {failed}. The first: {errors[0]}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        if grid is None:
            grid = [
                {k: float(np.nanmedian(v[c])) for k, v in in_use.items()} for c in range(shape[0])
            ]
        return _results(grid, table)

    def _default_grid(self) -> list[Params]:
        """Factors on those parameters that play a part."""
        params = self.estimator.get_params()
        options = self.estimator._options(self.measures, self.classes)
        plays = {
            "gamma": params["kernel"] in ("rbf", "poly", "laplacian"),
            "level2_gamma": _core.level2_for(self.measures._core, options.kernel).name != "linear",
            "C": "C" in params and not (is_classifier(self.estimator) and params["nu"]),
        }
        axes = {name: factors for name, factors in _FACTORS.items() if plays[name]}
        return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]

    def _options(self, candidate: Any, factors: Params) -> _core.TrainOptions:
        options = candidate._options(self.measures, self.classes)
        for name, factor in factors.items():
            setattr(options.machine if name == "C" else options.kernel, f"{name}_factor", factor)
        return options

    def _part(self, f: int, side: int) -> Any:
        if (f, side) not in self.parts:
            self.parts[f, side] = _safe_indexing(self.X, self.folds[f][side])
        return self.parts[f, side]

    def _scores(self, fitted: Any, f: int, side: int) -> dict[str, float]:
        X, rows = self._part(f, side), self.folds[f][side]
        y = None if self.y is None else self.y[rows]
        more = {}
        # As GridSearchCV does, in the versions that weight their scores.
        if self.weights is not None and getattr(self.scorer, "_accept_sample_weight", bool)():
            more["sample_weight"] = self.weights[rows]
        if self.qid is not None and self.scoring is None:
            return {"score": fitted.score(X, y, self.qid[rows])}
        if self.scoring in (None, "accuracy") and is_classifier(fitted):
            # scikit-learn's checks of the labels would take longer than the training.
            right = fitted.predict(X) == y
            return {"score": float(np.average(right, weights=more.get("sample_weight")))}
        score = self.scorer(fitted, X, y, **more)
        return score if isinstance(score, dict) else {"score": score}


def _results(grid: list[Params], table: dict[str, Floats]) -> Params:
    results: Params = {"params": grid}
    for name in sorted({name for params in grid for name in params}):
        given = [params.get(name) for params in grid]
        numeric = all(isinstance(value, int | float | np.number) for value in given)
        column = np.array(given) if numeric else np.fromiter(given, dtype=object)
        results[f"param_{name}"] = np.ma.masked_array(column, [name not in p for p in grid])
    for name, values in table.items():
        if not name.endswith("_time"):
            results |= {f"split{f}_{name}": column for f, column in enumerate(values.T)}
        means = results[f"mean_{name}"] = values.mean(axis=1)
        results[f"std_{name}"] = values.std(axis=1)
        if name.startswith("test_"):
            losses = np.where(np.isnan(means), np.inf, -means)
            results[f"rank_{name}"] = (np.searchsorted(np.sort(losses), losses) + 1).astype(
                np.int32
            )
    return results
