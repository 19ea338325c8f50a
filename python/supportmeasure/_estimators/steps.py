"""The command's log scale, as a step that is saved with its model."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.pipeline import Pipeline

from .. import _core
from .._calls.options import quietly
from .._data.arrays import places_of, select_columns
from .._data.measures import Measures
from .base import Estimator
from .transformers import with_gaps


@dataclass(repr=False, eq=False)
class LogScale(Estimator):
    """The first part of a pipeline: asinh(x / scale) for each feature that `scales` names."""

    scales: Mapping[str, float]

    _core_type: ClassVar[Any] = _core.Steps

    def fit(self, X: Any, y: Any = None) -> LogScale:
        """Find the named features in `X`."""
        names = with_gaps(X).feature_names or ()
        self._adopt(_step(names, self.scales), len(names), names)
        return self

    def transform(self, X: Any) -> Measures:
        """Return the measures on the log scale."""
        measures = self._new_measures(with_gaps(select_columns(X, self._names)))
        core = self._fitted.transform(measures._core, quietly(self.n_jobs))
        return measures._with_core(core, measures.feature_names)


def _step(names: Sequence[str], scales: Mapping[str, float]) -> _core.Steps:
    places_of(list(scales), names)
    return _core.Steps.log_scale([scales.get(name, 0.0) for name in names])


def log_scaled(X: Measures, scales: Mapping[str, float]) -> Measures:
    return LogScale(scales).fit(X).transform(X) if scales else X


def behind_log_scale(fitted: Any, scales: Mapping[str, float]) -> Any:
    """A copy that takes raw values, of a machine or pipeline that was fitted on `log_scaled`."""
    if not scales:
        return fitted
    names = tuple(fitted.feature_names_in_)
    if isinstance(fitted, Pipeline):
        first = LogScale(dict(scales))
        first._adopt(_step(names, scales), len(names), names)
        return Pipeline([("log_scale", first), *fitted.steps])
    machine = copy.copy(fitted)
    machine._model = fitted._model.after(_step(names, scales))
    return machine
