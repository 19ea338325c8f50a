"""Scoring a search's fits with scikit-learn's scorers, and laying out ``cv_results_``."""

from __future__ import annotations

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring

from .._data.arrays import Integers
from .folds import Fold
from .held_out import HeldOut
from .loop import Loop, Outcome, Params


def is_multiple(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def scorers_of(estimator: Any, scoring: Any) -> Params:
    """Each scorer by the name that it has in ``cv_results_``."""
    checked = check_scoring(estimator, scoring)
    if not is_multiple(scoring):
        return {"score": checked}
    named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    return {name: check_scoring(estimator, scorer) for name, scorer in named.items()}


def takes_weights(scorer: Any) -> bool:
    """As ``GridSearchCV`` decides it without metadata routing."""
    if hasattr(scorer, "_accept_sample_weight"):
        return scorer._accept_sample_weight()
    return "sample_weight" in signature(scorer).parameters


@dataclass
class Assessor:
    """Turns one fit into its row of figures. A score that fails is left out, with a warning."""

    loop: Loop
    scorers: Params
    params: dict[str, Params]
    is_accuracy: bool
    with_train: bool
    in_use: Sequence[str]

    def __call__(self, model: Any, X: Any, fold: Fold) -> dict[str, float]:
        start = time.perf_counter()
        row = self._scores("test", model, X, fold.test, fold)
        row["score_time"] = time.perf_counter() - start
        if self.with_train:
            row |= self._scores("train", *self.loop.view(model, fold.train, fold), fold.train, fold)
        return row | {name: getattr(model, f"{name}_") for name in self.in_use}

    def _scores(self, side: str, model: Any, X: Any, rows: Integers, fold: Fold) -> Params:
        y = self.loop.y_of(rows, fold)
        scores: Params = {}
        for name, scorer in self.scorers.items():
            more = self.loop.params_of(self.params[name], rows)
            try:
                if self.is_accuracy and isinstance(model, HeldOut) and is_classifier(model):
                    # scikit-learn's checks of the labels would take longer than the training.
                    right = model.predict(X) == np.ravel(y)
                    score = np.average(right, weights=more.get("sample_weight"))
                else:
                    score = scorer(model, X, **more) if y is None else scorer(model, X, y, **more)
            except Exception as error:
                if not self.loop.tolerant:
                    raise
                warnings.warn(f"Scoring failed, and gives error_score: {error!r}", stacklevel=2)
            else:
                scores |= score if isinstance(score, dict) else {name: score}
        return {f"{side}_{name}": score for name, score in scores.items()}


def report_failures(outcomes: list[list[Outcome]], error_score: Any) -> None:
    errors = [outcome.error for row in outcomes for outcome in row if outcome.error]
    if len(errors) == len(outcomes) * len(outcomes[0]):
        raise ValueError(f"all {len(errors)} fits failed: {errors[0]}") from errors[0]
    if errors:
        message = f"{len(errors)} fits failed, and score {error_score}. The first: {errors[0]}"
        warnings.warn(message, FitFailedWarning, stacklevel=4)


def table_of(outcomes: list[list[Outcome]], name: str, missing: Any) -> Any:
    """One figure, with a row for each candidate and a column for each fold."""
    rows = [[(outcome.value or {}).get(name, missing) for outcome in row] for row in outcomes]
    return np.array(rows, dtype=np.float64)


def results_of(
    grid: list[Params], outcomes: list[list[Outcome]], assessor: Assessor, error_score: Any
) -> Params:
    results: Params = {"params": grid}
    for name in sorted({name for params in grid for name in params}):
        given = [params.get(name) for params in grid]
        numeric = all(isinstance(value, int | float | np.number) for value in given)
        column = np.array(given) if numeric else np.fromiter(given, dtype=object)
        results[f"param_{name}"] = np.ma.masked_array(column, [name not in p for p in grid])
    # A scorer that returns a dict names its own scores.
    keys = (key for row in outcomes for outcome in row for key in outcome.value or ())
    seen = dict.fromkeys(key.removeprefix("test_") for key in keys if key.startswith("test_"))
    metrics = seen if seen and assessor.scorers.keys() == {"score"} else assessor.scorers
    sides = ["test", "train"][: 1 + assessor.with_train]
    tables = {
        "fit_time": np.array([[outcome.seconds for outcome in row] for row in outcomes]),
        "score_time": table_of(outcomes, "score_time", 0.0),
    }
    for name in (f"{side}_{metric}" for metric in metrics for side in sides):
        tables[name] = table_of(outcomes, name, error_score)
        results |= {f"split{f}_{name}": column for f, column in enumerate(tables[name].T)}
    for name, table in tables.items():
        means = results[f"mean_{name}"] = table.mean(axis=1)
        results[f"std_{name}"] = table.std(axis=1)
        if name.startswith("test_"):
            losses = np.where(np.isnan(means), np.inf, -means)
            ranks = np.searchsorted(np.sort(losses), losses) + 1
            results[f"rank_{name}"] = ranks.astype(np.int32)
    return results
