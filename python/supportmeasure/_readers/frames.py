"""`from_frame`: `read` for a data frame whose columns the caller has already chosen."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from .._data.measures import Measures
from .error_columns import ErrorSpec
from .paths import is_path
from .reading import make_request, warn
from .sources import read_study
from .wording import listing


def from_frame(
    frame: Any,
    *,
    by: str | list[str] | None = None,
    label: str | None = None,
    features: Sequence[str] | None = None,
    std: ErrorSpec | None = None,
    weight: str | None = None,
    pool: str = "mean",
    covariates: Sequence[str] | None = None,
    group: str | bool | None = None,
    ignore: Sequence[str] | None = None,
    missing: Sequence[Any] | None = None,
    drop_gaps: bool = False,
) -> tuple[Measures, NDArray[Any] | None]:
    """Read a table with one row a point as measures.

    Parameters
    ----------
    frame : pandas or Polars data frame, or Arrow table
    by : str or list of str, optional
        The column of bag ids, or several, which make each id a tuple. A bag's rows need not be
        adjacent, and bags come in order of first appearance. Without it each row is a measure of
        its own. Like ``label`` and ``weight``, it may name a level of a pandas index.
    label : str, optional
        The column of classes or targets, with one value for all rows of a bag.
    features : list of str, optional
        By default, every column of numbers that has no other role and is no saved row index.
    std : str, pair of str, or dict, optional
        The standard errors. A suffix such as ``"_err"`` finds ``x_err``, or else the pair
        ``x_err1`` and ``x_err2``; two suffixes name an upper and a lower error; a dict maps a
        feature to a column or a pair of columns. A pair counts as the mean of its two
        magnitudes, unless it encloses its value, and so holds bounds. A pattern such as ``"e_*"``
        finds ``e_x``. A value without an error is exact.
    weight : str, optional
        The column of each point's weight in its bag.
    pool : {"mean", "sum"}
        Whether the weights in a bag are rescaled to sum to 1.
    covariates : list of str, optional
        Columns of numbers or categories with one value a bag. Gaps are fine.
    group : str or False, optional
        The column that says which bags every fold keeps together, as in `read`.
    ignore, missing, drop_gaps
        As in `read`.

    Returns
    -------
    measures : Measures
        With ``ids`` and ``feature_names``, so that a model matches new columns by name.
    y : ndarray of shape (n,), or None without ``label``
    """
    if is_path(frame) or isinstance(frame, list | tuple):
        raise TypeError(
            "frame must be a data frame; for files use read(), and for arrays use bags()"
        )
    request = make_request(
        by=by, label=label, features=features, std=std, weight=weight, pool=pool,
        covariates=covariates, group=group, ignore=ignore, missing=missing, drop_gaps=drop_gaps,
        keeps_numbers=True,
    )  # fmt: skip
    study = read_study(frame, request)
    warn(study)
    if text := [name for name in study.points.left_out.get("text", []) if name != study.group]:
        warnings.warn(f"left out {listing(text)}: text is no feature; see ignore=", stacklevel=2)
    return study.X, study.labels.values
