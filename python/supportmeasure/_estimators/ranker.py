"""Preferences between measures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.arrays import Floats, Integers
from .._data.labels import as_values, encode, group_codes
from .base import fill_docs
from .machine import Classes, Machine


@fill_docs
@dataclass(repr=False, eq=False)
class SMMRanker(Machine):
    """Learn a utility of measures from preferences: an SVM on differences, without intercept.

    Parameters
    ----------
    C : float or "scale", default="scale"
        For each pair. ``"scale"`` is 3 with the learned kernel and otherwise that of `SMM`, times
        measures / pairs if that is below 1.
    %(point_kernel)s
    %(level2)s
    %(solver)s
    """

    C: float | str = "scale"

    _task: ClassVar[_core.Task] = _core.Task.ranking

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _targets(
        self, y: Any, weights: Floats | None, groups: Any = None, qid: Any = None
    ) -> tuple[_core.Targets, Classes]:
        if (pairs := _as_pairs(y, qid)) is not None:
            return _core.Targets(weights=weights, pairs=pairs, groups=group_codes(groups)), None
        queries = None if qid is None else encode(qid, "qid")[1]
        return _core.Targets(
            as_values(y), weights, queries=queries, groups=group_codes(groups)
        ), None

    def _decision_function_from(self, decisions: Floats) -> Floats:
        return decisions[:, 0]

    _predict_from = _decision_function_from

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        qid: ArrayLike | None = None,
        *,
        pairs: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> SMMRanker:
        """Train.

        Parameters
        ----------
        X : measures
        y : array-like of shape (n,), or integer array of shape (pairs, 2)
            One grade a measure, higher being better, which cross-validates; or pairs, where
            (i, j) says that ``X[i]`` is preferred to ``X[j]``. Of a large query's pairs of
            grades, at least 8 a measure are drawn.
        qid : array-like of shape (n,), optional
            Only grades of the same query are compared.
        pairs : integer array of shape (pairs, 2), optional
            The same as pairs in `y`.
        sample_weight : array-like of shape (n,), optional
            A pair weighs the product of its measures' weights.
        groups : array-like of shape (n,), optional
            As in `SMM.fit`.
        """
        if pairs is not None and (y is not None or np.shape(pairs)[1:] != (2,)):
            raise ValueError("give either grades y or pairs of shape (pairs, 2)")
        self._fit(X, y if pairs is None else pairs, sample_weight, qid=qid, groups=groups)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each measure's utility."""
        return self._from_decisions(X, self._decision_function_from)

    def predict(self, X: Any) -> Floats:
        """Return each measure's utility."""
        return self.decision_function(X)

    def score(self, X: Any, y: ArrayLike, qid: ArrayLike | None = None) -> float:
        """Return the share of preferences that the utility gets right; a tie counts half.

        `y` and `qid` are as in `fit`.
        """
        utility = self.decision_function(X)
        if (pairs := _as_pairs(y, qid)) is not None:
            return float(np.mean(np.sign(utility[pairs[:, 0]] - utility[pairs[:, 1]]) + 1) / 2)
        grades = as_values(y)
        queries = np.zeros(len(grades)) if qid is None else encode(qid, "qid")[1]
        if not len(grades) == len(queries) == len(utility):
            raise ValueError(f"y and qid need one value for each of the {len(utility)} measures")
        order = np.argsort(queries, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(queries[order])) + 1)
        net, total = np.sum([_net_agreement(grades[m], utility[m]) for m in members], axis=0)
        return float((1 + net / total) / 2) if total else float("nan")


def _as_pairs(y: Any, qid: Any) -> Integers | None:
    pairs = np.asarray(y)
    if pairs.shape[1:] != (2,):
        return None
    if pairs.dtype.kind not in "iu" or qid is not None:
        raise ValueError("pairs must be integer rows (better, worse), and take no qid")
    return pairs


def _net_agreement(grades: Floats, utility: Floats) -> tuple[float, float]:
    """Right less wrong pairs, and all pairs whose grades differ, from Kendall's tau-b."""
    from scipy.stats import kendalltau

    def untied(values: Floats) -> float:
        return float(len(values) ** 2 - (np.unique(values, return_counts=True)[1] ** 2).sum()) / 2

    total, ranked = untied(grades), untied(utility)
    net = kendalltau(grades, utility)[0] * np.sqrt(total * ranked) if total * ranked else 0.0
    return net, total
