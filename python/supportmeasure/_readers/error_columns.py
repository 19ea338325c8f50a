"""Which columns of a table hold a feature's errors, and the deviation that they stand for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from .columns import Numbers
from .table import Table
from .wording import option

ErrorSpec = str | Sequence[str] | Mapping[str, str | Sequence[str]]

_ENCLOSED = 0.9  # the share of values between their two sides, above which those are bounds


def find_error_columns(
    table: Table, names: Sequence[str], spec: ErrorSpec | None
) -> dict[str, list[str]]:
    """Map each of `names` that has errors to its one or two columns."""
    if spec is None:
        return {}
    if isinstance(spec, Mapping):
        asker = option("std")
        return {
            table.find(str(feature), asker): [table.find(c, asker) for c in _one_or_two(columns)]
            for feature, columns in spec.items()
        }
    patterns = [text if "*" in text else "*" + text for text in _one_or_two(spec)]
    forms = [patterns] if len(patterns) == 2 else [patterns, [patterns[0] + n for n in "12"]]
    found = {}
    for name in names:
        for form in forms:
            wanted = [pattern.replace("*", name) for pattern in form]
            columns = [column for each in wanted for column in table.matches(each)[:1]]
            if len(columns) == len(form):
                found[name] = columns
                break
            if columns:
                raise ValueError(
                    f"column {columns[0]!r} is half of the pair of errors {wanted}; "
                    "add the other, or rename it as a single error"
                )
    return found


def are_bounds(values: Numbers, sides: Sequence[Numbers]) -> bool:
    """Whether a pair holds the ends of an interval, and not the distances to them."""
    if len(sides) != 2:
        return False
    low, high = np.minimum(*sides), np.maximum(*sides)
    known = (low < high) & ~np.isnan(values)
    values, low, high = values[known], low[known], high[known]
    # Errors such as +0.3 and -0.1 always enclose 0, and often a small value too.
    if ((low <= 0) & (high >= 0)).all():
        return False
    return bool(np.mean((low <= values) & (values <= high)) > _ENCLOSED)


def combine_errors(sides: Sequence[Numbers]) -> Numbers:
    """One column as it is; for a pair, the mean magnitude of the sides that are given."""
    if len(sides) == 1:
        return sides[0]
    upper, lower = np.abs(sides)
    # fmin and fmax skip NaN, so a side that stands alone is counted twice.
    return (np.fmin(upper, lower) + np.fmax(upper, lower)) / 2


def _one_or_two(entry: str | Sequence[str]) -> tuple[str, ...]:
    parts = (entry,) if isinstance(entry, str) or not isinstance(entry, Sequence) else tuple(entry)
    if len(parts) not in (1, 2) or not all(isinstance(part, str) and part for part in parts):
        raise ValueError(
            f"errors are named by one text or by an (upper, lower) pair, not {entry!r}"
        )
    return parts
