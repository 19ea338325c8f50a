"""LIBSVM's sparse text, in which `qid` names the bag."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

from ..columns import ArrayColumn, refuse_too_large
from ..request import Request
from ..table import Table
from .text import open_text


def read(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    with open_text(path, request.encoding) as text:
        content = io.BytesIO(text.read().encode())
    try:
        # Indices are taken as written: guessing their base could shift one file against another.
        matrix, labels, qid = load_svmlight_file(content, query_id=True, zero_based=True)
    except OverflowError:
        raise ValueError(f"an index is over the limit of {2**31 - 1:,}; renumber them") from None
    except ValueError as error:
        raise ValueError(f"lines must read 'label qid:1 1:0.5 2:0.1': {error}") from None
    n = len(labels)
    if len(qid) not in (0, n):
        raise ValueError(f"only {len(qid)} of {n} lines have a qid; give one to each")
    used, positions = np.unique(matrix.indices, return_inverse=True)
    refuse_too_large(n, len(used))
    dense = np.zeros((len(used), n))
    dense[positions, np.repeat(np.arange(n), np.diff(matrix.indptr))] = matrix.data
    serial = len(used) > 2 and used[0] == 0 and used[-1] == n > 2
    if serial and np.array_equal(np.sort(dense[0]), np.arange(1, n + 1)):
        raise ValueError(
            "this is a precomputed kernel, with serial numbers at index 0, and not points; "
            "from Python, give its matrix to SMM(kernel='precomputed')"
        )
    arrays = {"label": labels, **({"qid": qid} if len(qid) else {})}
    arrays |= {f"f{index}": values for index, values in zip(used, dense, strict=True)}
    return Table(
        {name: ArrayColumn(values, "numbers") for name, values in arrays.items()},
        range(1, n + 1),
        "example {}",
        bag="qid" if len(qid) else None,
        label="label",
        sparse=True,
    )
