"""Two classes of bags that differ by a known cause. Each task gives (bags, labels, groups)."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.datasets import cut, load_usps, read_arrays

Task = tuple[list[np.ndarray], np.ndarray, np.ndarray | None]


def _alternating(n: int) -> np.ndarray:
    return np.arange(n) % 2


def _t_cells(plant: Callable[[np.ndarray, np.ndarray, np.ndarray], None]) -> Task:
    """Deal each real sample into five bags, and call plant(cells, gates, spread) on every other."""
    data = read_arrays("hipc_gating")
    bags, gates = (
        [sample[k::5] for sample in cut(data[key], data["sizes"]) for k in range(5)]
        for key in ("X", "point_y")
    )
    spread = data["X"].std(axis=0)
    for cells, gate in zip(bags[1::2], gates[1::2], strict=True):
        plant(cells, gate, spread)
    return bags, _alternating(len(bags)), np.arange(len(bags)) // 5


def rare_cells(rng: Generator) -> Task:
    """0.5% of real T cells move in three markers"""

    def plant(cells: np.ndarray, gates: np.ndarray, spread: np.ndarray) -> None:
        moved = rng.permutation(np.flatnonzero(gates == 2))[:8]
        cells[moved] += 2 * np.array([0, 0, 1, 0, 0, 1, -1]) * spread

    return _t_cells(plant)


def cell_state(_: Generator) -> Task:
    """one marker rises by a quarter of a deviation in one population of them"""

    def plant(cells: np.ndarray, gates: np.ndarray, spread: np.ndarray) -> None:
        cells[gates == 9, 4] += spread[4] / 4

    return _t_cells(plant)


def nines(rng: Generator) -> Task:
    """one to three of 40 handwritten digits are nines"""
    usps, y = load_usps(), _alternating(200)
    images = np.vstack([usps.X_train, usps.X_test])
    is_nine = np.concatenate([usps.y_train, usps.y_test]) == 9
    others = rng.permutation(images[~is_nine])[: 200 * 40].reshape(200, 40, -1)
    spare = rng.permutation(images[is_nine])[: 200 * 3].reshape(200, 3, -1)
    counts = y * rng.integers(1, 4, len(y))
    return [np.vstack([others[i, : 40 - k], spare[i, :k]]) for i, k in enumerate(counts)], y, None


def slides(rng: Generator) -> Task:
    """two to six of 200 patches, in 256 features, are a new tissue"""
    d, y, bags = 256, _alternating(200), []
    centres = rng.normal(scale=0.7, size=(21, d))
    centres[-1] = centres[0] + rng.normal(scale=0.5, size=d)
    for positive in y:
        tissue = rng.choice(20, 200, p=rng.dirichlet([1] * 20))
        tissue[: positive * rng.integers(2, 7)] = -1
        patches = centres[tissue] + rng.normal(size=(200, d))
        bags.append(patches + rng.normal(scale=0.2, size=d))
    return bags, y, None


def needles(rng: Generator) -> Task:
    """two of 600 patches are raised in 40 of 320 features"""
    centres, y, bags = rng.normal(size=(15, 320)), _alternating(100), []
    for positive in y:
        tissue = rng.choice(15, 600, p=rng.dirichlet([3] * 15))
        patches = centres[tissue] + rng.normal(size=(600, 320))
        patches[:2, :40] += 2 * positive
        bags.append(patches)
    return bags, y, None


def irrelevant(rng: Generator) -> Task:
    """two of 32 features are correlated, in bags of 30"""
    y, bags = _alternating(200), []
    for positive in y:
        pair = rng.normal(size=(30, 2))
        if positive:
            pair[:, 1] = 0.6 * pair[:, 0] + 0.8 * pair[:, 1]
        bags.append(np.hstack([pair, rng.normal(size=(30, 30))]))
    return bags, y, None


TASKS = {f.__name__: f for f in (rare_cells, cell_state, nines, slides, needles, irrelevant)}
