"""Scores of out-of-fold predictions, with 95% intervals that count each unit once.

A score is close to a sum of one influence a measure. Summing the influences within each unit
gives its variance, however alike the measures of a unit are.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from scipy.stats import rankdata

from .._data.arrays import Floats, Integers

# Each measure is predicted by a model that was trained on the others, so errors are correlated.
# With labels that mean nothing, that raises the variance of an accuracy by up to 1 + 2 / pi,
# and doubles that of a score of the ranking, which every small change of the model reaches.
_OVERLAP, _OVERLAP_OF_RANKS = 1 + 2 / np.pi, 2.0


class Score(NamedTuple):
    value: float
    low: float
    high: float


def share(hits: NDArray[Any], units: Integers) -> Score:
    value = hits.mean()
    return _wilson(value, (hits - value) / len(hits), units, len(np.unique(units)))


def balanced_share(hits: NDArray[Any], codes: Integers, units: Integers) -> Score:
    """The mean over classes of the share of hits."""
    counts = np.bincount(codes)
    recalls = np.bincount(codes, hits) / counts
    influence = (hits - recalls[codes]) / counts[codes] / len(counts)
    return _wilson(recalls.mean(), influence, units, _balanced_count(codes, units))


def auc(scores: Floats, codes: Integers, units: Integers) -> Score:
    if not np.ptp(scores, axis=0).any():
        return Score(0.5, 0.5, 0.5)
    value, influence = auc_with_influence(scores, codes)
    return _wilson(value, influence, units, _balanced_count(codes, units), _OVERLAP_OF_RANKS)


def auc_with_influence(scores: Floats, codes: Integers) -> tuple[float, Floats]:
    """The mean AUC of each class against the rest, and DeLong's influences on it."""
    judged = [1] if scores.shape[1] == 2 else range(scores.shape[1])
    total, influence = 0.0, np.zeros(len(codes))
    for c in judged:
        inside = codes == c
        own, rest = scores[inside, c], scores[~inside, c]
        beaten, beating = _share_below(rest, own), 1 - _share_below(own, rest)
        total += beaten.mean()
        influence[inside] += (beaten - beaten.mean()) / len(own)
        influence[~inside] += (beating - beaten.mean()) / len(rest)
    return total / len(judged), influence / len(judged)


def mean_loss(losses: Floats, units: Integers) -> Score:
    value = losses.mean()
    return _positive(value, (losses - value) / len(losses), units)


def r2(predicted: Floats, y: Floats, units: Integers) -> Score:
    """1 - sum (y - predicted)^2 / sum (y - mean y)^2."""
    misses, spreads = (y - predicted) ** 2, (y - y.mean()) ** 2
    ratio = misses.sum() / spreads.sum()
    left = _positive(ratio, (misses - ratio * spreads) / spreads.sum(), units)
    return Score(1 - left.value, 1 - left.high, 1 - left.low)


def rank_correlation(predicted: Floats, y: Floats, units: Integers) -> Score:
    """Spearman's; 0 for a constant prediction."""
    a, b = (rankdata(values) - (len(y) + 1) / 2 for values in (predicted, y))
    a, b = a / (a.std() or 1), b / b.std()
    value = (a * b).mean()
    influence = (a * b - value * (a**2 + b**2) / 2) / len(y)
    halved = _wilson(
        (1 + value) / 2, influence / 2, units, len(np.unique(units)), _OVERLAP_OF_RANKS
    )
    return Score(*(2 * bound - 1 for bound in halved))


def _share_below(others: Floats, values: Floats) -> Floats:
    """For each value the share of `others` below it, a tie counting half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return below / (2 * len(others))


def _balanced_count(codes: Integers, units: Integers) -> float:
    """How many units in equal classes would tell as much as these."""
    counts = np.bincount(np.unique(codes * (units.max() + 1) + units) // (units.max() + 1))
    return min(len(counts) ** 2 / (1 / counts).sum(), len(np.unique(units)))


def _spread(influence: Floats, units: Integers) -> tuple[float, float]:
    """The variance of the score, and Student's factor for 95%."""
    count = max(len(np.unique(units)), 2)
    variance = (np.bincount(units, influence) ** 2).sum() * count / (count - 1)
    return variance, stdtrit(count - 1, 0.975)


def _wilson(
    value: float, influence: Floats, units: Integers, count: float, overlap: float = _OVERLAP
) -> Score:
    """Wilson's interval for as many independent trials as give this variance.

    A perfect score has no variance to go by, and then each of `count` units is one trial.
    """
    variance, t = _spread(influence, units)
    most = count * len(units) / len(np.unique(units))
    trials = min(value * (1 - value) / variance, most) if variance > 1e-20 else count
    k = overlap * t**2 / max(trials, 1)
    centre, half = value + k / 2, np.sqrt(max(k * value * (1 - value), 0) + k**2 / 4)
    low, high = np.clip([(centre - half) / (1 + k), (centre + half) / (1 + k)], 0, 1)
    return Score(float(value), float(min(low, value)), float(max(high, value)))


def _positive(value: float, influence: Floats, units: Integers) -> Score:
    """An interval that is symmetric in the logarithm."""
    variance, t = _spread(influence, units)
    factor = np.exp(t * np.sqrt(_OVERLAP * variance) / value) if value > 0 else 1.0
    return Score(float(value), float(value / factor), float(value * factor))
