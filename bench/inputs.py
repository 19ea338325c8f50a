"""Inputs of a chosen size: seeded synthetic ones, and the real ones shuffled and standardised."""

import numpy as np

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


def real_bags(n: int, name: str) -> Bags:
    """A shuffled data set of bags, cut to ``n``."""
    arrays, y = datasets.load_bags(name)
    order = np.random.default_rng(0).permutation(len(y))[:n]
    return _standardised([arrays[i] for i in order]), y[order]


def cells(n: int, d: int) -> Bags:
    """The first ``d`` channels of the GvHD cytometry samples, cut into bags of 2,000 cells."""
    samples, _ = datasets.load_bags("gvhd_flowcap")
    arrays = [s[end - 2000 : end, :d] for s in samples for end in range(2000, len(s) + 1, 2000)]
    return _standardised(arrays[:n]), np.zeros(len(arrays[:n]))


def usps(n: int) -> Table:
    """The USPS digits, the training set first."""
    split = datasets.load_usps()
    X, y = np.vstack([split.X_train, split.X_test]), np.concatenate([split.y_train, split.y_test])
    return X[:n], y[:n].astype(int)


def quasars(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shuffled quasars: magnitudes, errors and redshifts, all as measured."""
    columns = datasets.load_quasars()
    order = np.random.default_rng(0).permutation(len(columns.redshift))[:n]
    return columns.magnitudes[order], columns.errors[order], columns.redshift[order]


def quasar_colours(n: int) -> Table:
    """Four colours and the r magnitude of complete quasars, with the redshift; standardised."""
    magnitudes, _, redshift = quasars(2 * n)
    table = np.column_stack([np.diff(magnitudes), magnitudes[:, 2], redshift])
    [table] = _standardised([table[magnitudes.all(axis=1)][:n]])
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()


def _standardised(arrays: list[np.ndarray]) -> list[np.ndarray]:
    pooled = np.concatenate(arrays)
    mean, scale = pooled.mean(axis=0), pooled.std(axis=0)
    return [(array - mean) / np.where(scale > 0, scale, 1) for array in arrays]
