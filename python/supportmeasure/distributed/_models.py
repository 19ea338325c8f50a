"""Training and applying models on partitions."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from .._data.measures import Measures
from ._gram import gram
from ._partitions import Client, as_partitions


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


def _call(part: Measures, method: Callable[[Measures], Any]) -> Any:
    return method(part)
