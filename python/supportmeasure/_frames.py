"""Data frames of pandas, Polars and Arrow as measures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ._bag_ids import Indices, first_clash, first_rows, long_runs, number_by_appearance
from ._constructors import from_columns
from ._error_columns import ErrorSpec, combine_errors, find_error_columns
from ._measures import Measures


def from_frame(
    frame: Any,
    *,
    by: str | None = None,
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
    by : str, optional
        The column of bag ids. A bag's rows need not be adjacent, and bags come in order of first
        appearance. Without it each row is a measure of its own.
    label : str, optional
        The column of classes or targets, with one value for all rows of a bag.
    features : list of str, optional
        By default, every column that has no other role. All must hold numbers.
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
    table = _as_table(frame)
    if weight is not None and by is None:
        raise ValueError("weight is a point's weight in its bag, so it needs by=")
    roles = {"by": by, "label": label, "weight": weight}
    names, errors = _choose_columns(table, roles, features, std)

    labels = None if label is None else _complete(table, label, "label")
    if by is None:
        codes, ids, y = None, None, None if labels is None else labels.to_numpy()
    else:
        codes, ids, y = _group(_complete(table, by, "bag id"), labels)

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
        gaps_allowed = std is not None and by is None
        for name, value, spread in zip(names, values, spreads, strict=True):
            _explain_bad_cell(name, value, spread, gaps_allowed)
        if ids is not None and hasattr(error, "index"):
            raise ValueError(f"bag {ids.tolist()[error.index]!r}: {error}") from None
        raise
    return measures, y


def _as_table(frame: Any) -> nw.DataFrame[Any]:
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
    return table


def _choose_columns(
    table: nw.DataFrame[Any],
    roles: Mapping[str, str | None],
    features: Sequence[str] | None,
    std: ErrorSpec | None,
) -> tuple[list[str], dict[str, tuple[str, ...]]]:
    """The features, and the error columns of those that have some."""
    for argument, name in roles.items():
        if name is not None:
            _require(table, argument, name)
    free = [name for name in table.columns if name not in roles.values()]
    errors = find_error_columns(free, std)
    for feature, columns in errors.items():
        for name in (feature, *columns):
            _require(table, "std", name)
    if features is None:
        taken = {column for columns in errors.values() for column in columns}
        names = [name for name in free if name not in taken]
    else:
        names = [features] if isinstance(features, str) else list(features)
    for name in names:
        _require(table, "features", name)
        if name == roles["label"] or names.count(name) > 1:
            raise ValueError(f"column {name!r} is used twice; remove it from features")
    if not names:
        raise ValueError("no column is left as a feature")
    if std and errors.keys().isdisjoint(names):
        raise ValueError(f"std={std!r} gives no feature an error column among {table.columns}")
    return names, errors


def _require(table: nw.DataFrame[Any], argument: str, name: str) -> None:
    if name not in table.columns:
        known = [str(column) for column in table.columns]
        close = get_close_matches(str(name), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {known}"
        raise ValueError(f"{argument}: the frame has no column {name!r}; {hint}")


def _complete(table: nw.DataFrame[Any], name: str, role: str) -> nw.Series[Any]:
    column = table.get_column(name)
    missing = column.is_null()
    if column.dtype.is_float():
        missing = missing | column.is_nan().fill_null(True)
    if missing.any():
        raise ValueError(
            f"column {name!r} has no {role} in row {missing.arg_true()[0]} (counting from 0); "
            "fill it or drop the row"
        )
    return column


def _numbers(table: nw.DataFrame[Any], name: str) -> NDArray[np.float64]:
    column = table.get_column(name)
    if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        raise ValueError(
            f"column {name!r} holds {column.dtype}, not numbers; "
            "convert it, or leave it out with features="
        )
    return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=np.float64)


def _group(
    ids: nw.Series[Any], labels: nw.Series[Any] | None
) -> tuple[Indices, NDArray[Any], NDArray[Any] | None]:
    """Each row's bag, and each bag's id and label."""
    n_rows = len(ids)
    starts = long_runs([ids] if labels is None else [ids, labels])
    if starts is not None:
        ids, labels = ids[starts], None if labels is None else labels[starts]
    codes = number_by_appearance(ids)
    first = first_rows(codes)
    if labels is not None and (clash := first_clash(_comparable(labels), codes, first)):
        one, other = labels[clash].to_list()
        rows = clash if starts is None else starts[clash]
        raise ValueError(
            f"bag {ids[clash].to_list()[0]!r} has two labels in column {labels.name!r}: "
            f"{one!r} in row {rows[0]} and {other!r} in row {rows[1]}; a bag takes one label"
        )
    if starts is not None:
        codes = np.repeat(codes, np.diff(starts, append=n_rows))
    return codes, ids[first].to_numpy(), None if labels is None else labels[first].to_numpy()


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
