"""Group anomalies."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from .. import _core
from .._calls.options import running
from .._data.arrays import Floats, Integers
from .._data.labels import group_codes
from .._reasons import Reason, reasons
from .base import fill_docs
from .machine import Classes, Machine


@fill_docs
@dataclass(repr=False, eq=False)
class OneClassSMM(OutlierMixin, Machine):
    """Find groups whose distribution is unlike those seen in training.

    Parameters
    ----------
    nu : float, default=0.1
        The share of normal groups that may be flagged.
    calibrate : bool, default=True
        Take the threshold from held-out training groups, subsampled to each new group's size.
        False gives LIBSVM's threshold and scores, and makes ``kernel="auto"`` the RBF kernel.
    %(point_kernel)s
    %(level2)s
    %(solver)s
    """

    nu: float = 0.1
    _: KW_ONLY
    calibrate: bool = True

    _task: ClassVar[_core.Task] = _core.Task.one_class

    def _targets(
        self, y: Any, weights: Floats | None, groups: Any = None
    ) -> tuple[_core.Targets, Classes]:
        return _core.Targets(weights=weights, groups=group_codes(groups)), None

    def _decision_function_from(self, decisions: Floats) -> Floats:
        return decisions[:, 0]

    def _predict_from(self, decisions: Floats) -> Integers:
        return self._machine.predictions_from(decisions).astype(np.int64)

    @property
    def offset_(self) -> float:
        """``decision_function = score_samples - offset_``. When calibrated it is `nu`."""
        return self._machine.offset

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        gram: Any = None,
    ) -> OneClassSMM:
        """Train on normal groups; the arguments are those of `SMM.fit`, and `y` is ignored."""
        self._fit(X, None, sample_weight, gram, groups=groups)
        return self

    def score_samples(self, X: Any) -> Floats:
        """Return how normal each group is.

        When calibrated, this is the group's p-value, continued past the held-out groups so that
        extreme groups keep their order. It is comparable between sizes.
        """
        with running(self.n_jobs, self.verbose) as run:
            return self._machine.score_samples(self._input(X), run)

    def p_values(self, X: Any) -> Floats:
        """Return the share of normal groups of the same size that score as low.

        With N training groups none is below 1 / (N + 1). Needs ``calibrate=True``.
        """
        return self._machine.p_values_from(self.score_samples(X))

    def reasons(self, X: Any) -> list[Reason]:
        """Say what departs most from the training groups. Needs the learned kernel.

        Returns
        -------
        list
            One for each group, normal ones too, with the index of a ``feature`` and a ``text``
            that says how it or a population differs, in the data's units.
        """
        named = self._machine.renamed(list(self._names or ()), [], [])
        with running(self.n_jobs, self.verbose) as run:
            return reasons(named, self._new_measures(X)._core, run)

    def decision_function(self, X: Any) -> Floats:
        """Return the decisions; negative is anomalous."""
        return self._from_decisions(X, self._decision_function_from)

    def predict(self, X: Any) -> Integers:
        """Return +1 for each normal group and -1 for each anomalous one."""
        return self._from_decisions(X, self._predict_from)
