"""The cross-validated score, beside its baselines."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from tqdm import tqdm

from .._data.measures import Measures
from .folds import Fold
from .recipe import Labels, Recipe


def cross_validate(
    recipe: Recipe,
    measures: Measures,
    y: Labels,
    groups: Labels,
    folds: list[Fold],
    baseline: str | None,
) -> dict[str, dict[str, str]]:
    """Each model's figures over all held-out measures; `baseline` names the SVM on the means."""
    means = measures.means()
    predictions = defaultdict(list)
    for train, test in tqdm(folds, "cross-validation", unit="fold", leave=False, disable=None):
        y_train, train_groups = (None if part is None else part[train] for part in (y, groups))
        model = recipe.fit(measures[train], y_train, train_groups)
        predictions["support measure machine"].append(model.predict(measures[test]))
        if baseline:
            model = recipe.fit_baseline(means[train], y_train)
            predictions[baseline].append(model.predict(means[test]))
        if y_train is not None:
            name = "the median" if recipe.task == "regression" else "the commonest class"
            predictions[f"always {name}"].append(recipe.fit_constant(y_train).predict(means[test]))
    truth = None if y is None else y[np.concatenate([test for _, test in folds])]
    return {
        name: _figures(recipe.task, truth, np.concatenate(parts))
        for name, parts in predictions.items()
    }


def _figures(task: str, truth: Labels, predicted: NDArray[Any]) -> dict[str, str]:
    if truth is None:
        return {"held-out data flagged": f"{np.mean(predicted == -1):.1%}"}
    if task == "regression":
        misses = predicted - truth
        return {
            "mean absolute error": f"{np.mean(np.abs(misses)):.4g}",
            "R^2": f"{1 - np.mean(misses**2) / np.var(truth):.3f}",
        }
    hits = predicted == truth
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    recalls = [hits[truth == label].mean() for label in np.unique(truth)]
    return {
        "accuracy": f"{hits.mean():.1%}",
        "95% interval": f"{low:.1%} to {high:.1%}",
        "balanced accuracy": f"{np.mean(recalls):.1%}",
    }
