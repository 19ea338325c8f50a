"""A table's rows as measures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.constructors import deferred_bags, from_columns, points
from .._data.errors import MeasureError
from .._data.measures import Measures, bag_measures
from .bags import Bags
from .columns import Indices, Numbers, dense, fits_easily, refuse_too_large
from .error_columns import are_bounds, combine_errors
from .layout import Choice
from .request import Layout
from .table import Table
from .wording import counted, listing, option


@dataclass
class Rows:
    """The measures of the bags that are left, and the rows that they rest on."""

    measures: Measures
    kept_rows: Indices | None = None
    kept_bags: Indices | None = None


def is_plain(layout: Layout) -> bool:
    return not (layout.errors or layout.weight or layout.missing or layout.drop_gaps)


def no_measures(layout: Layout) -> Measures:
    return Measures(points(np.empty((0, len(layout.features))))._core, layout.features)


def read_rows(bags: Bags, choice: Choice, is_new: bool, gaussian: bool = False) -> Rows:
    """`is_new` lets the values decide the layout's bounds, and whether its gaps are filled."""
    table, layout, numbers = bags.table, choice.layout, choice.numbers
    matrix = table.matrix(layout.features)
    if matrix is not None:
        if bags.codes is not None and is_plain(layout) and np.isfinite(matrix.sum()):
            return Rows(_split_matrix(matrix, bags.codes, layout))
        refuse_too_large(*matrix.shape)
        for name, column in zip(layout.features, dense(matrix).T, strict=True):
            numbers.provide(name, column)
    remedy = f", or leave the column out with {option('ignore')}" if is_new else ""
    values = {name: numbers.read(name, remedy) for name in layout.features}
    errors = _read_errors(values, choice, is_new)
    weights = numbers.read(layout.weight, gaps=False) if layout.weight else None
    if layout.weight and weights is not None:
        _refuse(table, ~(weights >= 0), layout.weight, "a weight must be 0 or more")

    codes, kept_rows, kept_bags = bags.codes, None, None
    if layout.drop_gaps:
        kept_rows = np.flatnonzero(~np.any([np.isnan(each) for each in values.values()], axis=0))
        if len(kept_rows) == 0 and is_new:
            raise ValueError(f"every row has a gap, so {option('drop_gaps', True)} leaves nothing")
        values, errors = ({n: v[kept_rows] for n, v in each.items()} for each in (values, errors))
        weights = None if weights is None else weights[kept_rows]
        kept_bags = kept_rows
        if codes is not None:
            kept_bags, codes = np.unique(codes[kept_rows], return_inverse=True)
        if len(kept_rows) == 0:
            return Rows(no_measures(layout), kept_rows, kept_bags)
    alone = len(bags.ids) == len(table.rows) and weights is None
    if alone and (is_new or layout.fills_gaps):
        layout.fills_gaps |= _report_gaps(table, values, gaussian or not is_new)
    gaussian |= bool(errors) or (alone and layout.fills_gaps)
    try:
        measures = from_columns(
            list(values.values()),
            codes=None if alone else codes,
            std=[errors.get(name) for name in values] if gaussian else None,
            weight=weights,
            pool=layout.pool,
            feature_names=layout.features,
        )
        if gaussian and alone and not layout.fills_gaps:
            _explain(table, values, kept_rows, False)
    except MeasureError as fault:
        # The core knows the measure; look for the cell only now, so that good tables pay nothing.
        _explain(table, values, kept_rows, alone and layout.fills_gaps)
        bag = fault.index if kept_bags is None else kept_bags[fault.index]
        raise ValueError(f"bag {bags.ids.tolist()[bag]!r}: {fault.cause}") from None
    return Rows(measures, kept_rows, kept_bags)


def _split_matrix(matrix: Any, codes: Indices, layout: Layout) -> Measures:
    """A sparse matrix that would not fit is made dense a bag at a time, when that is needed."""
    members = members_of(codes)
    load = partial(_dense_rows, matrix, members)
    if hasattr(matrix, "toarray") and not fits_easily(4.0 * matrix.shape[0] * matrix.shape[1]):
        return deferred_bags(load, np.bincount(codes), layout.features, pool=layout.pool)
    core = bag_measures(map(load, range(len(members))), pool=layout.pool)._core
    return Measures(core, layout.features)


def _dense_rows(matrix: Any, members: Sequence[Indices], bag: int) -> Numbers:
    rows = members[bag]
    adjacent = rows[-1] - rows[0] == len(rows) - 1
    return dense(matrix[rows[0] : rows[-1] + 1] if adjacent else matrix[rows])


def members_of(codes: Indices) -> list[Indices]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def _read_errors(values: dict[str, Numbers], choice: Choice, is_new: bool) -> dict[str, Numbers]:
    layout, table = choice.layout, choice.numbers.table
    errors, unknown = {}, {}
    for name, columns in layout.errors.items():
        value, sides = values[name], [choice.numbers.read(column) for column in columns]
        if is_new and are_bounds(value, sides):
            layout.bounds.append(name)
        error = combine_errors([side - value for side in sides] if name in layout.bounds else sides)
        known = ~np.isnan(value)
        bad = known & ((error < 0) | np.isinf(error))
        _refuse(table, bad, columns[0], "an error must be finite, and 0 or more")
        if count := int((known & np.isnan(error)).sum()):
            unknown[name] = count
        errors[name] = np.where(known & (error > 0), error, 0.0)
    if unknown:
        total = counted(sum(unknown.values()), "value")
        table.notes.append(f"no error is given for {total} ({listing(unknown, 5)}): taken as exact")
    return errors


def _report_gaps(table: Table, values: dict[str, Numbers], may_be_empty: bool) -> bool:
    gaps = {name: count for name, each in values.items() if (count := int(np.isnan(each).sum()))}
    for name, count in gaps.items():
        if count == len(values[name]) and not may_be_empty:
            raise ValueError(f"column {name!r} has no values; leave it out with {option('ignore')}")
    if gaps:
        total = counted(sum(gaps.values()), "missing value")
        table.notes.append(f"{total} in {counted(len(gaps), 'feature')}, filled by Shrinkage")
    return bool(gaps)


def _explain(
    table: Table, values: dict[str, Numbers], kept: Indices | None, gaps_allowed: bool
) -> None:
    for name, value in values.items():
        _refuse(table, np.isinf(value), name, "the value is infinite; mend the row", kept)
        gaps = np.isnan(value) & (not gaps_allowed)
        fault = (
            f"the value is missing ({counted(int(gaps.sum()), 'gap')} in this column); "
            f"fill it, or give {option('drop_gaps', True)} to leave such rows out"
        )
        _refuse(table, gaps, name, fault, kept)


def _refuse(
    table: Table, bad: NDArray[np.bool_], name: str, fault: str, kept: Indices | None = None
) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"{table.place(row if kept is None else kept[row], name)}: {fault}"
        ) from None


def locate_points(bags: Bags, kept_rows: Indices | None) -> Iterator[dict[str, NDArray[Any]]]:
    """For each measure, its points' rows in the source and any coordinates."""
    table = bags.table
    rows = np.arange(len(table.rows)) if kept_rows is None else kept_rows
    codes = rows if bags.codes is None else bags.codes[rows]
    columns = {"point": np.asarray(table.rows)}
    if table.coordinates is not None:
        columns["x"], columns["y"] = table.coordinates().T
    for members in filter(len, members_of(codes)):
        yield {name: column[rows[members]] for name, column in columns.items()}
