"""Parquet files, and folders of them that make one table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ..request import Request
from ..table import Table, named, tidied
from .database import NUMBERS, Database, StoredColumn, connection, file_name, stored_columns


def read(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    return read_parts([path], partitioned=False)


def read_parts(paths: Sequence[Path], partitioned: bool) -> Table:
    """One table; if `partitioned`, folders named like `site=A` are columns of it."""
    files = ", ".join(map(file_name, paths))
    with connection() as database:
        database.execute(
            f"""CREATE TEMP TABLE cells AS FROM read_parquet([{files}], union_by_name = true,
            hive_partitioning = {partitioned}, hive_types_autocast = false)"""
        )
        stored, count = stored_columns(database)
        names = [row[0] for row in database.execute("DESCRIBE cells").fetchall()]
        own = _field_names(database, paths[0])  # DuckDB renames `G` beside `g`
        names = tidied(own + names[len(own) :])
        table = Table(named(names, stored), range(1, count + 1))
        for name, column in zip(names, stored, strict=True):
            if item := re.fullmatch(NUMBERS + r"\[\d*\]", column.sql_type):
                lengths = (
                    f"SELECT min(n), max(n) FROM (SELECT len({column.expression}) n FROM cells)"
                )
                shortest, longest = database.execute(lengths).fetchall()[0]
                if shortest != longest or not longest:
                    table.aside[name] = "lists of different lengths"
                    continue
                items = (f"{column.expression}[{i + 1}]" for i in range(longest))
                table.add_items(name, [StoredColumn(database, each, item[1]) for each in items])
    return table


def _field_names(database: Database, path: Path) -> list[str]:
    """The top level of the file's schema, which lists each field before its children."""
    query = f"SELECT name, coalesce(num_children, 0) FROM parquet_schema({file_name(path)})"
    names, nested = [], 0
    for name, children in database.execute(query).fetchall()[1:]:
        if not nested:
            names.append(name)
        nested = max(nested - 1, 0) + children
    return names
