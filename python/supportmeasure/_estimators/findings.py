"""Populations, as users read them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Floats, Integers
from .._data.labels import as_values, encode

_BINS = 4
_MOST_NAMED = 3
_LEAST_DEPARTURE = 0.1


@dataclass(frozen=True, eq=False)
class Population:
    """Similar points, whose share of a measure differs between the classes.

    Attributes
    ----------
    text : str
        What sets it apart, and where it is common.
    centre : ndarray of shape (d,)
        The points' mean, in the data's units.
    shares : dict
        For each class, their mean share of a measure.
    features : ndarray of shape (d,)
        The features' indices, the most distinctive first.
    departures : ndarray of shape (d,)
        How many standard deviations the points' mean is from that of all points.
    """

    text: str
    centre: Floats = field(repr=False)
    shares: dict[Any, float] = field(repr=False)
    features: Integers = field(repr=False)
    departures: Floats = field(repr=False)


def classes_of(y: Any, task: _core.Task) -> tuple[list[Any], Integers]:
    """The classes, and each measure's place among them. Many values are cut at their quartiles."""
    labels, codes = encode(y if task == _core.Task.classification else as_values(y), "y")
    if task == _core.Task.classification or len(labels) <= _BINS:
        return labels.tolist(), codes
    cuts = np.quantile(codes, np.arange(1, _BINS) / _BINS, method="lower") + 1
    edges = np.unique([0, *np.minimum(cuts, len(labels) - 1), len(labels)])
    ends = [labels[[first, end - 1]] for first, end in pairwise(edges)]
    # As many digits as tell the bins apart.
    digits = next(n for n in range(3, 18) if len({rounded(a, n) for a, _ in ends}) == len(ends))
    names = [" to ".join(dict.fromkeys(rounded(end, digits) for end in pair)) for pair in ends]
    return names, np.searchsorted(edges, codes, side="right") - 1


def population(
    found: _core.Population, labels: Sequence[Any], names: Sequence[str] | None
) -> Population:
    departures, shares = np.array(found.departures), dict(zip(labels, found.shares, strict=True))
    named = found.features[:_MOST_NAMED]
    least = max(np.abs(departures[named]).max() / 4, _LEAST_DEPARTURE)
    marks = ", ".join(
        f"{'high' if departures[k] > 0 else 'low'} {names[k] if names else f'feature {k}'}"
        for k in named
        if abs(departures[k]) >= least
    )
    marks = marks or "near the average"
    rarest, *_, commonest = sorted(shares, key=shares.__getitem__)
    most, fewest = (rounded(100 * shares[label], 2) for label in (commonest, rarest))
    text = f"{marks}: {most}% of the points in “{commonest}”, {fewest}% in “{rarest}”"
    return Population(text, np.array(found.centre), shares, np.array(found.features), departures)


def rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, with an exponent only where it is far from 1."""
    value = float(f"{value:.{digits}g}")
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
