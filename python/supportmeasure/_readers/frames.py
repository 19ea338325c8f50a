"""Data frames of pandas, Polars and Arrow as measures."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from .._data.constructors import from_columns
from .._data.measures import Measures
from .bag_ids import (
    Indices,
    first_clash,
    first_rows,
    long_runs,
    number_by_appearance,
    number_jointly,
)
from .error_columns import ErrorSpec, combine_errors, find_error_columns

# What the row index of pandas is called after a trip through Parquet or CSV.
_SAVED_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0|")


def from_frame(
    frame: Any,
    *,
    by: str | list[str] | None = None,
    label: str | None = None,
    features: Sequence[str] | None = None,
    std: ErrorSpec | None = None,
    weight: str | None = None,
    pool: str = "mean",
) -> tuple[Measures, NDArray[Any] | None]:
    """Read a table with one row a point as measures.

    Parameters
    ----------
    frame : pandas or Polars data frame, or Arrow table
    by : str or list of str, optional
        The column of bag ids, or several, which make each id a tuple. A bag's rows need not be
        adjacent, and bags come in order of first appearance. Without it each row is a measure of
        its own. Like ``label`` and ``weight``, it may name a level of a pandas index.
    label : str, optional
        The column of classes or targets, with one value for all rows of a bag.
    features : list of str, optional
        By default, every column that has no other role and is no saved row index. All must hold
        numbers.
    std : str, pair of str, or dict, optional
        The standard errors. A suffix such as ``"_err"`` finds ``x_err``, or else the pair
        ``x_err1`` and ``x_err2``; two suffixes name an upper and a lower error; a dict maps a
        feature to a column or a pair of columns. A pair counts as the mean of its two
        magnitudes, and a feature without errors is exact. With ``std`` (``{}`` will do) and
        without ``by``, an empty cell is a missing value, which `Shrinkage` fills.
    weight : str, optional
        The column of each point's weight in its bag.
    pool : {"mean", "sum"}
        Whether the weights in a bag are rescaled to sum to 1.

    Returns
    -------
    measures : Measures
        With ``ids`` and ``feature_names``, so that a model matches new columns by name.
    y : ndarray of shape (n,), or None without ``label``
    """
    keys = [] if by is None else by if isinstance(by, list) else [by]
    roles = [("by", key) for key in keys]
    roles += [
        (role, name) for role, name in (("label", label), ("weight", weight)) if name is not None
    ]
    table = _as_table(frame, roles)
    if weight is not None and not keys:
        raise ValueError("weight is a point's weight in its bag, so it needs by=")
    names, errors = _choose_columns(table, roles, features, std)

    labels = None if label is None else _complete(table, label, "label")
    if keys:
        codes, ids, y = _group([_complete(table, key, "bag id") for key in keys], labels)
    else:
        codes, ids = None, None
        y = None if labels is None else _names(labels, "label", np.arange(len(labels)))

    values = [_numbers(table, name) for name in names]
    spreads = [
        combine_errors([_numbers(table, column) for column in errors[name]])
        if name in errors
        else None
        for name in names
    ]
    try:
        measures = from_columns(
            values,
            codes=codes,
            std=None if std is None else spreads,
            weight=None if weight is None else _numbers(table, weight),
            pool=pool,
            feature_names=[str(name) for name in names],
            ids=ids,
        )
    except ValueError as error:
        # The core knows the measure; look for the cell only now, so that good tables pay nothing.
        gaps_allowed = std is not None and not keys
        for name, value, spread in zip(names, values, spreads, strict=True):
            _explain_bad_cell(name, value, spread, gaps_allowed)
        if ids is not None and hasattr(error, "index"):
            raise ValueError(f"bag {ids.tolist()[error.index]!r}: {error}") from None
        raise
    return measures, y


def _as_table(frame: Any, roles: Sequence[tuple[str, str]]) -> nw.DataFrame[Any]:
    table = nw.from_native(frame, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if not isinstance(table, nw.DataFrame):
        raise TypeError(
            f"frame must be a pandas, Polars or Arrow table, not {type(frame).__name__}; "
            "for arrays use points(), bags() or gaussians()"
        )
    if len(table) == 0:
        raise ValueError("frame has no rows")
    for argument, name in roles:
        if not isinstance(name, Hashable):
            raise TypeError(f"{argument} takes the name of a column, not a {type(name).__name__}")
        index = nw.maybe_get_index(table)
        if index is not None and name in index.names and name not in table.columns:
            table = nw.from_native(table.to_native().reset_index(name), eager_only=True)
        _require(table, argument, name)
    return table


def _choose_columns(
    table: nw.DataFrame[Any],
    roles: Sequence[tuple[str, str]],
    features: Sequence[str] | None,
    std: ErrorSpec | None,
) -> tuple[list[str], dict[str, tuple[str, ...]]]:
    """The features, and the error columns of those that have some."""
    with_role = {name for _, name in roles}
    free = [name for name in table.columns if name not in with_role]
    errors = find_error_columns(free, std)
    for feature, columns in errors.items():
        for name in (feature, *columns):
            _require(table, "std", name)
    if features is None:
        taken = {column for columns in errors.values() for column in columns}
        names = [
            name for name in free if name not in taken and not _SAVED_INDEX.fullmatch(str(name))
        ]
    else:
        names = [features] if isinstance(features, str) else list(features)
    for name in names:
        _require(table, "features", name)
        if ("label", name) in roles or names.count(name) > 1:
            raise ValueError(f"column {name!r} is used twice; remove it from features")
    if not names:
        raise ValueError("no column is left as a feature")
    if std and errors.keys().isdisjoint(names):
        raise ValueError(
            f"std={std!r} gives no feature an error column among {table.columns}; "
            "give a suffix such as '_err', or a dict such as {'x': 'dx'}"
        )
    return names, errors


def _require(table: nw.DataFrame[Any], argument: str, name: str) -> None:
    if name not in table.columns:
        known = [str(column) for column in table.columns]
        close = get_close_matches(str(name), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {known}"
        raise ValueError(f"{argument}: the frame has no column {name!r}; {hint}")


def _complete(table: nw.DataFrame[Any], name: str, role: str) -> nw.Series[Any]:
    column = table.get_column(name)
    if column.dtype == nw.Decimal and role == "label":
        column = column.cast(nw.Float64)
    elif column.implementation.is_pyarrow() and "string_view" in str(column.to_native().type):
        column = _without_views(column)
    missing = column.is_null()
    if column.dtype.is_float():
        missing = missing | column.is_nan().fill_null(True)
    if missing.any():
        raise _absent(name, role, missing.arg_true()[0])
    return column


def _without_views(column: nw.Series[Any]) -> nw.Series[Any]:
    """Polars exports text to Arrow as views, from which Arrow cannot gather."""
    arrow, native = nw.get_native_namespace(column), column.to_native()
    plain = arrow.large_string()
    if column.dtype == nw.Categorical:
        plain = arrow.dictionary(native.type.index_type, plain)
    return nw.from_native(native.cast(plain), series_only=True).alias(column.name)


def _names(column: nw.Series[Any], role: str, rows: Indices) -> NDArray[Any]:
    """Ids or labels from these rows of the frame. Arrow reads an empty cell of text as ""."""
    values = column.to_numpy()
    if column.dtype in (nw.String, nw.Categorical, nw.Enum) and (blank := values == "").any():
        raise _absent(column.name, role, rows[blank.argmax()])
    return values


def _absent(name: str, role: str, row: int) -> ValueError:
    return ValueError(
        f"column {name!r} has no {role} in row {row} (counting from 0); fill it or drop the row"
    )


def _numbers(table: nw.DataFrame[Any], name: str) -> NDArray[np.float64]:
    column = table.get_column(name)
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=np.float64)
    if column.is_null().all():
        return np.full(len(column), np.nan)
    if column.dtype == nw.Object:  # as pandas keeps decimals, and booleans with gaps
        with suppress(TypeError, ValueError):
            return np.asarray(column.to_numpy(), dtype=np.float64)
    raise ValueError(
        f"column {name!r} holds {column.dtype}, not numbers; "
        "convert it, or leave it out with features="
    )


def _group(
    keys: Sequence[nw.Series[Any]], labels: nw.Series[Any] | None
) -> tuple[Indices, NDArray[Any], NDArray[Any] | None]:
    """Each row's bag, and each bag's id and label."""
    n_rows = len(keys[0])
    starts = long_runs(keys if labels is None else [*keys, labels])
    if starts is not None:
        keys, labels = [key[starts] for key in keys], None if labels is None else labels[starts]
    codes = number_jointly(keys)
    first = first_rows(codes)
    rows = first if starts is None else starts[first]
    parts = [_names(key[first], "bag id", rows) for key in keys]
    ids = parts[0]
    if len(keys) > 1:
        ids = np.fromiter(zip(*(key[first].to_list() for key in keys), strict=True), object)
    if labels is not None and (clash := first_clash(_comparable(labels), codes, first)):
        one, other = labels[clash].to_list()
        places = clash if starts is None else starts[clash]
        raise ValueError(
            f"bag {ids.tolist()[codes[clash[0]]]!r} has two labels in column {labels.name!r}: "
            f"{one!r} in row {places[0]} and {other!r} in row {places[1]}; a bag takes one label"
        )
    if starts is not None:
        codes = np.repeat(codes, np.diff(starts, append=n_rows))
    return codes, ids, None if labels is None else _names(labels[first], "label", rows)


def _comparable(labels: nw.Series[Any]) -> NDArray[Any] | nw.Series[Any]:
    """The form of the labels that is quickest to gather and compare."""
    if labels.dtype.is_numeric():
        return labels.to_numpy()
    return number_by_appearance(labels) if labels.implementation.is_pandas_like() else labels


def _explain_bad_cell(
    name: str, value: NDArray[np.float64], spread: NDArray[np.float64] | None, gaps_allowed: bool
) -> None:
    gap = np.isnan(value)
    faults = [(np.isinf(value), "an infinite value", "drop the row")]
    if not gaps_allowed:
        remedy = "drop the row or, with one row a measure, pass std={} and fill it with Shrinkage"
        faults.append((gap, "no value", remedy))
    if spread is not None:
        faults.append((~gap & ~np.isfinite(spread), "no finite error", "give one (0 is exact)"))
        faults.append((~gap & (spread < 0), "a negative error", "errors are standard deviations"))
    for where, fault, remedy in faults:
        if where.any():
            raise ValueError(
                f"feature {name!r} has {fault} in row {where.argmax()} (counting from 0); {remedy}"
            ) from None
