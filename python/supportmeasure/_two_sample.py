"""Whether two samples come from one distribution."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _core
from ._calls.options import integer, running, seed
from ._data.arrays import Floats, as_floats, as_matrix, column_names, select_columns
from ._data.measures import Measures, as_measures


class TwoSampleResult(NamedTuple):
    """What `two_sample_test` found."""

    statistic: float
    p_value: float


def two_sample_test(
    a: Any,
    b: Any,
    *,
    permutations: int = 1999,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> TwoSampleResult:
    """Test whether two samples of independent points come from one distribution.

    It looks for shifts, changes of spread or shape, and small new populations. Features may have
    any units and heavy tails. The false-rejection rate is right at every size, and time is linear
    in the points.

    Parameters
    ----------
    a, b : arrays or frames with one row a point, vectors, or single bags such as ``X[0]``
        Named columns are matched by name.
    permutations : int, default=1999
        The smallest p-value is 1 / (permutations + 1).
    random_state : int, optional
        None is a fixed seed.
    n_jobs, verbose
        As in `gram`.

    Returns
    -------
    TwoSampleResult
        ``p_value``, and ``statistic``: the size of the difference, as the MMD between the samples'
        normal scores. That lies between 0 and sqrt(2).
    """
    names = a.feature_names if isinstance(a, Measures) else column_names(a)
    samples = _points(a, "a", names), _points(b, "b", names)
    count = integer("permutations", permutations)
    with running(n_jobs, verbose) as run:
        return TwoSampleResult(*_core.two_sample_test(*samples, count, seed(random_state), run))


def _points(sample: Any, name: str, names: Any) -> Floats:
    if isinstance(sample, Measures):
        return _points_of_bag(as_measures(sample, names, name), name)
    array = as_floats(select_columns(sample, names), name)
    return as_matrix(array[:, None] if array.ndim == 1 else array, name)


def _points_of_bag(bag: Measures, name: str) -> Floats:
    if len(bag) == 1 and bag._core.covariance.name == "none":
        weights, points, _ = bag.components(0)
        if weights.min() == weights.max():
            return points
    raise ValueError(
        f"{name} must be one bag of points without weights or errors, not {bag}; "
        "pass X[i], or an array with one row a point"
    )
