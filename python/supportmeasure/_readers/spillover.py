"""A spillover matrix that the user gives, in the form that a model's notes hold."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from .cells import NumberReader
from .formats import open_table
from .paths import is_path
from .request import Request
from .wording import option


def as_matrix(given: Any) -> Any:
    """Row i is the share of dye i in each detector. A table's columns name the channels."""
    if given is None or isinstance(given, bool | np.bool_):
        return given if given is None else bool(given)
    channels = None
    if is_path(given) or hasattr(given, "columns"):
        table = open_table(Path(given) if is_path(given) else given, Request(), [])
        channels = list(table.columns)[-len(table.rows) :]  # a first column may name the rows
        numbers = NumberReader(table, channels, None, [])
        dyes: Any = [] if is_path(given) else list(map(str, getattr(given, "index", [])))
        dyes = (
            dyes
            if len(channels) == len(table.columns)
            else next(iter(table.columns.values())).text()
        )
        given = np.column_stack([numbers.read(channel) for channel in channels])
        if sorted(dyes) == sorted(channels):
            given = given[[list(dyes).index(channel) for channel in channels]]
    values = np.asarray(given, dtype=np.float64)
    if values.ndim != 2 or len(values) != values.shape[1] or not np.isfinite(values).all():
        raise ValueError(f"{option('compensate')} takes a square matrix without gaps")
    if np.allclose(np.diag(values), 100):
        values = values / 100  # in percent, as cytometers' software shows it
    return {"channels": channels, "values": values.tolist()}
