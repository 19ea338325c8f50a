"""Shuffled folds that cope with tiny classes."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


def make_folds(
    n: int, classes: NDArray[Any] | None, groups: NDArray[Any] | None, count: int, seed: int
) -> list[Fold]:
    """At most `count` (train, test) pairs; none if the data is too small.

    A class's only member is in every training set, as no model could predict it otherwise.
    """
    testable = np.arange(n)
    count = min(count, n)
    if classes is not None:
        _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
        count = min(count, sizes.max())
        if groups is None:
            testable = testable[sizes[codes] > 1]
        classes = classes[testable]
    if groups is not None:
        count = min(count, len(np.unique(groups)))
    if count < 2:
        return []
    kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
    splitter = kinds[classes is not None](count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        tests = [testable[test] for _, test in splitter.split(testable, classes, groups)]
    folds = [(np.delete(np.arange(n), test), test) for test in tests if len(test)]
    if classes is not None:
        return [(train, test) for train, test in folds if len(np.unique(codes[train])) > 1]
    return [(train, test) for train, test in folds if len(train) > 1]
