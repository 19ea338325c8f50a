"""Gram matrices under the RBF kernel, from arrays to the finished matrix."""

from collections.abc import Iterator

import numpy as np

import supportmeasure as smm
from bench import inputs
from bench.agreement import entry_error
from bench.peers import NUMBA, NUMPY, installed, require
from bench.peers.blocked import LIBRARIES, BlockedKernel
from bench.row import Row

SUBSET = 12  # large bags on which the peers are timed and the true error is found


def of_bags(n: int, d: int, single: bool = False) -> Iterator[Row]:
    """Bags of 100 points, with both sides in the same precision."""
    arrays, _ = inputs.bags(n, 100, d)
    kernel_tol, dtype, limit = (1e-5, np.float32, 2e-5) if single else (0.0, np.float64, 1e-9)
    row = Row(f"Gram of {inputs.describe(arrays)}{', single precision' * single}")
    K = row.ours(smm.gram, arrays, kernel="rbf", kernel_tol=kernel_tol)
    for library in installed(*LIBRARIES):
        theirs = row.peer(library, BlockedKernel(library, dtype, 1 / d), arrays)
        row.check("error", entry_error(K, theirs), limit)
    yield row


def of_large_bags(size: int) -> Iterator[Row]:
    """Within a tolerance, which allows the low-rank path."""
    arrays, _ = inputs.bags(300, size, 3)
    row = Row(f"Gram of {inputs.describe(arrays)}, to 1e-5", watches_memory=True)
    K = row.ours(smm.gram, arrays, kernel="rbf", kernel_tol=1e-5)
    for library in installed(*LIBRARIES):
        row.peer(library, BlockedKernel(library, np.float32, 1 / 3), arrays[:SUBSET])
        row.peers[library] *= (len(arrays) / SUBSET) ** 2
    exact = BlockedKernel(NUMPY, np.float64, 1 / 3)(arrays[:SUBSET])
    row.check("error", np.abs(K[:SUBSET, :SUBSET] - exact).max() / K.diagonal().mean(), 1e-5)
    row.notes.append(f"peer's time scaled from {SUBSET} bags")
    yield row


def of_gaussians(n: int, d: int, full: bool) -> Iterator[Row]:
    """The closed form, with full or diagonal covariances."""
    require(NUMBA)
    from bench.peers.loops import gaussian_gram

    means, _ = inputs.points(n, d)
    spreads = inputs.covariances(n, d) if full else inputs.variances((n, d))
    measures = smm.gaussians(means, **{"cov" if full else "var": spreads})
    row = Row(f"Gram of {n:,} {'full' if full else 'diagonal'} Gaussians, d = {d}")
    K = row.ours(smm.gram, measures, kernel="rbf")
    gaussian_gram(means[:2], spreads[:2], 1 / d)  # compiles
    row.check("error", entry_error(K, row.peer(NUMBA, gaussian_gram, means, spreads, 1 / d)), 1e-9)
    yield row
