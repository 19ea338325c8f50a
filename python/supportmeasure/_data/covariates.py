"""What is known of each measure beside its points: numbers and categories, with gaps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, is_frame, is_missing

Coded = tuple[list[str], list[list[str]], Floats]


class Covariates:
    """A small table with one row a measure.

    Like a frame, it iterates over its columns' names, and ``len`` counts its rows. A column holds
    floats with NaN for a gap, or text with None. ``np.asarray`` gives the whole table.
    """

    def __init__(self, names: list[str], categories: list[list[str]], values: Floats) -> None:
        self._columns: dict[str, NDArray[Any]] = {}
        for name, known, column in zip(names, categories, values.T, strict=True):
            if known:
                column = np.array([*known, None])[np.nan_to_num(column, nan=-1).astype(np.intp)]
            self._columns[name] = column
        self.columns = names
        self.shape = values.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        return self._columns[key] if isinstance(key, str) else np.asarray(self)[key]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(np.column_stack(list(self.values())), dtype)

    def __repr__(self) -> str:
        return f"Covariates({len(self)} rows of {self.columns})"

    def keys(self) -> Any:
        return self._columns.keys()

    def values(self) -> Any:
        return self._columns.values()

    def items(self) -> Any:
        return self._columns.items()


def coded(covariates: Any) -> Coded:
    """A frame, a dict of columns or a 2-d array as the core's names, categories and values."""
    columns = {str(name): _code(str(name), *column) for name, column in _columns(covariates)}
    if len({len(values) for _, values in columns.values()}) > 1:
        raise ValueError("the columns of covariates differ in length; give one row a measure")
    table = np.column_stack([values for _, values in columns.values()] or [np.empty((0, 0))])
    return list(columns), [categories for categories, _ in columns.values()], table


def _columns(covariates: Any) -> Iterator[tuple[Any, tuple[Any, bool]]]:
    """Each column with its name, and whether it is declared to hold categories."""
    if isinstance(covariates, Mapping | Covariates):
        yield from ((name, (column, False)) for name, column in covariates.items())
    elif is_frame(covariates):
        import narwhals.stable.v2 as nw

        for column in nw.from_native(covariates, eager_only=True).iter_columns():
            declared = column.dtype in (nw.Categorical, nw.Enum)
            yield column.name, (column.to_list(), declared)
    else:
        table = np.asarray(covariates, dtype=object)
        if table.ndim not in (1, 2):
            raise ValueError(
                f"covariates must be a frame or a 2-d array, not of shape {table.shape}"
            )
        for k, values in enumerate(table.reshape(len(table), -1).T):
            yield f"covariate {k}", (values, False)


def _code(name: str, column: Any, declared: bool) -> tuple[list[str], Floats]:
    if getattr(column, "dtype", np.dtype(object)).kind in "biuf":
        return [], np.asarray(column, dtype=np.float64)
    cells = [None if is_missing(cell) or cell == "" else cell for cell in column]
    texts = [isinstance(cell, str) for cell in cells if cell is not None]
    if declared or (texts and all(texts)):
        categories = sorted({str(cell) for cell in cells if cell is not None})
        places = {text: k for k, text in enumerate(categories)}
        return categories, np.array([np.nan if c is None else places[str(c)] for c in cells], float)
    for cell in cells:
        if not (cell is None or isinstance(cell, Real | np.bool_ | Decimal)):
            raise ValueError(
                f"the covariate {name!r} holds {cell!r}; give only numbers or only text in a column"
            )
    return [], np.array(cells, dtype=np.float64)
