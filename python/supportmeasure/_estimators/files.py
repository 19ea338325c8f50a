"""Estimators in model files. The core owns the format, and `record` what Python adds to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .. import _core
from .base import Estimator, unsaveable
from .classifiers import SMM, FlexSVM
from .one_class import OneClassSMM
from .ranker import SMMRanker
from .record import Path, labels_of, opened, params_of, record_of, steps_of, with_record, write
from .regressor import SMMRegressor
from .steps import LogScale
from .transfer import TransferSVC, TransferSVR
from .transformers import MeanEmbedding, MeasureKernel, Shrinkage

_MACHINES: dict[str, Any] = {
    "classification": SMM,
    "regression": SMMRegressor,
    "one_class": OneClassSMM,
    "ranking": SMMRanker,
}
_OTHERS = [FlexSVM, LogScale, MeanEmbedding, MeasureKernel, Shrinkage, TransferSVC, TransferSVR]
_CLASSES: dict[str, Any] = {cls.__name__: cls for cls in (*_MACHINES.values(), *_OTHERS)}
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
    notes = getattr(estimator, "notes_", None) if notes is None else notes
    write(_to_archive(estimator, notes), path)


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
    with opened(path) as archive:
        return _from_archive(archive)


def _to_archive(estimator: Any, notes: Any = None) -> _core.Archive:
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, Estimator):
        return estimator._archive(notes)
    if not isinstance(estimator, Pipeline):
        raise unsaveable(estimator)
    archive = _core.Archive()
    archive.set("type", b"Pipeline")
    for i, (_, step) in enumerate(estimator.steps):
        archive.set(f"step{i}", _to_archive(step).to_bytes())
    return with_record(archive, {"notes": notes, "steps": [name for name, _ in estimator.steps]})


def _from_archive(archive: _core.Archive) -> Any:
    if not (record := record_of(archive)):
        return _from_core(_core.Model.from_archive(archive))
    if "steps" in record:
        steps = map(_from_archive, steps_of(archive))
        estimator = Pipeline(list(zip(record["steps"], steps, strict=True)))
    elif (name := record["class"]) not in _CLASSES:
        raise ValueError(f"it holds a {name!r}, which this version lacks; upgrade supportmeasure")
    else:
        estimator = _CLASSES[name](**params_of(record))
        model = estimator._core_type.from_archive(archive)
        estimator._adopt(model, record["n_features"], record["feature_names"])
        if (labels := labels_of(archive)) is not None:
            estimator.classes_ = labels
        if output := record.get("output"):
            estimator.set_output(transform=output)
    if record["notes"] is not None:
        estimator.notes_ = record["notes"]
    return estimator


def _from_core(model: _core.Model) -> Any:
    """The estimator for a model that was trained in C++."""
    solution = model.solution
    cls = _MACHINES[solution.task.name]
    params: dict[str, Any] = {
        "kernel": "precomputed",
        "C": solution.C or "scale",
        "epsilon": solution.epsilon,
        "probability": model.has_probabilities,
        "calibrate": model.is_calibrated,
    }
    if model.method != _core.Method.precomputed and model.kernel.kernel.name == "learned":
        params |= {"kernel": "learned", "level2_gamma": model.kernel.level2_gamma}
    elif model.method != _core.Method.precomputed:
        kernel = model.kernel
        params |= {key: getattr(kernel, key) for key in _KERNEL_NUMBERS}
        params |= {"kernel": kernel.kernel.name, "level2": getattr(kernel.level2, "name", "auto")}
        cls = FlexSVM if kernel.neighbour_widths and cls is SMM else cls
    estimator = cls()
    estimator.set_params(**{k: params[k] for k in params.keys() & estimator.get_params().keys()})
    estimator._adopt(model, model.n_features, tuple(model.feature_names))
    if len(solution.classes):
        estimator.classes_ = np.array(model.class_names or solution.classes)
    return estimator
