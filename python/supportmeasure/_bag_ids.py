"""From a column of bag ids to bag numbers, without a Python loop over bags."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def number_by_appearance(ids: nw.Series[Any]) -> Indices:
    """Number the distinct values 0, 1, ... in order of first appearance; one code a row."""
    # Narwhals has no factorisation, and its portable substitutes are joins, several times slower.
    native = ids.to_native()
    if ids.implementation.is_pandas_like():
        codes = native.factorize()[0]
    elif ids.implementation.is_pyarrow():
        plain = native.cast(getattr(native.type, "value_type", native.type))
        codes = plain.dictionary_encode().combine_chunks().indices.to_numpy()
    else:
        distinct = native.unique(maintain_order=True)
        codes = native.replace_strict(distinct, np.arange(len(distinct))).to_numpy()
    return np.asarray(codes, dtype=np.int64)


def first_rows(codes: Indices) -> Indices:
    """The first row of each bag, for codes in order of first appearance."""
    highest_so_far = np.maximum.accumulate(codes)
    return np.searchsorted(highest_so_far, np.arange(highest_so_far[-1] + 1))
