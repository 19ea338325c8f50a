"""The entry of JSON that Python adds to a model file. Reading it needs no scikit-learn."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

Path = str | os.PathLike[str]
Record = dict[str, Any]


@contextmanager
def opened(path: Path) -> Iterator[_core.Archive]:
    """The file's archive. Whatever goes wrong while it is being read names the file."""
    with _naming(path):
        try:
            yield _core.Archive.load(os.fsencode(path))
        except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError(f"the model file is damaged: {error!r}") from None


def write(archive: _core.Archive, path: Path) -> None:
    with _naming(path):
        archive.save(os.fsencode(path))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    if b"\0" in os.fsencode(path):
        raise ValueError("path contains a null byte")
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def record_of(archive: _core.Archive) -> Record:
    """The record, which is empty in a file from C++."""
    text = archive.get("python")
    return {} if text is None else json.loads(text)


def with_record(archive: _core.Archive, record: Record) -> _core.Archive:
    archive.set("python", json.dumps(record).encode())
    return archive


def steps_of(archive: _core.Archive) -> list[_core.Archive]:
    """The archives of a pipeline's steps; none for anything else."""
    count = len(record_of(archive).get("steps", ()))
    return [_core.Archive.from_bytes(archive.get(f"step{i}") or b"") for i in range(count)]


def notes_of(archive: _core.Archive) -> Any:
    return record_of(archive).get("notes")


def labels_of(archive: _core.Archive) -> NDArray[Any] | None:
    """The class labels with their own type, in the order of the model's classes."""
    if steps := steps_of(archive):
        return labels_of(steps[-1])
    if (classes := record_of(archive).get("classes")) is None:
        return None
    dtype, labels = np.dtype(classes["dtype"]), classes["values"]
    if dtype.kind == "S":
        return np.array([label.encode("latin-1") for label in labels])
    return np.array(labels, dtype=None if dtype.kind == "U" else dtype)


def encoded_labels(classes: NDArray[Any]) -> Record:
    values = classes.astype(np.int64) if classes.dtype.kind in "mM" else classes
    labels = [plain(label) for label in values]
    if classes.dtype.kind == "S":
        labels = [label.decode("latin-1") for label in labels]
    for label in labels:
        if not isinstance(label, str | int | float):
            raise TypeError(
                f"a model file holds numbers and text as labels, not {label!r}; use pickle"
            )
    return {"dtype": "O" if classes.dtype.kind == "T" else classes.dtype.str, "values": labels}


def plain(value: Any) -> Any:
    """A parameter as JSON. A dict becomes pairs, since its keys need not be text."""
    if isinstance(value, Mapping):
        return [[plain(key), plain(item)] for key, item in value.items()]
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    return value.item() if isinstance(value, np.generic) else value


def params_of(record: Record) -> dict[str, Any]:
    return {k: dict(v) if isinstance(v, list) else v for k, v in record["params"].items()}
