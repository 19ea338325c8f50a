"""Columns that DuckDB has read and holds in memory, in its table `cells`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from .table import Numbers


def connect() -> duckdb.DuckDBPyConnection:
    """A database that downloads nothing, writes no files and prints nothing."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database


@dataclass
class StoredColumn:
    database: duckdb.DuckDBPyConnection
    name: str
    sql_type: str

    def numbers(self, decimal: str) -> Numbers:
        cell = self._quoted if self.sql_type in ("DOUBLE", "FLOAT") else self._as_text
        if self.sql_type == "VARCHAR":
            # SQL would take 2024_01 for a number. Swapping the marks makes 1,5 one and 1.5 not.
            cell = f"replace({cell}, '_', '?')"
            cell = f"translate({cell}, ',.', '.,')" if decimal == "," else cell
        return self._fetch(f"coalesce(TRY_CAST({cell} AS DOUBLE), 'NaN'::DOUBLE)")

    def text(self) -> NDArray[np.object_]:
        return self._fetch(f"coalesce({self._as_text}, '')")

    @property
    def _quoted(self) -> str:
        return '"' + self.name.replace('"', '""') + '"'

    @property
    def _as_text(self) -> str:
        return f"CAST({self._quoted} AS VARCHAR)"

    def _fetch(self, expression: str) -> NDArray[Any]:
        query = f"SELECT {expression} AS result FROM cells"
        return np.asarray(self.database.execute(query).fetchnumpy()["result"])


def stored_columns(database: duckdb.DuckDBPyConnection) -> tuple[list[StoredColumn], int]:
    """The columns of `cells`, and its number of rows."""
    described = database.execute("DESCRIBE cells").fetchall()
    count = database.execute("SELECT count(*) FROM cells").fetchall()[0][0]
    return [StoredColumn(database, name, sql_type) for name, sql_type, *_ in described], count
