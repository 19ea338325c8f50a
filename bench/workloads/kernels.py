"""The other kernels and kinds of measure without covariances, in double precision."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import supportmeasure as smm
from bench import inputs
from bench.agreement import entry_error
from bench.peers import MIXED, NUMBA, NUMPY, SKLEARN
from bench.peers.blocked import BlockedKernel, level2_rbf, squared_distances
from bench.row import LEVEL, TWICE, Row, Target
from bench.workloads import Workload
from bench.workloads.bags import describe

Arrays = list[np.ndarray]


def on_bags(
    n: int,
    theirs: Callable[[BlockedKernel, Arrays], np.ndarray] = BlockedKernel.__call__,
    ours: Callable[..., np.ndarray] = smm.gram,
    shape: tuple[int, int] = (30, 8),
    peers: tuple[str, ...] = (NUMPY, MIXED),
    target: Target = TWICE,
    **options: Any,
) -> Iterator[Row]:
    """Time ``ours(bags, **options)`` beside ``theirs(blocked kernel, bags)``."""
    arrays, _ = inputs.bags(n, *shape)
    kernel = options.get("kernel", "rbf").replace("energy", "distance")
    row = Row(", ".join([describe(arrays), *(f"{k}={v}" for k, v in options.items())]), target)
    K = row.ours(ours, arrays, **options)
    for peer in row.installed(*peers):
        blocked = BlockedKernel(MIXED if peer == MIXED else NUMPY, np.float64, 1 / shape[1], kernel)
        blocked(arrays[:1])  # compiles, where that is needed
        # A square root turns the peer's rounding of a zero distance into 1e-8.
        row.check("entries", entry_error(K, row.peer(peer, theirs, blocked, arrays)), 1e-7)
    yield row


def _linear(_: BlockedKernel, arrays: Arrays) -> np.ndarray:
    means = np.stack(arrays).mean(axis=1)
    return means @ means.T


def _energy(distance: BlockedKernel, arrays: Arrays) -> np.ndarray:
    norms = np.linalg.norm(np.stack(arrays), axis=2).mean(axis=1)
    return (norms[:, None] + norms - distance(arrays)) / 2


def _normalized(rbf: BlockedKernel, arrays: Arrays) -> np.ndarray:
    K = rbf(arrays)
    scales = K.diagonal() ** -0.5
    return K * scales * scales[:, None]


def _level2_poly(rbf: BlockedKernel, arrays: Arrays) -> np.ndarray:
    return np.square(rbf(arrays) + 1)


def _level2_rbf(rbf: BlockedKernel, arrays: Arrays) -> np.ndarray:
    K = rbf(arrays)
    return level2_rbf(K, K.diagonal(), K.diagonal(), 1.0)


def _squared_mmd(rbf: BlockedKernel, arrays: Arrays) -> np.ndarray:
    K = rbf(arrays)
    return squared_distances(K, K.diagonal(), K.diagonal())


def _weights(arrays: Arrays) -> Arrays:
    return list(np.random.default_rng(0).dirichlet(np.ones(len(arrays[0])), len(arrays)))


def histograms(n: int, side: int) -> Iterator[Row]:
    """Weights on a shared grid, where K = H G H'."""
    grid = np.indices((side, side)).reshape(2, -1).T / 4
    counts = np.random.default_rng(0).poisson(2.0, (n, len(grid))).astype(float)

    def products() -> np.ndarray:
        weights = counts / counts.sum(axis=1, keepdims=True)
        return weights @ rbf_kernel(grid) @ weights.T

    row = Row(f"{n:,} histograms on {len(grid)} bins", LEVEL)
    K = row.ours(lambda: smm.gram(smm.histograms(counts, grid)))
    row.check("entries", entry_error(K, row.peer(NUMPY, products)), 1e-9)
    yield row


def plain_points(n: int, d: int) -> Iterator[Row]:
    """The ordinary RBF matrix."""
    X, _ = inputs.points(n, d)
    row = Row(f"{n:,} points, d = {d}")
    K = row.ours(smm.gram, X)
    row.check("entries", entry_error(K, row.peer(SKLEARN, rbf_kernel, X)), 1e-9)
    yield row


WORKLOADS = [
    Workload("kernels.linear", on_bags, 2000, theirs=_linear, peers=(NUMPY,), target=LEVEL,
             kernel="linear"),
    Workload("kernels.poly", on_bags, 1000, shape=(10, 32), peers=(NUMPY,), kernel="poly"),
    Workload("kernels.laplacian", on_bags, 400, peers=(NUMBA,), kernel="laplacian"),
    Workload("kernels.energy", on_bags, 400, theirs=_energy, peers=(NUMPY,), kernel="energy"),
    Workload("kernels.normalize", on_bags, 400, theirs=_normalized, normalize=True),
    Workload("kernels.level2-poly", on_bags, 400, theirs=_level2_poly, level2="poly"),
    Workload("kernels.level2-rbf", on_bags, 400, theirs=_level2_rbf, level2="rbf"),
    Workload("kernels.mmd", on_bags, 400, theirs=_squared_mmd, ours=smm.mmd, squared=True),
    Workload("kernels.weighted", on_bags, 400, theirs=lambda rbf, X: rbf(X, _weights(X)),
             ours=lambda X: smm.gram(smm.bags(X, weights=_weights(X)))),
    Workload("kernels.cross", on_bags, 600, ours=lambda X: smm.gram(X[::2], X[1::2]),
             theirs=lambda rbf, X: rbf.gram(rbf.pack(X[::2]), rbf.pack(X[1::2]))),
    Workload("kernels.histograms", histograms, 2000, side=16),
    Workload("kernels.points", plain_points, 4000, d=20),
]  # fmt: skip
