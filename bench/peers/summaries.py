"""Forests on a row of numbers for each bag. All take a list of bags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

Bags = Sequence[np.ndarray]
LEVELS = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])


def summaries(bags: Bags) -> np.ndarray:
    """Return each feature's mean, deviation and seven quantiles, from minimum to maximum."""

    def summary(bag: np.ndarray) -> np.ndarray:
        columns = bag.T.copy()
        columns.sort()  # faster than the selections of np.quantile
        quantiles = columns[:, np.rint(LEVELS * (len(bag) - 1)).astype(int)]
        return np.concatenate([columns.mean(axis=1), columns.std(axis=1), quantiles.ravel()])

    return np.array([summary(bag) for bag in bags])


def weighted_summaries(bags: Bags, weights: Bags) -> np.ndarray:
    """Return the same for weighted points."""
    rows = []
    for bag, w in zip(bags, weights, strict=True):
        mean = np.average(bag, axis=0, weights=w)
        deviation = np.sqrt(np.average((bag - mean) ** 2, axis=0, weights=w))
        quantiles = np.quantile(bag, LEVELS, axis=0, weights=w, method="inverted_cdf")
        rows.append(np.concatenate([mean, deviation, quantiles.ravel()]))
    return np.array(rows)


class ClusterShares(TransformerMixin, BaseEstimator):
    """A bag's share in each of 100 k-means clusters of a standardised sample of all points."""

    def fit(self, bags: Bags, y: Any = None) -> "ClusterShares":
        """Cluster about 10,000 points, equally many from each bag that has them."""
        rng, each = np.random.default_rng(0), -(-10_000 // len(bags))
        sample = np.vstack([rng.choice(b, min(each, len(b)), replace=False) for b in bags])
        scale = np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), 1)
        self.mean_ = sample.mean(axis=0)
        sample = (sample - self.mean_) / scale
        k = min(100, len(np.unique(sample, axis=0)))
        centres = KMeans(k, n_init=1, max_iter=20, random_state=0).fit(sample).cluster_centers_
        self.directions_, self.offsets_ = (centres / scale).T, (centres**2).sum(axis=1) / 2
        return self

    def transform(self, bags: Bags) -> np.ndarray:
        """The nearest centre c has the largest x.c - c.c / 2."""
        shares = []
        for bag in bags:
            closeness = (bag - self.mean_) @ self.directions_
            closeness -= self.offsets_
            shares.append(np.bincount(closeness.argmax(axis=1), minlength=len(self.offsets_)))
        return np.array(shares) / [[len(bag)] for bag in bags]


def summary_trees(n_trees: int = 300) -> Pipeline:
    """Return extra trees on `summaries`."""
    trees = ExtraTreesClassifier(n_trees, n_jobs=-1, random_state=0)
    return Pipeline([("rows", FunctionTransformer(summaries)), ("trees", trees)])


def cluster_forest() -> Pipeline:
    """Return a random forest on cluster shares."""
    trees = RandomForestClassifier(300, n_jobs=-1, random_state=0)
    return Pipeline([("rows", ClusterShares()), ("trees", trees)])


def shares_and_quantiles() -> Pipeline:
    """Return 100 extra trees on both."""
    both = make_union(ClusterShares(), FunctionTransformer(summaries))
    return summary_trees(100).set_params(rows=both)
