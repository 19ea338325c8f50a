"""The peers' solvers: on points, and on a blocked Gram matrix of bags."""

import importlib
from typing import Any

import numpy as np
from scipy import sparse

from bench.peers import INTELEX, LIBSVM
from bench.peers.blocked import BlockedKernel, Packed, level2_rbf

CACHE_MIB = 1024  # our default, given to every solver


def point_machine(peer: str, machine: str, **params: Any) -> Any:
    """Return a peer's counterpart of the scikit-learn class named ``machine``."""
    if peer == LIBSVM:
        return LibsvmClassifier(**params)
    module = importlib.import_module("sklearnex.svm" if peer == INTELEX else "sklearn.svm")
    return getattr(module, machine)(cache_size=CACHE_MIB, **params)


class LibsvmClassifier:
    """A two-class C-SVM from the official LIBSVM package, with ``SVC``'s attributes."""

    def __init__(self, C: float, gamma: float) -> None:
        self.svmutil = importlib.import_module("libsvm.svmutil")
        self.options = f"-c {C} -g {gamma} -m {CACHE_MIB} -q"
        self.fit(np.eye(2), np.arange(2)).predict(np.eye(2))  # the package compiles on first use

    def fit(self, X: np.ndarray, y: np.ndarray) -> "LibsvmClassifier":
        """Train, from the sparse layout that the package converts fastest."""
        self.model = self.svmutil.svm_train(y, sparse.csr_matrix(X), self.options)
        self.support_ = np.array(self.model.get_sv_indices()) - 1
        self.dual_coef_ = np.array(self.model.get_sv_coef()).T
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the labels."""
        labels, _, _ = self.svmutil.svm_predict([], sparse.csr_matrix(X), self.model, "-q")
        return np.array(labels, dtype=int)


class GramPipeline:
    """A single-precision Gram of bags under a level-2 RBF, then a scikit-learn machine.

    It derives the level-2 gamma by the library's rule, and predicts from the support bags alone.
    """

    def __init__(self, library: str, machine: Any, gamma: float) -> None:
        self.kernel = BlockedKernel(library, np.float32, gamma)
        self.machine = machine

    def fit(self, bags: list[np.ndarray], y: np.ndarray) -> "GramPipeline":
        """Train, and return the pipeline."""
        self.fit_gram(bags, y)
        return self

    def fit_gram(self, bags: list[np.ndarray], y: np.ndarray) -> np.ndarray:
        """Standardise with each bag weighted equally, train, and return the final Gram."""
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
        return K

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
