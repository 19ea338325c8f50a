"""Kernels and distances between measures."""

from __future__ import annotations

from typing import Any

from . import _core
from ._calls.options import flag, kernel_options, method_name, quietly, running
from ._data.arrays import Floats
from ._data.measures import as_measures


def gram(
    X: Any,
    Y: Any = None,
    *,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1.0,
    normalize: bool = False,
    level2: str = "linear",
    level2_gamma: float = 1.0,
    level2_degree: int = 2,
    level2_coef0: float = 1.0,
    kernel_tol: float = 0.0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Floats:
    """Compute the kernel K(P, Q) = E k(x, z), x ~ P and z ~ Q, between all pairs of measures.

    Parameters
    ----------
    X, Y : measures
        ``Y=None`` means ``X``.
    kernel : {"rbf", "linear", "poly", "laplacian", "energy", "matern"}, default="rbf"
        The kernel k on points. The last three, and degrees above 3, need measures without
        covariances.
    gamma, degree, coef0 : numbers
        As in ``sklearn.metrics.pairwise``. ``gamma=None`` is 1 / d.
    normalize : bool, default=False
        Divide by sqrt(K(P, P) K(Q, Q)).
    level2 : {"linear", "poly", "rbf"}, default="linear"
        Applied last: K, (level2_gamma K + level2_coef0) ** level2_degree, or
        exp(-level2_gamma MMD(P, Q) ** 2).
    level2_gamma, level2_degree, level2_coef0 : numbers
    kernel_tol : float, default=0
        The largest error in an entry, as a fraction of the mean K(P, P) after level 2. Above 0,
        single precision or a low-rank expansion is used where it is cheaper.
    n_jobs : int, optional
        Threads; by default the cores that the process may use. Results do not depend on it.
    verbose : bool, default=False
        Show progress.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
    """
    return gram_with_method(**locals())[0]


def gram_with_method(
    X: Any, Y: Any = None, *, low_rank: bool = True, **arguments: Any
) -> tuple[Floats, str]:
    """`gram`, and how it was computed."""
    options, params = _read(arguments)
    options.low_rank = low_rank
    with running(params["n_jobs"], params["verbose"]) as run:
        values, method = _core.gram(*_pair(X, Y), options, run)
    return values, method_name(method)


def diagonal(X: Any, **arguments: Any) -> Floats:
    """The diagonal of `gram`, alone."""
    options, params = _read(arguments)
    return _core.gram_diagonal(as_measures(X)._core, options, quietly(params["n_jobs"]))


def mmd(
    X: Any,
    Y: Any = None,
    *,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1.0,
    normalize: bool = False,
    squared: bool = False,
    unbiased: bool = False,
    kernel_tol: float = 0.0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Floats:
    """Compute the maximum mean discrepancy, the distance between embeddings, for all pairs.

    Parameters
    ----------
    X, Y, kernel, degree, coef0, normalize, n_jobs, verbose
        As in `gram`.
    gamma : float, optional
        A number applies to the data's own units, as in `gram`. By default the RBF, Laplacian and
        Matern kernels take their width from X and Y together: the features are standardised, and
        gamma is 1 / (the number that vary). Give a number to compare the results of several calls.
    squared : bool, default=False
        Return K(P, P) + K(Q, Q) - 2 K(P, Q) itself.
    unbiased : bool, default=False
        Leave each point's pair with itself out of K(P, P), for bags that are samples of something
        larger. The squared value can then be negative; its root is then 0.
    kernel_tol : float, default=0
        The largest error in a squared distance, as a fraction of the mean K(P, P).

    Returns
    -------
    ndarray of shape (len(X), len(Y))
    """
    options = kernel_options(locals(), unset=None)
    form = flag("squared", squared), flag("unbiased", unbiased)
    with running(n_jobs, verbose) as run:
        return _core.mmd(*_pair(X, Y), options, *form, run)


def _read(arguments: dict[str, Any]) -> tuple[_core.KernelOptions, dict[str, Any]]:
    defaults = gram.__kwdefaults__ or {}
    if unknown := arguments.keys() - defaults.keys():
        raise TypeError(f"gram has no argument {min(unknown)!r}")
    params = defaults | arguments
    return kernel_options(params, unset=None), params


def _pair(X: Any, Y: Any) -> tuple[_core.Measures, _core.Measures | None]:
    rows = as_measures(X)
    if Y is None or Y is X:
        return rows._core, None
    return rows._core, as_measures(Y, rows.feature_names, "Y")._core
