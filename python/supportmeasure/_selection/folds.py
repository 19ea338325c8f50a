"""Folds that keep together whatever would give the answer away."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import get_tags

from .. import _core
from .._data.arrays import Integers
from .._data.labels import encode
from .._data.measures import Measures, as_measures

# Beyond this many units, chance balances the classes as well as a search does.
_MOST_UNITS_SEARCHED = 1000
# Rows of a table that repeat this often are categories, which new data will repeat too.
_REPEATS_OF_A_CATEGORY = 10


class Fold(NamedTuple):
    """The rows to train and test on. `y`, if given, replaces the targets of all rows."""

    train: Integers
    test: Integers
    y: Any = None


def is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def length(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def measures_in(estimator: Any, X: Any) -> Measures | None:
    """`X` as measures, unless it is a kernel matrix or needs a pipeline to make sense of it."""
    try:
        return None if get_tags(estimator).input_tags.pairwise else as_measures(X)
    except (ValueError, TypeError, MemoryError):
        return None


def units_of(n: int, measures: Measures | None, groups: Any) -> Integers:
    """Number the sets of measures that must share a fold: those of one group, and equal ones."""
    rows = np.arange(n)
    copies = rows if measures is None else _core.copies(measures._core)
    repeated = n > _REPEATS_OF_A_CATEGORY * len(np.unique(copies))
    if measures is not None and repeated and (measures.sizes == 1).all():
        copies = rows
    codes = rows if groups is None else encode(groups, "groups")[1]
    if len(codes) != n:
        raise ValueError(f"groups has {len(codes)} values for {n} measures; give one a measure")
    links = coo_array((np.ones(n, dtype=bool), (codes, n + copies)), shape=(2 * n, 2 * n))
    joined = connected_components(links, directed=False)[1][codes]
    return np.unique(joined, return_inverse=True)[1]


def unit_folds(cv: Any, units: Integers, classes: Any, seed: int) -> list[Fold]:
    """At most `cv` shuffled folds of whole units, with each class spread over them."""
    count = check_cv(cv).n_splits
    first = np.unique(units, return_index=True)[1]
    if len(first) < 2:
        raise ValueError(
            "cross-validation needs measures that differ, in at least 2 groups; "
            "give finer groups, or more data"
        )
    codes = np.zeros_like(units) if classes is None else encode(classes, "y")[1]
    commonest = np.bincount(codes[first]).max()
    count = min(count, commonest if commonest > 1 else len(first))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        if (codes != codes[first][units]).any() and count <= commonest <= _MOST_UNITS_SEARCHED:
            shuffled = np.random.default_rng(seed).permutation(len(first))[units]
            splits = StratifiedGroupKFold(count).split(units, codes, shuffled)
            tested = [units[test] for _, test in splits]
        else:
            kind = StratifiedKFold if classes is not None and commonest > 1 else KFold
            splits = kind(count, shuffle=True, random_state=seed).split(first, codes[first])
            tested = [test for _, test in splits]
    masks = (np.isin(units, chosen) for chosen in tested if len(chosen))
    return [Fold(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def given_folds(cv: Any, X: Any, y: Any, classifier: bool, **params: Any) -> list[Fold]:
    """The folds that scikit-learn makes of `cv`."""
    rows, splitter = np.arange(length(X)), check_cv(cv, y, classifier=classifier)
    folds = [Fold(rows[train], rows[test]) for train, test in splitter.split(X, y, **params)]
    if not folds:
        raise ValueError("cv gives no folds; an iterator of folds can be used only once")
    return folds
