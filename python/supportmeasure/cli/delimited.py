"""CSV, TSV and their relatives: `csv` finds the separator, and DuckDB reads the rows.

DuckDB's own detection is off: at a ragged row it takes everything above for a preamble, or each
line for one cell, and reports neither.
"""

from __future__ import annotations

import csv
import glob
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO

import duckdb
import numpy as np
from numpy.typing import NDArray

from .cells import looks_numeric
from .database import connect, stored_columns
from .output import counted
from .table import Column, Table, fold_name, tidy

SEPARATORS = "\t;,|"  # by preference: names hold commas more often than semicolons
HEADER_CANDIDATES = 30
HEADER_LINES = 100  # a spreadsheet keeps the line breaks of wrapped names


@dataclass
class Header:
    row: int
    last_line: int
    separator: str
    names: list[str]

    @cached_property
    def words(self) -> int:
        return sum(bool(name) and not looks_numeric(name) for name in self.names)


def read_delimited(
    text: IO[str], wanted: Sequence[str], separator: str | None, header_row: int | None
) -> Table:
    head, candidates = _read_head(text, header_row)
    if not candidates:
        raise ValueError(f"there is no row {header_row}" if header_row else "the file has no table")
    head += islice(text, HEADER_LINES)
    headers = [_as_header(row, head[row - 1 :], separator) for row in candidates]
    header = headers[0] if header_row else _choose_header(headers, wanted)

    database = connect()
    with tempfile.TemporaryDirectory() as folder:
        body = Path(folder, "rows.csv")
        rows = _copy_rows(chain(head[header.last_line :], text), header, body)
        database.execute(
            """CREATE TABLE cells AS FROM read_csv(?, delim = ?, columns = ?, header = false,
            auto_detect = false, quote = '"', escape = '"', store_rejects = true,
            rejects_limit = 1000, hive_partitioning = false)""",
            [
                glob.escape(str(body)),
                header.separator,
                {f"c{index}": "VARCHAR" for index in range(len(header.names))},
            ],
        )
    _refuse_ragged_rows(database, header, rows)
    stored, count = stored_columns(database)

    columns: dict[str, Column] = {}
    for position, (name, column) in enumerate(zip(header.names, stored, strict=True), start=1):
        name = name or f"column {position}"
        if name in columns:
            raise ValueError(f"row {header.row} names two columns {name!r}; rename one")
        columns[name] = column
    unnamed = [name for name, given in zip(columns, header.names, strict=True) if not given]
    notes = [f"the header is row {header.row}"] if header.row > 1 else []
    return Table(columns, rows[:count], separator=header.separator, unnamed=unnamed, notes=notes)


def _read_head(text: IO[str], header_row: int | None) -> tuple[list[str], list[int]]:
    """The first lines, and the numbers of those that may be the header."""
    if header_row is not None:
        head = list(islice(text, max(header_row, 0)))
        return head, [header_row] if 0 < header_row == len(head) else []
    head, last_comment = [], []
    plain: list[int] = []
    for row, line in enumerate(text, start=1):
        head.append(line)
        if line.lstrip().startswith("#") and not plain:
            last_comment = [row]  # numpy.savetxt writes the names as a comment
        elif line.strip():
            plain.append(row)
        if len(plain) == HEADER_CANDIDATES:
            break
    return head, plain + last_comment


def _as_header(row: int, lines: Sequence[str], separator: str | None) -> Header:
    line = lines[0].strip(" \n")
    if not line.startswith(tuple("#" + mark for mark in SEPARATORS)):  # "#" can be a name
        line = line.lstrip("# ")
    if separator is None:
        sniffer = csv.Sniffer()
        sniffer.preferred = list(SEPARATORS)
        try:
            separator = sniffer.sniff(line, SEPARATORS).delimiter
        except csv.Error:
            separator = " "
    reader = csv.reader([line + "\n", *lines[1:]], delimiter=separator, skipinitialspace=True)
    try:
        cells, length = next(reader), reader.line_num
        next(reader)
    except (StopIteration, csv.Error):  # no row follows, as when a quote is never closed
        cells, length = _cells(line, separator), 1
    names = [tidy(name) for name in cells]
    while names and not names[-1]:
        names.pop()
    return Header(row, row + length - 1, separator, names or [""])


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _choose_header(headers: Sequence[Header], wanted: Sequence[str]) -> Header:
    """The row with most of the wanted names; failing that, the one with most words."""
    folded = {fold_name(name) for name in wanted}

    def rank(header: Header) -> tuple[int, bool, int]:
        matches = len(folded.intersection(map(fold_name, header.names)))
        return matches, header.separator != " ", header.words

    def is_data(header: Header) -> bool:
        """Numbers below a row of names, even if a cell happens to be a wanted name."""
        return any(map(looks_numeric, header.names)) and any(
            other.row < header.row and other.words == len(other.names) == len(header.names)
            for other in headers
        )

    best = max((header for header in headers if not is_data(header)), key=rank)
    number = next(filter(looks_numeric, best.names), None)
    if number is not None and not rank(best)[0]:
        raise ValueError(
            f"no row of column names found: row {best.row} holds the number {number}; "
            "add a header, or give --header-row (or --format, if this is not CSV)"
        )
    return best


def _copy_rows(lines: Iterable[str], header: Header, target: Path) -> NDArray[np.int64]:
    """Write the rows that are not empty as plain UTF-8, and return their numbers in the file."""
    if header.separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    filler = header.separator + " \t\n"
    empty = []
    row = header.row
    with target.open("w", encoding="utf-8", newline="\n") as stream:
        for row, line in enumerate(lines, start=header.row + 1):
            if line.strip(filler):
                stream.write(line)
            else:
                empty.append(row - header.row - 1)
    return np.delete(np.arange(header.row + 1, row + 1), empty)


def _refuse_ragged_rows(
    database: duckdb.DuckDBPyConnection, header: Header, rows: NDArray[np.int64]
) -> None:
    query = "SELECT line, error_type, csv_line FROM reject_errors ORDER BY line LIMIT 1"
    for line, kind, content in database.execute(query).fetchall():
        row = rows[line - 1]
        if "COLUMNS" not in kind:
            raise ValueError(f'row {row} has an unmatched quote; a quote inside a cell is ""')
        found = len(_cells(content.strip(" \n"), header.separator))
        if found > len(header.names) and line == 1:
            remedy = "the header lacks a name; add it"
        else:
            remedy = "mend or remove the row"
        raise ValueError(
            f"row {row} has {counted(found, 'value')}, but the header in row {header.row} has "
            f"{counted(len(header.names), 'name')}: {remedy}, or give --header-row or --separator"
        )
