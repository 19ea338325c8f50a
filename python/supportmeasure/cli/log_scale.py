"""A log scale for features that span orders of magnitude.

asinh(x / scale) is log(2x / scale) well above the scale and linear near 0, so zeros and negative
values, in new data too, stay valid.
"""

from __future__ import annotations

import numpy as np

from .table import Numbers

HEAVY_TAIL = 10  # interquartile ranges from the median to the 99% quantile; 1.7 for a Gaussian


def is_heavy_tailed(values: Numbers) -> bool:
    known = values[~np.isnan(values)]
    if len(known) < 100:
        return False
    lowest, low, median, high, top = np.quantile(known, [0.01, 0.25, 0.5, 0.75, 0.99])
    spans_a_decade = lowest >= 0 and top > 10 * median
    return bool(spans_a_decade and 0 < HEAVY_TAIL * (high - low) < top - median)


def choose_scale(values: Numbers) -> float:
    magnitudes = np.abs(values[np.abs(values) > 0])
    return float(np.quantile(magnitudes, 0.1)) if len(magnitudes) else 1.0


def to_log_scale(
    values: Numbers, errors: Numbers | None, scale: float
) -> tuple[Numbers, Numbers | None]:
    """An error becomes half the width of the image of value +- error."""
    if errors is not None:
        width = np.arcsinh((values + errors) / scale) - np.arcsinh((values - errors) / scale)
        errors = np.where(width > 0, width / 2, 0.0)
    return np.arcsinh(values / scale), errors
