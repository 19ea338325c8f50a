"""CSV, TSV and their relatives.

DuckDB finds the dialect and reads the rows, but is given only the header and the data: at a ragged
row it would take everything above for a preamble, and not say so.
"""

from __future__ import annotations

import csv
import os
import re
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..request import Request
from ..table import Table, named
from ..wording import counted, option, tidy
from . import lines
from .database import Database, connection, file_name, quoted, stored_columns
from .text import open_text

LONGEST_LINE = 2_000_000  # bytes; DuckDB's limit
HEADER_CANDIDATES = 30


def read(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    with open_text(path, request.encoding) as text, tempfile.TemporaryDirectory() as folder:
        head, row = _read_head(text, request.header_row or 0), request.header_row
        if row is None:
            mark = (request.separator or "").strip() or "\t"
            row = lines.find_header([line.replace(mark, "\t") for line in head], wanted)
        table = Table({}, array("q"), numbered=not row)
        table.notes += [f"the header is row {row}"] if row > 1 else []
        header = head[row - 1] if row else re.sub(f"[^{lines.MARKS}]", "", head[-1])
        start = row + (lines.count_unit_rows(head[row:]) if row else 0)
        table.notes += [f"row {row + 1} holds units or dashes"] if start > row else []
        body = lines.data_lines(chain(head[start:], text), start + 1, header, table.notes)
        body = chain([(row, lines.uncommented(header))] if row else [], body)

        separator, copy = request.separator, Path(folder, "rows.csv")
        if not separator and not lines.count_marks(header) and header.count('"') % 2 == 0:
            separator = " "
        elif not separator:  # decimal commas, and commas in names, can be as regular as these
            separator = next((m for m in "\t;" if head[-1].count(m) == header.count(m) > 0), None)
        size, sample = path.stat().st_size, 2048  # the dialect is taken from so many rows
        with copy.open("wb") as stream:
            for number, line in body:
                line = " ".join(line.split()) + "\n" if separator == " " else line
                if stream.write(line.encode()) > LONGEST_LINE:
                    raise ValueError(f"row {number} is over the limit of {LONGEST_LINE:,} bytes")
                table.rows.append(number)
                sample = -1 if '\\"' in line else sample
                if request.show and number % 4096 == 0:
                    request.show("reading", 0.9 * os.lseek(text.fileno(), 0, os.SEEK_CUR) / size)
        with connection() as database:
            _fill(table, database, copy, separator, sample)
    return table


def _read_head(text: Iterator[str], header_row: int) -> list[str]:
    head, plain = list(islice(text, header_row)), 0
    while plain < HEADER_CANDIDATES and (line := next(text, "")):
        head.append(line[: LONGEST_LINE + 1])
        plain += bool(line.strip(lines.FILLER)) and not lines.is_comment(line)
    while head and not head[-1].strip(lines.FILLER):
        head.pop()
    if len(head) < max(header_row, 1):
        raise ValueError(f"there is no row {header_row}" if header_row else "the file has no table")
    return head


def _fill(table: Table, database: Database, copy: Path, separator: str | None, sample: int) -> None:
    """Read the copy, whose lines are `table.rows`."""
    given = f", delim = {quoted(separator)}" if separator else ""
    delim, quote, escape = database.execute(
        f"""SELECT Delimiter, Quote, Escape FROM sniff_csv({file_name(copy)}, skip = 0,
        comment = '', ignore_errors = true, all_varchar = true, sample_size = {sample}{given})"""
    ).fetchall()[0]

    def records(text: Iterable[str]) -> Any:
        return csv.reader(text, delimiter=delim, quotechar=quote, skipinitialspace=True)

    with copy.open(encoding="utf-8") as text:
        top = list(islice(text, HEADER_CANDIDATES))
    # The sample may hold no quotes, or a chance pair of apostrophes.
    quote = quote if "".join(top[:2]).count(quote) > 1 else '"'
    reader = records(top)
    names = [tidy(name) for name in next(reader, [""])]
    skip = 0 if table.numbered else reader.line_num
    while len(names) > 1 and not names[-1] and not table.numbered:
        names.pop()
    names = [str(place + 1) for place in range(len(names))] if table.numbered else names
    first: list[str] = next(records(top[skip : skip + 1]), [])
    # R's write.table gives its row names no column name.
    row_names = delim in " \t" and len(first) == len(names) + 1 and first[-1].strip() != ""
    if row_names := row_names and not re.fullmatch(r"[-+\d]*[.,]\d+(e.*)?", first[0]):
        names.insert(0, "")
        table.notes.append("the header has one name fewer, so the first column is row names")
    rows = table.rows[skip:]

    database.execute(
        f"""CREATE TEMP TABLE cells AS FROM read_csv({file_name(copy)}, delim = {quoted(delim)},
        quote = {quoted(quote)}, escape = {quoted(escape if escape == chr(92) else quote)},
        columns = { {f"c{index}": "VARCHAR" for index in range(len(names))} }, header = {skip > 0},
        auto_detect = false, store_rejects = true, rejects_limit = 99, hive_partitioning = false)"""
    )
    query = "SELECT line, error_type, csv_line FROM reject_errors ORDER BY line LIMIT 1"
    for line, kind, content in database.execute(query).fetchall():
        row = rows[line - 1 - (skip > 0)]
        if "COLUMNS" not in kind:
            raise ValueError(f'row {row} has an unmatched quote; a quote inside a cell is ""')
        found = len(next(records([content.strip(" \n")])))
        lacking = found > len(names) and row == rows[0]
        raise ValueError(
            f"row {row} has {counted(found, 'value')}, but the header has {len(names)} names: "
            f"{'the header lacks a name; add it' if lacking else 'mend or remove the row'}, "
            f"or give {option('header_row')} or {option('separator')}"
        )
    stored, count = stored_columns(database)
    if row_names and len(set(stored[0].text())) < count:
        raise ValueError("the header lacks a name; add it")
    if count < len(rows):
        table.warnings.append(f"quoted cells run on over {counted(len(rows) - count, 'more line')}")
    full = [name or f"column {place}" for place, name in enumerate(names, start=1)]
    table.columns, table.rows, table.separator = named(full, stored), rows[:count], delim
    table.unnamed = [name for name, given in zip(full, names, strict=True) if not given]
