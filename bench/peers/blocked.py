"""Gram matrices of bags from blocked matrix products, in NumPy, PyTorch or both.

The squared norms ride in the product as two extra columns, each block stays in cache for its
in-place exponential, and only the upper triangle is computed. One thread a strip of rows beats
the libraries' own threading. The mixed peer takes OpenBLAS's product and PyTorch's ``exp2``,
because PyTorch's MKL runs at about half speed on AMD processors.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from bench.machine import threads
from bench.peers import MIXED, NUMPY, PYTORCH

LIBRARIES = (PYTORCH, NUMPY, MIXED)
_BLOCK_ENTRIES = 160_000
_BLAS = ThreadpoolController().select(user_api="blas")


@dataclass
class Packed:
    """All points of some bags, as the two factors of the product."""

    left: np.ndarray
    right: np.ndarray
    weights: np.ndarray
    owners: np.ndarray
    offsets: np.ndarray


class BlockedKernel:
    """The mean of the RBF kernel over all pairs from two bags."""

    def __init__(self, library: str, dtype: type, gamma: float) -> None:
        self.library, self.dtype, self.gamma = library, dtype, gamma
        # NumPy's single-precision exp2 is slower than its exp.
        self.base2 = library != NUMPY or dtype is np.float64

    def pack(self, bags: Sequence[np.ndarray]) -> Packed:
        """Lay out bags so that ``left @ right.T`` is the kernel's exponent."""
        sizes = np.array([len(bag) for bag in bags])
        return self.pack_pooled(np.concatenate(bags, dtype=self.dtype), sizes)

    def pack_pooled(self, points: np.ndarray, sizes: np.ndarray) -> Packed:
        """Do the same for bags that lie one after another in one array."""
        points = points.astype(self.dtype, copy=False)
        ones = np.ones(len(points), self.dtype)
        scale = -self.gamma * (math.log2(math.e) if self.base2 else 1)
        norms = scale * np.einsum("ij,ij->i", points, points)
        left = np.column_stack([-2 * scale * points, norms, ones])
        right = np.column_stack([points, ones, norms])
        weights = np.repeat(1 / sizes, sizes)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        return Packed(left, right, weights, owners, np.concatenate([[0], np.cumsum(sizes)]))

    def __call__(self, bags: Sequence[np.ndarray]) -> np.ndarray:
        """Return the Gram matrix of a list of bags."""
        return self.gram(self.pack(bags))

    def gram(self, X: Packed, Y: Packed | None = None) -> np.ndarray:
        """Return the matrix between the bags of ``X`` and of ``Y``, or among those of ``X``."""
        columns = X if Y is None else Y
        K = np.zeros((len(X.offsets) - 1, len(columns.offsets) - 1))
        # Summing a strip's rows costs a product with one row a bag, so small bags get low strips.
        height = 400 if len(X.left) >= 25 * len(K) else 100

        def strip(start: int) -> tuple[int, np.ndarray]:
            rows = slice(start, start + height)
            return X.owners[start], self._strip(X, rows, columns, start if Y is None else None)

        starts = range(0, len(X.left), height)
        serial = len(X.left) * len(columns.left) < 10 * _BLOCK_ENTRIES
        for first, sums in self._map(strip, starts, serial):
            bags, rest = slice(first, first + len(sums)), slice(-sums.shape[1], None)
            K[bags, rest] += sums
            if Y is None:
                K[rest, bags] += sums.T
        return K

    def diagonal(self, X: Packed) -> np.ndarray:
        """Return each bag's kernel with itself, bags of one size in one batched product."""
        sizes = np.diff(X.offsets)
        values = np.empty(len(sizes))
        for size in np.unique(sizes):
            rows = X.offsets[:-1][sizes == size, None] + np.arange(size)
            block = X.left[rows] @ X.right[rows].transpose(0, 2, 1)
            self._exponentiate(block)
            values[sizes == size] = block.mean(axis=(1, 2))
        return values

    def _map(self, strip: Callable[[int], Any], starts: range, serial: bool) -> Iterator[Any]:
        if serial and self.library == NUMPY:
            yield from map(strip, starts)
            return
        pool = ThreadPoolExecutor(threads(), initializer=self._use_one_thread)
        with _BLAS.limit(limits=1), pool:
            yield from pool.map(strip, starts)

    def _use_one_thread(self) -> None:
        if self.library != NUMPY:
            import torch

            torch.set_num_threads(1)

    def _strip(self, X: Packed, rows: slice, Y: Packed, diagonal: int | None) -> np.ndarray:
        """Sum one strip by bag. A symmetric strip starts at its own square, which counts half."""
        left, owners, start = X.left[rows], X.owners[rows], diagonal or 0
        bags = np.arange(owners[0], owners[-1] + 1)
        pooling = ((owners == bags[:, None]) * X.weights[rows]).astype(self.dtype)
        right, weights = Y.right[start:], Y.weights[start:].astype(self.dtype)
        if diagonal is not None:
            weights[: len(left)] /= 2
        width = _BLOCK_ENTRIES // len(left)
        buffer = np.empty(_BLOCK_ENTRIES, self.dtype)
        sums = np.empty((len(bags), len(right)), self.dtype)
        for column in range(0, len(right), width):
            part = right[column : column + width]
            block = buffer[: len(left) * len(part)].reshape(len(left), len(part))
            self._multiply(left, part.T, block)
            self._exponentiate(block)
            self._multiply(pooling, block, sums[:, column : column + width])
        borders = np.maximum(Y.offsets[Y.owners[start] :] - start, 0)
        if len(right) > 25 * len(borders):
            return np.add.reduceat(sums * weights, borders[:-1], axis=1)
        return (sparse.csr_array((weights, np.arange(len(right)), borders)) @ sums.T).T

    def _multiply(self, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        if self.library == PYTORCH:
            import torch

            torch.mm(torch.from_numpy(a), torch.from_numpy(b), out=torch.from_numpy(out))
        else:
            np.matmul(a, b, out=out)

    def _exponentiate(self, block: np.ndarray) -> None:
        if self.library == NUMPY:
            (np.exp2 if self.base2 else np.exp)(block, out=block)
        else:
            import torch

            torch.from_numpy(block).exp2_()


def level2_rbf(K: np.ndarray, rows: np.ndarray, columns: np.ndarray, gamma: float) -> np.ndarray:
    """Return exp(-gamma * (K(P, P) + K(Q, Q) - 2 K(P, Q))), given the diagonals."""
    exponents = -2 * K
    exponents += rows[:, None]
    exponents += columns
    exponents *= -gamma
    return np.exp(exponents, out=exponents)
