"""Each format as a `Table`. A format's module, and its library, are imported when needed."""

from __future__ import annotations

import csv
import zlib
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ..request import Request
from ..table import Table
from ..wording import option

# Each format's function, the extra that it needs, and its extensions.
_FORMATS = {
    "csv": ("delimited.read", None, ".csv .tsv .txt .tab .dat .data"),
    "parquet": ("parquet.read", None, ".parquet .pq"),
    "arff": ("arff.read", None, ".arff"),
    "libsvm": ("libsvm.read", None, ".libsvm .svm .svmlight"),
    "fcs": ("fcs.read", "fcs", ".fcs .lmd"),
    "h5ad": ("arrays.read_h5ad", "anndata", ".h5ad"),
    "h5": ("arrays.read_h5", "slides", ".h5 .hdf5"),
    "npy": ("arrays.read_npy", None, ".npy"),
    "fits": ("astro.read_fits", "astro", ".fits .fit .fts"),
    "votable": ("astro.read_votable", "astro", ".vot .votable .xml"),
    "ecsv": ("astro.read_ecsv", "astro", ".ecsv"),
}
EXTENSIONS = {suffix: name for name, (*_, known) in _FORMATS.items() for suffix in known.split()}
_QUICK_BYTES = 2_000_000  # a smaller file needs no progress bar
_UNREAD = {
    "save the table as CSV": ".xlsx .xls .ods .json .smm",
    "unpack it": ".zip .tar",
    "save each bag as .npy": ".npz",
    "nothing is unpickled, so save each bag as .npy or .h5": ".pt .pth .pkl .pickle",
}
UNREAD = {suffix: remedy for remedy, suffixes in _UNREAD.items() for suffix in suffixes.split()}


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_table(source: Any, request: Request, wanted: Sequence[str]) -> Table:
    """A file, a data frame or an `AnnData`; `wanted` are names that its header should hold."""
    if isinstance(source, Path):
        table = _open_file(source, request, wanted)
        table.name = source.name
    elif hasattr(source, "obs") and hasattr(source, "obsm"):
        table = _function("arrays.from_anndata")(source, request)
    else:
        table = _function("dataframes.from_native")(source, wanted)
    if len(table.rows) == 0:
        raise ValueError(f"{table.name} has no rows of data")
    return table


def _open_file(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    suffix = extension(path)
    if suffix in UNREAD and not request.format:
        raise ValueError(f"{path}: {suffix} files are not read; {UNREAD[suffix]}")
    kind = request.format or EXTENSIONS.get(suffix, "csv")
    function, extra, _ = _FORMATS[kind]
    if path.stat().st_size < _QUICK_BYTES:
        request = replace(request, show=None)
    elif request.show:
        request.show("reading", 0)
    try:
        return replace(_function(function)(path, request, wanted), show=request.show)
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        raise ModuleNotFoundError(
            f"reading {path.name} needs {error.name}: pip install 'supportmeasure[{extra}]'"
        ) from None
    except UnicodeDecodeError:
        raise ValueError(
            f"{path} is not {request.encoding.removesuffix('-sig')} text; give its "
            f"{option('encoding')} (Excel on Windows saves cp1252 or utf-16), "
            f"or its {option('format')}"
        ) from None
    except (ValueError, EOFError, OSError, zlib.error, csv.Error) as error:
        if getattr(error, "filename", None):
            raise
        raise ValueError(f"{path}: {str(error).partition(chr(10))[0]}") from None


def _function(name: str) -> Any:
    module, function = name.split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)
