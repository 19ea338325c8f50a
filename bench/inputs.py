"""Inputs of a chosen size: seeded synthetic ones, and one that is real."""

import numpy as np
from sklearn.preprocessing import scale

from bench import datasets

Bags = tuple[list[np.ndarray], np.ndarray]
Table = tuple[np.ndarray, np.ndarray]


def points(n: int, d: int, noise: float = 0.5, seed: int = 0) -> Table:
    """Standard normal points, labelled by the sign of x0 x1 + x2 + noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, (X[:, 0] * X[:, 1] + X[:, 2] + noise * rng.normal(size=n) > 0).astype(int)


def bags(n: int, size: int, d: int, seed: int = 0) -> Bags:
    """Normal samples of about unit variance. The class shifts and stretches the first feature."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.normal(scale=0.9, size=(n, size, d))
    X[:, :, 0] *= 0.85 + 0.3 * y[:, None]
    X += rng.normal(scale=0.4, size=(n, 1, d))
    X[:, :, 0] += 0.4 * (y[:, None] - 0.5)
    return list(X), y


def variances(shape: tuple[int, ...]) -> np.ndarray:
    """Variances between 0.01 and 0.3."""
    return np.random.default_rng(1).uniform(0.01, 0.3, shape)


def covariances(n: int, d: int) -> np.ndarray:
    """Full covariances with variances near 0.2."""
    factors = np.random.default_rng(1).normal(scale=(0.2 / d) ** 0.5, size=(n, d, d))
    return factors @ factors.transpose(0, 2, 1)


def describe(arrays: list[np.ndarray]) -> str:
    """Say how many bags of one size there are."""
    return f"{len(arrays):,} bags of {len(arrays[0]):,}, d = {arrays[0].shape[1]:,}"


def _tissues(n: int, size: int, centres: np.ndarray, n_odd: int, seed: int) -> Bags:
    """Mix populations in shares, and with an offset, of each bag's own, in float32.

    The last population occurs only in every other bag, with `n_odd` points.
    """
    rng = np.random.default_rng([1, seed])
    y, (k, d), arrays = np.arange(n) % 2, centres.shape, []
    for label in y:
        kinds = rng.choice(k - 1, size, p=rng.dirichlet(np.full(k - 1, 3.0)))
        kinds[rng.choice(size, label * n_odd, replace=False)] = k - 1
        moved = (centres + rng.normal(0, 0.15, d)).astype(np.float32)
        arrays.append(moved[kinds] + rng.standard_normal((size, d), np.float32))
    return arrays, y


def cohort(n: int, n_cells: int, seed: int = 0) -> Bags:
    """Cells of 12 kinds in 25 markers. In a patient, 0.5% are one kind with four markers raised."""
    centres = np.random.default_rng(0).normal(0, 2, (13, 25))
    centres[-1] = centres[0] + 3 * (np.arange(25) < 4)
    return _tissues(n, n_cells, centres, max(n_cells // 200, 1), seed)


def slides(n: int, n_patches: int, seed: int = 0) -> Bags:
    """Patches of 20 tissues in 768 features. In a positive slide, 1% are a variant of one."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.7, (21, 768))
    centres[-1] = centres[0] + rng.normal(0, 0.4, 768)
    return _tissues(n, n_patches, centres, max(n_patches // 100, 1), seed)


def catalogue(n: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Seven noisy values, their errors, and a label that depends on three of the true values."""
    true, y = points(n, 7, noise=0.3, seed=seed)
    rng = np.random.default_rng([1, seed])
    errors = rng.lognormal(np.log(0.2), 0.7, true.shape)
    return true + errors * rng.normal(size=true.shape), errors, y


def quasar_colours(n: int) -> Table:
    """Four colours and the r magnitude of complete quasars, with the redshift; standardised."""
    magnitudes, _, redshift = datasets.load_quasars()
    table = np.column_stack([np.diff(magnitudes), magnitudes[:, 2], redshift])
    table = scale(np.random.default_rng(0).permutation(table[magnitudes.all(axis=1)])[:n])
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()
