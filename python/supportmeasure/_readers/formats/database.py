"""Columns that DuckDB has read and holds in memory, in its table `cells`."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from ..columns import Column, Numbers

Database = duckdb.DuckDBPyConnection

NUMBERS = r"(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN)"


@cache
def _instance(process: int) -> Database:
    """One a process, as starting it takes longer than reading a small file."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database


@contextmanager
def connection() -> Iterator[Database]:
    """It downloads, writes and prints nothing; its temporary tables last while it is used."""
    try:
        yield _instance(os.getpid()).cursor()
    except duckdb.Error as error:
        raise ValueError(str(error)) from None


def quoted(text: str, mark: str = "'") -> str:
    """Text in SQL. Bound parameters would make DuckDB import pandas."""
    return mark + text.replace(mark, 2 * mark) + mark


def file_name(path: Path) -> str:
    return quoted(glob.escape(str(path.resolve())))


@dataclass
class StoredColumn(Column):
    database: Database
    expression: str
    sql_type: str

    def __post_init__(self) -> None:
        if self.sql_type != "VARCHAR":
            self.kind = "numbers" if re.fullmatch(NUMBERS, self.sql_type) else "text"

    def numbers(self, decimal: str) -> Numbers:
        cell, width = self.expression, "FLOAT" if self.sql_type == "FLOAT" else "DOUBLE"
        if self.kind != "numbers":
            # SQL would take 2024_01 for a number. Swapping the marks makes 1,5 one and 1.5 not.
            cell = f"replace({cell}::VARCHAR, '_', '?')"
            cell = f"translate({cell}, ',.', '.,')" if decimal == "," else cell
        return self._fetch(f"coalesce(TRY_CAST({cell} AS {width}), 'NaN'::{width})")

    def text(self) -> NDArray[np.object_]:
        return self._fetch(f"coalesce({self.expression}::VARCHAR, '')")

    def _fetch(self, expression: str) -> NDArray[Any]:
        query = f"SELECT {expression} AS result FROM cells"
        return np.asarray(self.database.execute(query).fetchnumpy()["result"])


def stored_columns(database: Database) -> tuple[list[StoredColumn], int]:
    """The columns of `cells`, and its number of rows."""
    described = database.execute("DESCRIBE cells").fetchall()
    count = database.execute("SELECT count(*) FROM cells").fetchall()[0][0]
    return [StoredColumn(database, quoted(name, '"'), kind) for name, kind, *_ in described], count
