"""Astronomers' catalogues, through astropy."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import astropy.table
import numpy as np
from astropy.utils.exceptions import AstropyWarning

from ..columns import ArrayColumn, Column
from ..request import Request
from ..table import Table, named, tidied


def _read(kind: str, path: Path, request: Request, wanted: Sequence[str]) -> Table:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AstropyWarning)
        catalogue = astropy.table.Table.read(path.resolve(), format=kind)
    catalogue.convert_bytestring_to_unicode()
    names, arrays = tidied(catalogue.colnames), list(map(_array, catalogue.itercols()))
    table = Table(named(names, map(_column, arrays)), range(1, len(catalogue) + 1))
    table.warnings += [str(w.message) for w in caught if "multiple tables" in str(w.message)]
    for name, array in zip(names, arrays, strict=True):
        if array.ndim > 1 and array.dtype.kind in "biuf":
            table.add_items(name, map(_column, array.reshape(len(array), -1).T))
    return table


def _array(column: Any) -> Any:
    """Without its unit. Times and sky positions, which are objects, become text."""
    if not isinstance(column, np.ndarray):
        return np.array([str(cell) for cell in column])
    array = np.asarray(column)
    return np.ma.array(
        array.astype(array.dtype.newbyteorder("=")), mask=getattr(column, "mask", False)
    )


def _column(array: Any) -> Column:
    if array.ndim > 1:
        return ArrayColumn(np.full(len(array), "an array"), "text")
    return ArrayColumn(array, "numbers" if array.dtype.kind in "biuf" else "text")


read_fits = partial(_read, "fits")
read_votable = partial(_read, "votable")
read_ecsv = partial(_read, "ascii.ecsv")
