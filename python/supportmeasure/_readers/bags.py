"""Which rows make each bag, and the columns that have one value a bag."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import MISSING_NAMES, NumberReader
from .columns import Indices, Numbers, first_rows
from .request import Request
from .table import Table
from .wording import fold

TOTALS = ("total", "totals", "grand total", "sum")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?e\+\d\d", re.IGNORECASE)


@dataclass
class Bags:
    """A table seen bag by bag: its rows have `codes`, or else the bags have `rows` of their own."""

    table: Table
    ids: NDArray[Any]
    codes: Indices | None = None
    rows: Indices | None = None
    key: str | None = None  # the column on which a sheet was joined

    @cached_property
    def first(self) -> Indices:
        if self.codes is not None:
            return first_rows(self.codes)
        return np.arange(len(self.ids)) if self.rows is None else self.rows

    def clash(self, cells: NDArray[Any]) -> int | None:
        """A row that differs from the first of its bag."""
        if self.codes is None:
            return None
        usual = cells[self.first][self.codes]
        differs = (cells != usual) & ((cells == cells) | (usual == usual))
        return int(differs.argmax()) if differs.any() else None

    def one_each(self, cells: NDArray[Any], name: str, role: str) -> NDArray[Any]:
        if self.codes is not None and (row := self.clash(cells)) is not None:
            bag, written = self.codes[row], self.table.columns[name].text()
            raise ValueError(
                f"{self.table.place(row, name)}: bag {self.ids.tolist()[bag]!r} has two {role}s, "
                f"{written[self.first[bag]]!r} and {written[row]!r}; a bag takes one"
            )
        return cells[self.first]

    def names(self, name: str, role: str, distinct: Any = None) -> NDArray[Any]:
        """Each bag's id or class, from the column's `distinct` unless that is given."""
        codes, names = distinct or self.table.columns[name].distinct
        rows = self.first if self.codes is None else range(len(codes))
        _refuse_gaps(
            self.table, name, role, codes[rows] if self.codes is None else codes, names, rows
        )
        return names[self.one_each(codes, name, role)]

    def names_or_gaps(self, name: str, role: str | None) -> NDArray[Any] | None:
        """Text, with None for a gap. Without a `role`, a column that varies in a bag is None."""
        codes, names = self.table.columns[name].distinct
        if role is None and self.clash(codes) is not None:
            return None
        texts = np.array([str(text) for text in names], object)
        texts[_gaps(self.table, name, names)] = None
        return texts[self.one_each(codes, name, role or "")]

    def numbers(self, name: str, role: str, request: Request, remedy: str = "") -> Numbers:
        markers = request.missing if role == "covariate" else []
        values = NumberReader(self.table, [name], request.decimal, markers).read(name, remedy)
        return self.one_each(values, name, role)


def one_bag(table: Table) -> Bags:
    return Bags(table, np.array([table.name], object), np.zeros(len(table.rows), np.int64))


def find_bags(table: Table, keys: Sequence[str]) -> Bags:
    """Bags come in order of first appearance; several keys make each id a tuple."""
    if table.instances is not None and list(keys) in ([], [table.bag]):
        bags = Bags(table, np.arange(1, table.instances[-1] + 2), table.instances)
        bags.ids = bags.names(keys[0], "bag id") if keys else bags.ids
        return bags
    if not keys:
        return Bags(table, np.arange(1, len(table.rows) + 1))
    columns = [table.columns[key].distinct for key in keys]
    for key, (codes, names) in zip(keys, columns, strict=True):
        refuse_totals(table, key, codes, names)
        _refuse_gaps(table, key, "bag id", codes, names, range(len(codes)))
    codes, ids = columns[0]
    if len(keys) > 1:
        combined = np.column_stack([codes for codes, _ in columns])
        _, first, inverse = np.unique(combined, axis=0, return_index=True, return_inverse=True)
        codes, first = np.argsort(np.argsort(first))[inverse.ravel()], np.sort(first)
        parts = (names[part[first]].tolist() for part, names in columns)
        ids = np.fromiter(zip(*parts, strict=True), object)
    return Bags(table, ids, codes)


def _gaps(table: Table, name: str, names: NDArray[Any]) -> NDArray[np.bool_]:
    """In a frame or a declared category, NA is a name like any other."""
    column = table.columns[name]
    if names.dtype.kind not in "OU":
        return np.zeros(len(names), bool)
    if column.is_native or column.kind == "category":
        return np.asarray(names == "")
    return np.array([len(text) < 5 and text.lower() in MISSING_NAMES for text in names], bool)


def _refuse_gaps(
    table: Table, name: str, role: str, codes: Indices, names: NDArray[Any], rows: Any
) -> None:
    """An id or a label must be there, and an id must still be itself."""
    gaps, rounded = _gaps(table, name, names), np.zeros(len(names), bool)
    if role != "label" and names.dtype.kind == "f":
        rounded = np.abs(names) >= 2.0**53
    elif role != "label" and not table.columns[name].is_native:
        rounded = np.array([bool(_ROUNDED.fullmatch(text)) for text in names], bool)
    if (gaps | rounded).any() and (bad := (gaps | rounded)[codes]).any():
        code, place = codes[bad.argmax()], table.place(rows[bad.argmax()], name)
        if rounded[code]:
            raise ValueError(
                f"{place}: the {role} {names[code]} is a long number that was rounded, as "
                "spreadsheets do, which merges ids; export the column again, as text"
            )
        remedy = f", or rename {names[code]!r} if it is a real name" if names[code] else ""
        raise ValueError(f"{place}: the {role} is missing; fill it or remove the row{remedy}")


def refuse_totals(table: Table, name: str, codes: Indices, names: NDArray[Any]) -> None:
    """A spreadsheet's last row of sums would pass for one more measure."""
    last = names[codes[-1]]
    if table.separator and fold(last).rstrip(":") in TOTALS and (codes == codes[-1]).sum() == 1:
        raise ValueError(
            f"{table.place(-1, name)}: {last!r} looks like a row of totals; "
            "remove it, or rename it if it is data"
        )
