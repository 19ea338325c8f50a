"""Choosing the features that the model puts on a log scale, asinh(x / scale)."""

from __future__ import annotations

import numpy as np

from .._data.measures import Measures
from .._readers.columns import ArrayColumn, Numbers
from .._readers.table import Table

HEAVY_TAIL = 10  # interquartile ranges from the median to the 99% quantile; 1.7 for a Gaussian
_MOST_VALUES = 20_000_000  # beyond so many, evenly spaced measures stand for all


def choose_log_scales(X: Measures, patterns: list[str]) -> dict[str, float]:
    """For the features that `patterns` name, or without any for the heavy-tailed ones."""
    step = 1 + int(X.sizes.sum()) * X.n_features // _MOST_VALUES
    columns = dict(zip(X.feature_names or (), X[::step]._core.components()[0].T, strict=True))
    if patterns:
        table = Table({name: ArrayColumn(values) for name, values in columns.items()}, ())
        names = table.select(patterns, "--log names features")
    else:
        names = [name for name, values in columns.items() if _is_heavy_tailed(values)]
    return {name: _scale(columns[name]) for name in names}


def _is_heavy_tailed(values: Numbers) -> bool:
    known = values[~np.isnan(values)]
    if len(known) < 100:
        return False
    lowest, low, median, high, top = np.quantile(known, [0.01, 0.25, 0.5, 0.75, 0.99])
    spans_a_decade = lowest >= 0 and top > 10 * median
    return bool(spans_a_decade and 0 < HEAVY_TAIL * (high - low) < top - median)


def _scale(values: Numbers) -> float:
    magnitudes = np.abs(values[np.abs(values) > 0])
    return float(np.quantile(magnitudes, 0.1)) if len(magnitudes) else 1.0
