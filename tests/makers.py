"""Seeded test data. `make` returns measures twice: for the library and for the reference."""

import numpy as np
import pytest

import supportmeasure as smm
from reference import Mixture, as_mixtures

POINT_KINDS = ["points", "bags", "weighted", "summed", "histograms"]
GAUSSIAN_KINDS = ["spherical", "diagonal", "full", "shared", "noisy_bags", "mixtures"]
KINDS = POINT_KINDS + GAUSSIAN_KINDS

# Arguments under which an estimator is LIBSVM on the Gram matrix.
EXACT = {"standardize": False, "kernel_tol": 0.0, "tol": 1e-8}

# For what every model promises: the default kernel, and the paper's.
both_kernels = pytest.mark.parametrize("kernel", [{}, {"kernel": "rbf"}], ids=["default", "rbf"])


def random_covariances(rng, n, d):
    """Covariances with unrelated axes, so that no two commute."""
    roots = rng.normal(size=(n, d, d)) * 0.5 / np.sqrt(d)
    return roots @ roots.transpose(0, 2, 1)


def make(kind, rng, n=5, d=3):
    centres = rng.normal(size=(n, d)) + 0.3
    if kind == "points":
        return smm.points(centres), as_mixtures(centres)
    if kind == "histograms":
        support = rng.normal(size=(7, d))
        counts = rng.poisson(1.0, size=(n, 7)) + np.eye(7)[rng.integers(7, size=n)]
        return smm.histograms(counts, support), [Mixture(c / c.sum(), support) for c in counts]
    if kind in ("spherical", "diagonal", "full", "shared"):
        return _gaussians(kind, rng, centres)
    return _collections(kind, rng, centres)


def _gaussians(kind, rng, centres):
    n, d = centres.shape
    if kind in ("spherical", "diagonal"):
        std = rng.uniform(0.1, 0.7, size=n if kind == "spherical" else (n, d))
        X, cov = smm.gaussians(centres, std=std), std.reshape(n, -1, 1) ** 2 * np.eye(d)
    else:
        cov = random_covariances(rng, n if kind == "full" else 1, d)
        X, cov = smm.gaussians(centres, cov=cov), np.broadcast_to(cov, (n, d, d))
    return X, [Mixture(np.ones(1), centres[[i]], cov[[i]]) for i in range(n)]


def _collections(kind, rng, centres):
    d = centres.shape[1]
    means = [c + 0.7 * rng.normal(size=(rng.integers(1, 6), d)) for c in centres]
    weights = [rng.uniform(0.2, 2, size=len(m)) for m in means]
    shares = [w / w.sum() for w in weights]
    if kind == "bags":
        return smm.bags(means), as_mixtures(means)
    if kind == "weighted":
        return smm.bags(means, weights=weights), list(map(Mixture, shares, means))
    if kind == "summed":
        return smm.bags(means, weights=weights, pool="sum"), list(map(Mixture, weights, means))
    if kind == "noisy_bags":
        std = [rng.uniform(0.1, 0.7, size=m.shape) for m in means]
        X = smm.mixtures(means, weights=weights, std=std)
        cov = [s[..., None] ** 2 * np.eye(d) for s in std]
    else:
        cov = [random_covariances(rng, len(m), d) for m in means]
        X = smm.mixtures(means, weights=weights, cov=cov)
    return X, list(map(Mixture, shares, means, cov))


def random_bags(rng, sizes, d=3):
    return [0.5 * rng.normal(size=d) + rng.normal(size=(size, d)) for size in sizes]


def spread_bags(rng, n=40, size=20, d=2, classes=2):
    """Bags about the origin whose class y sets their spread: their means say nothing."""
    y = np.arange(n) % classes
    return [rng.normal(size=(size, d)) * 2.0**label for label in y], y


def targets(P, rng, noise=0.3):
    """A noisy smooth function of each reference measure."""
    return np.array([p.weights @ np.sin(p.means[:, 0]) for p in P]) + noise * rng.normal(
        size=len(P)
    )


def labels(P, rng, classes=2):
    """Overlapping classes of equal size."""
    return np.argsort(np.argsort(targets(P, rng))) * classes // len(P)


def blobs(rng, n=100, d=3, classes=2, gap=2.0):
    y = np.arange(n) % classes
    return rng.normal(size=(n, d)) + gap * np.eye(classes, d)[y], y


def environments(rng, n_groups=12, size=30, shift=3.0):
    """Points, a target relative to each group's own centre, and the groups."""
    groups = np.repeat(np.arange(n_groups), size)
    local = rng.normal(size=(len(groups), 2))
    return local + rng.uniform(-shift, shift, size=(n_groups, 1))[groups], local[:, 0], groups


def output(model, X):
    """The real-valued output of any machine."""
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
