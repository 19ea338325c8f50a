"""Which columns of a table hold a feature's errors, and the deviation that they stand for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

ErrorSpec = str | Sequence[str] | Mapping[str, str | Sequence[str]]


def find_error_columns(
    names: Sequence[str], spec: ErrorSpec | None, fold: Callable[[str], str] = str
) -> dict[str, tuple[str, ...]]:
    """Map each feature that has errors to its one or two columns; `fold` makes names comparable."""
    if spec is None:
        return {}
    if isinstance(spec, Mapping):
        return {feature: _one_or_two(columns) for feature, columns in spec.items()}
    suffixes = _one_or_two(spec)
    forms = [suffixes] if len(suffixes) == 2 else [suffixes, (suffixes[0] + "1", suffixes[0] + "2")]
    exact = {name: name for name in names}
    folded = {fold(name): name for name in names}
    found = {}
    for name in names:
        for form in forms:
            wanted = [f"{name}{suffix}" for suffix in form]
            columns = tuple(filter(None, (exact.get(w) or folded.get(fold(w)) for w in wanted)))
            if len(columns) == len(form):
                found[name] = columns
                break
            if columns:
                raise ValueError(
                    f"column {columns[0]!r} is half of the pair of errors {wanted}; "
                    "add the other, or rename it as a single error"
                )
    return found


def combine_errors(columns: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """One column as it is; for a pair, the mean magnitude of the sides that are given."""
    if len(columns) == 1:
        return columns[0]
    upper, lower = np.abs(columns)
    # fmin and fmax skip NaN, so a side that stands alone is counted twice.
    return (np.fmin(upper, lower) + np.fmax(upper, lower)) / 2


def _one_or_two(entry: str | Sequence[str]) -> tuple[str, ...]:
    parts = (entry,) if isinstance(entry, str) or not isinstance(entry, Sequence) else tuple(entry)
    if len(parts) not in (1, 2) or not all(isinstance(part, str) and part for part in parts):
        raise ValueError(
            f"errors are named by one text or by an (upper, lower) pair, not {entry!r}"
        )
    return parts
