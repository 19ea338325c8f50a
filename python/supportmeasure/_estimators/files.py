"""Estimators in model files. The core owns the format; Python adds one entry of JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from .. import _core
from .base import Estimator

Path = str | os.PathLike[str]

_MACHINES = {
    "classification": "SMM",
    "regression": "SMMRegressor",
    "one_class": "OneClassSMM",
    "ranking": "SMMRanker",
}
_CLASSES = [
    *_MACHINES.values(),
    *["FlexSVM", "MeanEmbedding", "MeasureKernel", "Shrinkage", "TransferSVC", "TransferSVR"],
]
_KERNEL_NUMBERS = [
    *["gamma", "degree", "coef0", "normalize", "standardize", "kernel_tol"],
    *["level2_gamma", "level2_degree", "level2_coef0"],
]


def save(estimator: Any, path: Path, *, notes: Mapping[str, Any] | None = None) -> None:
    """Write a fitted estimator to a model file. A failed save leaves any old file whole.

    Parameters
    ----------
    estimator : estimator of this package, or ``Pipeline`` of them
        A `SearchCV` is saved as its best estimator.
    path : str or path
    notes : dict, optional
        Anything that JSON can hold; `load` returns it as ``notes_``.
    """
    archive = _to_archive(estimator, getattr(estimator, "notes_", None) if notes is None else notes)
    with _naming(path):
        archive.save(os.fsencode(path))


def load(path: Path) -> Any:
    """Read a model file, written from Python or C++. It runs no code from the file.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is foreign, damaged, cut off, or of a newer format.
    """
    with _naming(path):
        try:
            return _from_archive(_core.Archive.load(os.fsencode(path)))
        except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError(f"the model file is damaged: {error!r}") from None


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


def _to_archive(estimator: Any, notes: Any = None) -> _core.Archive:
    estimator = getattr(estimator, "best_estimator_", estimator)
    record: dict[str, Any] = {"notes": notes}
    if isinstance(estimator, Pipeline):
        archive = _core.Archive()
        archive.set("type", b"Pipeline")
        record["steps"] = [name for name, _ in estimator.steps]
        for i, (_, step) in enumerate(estimator.steps):
            archive.set(f"step{i}", _to_archive(step).to_bytes())
    elif isinstance(estimator, Estimator) and type(estimator).__name__ in _CLASSES:
        classes = vars(estimator).get("classes_")
        archive = _with_names(estimator._fitted, estimator._names, classes).to_archive()
        record |= {
            "class": type(estimator).__name__,
            "params": {k: _plain(value) for k, value in estimator.get_params().items()},
            "n_features": estimator.n_features_in_,
            "feature_names": estimator._names,
            "classes": None if classes is None else _encode_labels(classes),
        }
    else:
        raise TypeError(
            f"a model file cannot hold a {type(estimator).__name__}, only fitted estimators of "
            "supportmeasure and pipelines of them; use pickle or joblib"
        )
    archive.set("python", json.dumps(record).encode())
    return archive


def _with_names(model: Any, features: Any, classes: NDArray[Any] | None) -> Any:
    """Give a model what a C++ reader needs: names, and numeric labels as they are."""
    if not isinstance(model, _core.Model):
        return model
    labels = [] if classes is None else classes.tolist()
    numeric = all(isinstance(label, int | float) and abs(label) < 2**53 for label in labels)
    return model.renamed(
        features or [], [str(label) for label in labels], labels if numeric else []
    )


def _plain(value: Any) -> Any:
    """A parameter as JSON. A dict becomes pairs, since its keys need not be text."""
    if isinstance(value, Mapping):
        return [[_plain(key), _plain(item)] for key, item in value.items()]
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    return value.item() if isinstance(value, np.generic) else value


def _encode_labels(classes: NDArray[Any]) -> dict[str, Any]:
    values = classes.astype(np.int64) if classes.dtype.kind in "mM" else classes
    labels = [_plain(label) for label in values]
    if classes.dtype.kind == "S":
        labels = [label.decode("latin-1") for label in labels]
    for label in labels:
        if not isinstance(label, str | int | float):
            raise TypeError(
                f"a model file holds numbers and text as labels, not {label!r}; use pickle"
            )
    return {"dtype": "O" if classes.dtype.kind == "T" else classes.dtype.str, "values": labels}


def _decode_labels(record: Mapping[str, Any]) -> NDArray[Any]:
    dtype, labels = np.dtype(record["dtype"]), record["values"]
    if dtype.kind == "S":
        return np.array([label.encode("latin-1") for label in labels])
    return np.array(labels, dtype=None if dtype.kind == "U" else dtype)


def _class(name: str) -> Any:
    if name not in _CLASSES:
        raise ValueError(f"it holds a {name!r}, which this version lacks; upgrade supportmeasure")
    return getattr(import_module("supportmeasure"), name)


def _from_archive(archive: _core.Archive) -> Any:
    text = archive.get("python")
    if text is None:
        return _from_core(_core.Model.from_archive(archive))
    record = json.loads(text)
    if "steps" in record:
        parts = (archive.get(f"step{i}") or b"" for i in range(len(record["steps"])))
        steps = [_from_archive(_core.Archive.from_bytes(part)) for part in parts]
        estimator = Pipeline(list(zip(record["steps"], steps, strict=True)))
    else:
        params = {k: dict(v) if isinstance(v, list) else v for k, v in record["params"].items()}
        estimator = _class(record["class"])(**params)
        model = estimator._core_type.from_archive(archive)
        estimator._adopt(model, record["n_features"], record["feature_names"])
        if record["classes"] is not None:
            estimator.classes_ = _decode_labels(record["classes"])
    if record["notes"] is not None:
        estimator.notes_ = record["notes"]
    return estimator


def _from_core(model: _core.Model) -> Any:
    """The estimator for a model that was trained in C++."""
    solution = model.solution
    name = _MACHINES[solution.task.name]
    params: dict[str, Any] = {
        "kernel": "precomputed",
        "C": solution.C or "scale",
        "epsilon": solution.epsilon,
        "probability": model.has_probabilities,
        "calibrate": model.is_calibrated,
    }
    n_features = solution.n_training
    if model.method != _core.Method.precomputed:
        kernel = model.kernel
        params |= {key: getattr(kernel, key) for key in _KERNEL_NUMBERS}
        params |= {"kernel": kernel.kernel.name, "level2": getattr(kernel.level2, "name", "auto")}
        name = "FlexSVM" if kernel.neighbour_widths and name == "SMM" else name
        n_features = model.support_measures.n_features
    estimator = _class(name)()
    estimator.set_params(**{k: params[k] for k in params.keys() & estimator.get_params().keys()})
    estimator._adopt(model, n_features, tuple(model.feature_names))
    if len(solution.classes):
        estimator.classes_ = np.array(model.class_names or solution.classes)
    return estimator
