"""The files that a folder, a glob or a list stands for."""

from __future__ import annotations

import errno
import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .formats import EXTENSIONS, UNREAD, extension
from .request import Request
from .wording import tidy

_BAG_FORMATS = ("fcs", "h5", "npy", "h5ad")
_STRAY = re.compile(r"[.~].*|_(success|metadata|common_metadata|_macosx)|thumbs\.db|desktop\.ini")
_PART = re.compile(r"(part|data)[-_.]\d+.*")


class Listing(NamedTuple):
    paths: list[Path]
    passed_over: list[Path]
    folder: Path | None  # if all of one was asked for


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def list_files(source: Any, request: Request) -> Listing | None:
    """None for anything but a folder, a glob or a list of files."""
    if not is_path(source):
        if not isinstance(source, list | tuple) and not hasattr(source, "__next__"):
            return None
        source = list(source)
        if not source or not all(map(is_path, source)):
            raise ValueError("source must list the files' paths; for arrays use bags()")
        paths = [Path(path) for path in source]
        if len({path.resolve() for path in paths}) < len(paths):
            raise ValueError(f"source lists {Counter(paths).most_common(1)[0][0]} twice")
        return Listing([path for path in paths if _may_be_a_bag(path, request)], [], None)
    path = Path(source)
    if path.is_dir():
        found = _files(list(path.iterdir()), path, request)
        if not any(extension(file) in EXTENSIONS for file in found):
            found = _files(list(path.rglob("*")), path, request)
    elif path.exists():
        return None
    elif not (
        found := _files(list(map(Path, glob.glob(str(path), recursive=True))), None, request)
    ):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    # A study is of one kind. Tables beside files of events or patches only describe them.
    kinds = Counter(map(extension, found))
    ranks = {
        kind: (EXTENSIONS.get(kind) in _BAG_FORMATS, kind in EXTENSIONS, kind in UNREAD, count)
        for kind, count in kinds.items()
    }
    if not ranks:
        raise ValueError(f"{path} holds no files of data")
    kind = max(ranks, key=ranks.__getitem__)
    paths = [file for file in found if extension(file) == kind]
    others = [file for file in found if extension(file) != kind]
    return Listing(paths, others, path if path.is_dir() else None)


def _may_be_a_bag(path: Path, request: Request) -> bool:
    is_sheet = is_path(request.sheet) and path.resolve() == Path(request.sheet).resolve()
    return not is_sheet and not _STRAY.fullmatch(path.name.lower())


def _files(paths: list[Path], folder: Path | None, request: Request) -> list[Path]:
    """A broken link is kept, so that it is reported."""
    return sorted(
        path
        for path in paths
        if not path.is_dir()
        and _may_be_a_bag(path, request)
        and not (
            folder and any(_STRAY.fullmatch(p.lower()) for p in path.relative_to(folder).parts)
        )
    )


def are_parts(files: Listing) -> bool:
    """Whether the files are named as Spark, Dask, Arrow and DuckDB name the parts of one table."""
    return (files.folder is not None and extension(files.folder) == ".parquet") or all(
        _PART.fullmatch(path.name) or "=" in path.parent.name for path in files.paths
    )


def ids_of(paths: Sequence[Path]) -> NDArray[np.object_]:
    """The names without their extensions, and with as much of their folders as tells them apart."""
    stems = [Path(os.path.abspath(path.with_name(path.name.removesuffix(".gz")))) for path in paths]
    stems = [stem.with_suffix("") for stem in stems]
    for depth in range(1, max(len(stem.parts) for stem in stems) + 1):
        ids = [tidy("/".join(stem.parts[-depth:])) for stem in stems]
        if len(set(ids)) == len(ids):
            return np.array(ids, object)
    twice = Counter(ids).most_common(1)[0][0]
    raise ValueError(f"two files are called {twice}, but for their extensions; keep one")
