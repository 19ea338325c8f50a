"""One reader for each file format."""

from __future__ import annotations

import csv
import glob
import gzip
import io
import re
import zlib
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from .database import connect, stored_columns
from .delimited import read_delimited
from .output import one_line
from .table import ArrayColumn, Column, Table, tidy

EXTENSIONS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arff": "arff",
    ".libsvm": "libsvm",
    ".svm": "libsvm",
    ".svmlight": "libsvm",
}
UNREAD_EXTENSIONS = (".xlsx", ".xls", ".ods", ".zip", ".npz", ".npy", ".json", ".smm")
_ARFF_WEIGHT = re.compile(r",\s*\{[\d.eE+-]+\}\s*$", re.MULTILINE)


def read_table(options: Namespace, wanted: Sequence[str]) -> Table:
    """Read `options.table`; the `wanted` column names tell a text file's header from its title."""
    path: Path = options.table
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if extension in UNREAD_EXTENSIONS and not options.format:
        raise ValueError(f"{path}: {extension} files are not read; save the table as CSV")
    kind = options.format or EXTENSIONS.get(extension, "csv")
    try:
        if kind == "parquet":
            table = _read_parquet(path)
        else:
            with _open_text(path, options.encoding) as text:
                if kind == "csv":
                    table = read_delimited(text, wanted, options.separator, options.header_row)
                else:
                    table = (_read_arff if kind == "arff" else _read_libsvm)(text.read())
    except UnicodeDecodeError:
        raise ValueError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text; give its --encoding "
            "(Excel on Windows saves cp1252 or utf-16), or its --format"
        ) from None
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error, csv.Error, duckdb.Error) as error:
        raise ValueError(f"{path}: {str(error).splitlines()[0]}") from None
    if len(table.rows) == 0:
        raise ValueError(f"{path} has no rows of data")
    return table


def _open_text(path: Path, encoding: str) -> IO[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        return opener(path, "rt", encoding=encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown; try cp1252 or utf-16") from None


def _read_parquet(path: Path) -> Table:
    path.open("rb").close()  # for the usual message about a missing file
    database = connect()
    database.execute(
        "CREATE TABLE cells AS FROM read_parquet(?, hive_partitioning = false)",
        [glob.escape(str(path.resolve()))],
    )
    stored, count = stored_columns(database)
    # DuckDB renames `G` beside `g`, so take the names from the file.
    fields = database.execute(
        "SELECT name FROM parquet_schema(?) OFFSET 1", [glob.escape(str(path.resolve()))]
    ).fetchall()
    flat = len(fields) == len(stored)
    names = [name for (name,) in fields] if flat else [column.name for column in stored]
    return Table(dict(zip(map(tidy, names), stored, strict=True)), np.arange(1, count + 1))


def _read_arff(text: str) -> Table:
    """Weka's convention: the first attribute names the bag, and the last is the label."""
    from scipy.io import arff

    try:
        data, meta = arff.loadarff(io.StringIO(text))
    except (StopIteration, IndexError):
        raise ValueError("this ARFF file lacks its @data line, or a row lacks values") from None
    except (OSError, NotImplementedError, UnicodeEncodeError) as error:
        raise ValueError(f"cannot read this ARFF file: {one_line(error)}") from None
    names = meta.names()
    nested = [name for name in names if meta[name][0] == "relational"]
    if len(nested) > 1:
        raise ValueError(f"a bag is one relational attribute, and this file has {len(nested)}")
    sizes = np.array([len(bag) for bag in data[nested[0]]] if nested else [1] * len(data), int)
    arrays = {name: np.repeat(data[name], sizes) for name in names if name not in nested}
    if nested and len(data):
        points = np.concatenate(list(data[nested[0]]))
        inner = points.dtype.names or ()
        if shared := set(arrays) & set(inner):
            raise ValueError(f"attribute {shared.pop()!r} is declared twice; rename one")
        arrays |= {name: points[name] for name in inner}
    return Table(
        {tidy(name): _arff_column(values) for name, values in arrays.items()},
        rows=np.repeat(np.arange(1, len(data) + 1), sizes),
        row_word="instance",
        bag=tidy(names[0]) if nested and names[0] not in nested else None,
        label=tidy(names[-1]) if names[-1] not in nested else None,
        notes=["instance weights in braces are not used"] if _ARFF_WEIGHT.search(text) else [],
    )


def _arff_column(values: NDArray[Any]) -> Column:
    if values.dtype.kind == "f":
        return ArrayColumn(values)
    text = values.astype(str)
    return ArrayColumn(np.where(text == "?", "", text))


def _read_libsvm(text: str) -> Table:
    from sklearn.datasets import load_svmlight_file

    try:
        # Indices are taken as written: guessing their base could shift one file against another.
        matrix, labels, qid = load_svmlight_file(
            io.BytesIO(text.encode()), query_id=True, zero_based=True
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f"lines must read 'label qid:1 1:0.5 2:0.1': {error}") from None
    if len(qid) not in (0, len(labels)):
        raise ValueError(f"only {len(qid)} of {len(labels)} lines have a qid; give one to each")
    used, positions = np.unique(matrix.indices, return_inverse=True)
    dense = np.zeros((len(used), len(labels)))
    dense[positions, np.repeat(np.arange(len(labels)), np.diff(matrix.indptr))] = matrix.data
    arrays = {"label": labels, **({"qid": qid} if len(qid) else {})}
    arrays |= {f"f{index}": values for index, values in zip(used, dense, strict=True)}
    return Table(
        {name: ArrayColumn(values) for name, values in arrays.items()},
        rows=np.arange(1, len(labels) + 1),
        row_word="example",
        bag="qid" if len(qid) else None,
        label="label",
        sparse=True,
    )
