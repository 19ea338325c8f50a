"""Gram matrices of Gaussians and of their mixtures."""

from collections.abc import Iterator

import numpy as np

import supportmeasure as smm
from bench import inputs
from bench.agreement import entry_error
from bench.peers import NUMBA, NUMPY
from bench.row import TWICE, Row, Target
from bench.workloads import PRECISIONS, Workload, in_both_precisions
from supportmeasure._kernels import gram_with_method


def rbf_gram(
    n: int, d: int, kind: str, precision: str = "double", target: Target = TWICE, k: int = 1
) -> Iterator[Row]:
    """Time the closed form for Gaussians, or for mixtures of ``k`` diagonal ones."""
    kernel_tol, dtype, limit = PRECISIONS[precision]
    means = np.random.default_rng(0).normal(size=(n, k, d))
    if kind == "full":
        means, spreads = means[:, 0], inputs.covariances(n, d)
        measures = smm.gaussians(means, cov=spreads)
    elif kind == "spherical":
        spreads = inputs.variances((n, 1, 1)).repeat(d, axis=2)
        measures = smm.gaussians(means[:, 0], var=spreads[:, 0, 0])
    else:
        spreads = inputs.variances(means.shape)
        measures = smm.mixtures(list(means), var=list(spreads))
    # A pair's count by the textbook: a Cholesky factor with its solve, or six steps a feature.
    flops = (n * k) ** 2 / 2 * (d**3 / 3 + 2 * d**2 if kind == "full" else 6 * d)
    noun = f"mixtures of {k} {kind}" if k > 1 else kind
    row = Row(f"{n:,} {noun} Gaussians, d = {d}", target, flops=flops)
    K, row.path = row.ours(gram_with_method, measures, low_rank=False, kernel_tol=kernel_tol)
    for peer in row.installed(NUMBA):
        from bench.peers.loops import gaussian_gram

        means, spreads = means.astype(dtype), spreads.astype(dtype)
        gaussian_gram(means[:2], spreads[:2], 1 / d)  # compiles
        theirs = row.peer(peer, gaussian_gram, means, spreads, 1 / d)
        row.check("entries", entry_error(K, theirs), limit)
    yield row


def shared_covariance(n: int, d: int) -> Iterator[Row]:
    """One covariance for all, which whitening turns into the RBF kernel on points."""
    means, _ = inputs.points(n, d)
    [covariance] = inputs.covariances(1, d)

    def whitened() -> np.ndarray:
        factor = np.linalg.cholesky(np.eye(d) + 4 / d * covariance)
        Z = np.linalg.solve(factor, means.T).T / d**0.5
        shifts = -(Z * Z).sum(axis=1) - np.log(factor.diagonal()).sum() / 2
        ones = np.ones(n)
        K = np.column_stack([2 * Z, shifts, ones]) @ np.column_stack([Z, ones, shifts]).T
        return np.exp(K, out=K)

    row = Row(f"{n:,} Gaussians with one covariance, d = {d}")
    K = row.ours(smm.gram, smm.gaussians(means, cov=covariance))
    row.check("entries", entry_error(K, row.peer(NUMPY, whitened)), 1e-9)
    yield row


def quadratic_gram(n: int, d: int) -> Iterator[Row]:
    """The kernel (g x.z + 1)^2, whose mean for diagonal Gaussians is two matrix products."""
    means, variances = inputs.points(n, d)[0], inputs.variances((n, d))

    def products() -> np.ndarray:
        K = (means / d) @ means.T
        K += 1
        K *= K
        left = np.hstack([variances + means**2, variances]) / d**2
        K += left @ np.hstack([variances, means**2]).T
        return K

    row = Row(f"{n:,} diagonal Gaussians, d = {d}, quadratic kernel")
    K = row.ours(smm.gram, smm.gaussians(means, var=variances), kernel="poly", degree=2)
    row.check("entries", entry_error(K, row.peer(NUMPY, products)), 1e-9)
    yield row


_FIVE = Target(5, (NUMBA,))
WORKLOADS = [
    *in_both_precisions("gaussians.diagonal", rbf_gram, 4000, d=8, kind="diagonal", target=_FIVE),
    *in_both_precisions("gaussians.full", rbf_gram, 1200, d=10, kind="full", target=_FIVE),
    Workload("gaussians.tiny", rbf_gram, 100, d=8, kind="diagonal"),
    Workload("gaussians.wide", rbf_gram, 2000, d=200, kind="diagonal"),
    Workload("gaussians.large", rbf_gram, 4000, d=10, kind="full", target=_FIVE),
    Workload("gaussians.spherical", rbf_gram, 4000, d=8, kind="spherical"),
    Workload("gaussians.mixtures", rbf_gram, 1500, d=8, kind="diagonal", k=4),
    Workload("gaussians.shared", shared_covariance, 4000, d=8),
    Workload("gaussians.poly", quadratic_gram, 4000, d=8),
]
