"""Data frames of pandas, Polars and Arrow, whose columns keep their types."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ..columns import ArrayColumn, Column, Indices, Numbers, first_rows
from ..table import Table, named

_PROBED_ROWS = 1000
_LONG_RUN = 8


def from_native(native: Any, wanted: Sequence[str]) -> Table:
    """Levels of a pandas index are columns if they are `wanted`."""
    frame = nw.from_native(native, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(
            f"a table is a file, or a pandas, Polars or Arrow table, not {type(native).__name__}; "
            "for arrays use points(), bags() or gaussians()"
        )
    for level in getattr(nw.maybe_get_index(frame), "names", ()):
        if level in wanted and level not in frame.columns:
            frame = nw.from_native(frame.to_native().reset_index(level), eager_only=True)
    names, columns = list(map(str, frame.columns)), list(map(FrameColumn, frame.iter_columns()))
    table = Table(named(names, columns), range(len(frame)), "row {} (counting from 0)", "the frame")
    for name, column in zip(names, columns, strict=True):
        if (items := column.items()) is not None:
            table.add_items(name, (ArrayColumn(item, "numbers") for item in items.T))
    return table


class FrameColumn(Column):
    is_native = True

    def __init__(self, series: nw.Series[Any]) -> None:
        self._series, dtype = series, series.dtype
        if dtype.is_numeric() or dtype == nw.Boolean:
            self.kind = "numbers"
        elif dtype in (nw.Categorical, nw.Enum):
            self.kind = "category"
        elif dtype not in (nw.String, nw.Object, nw.Unknown):
            self.kind = "text"

    def items(self) -> Numbers | None:
        """One row a cell, if the cells are lists of numbers of one length."""
        series = self._series
        if series.dtype in (nw.List, nw.Array, nw.Object) and np.ndim(series[:1].to_list()) == 2:
            with suppress(TypeError, ValueError):
                items = np.array(series.to_list(), dtype=np.float64)
                return items if items.ndim == 2 else None
        return None

    def numbers(self, decimal: str) -> Numbers:
        if self.kind != "numbers":  # the reader of cells takes them from their text
            return np.full(len(self._series), np.nan)
        width = nw.Float32 if self._series.dtype == nw.Float32 else nw.Float64
        values = self._series.cast(width).to_numpy()
        return values if values.dtype.kind == "f" else values.astype(np.float64)

    def text(self) -> NDArray[np.object_]:
        gaps = self._gaps.to_list()
        cells = zip(self._plain.to_list(), gaps, strict=True)
        return np.array(["" if gap else str(cell) for cell, gap in cells], dtype=object)

    def native_numbers(self) -> NDArray[Any] | None:
        return self._plain.to_numpy() if self.kind == "numbers" and not self._gaps.any() else None

    @cached_property
    def distinct(self) -> tuple[Indices, NDArray[Any]]:
        series = self._plain
        if self._gaps.any():
            return super().distinct
        # Comparing neighbours is several times cheaper than hashing, and tables are often sorted.
        probe = series[:_PROBED_ROWS]
        starts = _run_starts(series) if len(_run_starts(probe)) * _LONG_RUN <= len(probe) else None
        runs = series if starts is None else series[starts]
        codes = _number_by_appearance(runs)
        values = runs[first_rows(codes)].to_numpy()
        if starts is not None:
            codes = np.repeat(codes, np.diff(starts, append=len(series)))
        return codes, values

    @cached_property
    def _gaps(self) -> nw.Series[Any]:
        gaps = self._plain.is_null()
        return gaps | self._plain.is_nan().fill_null(True) if self._plain.dtype.is_float() else gaps

    @cached_property
    def _plain(self) -> nw.Series[Any]:
        """Arrow hides nulls in a dictionary's values, and cannot gather from views of text."""
        series = self._series
        if series.dtype == nw.Decimal:
            return series.cast(nw.Float64)
        if not series.implementation.is_pyarrow():
            return series
        arrow, native = nw.get_native_namespace(series), series.to_native()
        plain = native.type.value_type if arrow.types.is_dictionary(native.type) else native.type
        plain = arrow.large_string() if "string_view" in str(plain) else plain
        if arrow.types.is_dictionary(native.type):
            native = native.cast(arrow.dictionary(native.type.index_type, plain))
        return nw.from_native(native.cast(plain), series_only=True)


def _run_starts(series: nw.Series[Any]) -> Indices:
    changes = np.asarray((series[1:] != series[:-1]).to_numpy(), dtype=bool)
    return np.concatenate([[0], np.flatnonzero(changes) + 1])


def _number_by_appearance(ids: nw.Series[Any]) -> Indices:
    # Narwhals has no factorisation, and its portable substitutes are joins, several times slower.
    native = ids.to_native()
    if ids.implementation.is_pandas_like():
        codes = native.factorize()[0]
    elif ids.implementation.is_pyarrow():
        codes = native.dictionary_encode().combine_chunks().indices.to_numpy()
    else:
        codes = _polars_codes(native, ids.implementation.to_native_namespace())
    return np.asarray(codes, dtype=np.int64)


def _polars_codes(ids: Any, polars: Any) -> NDArray[Any]:
    distinct = ids.unique(maintain_order=True)
    if ids.dtype == polars.String:
        return ids.cast(polars.Enum(distinct)).to_physical().to_numpy()
    if ids.dtype.is_integer() and distinct.min() >= 0 and distinct.max() <= len(ids):
        code_of = np.empty(distinct.max() + 1, dtype=np.int64)
        code_of[distinct.to_numpy()] = np.arange(len(distinct))
        return code_of[ids.to_numpy()]
    return ids.replace_strict(distinct, np.arange(len(distinct))).to_numpy()
