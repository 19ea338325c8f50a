"""A few numbers for each measure and feature, in one pass that holds one bag at a time."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata
from tqdm import tqdm

from .. import _core
from .._data.arrays import Floats
from .._data.measures import Measures

_LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
# A larger bag gives its deviations and quantiles from a sample, of at least 1,000 points.
_MOST_VALUES_SORTED = 400_000


class Summaries(NamedTuple):
    """Each measure's mean, its total weight, and its row of summaries as ranks from 0 to 1.

    The summaries of a feature are its mean and deviation, and in a bag also its minimum, five
    quantiles and maximum. Ranks have no units and no heavy tails.
    """

    means: Floats
    totals: Floats
    ranks: Floats


def summarise(X: Measures, verbose: bool = False) -> Summaries:
    d = X.n_features
    if (X.sizes == 1).all():
        means, totals, variances = _components(X._core)
        table = np.hstack([means, np.sqrt(variances)] if variances.any() else [means])
    else:
        table, totals = np.empty((len(X), 9 * d)), np.empty(len(X))
        for i in tqdm(range(len(X)), "Summaries", leave=False, disable=not verbose):
            points, weights, variances = _components(X._core.subset(np.array([i])))
            table[i], totals[i] = _of_bag(points, weights, variances).ravel(), weights.sum()
    return Summaries(table[:, :d].copy(), totals, ranked(table))


def ranked(table: Floats) -> Floats:
    """Each column as ranks from 0 to 1. Gaps stay gaps."""
    gaps = np.isnan(table)
    ranks = rankdata(np.where(gaps, np.inf, table), axis=0) - 0.5
    return np.where(gaps, np.nan, ranks / np.maximum((~gaps).sum(axis=0), 1))


def _components(measures: _core.Measures) -> tuple[Any, Floats, Floats]:
    """The means (k, d), the weights (k,), and the variances as a view of shape (k, d)."""
    means, _, atoms, weights, kind, spreads, *_ = measures.loaded().components()
    means = means[atoms] if len(atoms) else means
    k, d = means.shape
    if kind == _core.Covariance.full:
        spreads = spreads.reshape(-1, d, d).diagonal(axis1=1, axis2=2)
    spreads = spreads.reshape(-1, 1 if kind == _core.Covariance.spherical else d)
    variances = np.broadcast_to(spreads if len(spreads) else 0.0, (k, d))
    return means, weights if len(weights) else np.ones(k), variances


def _of_bag(points: Any, weights: Floats, variances: Floats) -> Floats:
    if not weights.all():
        points, variances, weights = (part[weights > 0] for part in (points, variances, weights))
    mean = np.einsum("i,ij->j", weights / weights.sum(), points)
    low, high = points.min(axis=0), points.max(axis=0)
    if len(points) > (most := max(1000, _MOST_VALUES_SORTED // len(mean))):
        drawn = np.random.default_rng(0).choice(len(points), most, p=weights / weights.sum())
        points, variances, weights = points[drawn], variances[drawn], np.ones(len(drawn))
    shares = weights / weights.sum()
    deviation = np.sqrt(shares @ ((points - mean) ** 2 + variances))
    # A quantile is the first point at which the cumulative share reaches its level.
    levels = _LEVELS - 1e-12
    if (weights == weights[0]).all():
        quantiles = np.sort(points, axis=0)[(levels * len(points)).astype(int)]
    else:
        order = points.argsort(axis=0)
        places = (shares[order].cumsum(axis=0) < levels[:, None, None]).sum(axis=1)
        quantiles = np.take_along_axis(points, np.take_along_axis(order, places, 0), 0)
    return np.vstack([mean, deviation, low, quantiles, high])
