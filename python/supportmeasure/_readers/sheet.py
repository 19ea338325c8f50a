"""Joining a sample sheet, which has one row a bag, to the bags."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bags import Bags
from .formats import open_table
from .paths import is_path
from .request import Request
from .table import Table
from .wording import counted, listing, option, tidy


def open_sheet(request: Request) -> Table | None:
    if (source := request.sheet) is None:
        return None
    if is_path(source):
        source = Path(source)
    elif hasattr(source, "reset_index") and (source.index.name or source.index.dtype.kind == "O"):
        source = source.reset_index(drop=source.index.name in source.columns)  # it may name them
    sheet = open_table(source, Request(encoding=request.encoding), request.columns())
    sheet.name = sheet.name if isinstance(source, Path) else "the sheet"
    sheet.row_name = f"{sheet.name}, {sheet.row_name}"
    return sheet


def join(
    sheet: Table, ids: NDArray[Any], paths: Sequence[Path], keys: Sequence[str], strict: bool
) -> Bags:
    """The sheet's row for each bag, by the column that names most of them.

    A row without a bag is refused if `strict`, and otherwise reported.
    """
    bag_of = {tidy(str(name)): bag for bag, name in enumerate(ids.tolist())}
    for bag, path in enumerate(paths):
        for name in (path.name, path.name.removesuffix(".gz"), f"{path.parent.name}/{path.name}"):
            bag_of.setdefault(tidy(name), bag)
    if not paths and len(bag_of) < len(ids):
        raise ValueError(f"ids repeat, so {sheet.name} cannot say which is meant; rename them")

    def bags_in(column: str) -> list[int]:
        """A cell may be a path, as Windows or Unix write it."""
        cells = map(tidy, sheet.columns[column].text())
        ends = ((cell, PureWindowsPath(cell).parts if paths else ()) for cell in cells)
        tries = ([cell, "/".join(parts[-2:]), *parts[-1:]] for cell, parts in ends)
        return [next((bag_of[name] for name in names if name in bag_of), -1) for names in tries]

    preferred = [column for key in keys for column in sheet.matches(key)]
    found = {column: bags_in(column) for column in [*preferred, *sheet.columns]}
    key = max(found, key=lambda column: len(set(found[column]) - {-1}))
    bags, cells, what = np.array(found[key]), sheet.columns[key].text(), "file" if paths else "bag"
    names = [path.name for path in paths] or ids.tolist()
    counts = np.bincount(bags[bags >= 0], minlength=len(ids))
    if not counts.any():
        raise ValueError(
            f"{option('sheet')}: no column of {sheet.name} holds the {what}s' names, "
            f"such as {listing(map(repr, names), 3)}"
        )
    faults = []
    if len(lacking := np.flatnonzero(counts == 0)):
        faults.append(
            f"no row for {counted(len(lacking), what)}: {listing(names[i] for i in lacking)}"
        )
    if len(twice := np.flatnonzero(counts > 1)):
        faults.append(f"more than one row for {listing(names[i] for i in twice)}")
    if len(spare := cells[bags < 0]):
        fault = f"no {what} for {counted(len(spare), 'row')}: {listing(map(repr, spare))}"
        if strict or faults:
            faults.append(fault)
        else:
            sheet.warnings.append(f"{sheet.name} has {fault}")
    if faults:
        raise ValueError(
            f"{sheet.name}, joined on {key!r}, has {'; and '.join(faults)}. "
            f"Give each {what} exactly one row, and each row a {what}"
        )
    rows = np.flatnonzero(bags >= 0)
    return Bags(sheet, ids, rows=rows[np.argsort(bags[rows])], key=key)
