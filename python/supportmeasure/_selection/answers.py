"""A predictor's answers for each measure, from the fold that held it out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.dummy import DummyClassifier

from .._data.arrays import Floats, Integers
from .folds import Fold
from .loop import Candidate, Loop


class Answers(NamedTuple):
    """Predictions; scores with a column a class, or how unusual each measure is; probabilities."""

    predictions: NDArray[Any]
    scores: Any = None
    probabilities: Any = None


def out_of_fold(
    loop: Loop, task: str, model: Any, classes: Any, rounds: Sequence[Sequence[Fold]]
) -> list[Answers]:
    """The answers of each round of folds. All rounds run together, to share their work."""
    answer = partial(_ANSWERS.get(task, _values), classes=classes)
    folds = [fold for folds in rounds for fold in folds]
    # No classifier trains on one class, and there is only one thing to answer then.
    lone = [classes is not None and len(set(loop.y_of(f.train, f).tolist())) < 2 for f in folds]
    trainable = [fold for fold, alone in zip(folds, lone, strict=True) if not alone]
    outcomes = iter(loop.run([Candidate(model)], trainable, answer)[0] if trainable else [])
    parts = iter(
        answer(DummyClassifier().fit(f.train, loop.y_of(f.train, f)), f.test, f)
        if alone
        else next(outcomes).value
        for f, alone in zip(folds, lone, strict=True)
    )
    return [_joined([next(parts) for _ in folds], folds) for folds in rounds]


def _joined(parts: list[Answers], folds: Sequence[Fold]) -> Answers:
    order = np.argsort(np.concatenate([fold.test for fold in folds]))
    fields: list[Any] = [
        None if any(part is None for part in field) else np.concatenate(field)[order]
        for field in zip(*parts, strict=True)
    ]
    return Answers(*fields)


def _values(model: Any, X: Any, fold: Fold, classes: None) -> Answers:
    return Answers(np.ravel(model.predict(X)))


def _anomalies(model: Any, X: Any, fold: Fold, classes: None) -> Answers:
    return Answers(model.predict(X), -model.decision_function(X))


def _classes(model: Any, X: Any, fold: Fold, classes: NDArray[Any]) -> Answers:
    known = np.searchsorted(classes, model.classes_)

    def widened(values: Floats, absent: float) -> Floats:
        """With a column for each class, even one that this fold's training lacked."""
        table = np.full((len(values), len(classes)), absent)
        table[:, known] = values
        return table

    chances = widened(model.predict_proba(X), 0.0) if hasattr(model, "predict_proba") else None
    if hasattr(model, "decision_function"):
        values = model.decision_function(X)
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        return Answers(model.predict(X), widened(values, values.min() - 1), chances)
    predictions = model.predict(X)
    scores = 1.0 * (predictions[:, None] == classes) if chances is None else chances
    return Answers(predictions, scores, chances)


_ANSWERS: dict[str, Any] = {"classification": _classes, "anomalies": _anomalies}


def calibrated(scores: Floats, codes: Integers, folds: Sequence[Fold]) -> Floats:
    """Probabilities softmax(a scores + b), a >= 0, with a and b fitted on the other folds."""
    n, k = scores.shape
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = scores / (scores.std() or 1)
    chances = np.empty((n, k))
    for fold in folds:
        # As in Platt's scaling, each class gets one imagined case of each label.
        own = codes[fold.train]
        targets = np.eye(k)[own] * np.bincount(own)[own, None] + 1
        targets /= targets.sum(axis=1, keepdims=True)
        bounds = [(0, None), *[(None, None)] * k]
        arguments = scores[fold.train], targets
        fit = minimize(_cross_entropy, np.zeros(k + 1), arguments, jac=True, bounds=bounds).x
        chances[fold.test] = softmax(fit[0] * scores[fold.test] + fit[1:], axis=1)
    return chances


def _cross_entropy(fit: Floats, scores: Floats, targets: Floats) -> tuple[float, Floats]:
    logs = log_softmax(fit[0] * scores + fit[1:], axis=1)
    excess = (np.exp(logs) - targets) / len(scores)
    gradient = np.append((excess * scores).sum(), excess.sum(axis=0))
    return -(targets * logs).sum() / len(scores), gradient
