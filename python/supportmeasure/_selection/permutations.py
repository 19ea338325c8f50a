"""Labels that mean nothing, yet are as alike within a unit as the real ones."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import Integers


def permuted(y: NDArray[Any], units: Integers, rng: np.random.Generator) -> NDArray[Any]:
    """Units with one label each trade them freely.

    Otherwise units of equal size trade their whole sets of labels, each shuffled within.
    """
    _, first, sizes = np.unique(units, return_index=True, return_counts=True)
    if (y == y[first][units]).all():
        return rng.permutation(y[first])[units]
    places = np.lexsort((units, sizes[units]))
    sources = np.lexsort((rng.random(len(y)), rng.permutation(len(first))[units], sizes[units]))
    result = np.empty_like(y)
    result[places] = y[sources]
    return result
