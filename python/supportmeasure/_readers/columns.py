"""A column of any source, as numbers, as text, or as codes of its distinct values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .wording import tidy

Numbers = NDArray[Any]  # float32 or float64
Indices = NDArray[np.int64]


class Column:
    # "numbers", "category" or "text" if the source declares it; otherwise the cells decide.
    kind: str | None = None
    is_native = False  # `distinct` gives the caller's own values, not text from a file

    def numbers(self, decimal: str) -> Numbers:
        """The cells that are plain numbers with this decimal mark; NaN for all others."""
        raise NotImplementedError

    def text(self) -> NDArray[np.object_]:
        """The cells as they are written; "" for empty ones."""
        cells = self.numbers(".").astype(str).tolist()
        return np.array(["" if c == "nan" else c.removesuffix(".0") for c in cells], dtype=object)

    def native_numbers(self) -> NDArray[Any] | None:
        """The caller's own numbers, with their type, if it has no gaps."""
        return None

    @cached_property
    def distinct(self) -> tuple[Indices, NDArray[Any]]:
        """Each row's code, and the values in order of first appearance; "" stands for a gap."""
        cells = self.text().tolist()
        names: dict[str, int] = {}
        code_of = {cell: names.setdefault(tidy(cell), len(names)) for cell in dict.fromkeys(cells)}
        codes = np.fromiter(map(code_of.__getitem__, cells), np.int64, len(cells))
        return codes, np.array(list(names), dtype=object)


@dataclass
class ArrayColumn(Column):
    values: NDArray[Any]  # may be masked
    kind: str | None = None

    def numbers(self, decimal: str) -> Numbers:
        if self.values.dtype.kind not in "biuf":
            return np.full(len(self.values), np.nan)
        values = self.values if self.values.dtype.kind == "f" else self.values.astype(np.float64)
        return values if type(values) is np.ndarray else np.asarray(np.ma.filled(values, np.nan))

    def text(self) -> NDArray[np.object_]:
        if self.values.dtype.kind == "f":
            return super().text()
        return np.array(["" if c is None else str(c) for c in self.values.tolist()], dtype=object)


@dataclass
class BlockColumn(Column):
    """A column of a matrix, which is read only when needed, and several columns at once."""

    take: Callable[[list[int]], Any]
    place: int
    kind: str | None = "numbers"

    def numbers(self, decimal: str) -> Numbers:
        return dense(self.take([self.place]))[:, 0]


def dense(matrix: Any) -> Numbers:
    """Floats, in single precision if that is all there is."""
    array = matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)
    return array.astype(np.result_type(array.dtype, np.float32), copy=False)


def first_rows(codes: Indices) -> Indices:
    """The first row of each code, for codes in order of first appearance."""
    highest_so_far = np.maximum.accumulate(codes[: codes.argmax() + 1])
    return np.searchsorted(highest_so_far, np.arange(highest_so_far[-1] + 1))


def fits_easily(n_bytes: float) -> bool:
    """With room for a second copy, and for training."""
    return 6 * n_bytes < _core.memory_limit()


def refuse_too_large(n_rows: int, n_columns: int) -> None:
    if 16 * n_rows * n_columns > _core.memory_limit():
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} features are stored densely, which is over the "
            f"limit of {_core.memory_limit() / 1e9:.1f} GB of memory; use fewer features"
        )
