"""A table and its layout as measures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.constructors import from_columns
from .._data.measures import Measures
from .._readers.bag_ids import Indices, first_clash, first_rows
from .._readers.error_columns import combine_errors
from .cells import NumberReader, read_names, read_row_ids
from .layout import Layout
from .log_scale import to_log_scale
from .output import counted, listing
from .table import Numbers, Table


@dataclass
class Dataset:
    """The rows in use, with each one's measure."""

    table: Table
    layout: Layout
    kept: Indices  # positions in the table
    codes: Indices
    ids: list[Any]  # text, or the numbers of the rows of data
    values: dict[str, Numbers]
    errors: dict[str, Numbers]
    weights: Numbers | None
    notes: list[str]

    @property
    def one_row_each(self) -> bool:
        return len(self.ids) == len(self.kept)

    def gaps(self) -> dict[str, int]:
        counts = {name: int(np.isnan(values).sum()) for name, values in self.values.items()}
        return {name: count for name, count in counts.items() if count}

    def per_measure(self, cells: NDArray[Any], name: str, role: str) -> NDArray[Any]:
        """From one value a table row to one a measure."""
        cells = cells[self.kept]
        first = first_rows(self.codes)
        if clash := first_clash(cells, self.codes, first):
            one, other = cells[clash].tolist()
            row, bag = clash[1], self.codes[clash[1]]
            raise ValueError(
                f"{self.table.place(self.kept[row], name)}: bag {self.ids[bag]!r} has two {role}s, "
                f"{one!r} and {other!r}; mend the row, or check --bag and --{role}"
            )
        return cells[first]

    def measures(self) -> Measures:
        layout = self.layout
        fillable = layout.fills_gaps and self.one_row_each
        if not fillable:
            self._refuse_gaps()
        values, errors = [], []
        for name in layout.features:
            value, error = self.values[name], self.errors.get(name)
            if name in layout.log_scales:
                value, error = to_log_scale(value, error, layout.log_scales[name])
            values.append(value)
            errors.append(np.zeros_like(value) if fillable and error is None else error)
        try:
            return from_columns(
                values,
                codes=None if self.one_row_each and self.weights is None else self.codes,
                std=errors if fillable or self.errors else None,
                weight=self.weights,
                pool=layout.pool,
                feature_names=layout.features,
            )
        except ValueError as fault:
            if not hasattr(fault, "index"):
                raise
            raise ValueError(f"bag {self.ids[fault.index]!r}: {fault}") from None

    def _refuse_gaps(self) -> None:
        for name, count in self.gaps().items():
            place = self.table.place(self.kept[np.isnan(self.values[name]).argmax()], name)
            raise ValueError(
                f"{place}: the value is missing ({counted(count, 'gap')} in this column); "
                "fill it, or give --drop-gaps to leave such rows out"
            )


def read_dataset(table: Table, layout: Layout, numbers: NumberReader, remedy: str) -> Dataset:
    """Read the layout's columns; `remedy` ends the message about a cell that is no number."""
    notes = ["numbers have decimal commas"] if numbers.decimal == "," else []
    values = {name: numbers.read(name, remedy) for name in layout.features}
    errors = {name: _read_errors(numbers, columns) for name, columns in layout.errors.items()}
    for name, error in errors.items():
        _refuse(table, (error < 0) & ~np.isnan(values[name]), layout.errors[name][0], "an error")
    unknown = {name: (np.isnan(errors[name]) & ~np.isnan(values[name])).sum() for name in errors}
    if total := sum(unknown.values()):
        where = listing((name for name in unknown if unknown[name]), 5)
        notes.append(f"no error is given for {counted(total, 'value')} ({where}): taken as exact")
    errors = {name: np.where(error > 0, error, 0.0) for name, error in errors.items()}
    weights = None
    if layout.weight:
        weights = numbers.read(layout.weight, "", gaps=False)
        _refuse(table, ~(weights >= 0), layout.weight, "a weight")

    codes = np.arange(len(table.rows))
    ids: list[Any] = list(range(1, len(codes) + 1))
    if layout.bag:
        codes, ids = read_names(table, layout.bag, "bag id")
    elif layout.id:
        ids = read_row_ids(table, layout.id)
    elif skipped := int(table.rows[-1] - table.rows[0]) + 1 - len(codes):
        notes.append(f"the numbering of the rows skips {counted(skipped, 'empty row')}")
    dataset = Dataset(
        table, layout, np.arange(len(codes)), codes, ids, values, errors, weights, notes
    )
    if layout.drop_gaps:
        _drop_gaps(dataset)
    return dataset


def _read_errors(numbers: NumberReader, columns: list[str]) -> Numbers:
    return combine_errors([numbers.read(name, "") for name in columns])


def _refuse(table: Table, bad: NDArray[np.bool_], name: str, what: str) -> None:
    if bad.any():
        raise ValueError(f"{table.place(int(bad.argmax()), name)}: {what} must be 0 or more")


def _drop_gaps(data: Dataset) -> None:
    kept = np.flatnonzero(~np.any([np.isnan(values) for values in data.values.values()], axis=0))
    if len(kept) == 0:
        raise ValueError("every row has a gap, so --drop-gaps leaves nothing")
    if len(kept) == len(data.kept):
        return
    bags, first, position = np.unique(data.codes[kept], return_index=True, return_inverse=True)
    order = np.argsort(first)
    note = f"left out {counted(len(data.kept) - len(kept), 'row')} with gaps"
    if data.layout.bag and len(bags) < len(data.ids):
        emptied = np.setdiff1d(np.arange(len(data.ids)), bags)
        note += f", and so the bags {listing(data.ids[bag] for bag in emptied)}"
    data.notes.append(note)
    data.kept, data.codes = kept, np.argsort(order)[position]
    data.ids = [data.ids[bag] for bag in bags[order]]
    data.values = {name: values[kept] for name, values in data.values.items()}
    data.errors = {name: errors[kept] for name, errors in data.errors.items()}
    data.weights = None if data.weights is None else data.weights[kept]
