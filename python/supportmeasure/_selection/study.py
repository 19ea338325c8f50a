"""One question put to cross-validation: its task, targets and folds, and how it is scored."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.pipeline import Pipeline

from .._data.arrays import Integers
from .._data.errors import MeasureError
from .._data.labels import as_column, as_values, encode, encode_labels
from .._estimators.ranker import SMMRanker
from . import metrics
from .answers import Answers, calibrated
from .folds import Fold, given_folds, is_count, length, unit_folds

# The loss of an answer that was given no chance at all is that of this probability.
_LEAST_PROBABILITY = 1e-4


def innermost(model: Any) -> Any:
    """The estimator that predicts, inside any pipelines and searches."""
    if isinstance(model, Pipeline):
        return innermost(model.steps[-1][1])
    if hasattr(model, "param_grid"):
        return innermost(getattr(model, "best_estimator_", model.estimator))
    return model


def task_of(model: Any) -> str:
    final = innermost(model)
    kinds = {
        "classification": is_classifier(final),
        "regression": is_regressor(final),
        "anomalies": is_outlier_detector(final),
        "ranking": isinstance(final, SMMRanker),
    }
    if not any(kinds.values()):
        raise ValueError(
            f"model is a {type(final).__name__}, which predicts nothing; give a classifier, a "
            "regressor, a ranker or a one-class model"
        )
    return max(kinds, key=kinds.__getitem__)


class Study:
    """For anomalies, `y` becomes 1 for normal and -1 for anomalous, or None if all are normal."""

    def __init__(
        self, task: str, X: Any, y: Any, groups: Any, units: Integers, cv: Any, seed: int
    ) -> None:
        self.task, self.X, self.groups, self.units, self.seed = task, X, groups, units, seed
        self.cv = cv if is_count(cv) or hasattr(cv, "split") else list(cv)
        self.notes: list[str] = []
        self.classes: Any = None
        self.y: Any = self._marks(y) if task == "anomalies" else self._targets(y)
        self.folds = self.folds_for(self.y)
        if any(np.isin(units[fold.test], units[fold.train]).any() for fold in self.folds):
            self.notes.append(
                "cv puts measures of one group, or equal ones, on both sides of a fold, so these "
                "scores may be too good; a number for cv keeps them together"
            )
        if self.classes is not None:
            codes = np.searchsorted(self.classes, self.y)
            unseen = (np.isin(codes[f.test], codes[f.train], invert=True) for f in self.folds)
            if count := sum(int(rows.sum()) for rows in unseen):
                self.notes.append(
                    f"{count:,} of the measures must count as wrong, because their whole class was "
                    "held out with them; each class needs two measures in different groups"
                )

    def _column(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"y is None, but {self.task} needs one value for each measure")
        column = as_column(y, "y")
        if len(column) != length(self.X):
            raise ValueError(f"y has {len(column)} values for {length(self.X)} measures")
        return column

    def _targets(self, y: Any) -> NDArray[Any]:
        y = self._column(y)
        if self.task == "classification":
            self.classes = encode_labels(y)[0]
        elif not (finite := np.isfinite(y := as_values(y))).all():
            raise MeasureError(int(finite.argmin()), "y is not finite; fill it or leave it out")
        if (y == y[:1]).all():
            raise ValueError("y has only one value, so there is nothing to predict")
        return y

    def _marks(self, y: Any) -> Integers | None:
        if y is None:
            return None
        labels, codes = encode(self._column(y), "y")
        if len(labels) == 1:
            return None
        if labels.tolist() == [-1, 1]:
            return 2 * codes - 1
        counts = np.bincount(codes)
        if len(labels) > 2 or counts[0] == counts[1]:
            raise ValueError("y must be 1 for normal measures and -1 for anomalies, or None")
        self.notes.append(f"the rarer label, {str(labels[counts.argmin()])!r}, is the anomaly")
        return np.where(codes == counts.argmin(), -1, 1)

    def folds_for(self, y: Any) -> list[Fold]:
        """The folds of these targets. A one-class model trains on the normal measures alone."""
        stratified = self.task in ("classification", "anomalies") and y is not None
        if is_count(self.cv):
            folds = unit_folds(self.cv, self.units, y if stratified else None, self.seed)
        else:
            folds = given_folds(self.cv, self.X, y, stratified, groups=self.groups)
            tested = np.sort(np.concatenate([fold.test for fold in folds]))
            if not np.array_equal(tested, np.arange(len(self.units))):
                raise ValueError("cv must test each measure exactly once, as KFold does")
        if self.task == "anomalies" and y is not None:
            return [fold._replace(train=fold.train[y[fold.train] == 1]) for fold in folds]
        return folds

    def chances(self, answers: Answers) -> Any:
        if self.task != "classification" or answers.probabilities is not None:
            return answers.probabilities
        return calibrated(answers.scores, np.searchsorted(self.classes, self.y), self.folds)

    def scores(self, answers: Answers, chances: Any) -> dict[str, metrics.Score]:
        y, units, predicted = self.y, self.units, answers.predictions
        if self.task == "regression":
            mae = metrics.mean_loss(np.abs(predicted - y), units)
            return {"mae": mae, "r2": metrics.r2(predicted, y, units)}
        if self.task == "ranking":
            return {"rank_correlation": metrics.rank_correlation(predicted, y, units)}
        if self.task == "anomalies":
            if y is None:
                return {"flagged": metrics.share(predicted == -1, units)}
            return {
                "flagged": metrics.share(predicted[y == 1] == -1, units[y == 1]),
                "caught": metrics.share(predicted[y == -1] == -1, units[y == -1]),
                "auc": metrics.auc(*self._ranked(answers.scores, y), units),
            }
        codes = np.searchsorted(self.classes, y)
        given = np.maximum(chances[np.arange(len(y)), codes], _LEAST_PROBABILITY)
        return {
            "accuracy": metrics.share(predicted == y, units),
            "balanced_accuracy": metrics.balanced_share(predicted == y, codes, units),
            "auc": metrics.auc(answers.scores, codes, units),
            "log_loss": metrics.mean_loss(-np.log(given), units),
        }

    def merit(self, answers: Answers, y: NDArray[Any]) -> float:
        """The score that permutations are compared by."""
        if self.task == "regression":
            return float(np.abs(answers.predictions - y).mean())
        if self.task == "ranking":
            return metrics.rank_correlation(answers.predictions, y, self.units).value
        return metrics.auc_with_influence(*self._ranked(answers.scores, y))[0]

    def _ranked(self, scores: Any, y: NDArray[Any]) -> tuple[Any, Integers]:
        """A column of scores for each class, and each measure's class."""
        if self.task == "anomalies":
            return np.column_stack([-scores, scores]), (y == -1).astype(np.int64)
        return scores, np.searchsorted(self.classes, y)
