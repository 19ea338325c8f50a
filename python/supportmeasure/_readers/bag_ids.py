"""From a column of bag ids to bag numbers, without a Python loop over bags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

_PROBED_ROWS = 1000
_LONG_RUN = 8


def long_runs(columns: Sequence[nw.Series[Any]]) -> Indices | None:
    """Where each run of equal rows starts, or None if the first runs are too short to pay.

    Comparing neighbours is several times cheaper than hashing, and most tables are sorted by bag.
    """
    probe = [column[:_PROBED_ROWS] for column in columns]
    if len(_run_starts(probe)) * _LONG_RUN > len(probe[0]):
        return None
    return _run_starts(columns)


def _run_starts(columns: Sequence[nw.Series[Any]]) -> Indices:
    starts = np.zeros(len(columns[0]), dtype=bool)
    starts[0] = True
    for column in columns:
        starts[1:] |= np.asarray((column[1:] != column[:-1]).to_numpy(), dtype=bool)
    return np.flatnonzero(starts)


def number_by_appearance(ids: nw.Series[Any]) -> Indices:
    """Number the distinct values 0, 1, ... in order of first appearance; one code a row."""
    # Narwhals has no factorisation, and its portable substitutes are joins, several times slower.
    native = ids.to_native()
    if ids.implementation.is_pandas_like():
        codes = native.factorize()[0]
    elif ids.implementation.is_pyarrow():
        plain = native.cast(getattr(native.type, "value_type", native.type))
        codes = plain.dictionary_encode().combine_chunks().indices.to_numpy()
    else:
        codes = _polars_codes(native, ids.implementation.to_native_namespace())
    return np.asarray(codes, dtype=np.int64)


def number_jointly(columns: Sequence[nw.Series[Any]]) -> Indices:
    """Number the distinct combinations of the columns' values in order of first appearance."""
    codes = number_by_appearance(columns[0])
    for column in columns[1:]:
        more = number_by_appearance(column)
        pairs = codes * (more.max() + 1) + more
        codes = number_by_appearance(nw.new_series("", pairs, backend=column.implementation))
    return codes


def _polars_codes(ids: Any, polars: Any) -> NDArray[Any]:
    distinct = ids.unique(maintain_order=True)
    if ids.dtype == polars.String:
        return ids.cast(polars.Enum(distinct)).to_physical().to_numpy()
    if ids.dtype.is_integer() and distinct.min() >= 0 and distinct.max() <= len(ids):
        code_of = np.empty(distinct.max() + 1, dtype=np.int64)
        code_of[distinct.to_numpy()] = np.arange(len(distinct))
        return code_of[ids.to_numpy()]
    return ids.replace_strict(distinct, np.arange(len(distinct))).to_numpy()


def first_rows(codes: Indices) -> Indices:
    """The first row of each bag, for codes in order of first appearance."""
    highest_so_far = np.maximum.accumulate(codes[: codes.argmax() + 1])
    return np.searchsorted(highest_so_far, np.arange(highest_so_far[-1] + 1))


def first_clash(values: NDArray[Any] | nw.Series[Any], codes: Indices, first: Indices) -> list[int]:
    """Two rows of one bag whose values differ; empty if every bag has one value."""
    differs = np.asarray(values != values[first][codes], dtype=bool)
    row = int(differs.argmax())
    return [int(first[codes[row]]), row] if differs[row] else []
