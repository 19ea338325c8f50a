"""The simpler predictors that stand beside a model, in the same folds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, IsolationForest

from .._data.arrays import Floats
from .._data.constructors import from_columns
from .._data.measures import Measures
from .summaries import Summaries, ranked

# No tree sees more rows than this, which keeps the baseline quick beside the model.
_MOST_ROWS_A_TREE = 20_000
_MOST_CATEGORIES = 50


def baselines(
    task: str, model: Any, X: Measures, summaries: Summaries, seed: int
) -> Iterator[tuple[str, Any, Any]]:
    """Each baseline that applies, with its estimator and its data."""
    is_bags = (X.sizes > 1).any()
    if summaries.ranks.shape[1] > X.n_features:
        yield "means", model, _collapsed(X, summaries)
    forests = [("trees", summaries.ranks, 100, 1)]
    # With few columns, leaves of one row would learn only noise.
    leaf = max(2, int(len(X) ** 0.5 / 2))
    if is_bags:
        sizes = (
            np.column_stack([X.sizes, summaries.totals]) if X.pool == "sum" else X.sizes[:, None]
        )
        forests.append(("size alone", ranked(sizes.astype(np.float64)), 20, leaf))
    if X.covariates is not None:
        forests.append(("covariates alone", _covariate_table(X.covariates), 50, leaf))
    for name, table, count, least in forests:
        yield name, _forest(task, model, table, count, least).set_params(random_state=seed), table


def constant(task: str) -> Any:
    """The commonest class, the median, or no preference."""
    if task == "classification":
        return DummyClassifier()
    return DummyRegressor(strategy="median" if task == "regression" else "constant", constant=0.0)


def setting(model: Any, name: str) -> Any:
    """A parameter of the model, or of the last estimator inside it that has one so named."""
    found = [value for key, value in model.get_params().items() if key.split("__")[-1] == name]
    return found[-1] if found else None


def _collapsed(X: Measures, summaries: Summaries) -> Measures:
    """Each measure shrunk onto its mean, yet still of its kind.

    Plain points would get another kernel and another C. So a Gaussian keeps a negligible error,
    and a bag becomes its mean twice over.
    """
    named: dict[str, Any] = {"feature_names": X.feature_names, "pool": X.pool}
    if (X.sizes == 1).all():
        extents = np.fmax.reduce(summaries.means) - np.fmin.reduce(summaries.means)
        errors = [np.full(len(X), 1e-12 * extent) for extent in np.nan_to_num(extents)]
        return from_columns(list(summaries.means.T), std=errors, **named)
    codes = np.repeat(np.arange(len(X)), 2)
    weight = summaries.totals[codes] / 2 if X.pool == "sum" else None
    return from_columns(list(summaries.means[codes].T), codes=codes, weight=weight, **named)


def _covariate_table(covariates: Any) -> Floats:
    columns = []
    for values in covariates.values():
        if values.dtype != object:
            columns.append(ranked(values[:, None]))
            continue
        _, codes, counts = np.unique(values.astype(str), return_inverse=True, return_counts=True)
        columns.append(codes[:, None] == np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])
    return np.hstack(columns).astype(np.float64)


class _Isolation(IsolationForest):
    """Takes its threshold from held-out rows, since trees find the rows they saw more normal."""

    def fit(self, X: Floats, y: None = None) -> _Isolation:
        super().fit(X)
        if len(X) >= 6:
            forest, folds = IsolationForest(**self.get_params()), np.arange(len(X)) % 3
            scores = [forest.fit(X[folds != f]).score_samples(X[folds == f]) for f in range(3)]
            self.offset_ = np.quantile(np.concatenate(scores), self.contamination) - 1e-9
        return self


def _forest(task: str, model: Any, table: Floats, count: int, leaf: int) -> Any:
    n, width = table.shape
    if task == "anomalies":
        return _Isolation(n_estimators=count, contamination=min(setting(model, "nu") or 0.1, 0.5))
    if task == "classification":
        forest = ExtraTreesClassifier(count, class_weight=setting(model, "class_weight"))
    else:
        forest = ExtraTreesRegressor(count, max_features=min(width, max(30, int(width**0.5))))
    if n > _MOST_ROWS_A_TREE:
        forest.set_params(bootstrap=True, max_samples=_MOST_ROWS_A_TREE / n)
    threads = (setting(model, "n_jobs") or -1) if n > 500 else 1
    return forest.set_params(min_samples_leaf=max(leaf, min(n // 2000, 3)), n_jobs=threads)
