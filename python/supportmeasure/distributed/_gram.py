"""A Gram matrix in blocks, one task a pair of partitions."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from .. import _kernels
from .._data.measures import Measures
from ._partitions import Client, Partitions, as_partitions, results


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
