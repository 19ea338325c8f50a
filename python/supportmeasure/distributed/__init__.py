"""Gram matrices, training, mean embeddings and predictions on a Dask cluster.

Every task calls the same core as the local functions do. Needs ``supportmeasure[dask]``.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_consistent_length, check_is_fitted
from tqdm import tqdm

from .. import _kernels
from .._data.measures import Measures
from ._partitions import Client, Partitions, as_partitions, results

__all__ = ["Partitions", "embed", "fit", "gram", "predict"]


def gram(
    X: Any,
    Y: Any = None,
    *,
    client: Client | None = None,
    kernel_tol: float = 0.0,
    n_jobs: int = 1,
    verbose: bool = False,
    **kernel: Any,
) -> NDArray[np.float64]:
    """Compute :func:`supportmeasure.gram` on the workers, one task a pair of partitions.

    Parameters
    ----------
    X, Y : Partitions or measures
        Measures held by the client are split and sent. ``Y=None`` means ``X``; the result is
        then exactly symmetric.
    client : distributed.Client, optional
        By default that of the partitions, or else Dask's current client.
    kernel_tol : float, default=0
        The largest error in an entry, as a fraction of the mean K(P, P) of the whole input.
    n_jobs : int, default=1
        Threads for each task.
    verbose : bool, default=False
        Show the finished blocks in a progress bar.
    **kernel
        The other arguments of :func:`supportmeasure.gram`.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
    """
    symmetric = Y is None or Y is X
    rows = as_partitions(X, client)
    columns = rows if symmetric else as_partitions(Y, rows.client)
    options = {**kernel, "kernel_tol": kernel_tol, "n_jobs": n_jobs}
    result = np.empty((len(rows), len(columns)))
    tolerances = _block_tolerances(rows, columns, options)

    def submit(i: int, j: int) -> Any:
        # A block on the diagonal goes through the symmetric path, which knows that D(P, P) = 0.
        other = None if symmetric and i == j else columns.futures[j]
        block_options = {**options, "kernel_tol": float(tolerances[i, j])}
        return rows.client.submit(
            _kernels.gram, rows.futures[i], other, **block_options, pure=False
        )

    down, across = range(len(rows.futures)), range(len(columns.futures))
    pairs = combinations_with_replacement(down, 2) if symmetric else product(down, across)
    tasks = {submit(i, j): (i, j) for i, j in pairs}
    with closing(results(tasks)) as blocks:
        for (i, j), block in tqdm(blocks, "Gram", len(tasks), unit="block", disable=not verbose):
            result[rows.span(i), columns.span(j)] = block
            if symmetric:
                result[rows.span(j), rows.span(i)] = block.T
    return result


def fit(
    estimator: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    client: Client | None = None,
    n_jobs: int = 1,
    **fit_params: Any,
) -> Any:
    """Train on a Gram matrix made by the workers. Only support measures reach the client.

    Parameters
    ----------
    estimator : SMM, SMMRegressor or OneClassSMM(calibrate=False)
        Its kernel must not depend on the data: ``standardize=False``, a named ``level2``, and
        numbers for ``gamma`` and ``level2_gamma``.
    X : Partitions or measures
    y : array-like of shape (len(X),), optional
    client, n_jobs
        As in :func:`gram`.
    **fit_params
        Passed to ``estimator.fit``, such as ``sample_weight``.

    Returns
    -------
    estimator
        The same object, fitted. It predicts, saves and loads like any other.
    """
    if "gram" not in inspect.signature(estimator.fit).parameters:
        raise ValueError(
            f"{type(estimator).__name__} cannot train on a finished Gram matrix; "
            "use SMM, SMMRegressor or OneClassSMM(calibrate=False)"
        )
    kernel = estimator._fixed_kernel()
    partitions = as_partitions(X, client)
    if y is not None:
        check_consistent_length(range(len(partitions)), y)
    matrix = gram(partitions, n_jobs=n_jobs, verbose=estimator.verbose, **kernel)
    return estimator.fit(partitions, y, gram=matrix, **fit_params)


def predict(
    model: Any, X: Any, *, method: str = "predict", client: Client | None = None, n_jobs: int = 1
) -> NDArray[Any]:
    """Apply a fitted model on the workers, one task a partition.

    Parameters
    ----------
    model : fitted estimator, SearchCV or Pipeline
        It must treat each measure on its own, which the transfer estimators do not.
    X : Partitions or measures
    method : str, default="predict"
        Or ``"decision_function"``, ``"predict_proba"``, or any other with one row a measure.
    client, n_jobs
        As in :func:`gram`.

    Returns
    -------
    ndarray
        What ``getattr(model, method)(X)`` returns.
    """
    check_is_fitted(model)
    model = copy.deepcopy(getattr(model, "best_estimator_", model))
    final = model[-1] if isinstance(model, Pipeline) else model
    if hasattr(final, "group_column"):
        raise ValueError(
            f"model is a {type(final).__name__}, which needs each group whole, and partitions "
            "may cut one; submit model.predict(X, groups) to the client for each group instead"
        )
    threads = {name: n_jobs for name in model.get_params() if name.split("__")[-1] == "n_jobs"}
    bound_method = getattr(model.set_params(**threads), method)
    partitions = as_partitions(X, client)
    # As a task of its own the model is sent once, and sent again if its worker dies.
    shared = partitions.client.submit(copy.copy, bound_method, pure=False)
    return np.concatenate(partitions.map(_call, shared))


def embed(
    embedding: Any, X: Any, *, client: Client | None = None, n_jobs: int = 1
) -> NDArray[np.float64]:
    """Transform measures with a fitted :class:`supportmeasure.MeanEmbedding` on the workers.

    Parameters
    ----------
    embedding : MeanEmbedding
        Fitted, for instance on a sample ``X[indices]``.
    X : Partitions or measures
    client, n_jobs
        As in :func:`gram`.

    Returns
    -------
    ndarray of shape (len(X), n_components)
    """
    return predict(embedding, X, method="transform", client=client, n_jobs=n_jobs)


def _block_tolerances(
    rows: Partitions, columns: Partitions, options: Mapping[str, Any]
) -> NDArray[np.float64]:
    """Give each block the `kernel_tol` that keeps the bound of the whole matrix.

    A block's own bound is relative to its mean diagonal, so one whose diagonal is larger than
    the whole input's must be tighter by that ratio.
    """
    tolerance = options["kernel_tol"]
    if not tolerance > 0:
        return np.full((len(rows.futures), len(columns.futures)), tolerance)
    down = rows.map(_mean_diagonal, options)
    across = down if columns is rows else columns.map(_mean_diagonal, options)
    whole = min(np.average(down, weights=rows.lengths), np.average(across, weights=columns.lengths))
    largest = np.maximum.outer(down, across)
    return tolerance * np.divide(whole, largest, out=np.ones_like(largest), where=largest > whole)


def _mean_diagonal(part: Measures, options: Mapping[str, Any]) -> float:
    return abs(float(_kernels.diagonal(part, **options).mean()))


def _call(part: Measures, method: Callable[[Measures], Any]) -> Any:
    return method(part)
