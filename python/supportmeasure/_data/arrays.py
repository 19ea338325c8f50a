"""Array-likes as arrays of real numbers. Values are checked by the core."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Names = tuple[str, ...]


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns")


def is_missing(value: Any) -> bool:
    """None, or anything that is not plainly equal to itself: NaN, NaT and pandas' NA."""
    same = value == value
    return value is None or not (same is True or same is np.True_)


def as_floats(value: Any, name: str) -> Floats:
    """Convert to doubles without losing anything in silence."""
    return as_reals(value, name).astype(np.float64, copy=False)


def as_reals(value: Any, name: str) -> NDArray[Any]:
    """The same, but float32 stays float32. Sparse input is made dense, if that fits."""
    if type(value) is np.ndarray and value.dtype in (np.float64, np.float32):
        return value
    if is_sparse(value):
        # The dense array and the measures' copy of it exist together.
        needed = 2.0 * (4 if value.dtype == np.float32 else 8) * math.prod(value.shape)
        if needed > _core.memory_limit():
            raise MemoryError(
                f"{name} is sparse with shape {value.shape}, and needs {needed / 2**30:,.1f} GiB "
                "once it is dense; select features, or reduce them with TruncatedSVD"
            )
        value = value.toarray()
    # Polars would turn dates into counts of days.
    if type(value).__module__.startswith("polars") and any(
        kind.is_temporal() for kind in getattr(value, "dtypes", ())
    ):
        raise ValueError(f"Dates and times are not supported in {name}; pass real numbers")
    rows = value if isinstance(value, list | tuple) else ()
    if np.ma.is_masked(value) or any(np.ma.is_masked(r) for r in rows if isinstance(r, np.ndarray)):
        raise ValueError(
            f"{name} is a masked array with masked values; drop or fill them "
            "(as NaN means in gaussians, Shrinkage fills them)"
        )
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "cmM":
            return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be a rectangular array of numbers: {error}") from None
    what = "Complex data" if array.dtype.kind == "c" else "Dates and times are"
    raise ValueError(f"{what} not supported in {name}; pass real numbers")


def as_matrix(value: Any, name: str) -> NDArray[Any]:
    array = as_reals(value, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be a 2-d array, one row a point, not of shape {array.shape}. Reshape "
            "your data: reshape(-1, 1) for a single feature, reshape(1, -1) for a single point"
        )
    if array.shape[1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array


def as_vector(value: Any, name: str) -> Floats:
    array = as_floats(value, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be 1-d, not of shape {array.shape}")
    return array


def column_names(value: Any) -> Names | None:
    """A frame's column names, unless its columns are only numbered."""
    if not is_frame(value):
        return None
    names = tuple(value.column_names if _is_arrow(value) else value.columns)
    if not any(isinstance(name, str) for name in names):
        return None
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ValueError(
            f"columns are matched by name, so name them with distinct strings, not {list(names)}"
        )
    return names


def _is_arrow(frame: Any) -> bool:
    return type(frame).__module__.startswith("pyarrow")


def places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where each wanted feature stands among `names`."""
    places = {name: place for place, name in enumerate(names)}
    if missing := [name for name in wanted if name not in places]:
        raise ValueError(
            f"the feature names should match, but {missing} are missing; "
            f"the columns given are {list(names)}"
        )
    return [places[name] for name in wanted]


def select_columns(value: Any, wanted: Sequence[str] | None) -> Any:
    """A frame's wanted columns in their order. Anything without names is left as it is."""
    names = column_names(value)
    if wanted is None or names is None or names == tuple(wanted):
        return value
    places_of(wanted, names)
    return value.select(list(wanted)) if _is_arrow(value) else value[list(wanted)]
