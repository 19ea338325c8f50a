"""Regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .. import _core
from .._calls.options import number, running
from .._data.arrays import Floats
from .base import fill_docs
from .machine import Machine


@fill_docs
@dataclass(repr=False, eq=False)
class SMMRegressor(RegressorMixin, Machine):
    """Support vector regression on measures.

    Parameters
    ----------
    C : float or "scale", default="scale"
        ``"scale"`` is the spread of y times 3 or 5 with the learned kernel, and otherwise times
        that of `SMM`. `tol` is relative to that spread too.
    epsilon : float or "scale", default="scale"
        Errors up to this cost nothing. ``"scale"`` is a hundredth of the spread of y with the
        learned kernel (a twentieth for single Gaussians), and otherwise a tenth.
    nu : float, optional
        Replaces `epsilon`: about this share of the measures become support measures.
    %(point_kernel)s
    %(level2)s
    %(solver)s
    """

    C: float | str = "scale"
    epsilon: float | str = "scale"
    nu: float | None = None

    _task: ClassVar[_core.Task] = _core.Task.regression

    def _predict_from(self, decisions: Floats) -> Floats:
        return decisions[:, 0]

    @property
    def epsilon_(self) -> float:
        """The epsilon in use, or the one that nu led to."""
        return self._fitted.solution.epsilon

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        gram: Any = None,
    ) -> SMMRegressor:
        """Train; the arguments are those of `SMM.fit`."""
        self._fit(X, y, sample_weight, gram, groups=groups)
        return self

    def predict(self, X: Any) -> Floats:
        """Return each measure's value."""
        return self._from_decisions(X, self._predict_from)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Return an interval about each prediction, from the errors on held-out training measures.

        The first call may cross-validate, which takes as long as a few fits. The result stays
        with the model, and is saved with it.

        Parameters
        ----------
        X : measures
        coverage : float, default=0.9
            The share of new measures, if they are like the training ones, whose interval holds
            the truth. It takes about 1 / (1 - coverage) training measures; with fewer the
            intervals are infinite.

        Returns
        -------
        ndarray of shape (n, 2)
            The lower and the upper ends.
        """
        with running(self.n_jobs, self.verbose) as run:
            self._model = _core.with_intervals(self._explained, run)
            radius = _core.interval_radius(self._model, number("coverage", coverage), run)
        return np.add.outer(self.predict(X), [-radius, radius])
