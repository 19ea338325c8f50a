"""What `SearchCV` tries when it is given no grid, and when it leaves the untuned model."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from .. import _core
from .._data.arrays import Floats
from .._data.labels import encode_labels
from .._data.measures import as_measures
from .folds import Fold
from .loop import Candidate, is_machine

# Each has 1 in the middle, so the middle candidate of their product is the estimator itself.
_FACTORS = {"gamma": (0.25, 1, 4), "level2_gamma": (0.25, 1, 4), "C": (0.1, 1, 10)}


def default_candidates(estimator: Any, X: Any, y: Any) -> list[Candidate]:
    if not is_machine(estimator):
        raise ValueError(
            "the default grid is for SMM, FlexSVM, SMMRegressor, OneClassSMM and SMMRanker on "
            "measures; give param_grid, or put SearchCV last in the pipeline"
        )
    measures = as_measures(X)
    classes = encode_labels(y)[0] if is_classifier(estimator) else None
    options = estimator._options(measures, classes)
    kernel = _core.kernel_for(measures._core, options.kernel, options.machine)
    learned = kernel.name == "learned"
    linear = _core.level2_for(measures._core, options.kernel) == _core.Level2.linear
    if learned:  # Named, or else a level2_gamma would make "auto" choose the RBF.
        estimator = clone(estimator).set_params(kernel="learned")
    idle = {
        "gamma": learned or not kernel.uses_gamma,
        "level2_gamma": linear and not learned,
        "C": not hasattr(estimator, "C") or (is_classifier(estimator) and estimator.nu),
    }
    axes = {name: factors for name, factors in _FACTORS.items() if not idle[name]}
    return [
        Candidate(estimator, dict(zip(axes, factors, strict=True)))
        for factors in product(*axes.values())
    ]


def clearly_best(scores: Floats, folds: Sequence[Fold], best: int) -> int:
    """The best candidate that beats the untuned one by two standard errors, or else that one.

    Folds overlap, so the variance has Nadeau and Bengio's correction. `scores` has one row a
    fold, and `best` is taken if the untuned model failed.
    """
    untuned = scores.shape[1] // 2
    if np.isnan(scores[:, untuned]).any() and not np.isnan(scores[:, best]).any():
        return best
    if len(folds) < 2:
        return untuned
    gains = scores - scores[:, [untuned]]
    overlap = np.mean([len(fold.test) / len(fold.train) for fold in folds])
    error = np.sqrt((1 / len(folds) + overlap) * gains.var(axis=0, ddof=1))
    clear = np.where(gains.mean(axis=0) > 2 * error, gains.mean(axis=0), 0)
    return int(clear.argmax()) if clear.any() else untuned
