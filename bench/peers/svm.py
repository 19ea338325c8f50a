"""The paper's machine from a blocked Gram matrix and scikit-learn."""

from typing import Any

import numpy as np

from bench.peers.blocked import BlockedKernel, Packed, level2_rbf


class GramPipeline:
    """A single-precision Gram of bags under a level-2 RBF, then a scikit-learn machine.

    It derives the level-2 gamma by the library's rule, and predicts from the support bags alone.
    """

    def __init__(self, library: str, machine: Any, gamma: float) -> None:
        self.kernel = BlockedKernel(library, np.float32, gamma)
        self.machine = machine

    def fit(self, bags: list[np.ndarray], y: np.ndarray) -> "GramPipeline":
        """Standardise with each bag weighted equally, and train."""
        sizes = np.array([len(bag) for bag in bags])
        weights, pooled = np.repeat(1 / (sizes * len(bags)), sizes), np.concatenate(bags)
        self.mean = weights @ pooled
        self.scale = np.sqrt(weights @ (pooled - self.mean) ** 2)
        K = self.kernel.gram(self._pack(bags))
        diagonal = K.diagonal().copy()
        self.level2_gamma = 1 / (diagonal.mean() - K.mean())
        K = level2_rbf(K, diagonal, diagonal, self.level2_gamma)
        self.machine.fit(K, y)
        self.n, self.support = len(bags), self.machine.support_
        self.packed = self._pack([bags[i] for i in self.support])
        self.diagonal = diagonal[self.support]
        return self

    def predict(self, bags: list[np.ndarray]) -> np.ndarray:
        """Return the machine's predictions."""
        packed = self._pack(bags)
        K = self.kernel.gram(packed, self.packed)
        rows = np.zeros((len(bags), self.n))
        diagonal = self.kernel.diagonal(packed)
        rows[:, self.support] = level2_rbf(K, diagonal, self.diagonal, self.level2_gamma)
        return self.machine.predict(rows)

    def _pack(self, bags: list[np.ndarray]) -> Packed:
        pooled = (np.concatenate(bags) - self.mean) / self.scale
        return self.kernel.pack_pooled(pooled, np.array([len(bag) for bag in bags]))
