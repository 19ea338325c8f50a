"""Transformers, and what a fitted model can say about points."""

from collections.abc import Iterator

import numpy as np
from sklearn.kernel_approximation import Nystroem, RBFSampler

import supportmeasure as smm
from bench import inputs
from bench.agreement import entry_error
from bench.peers import MIXED, NUMPY
from bench.peers.blocked import BlockedKernel
from bench.row import Row
from bench.workloads import Workload
from bench.workloads.bags import describe

D, GAMMA, COMPONENTS = 8, 1 / 8, 256
KERNEL = {"gamma": GAMMA, "standardize": False}


def _cross(library: str, X: list[np.ndarray], Y: np.ndarray | list[np.ndarray]) -> np.ndarray:
    kernel = BlockedKernel(library, np.float32, GAMMA)
    return kernel.gram(kernel.pack(X), kernel.pack(Y))


def kernel_rows(n: int) -> Iterator[Row]:
    """Transform new bags to their kernel values with the training bags."""
    (arrays, _), (new, _) = inputs.bags(n, 30, D), inputs.bags(n, 30, D, seed=1)
    row = Row(f"MeasureKernel.transform of {describe(new)}")
    ours = row.ours(smm.MeasureKernel(level2="linear", **KERNEL).fit(arrays).transform, new)
    for library in row.installed(NUMPY, MIXED):
        row.check(
            "entries", entry_error(ours, row.peer(library, _cross, library, new, arrays)), 2e-5
        )
    yield row


def _nystroem(library: str, arrays: list[np.ndarray]) -> np.ndarray:
    """Average the kernel over each bag before the projection, which scikit-learn cannot."""
    fitted = Nystroem(gamma=GAMMA, n_components=COMPONENTS, random_state=0).fit(np.vstack(arrays))
    return _cross(library, arrays, fitted.components_[:, None]) @ fitted.normalization_.T


def _fourier(_: str, arrays: list[np.ndarray]) -> np.ndarray:
    """Transform a few bags at a time in single precision, so that they stay in cache."""
    X = np.stack(arrays, dtype=np.float32)
    fitted = RBFSampler(gamma=GAMMA, n_components=COMPONENTS, random_state=0).fit(X[0])
    means = []
    for batch in np.array_split(X, len(X) // 8):
        phases = batch.reshape(-1, D) @ fitted.random_weights_
        phases += fitted.random_offset_
        means.append(np.cos(phases, out=phases).reshape(len(batch), -1, COMPONENTS).mean(axis=1))
    return np.vstack(means) * (2 / COMPONENTS) ** 0.5


def embedding(n: int, method: str) -> Iterator[Row]:
    """Fit and transform. The features are random, so each side is checked on the exact Gram."""
    arrays, _ = inputs.bags(n, 100, D)
    exact = BlockedKernel(NUMPY, np.float64, GAMMA)(arrays[:50])
    row = Row(f"{COMPONENTS} {method} features of {describe(arrays)}")
    transformer = smm.MeanEmbedding(COMPONENTS, method=method, random_state=0, **KERNEL)
    results = [row.ours(transformer.fit_transform, arrays)]
    peer, libraries = (_fourier, [NUMPY]) if method == "fourier" else (_nystroem, [NUMPY, MIXED])
    results += [row.peer(name, peer, name, arrays) for name in row.installed(*libraries)]
    for features in results:
        row.check("approximation", entry_error(features[:50] @ features[:50].T, exact), 0.3)
    yield row


def shrinkage(n: int) -> Iterator[Row]:
    """Replace noisy values by their posteriors under a prior that is already fitted."""
    X, variances = inputs.points(n, D)[0], inputs.variances((n, D))
    measures = smm.gaussians(X, var=variances)
    fitted = smm.Shrinkage().fit(measures[:2000])
    mean, prior = fitted.mean_, fitted.covariance_

    def posteriors() -> tuple[np.ndarray, np.ndarray]:
        gains = prior @ np.linalg.inv(prior + variances[:, :, None] * np.eye(D))
        return mean + np.einsum("nij,nj->ni", gains, X - mean), prior - gains @ prior

    row = Row(f"Shrinkage.transform of {n:,} Gaussians, d = {D}")
    ours = row.ours(fitted.transform, measures).means()
    row.check("means", entry_error(ours, row.peer(NUMPY, posteriors)[0]), 1e-9)
    yield row


def explanations(n: int) -> Iterator[Row]:
    """Evaluate the witness function at every point, which also explains a linear model."""
    arrays, y = inputs.bags(n, 30, D)
    model = smm.SMM(level2="linear", **KERNEL).fit(arrays, y)
    pooled, support = np.vstack(arrays), np.vstack([arrays[i] for i in model.support_])
    weights = np.repeat(model.dual_coef_[0] / 30, 30)

    def witness(library: str) -> np.ndarray:
        kernel = BlockedKernel(library, np.float32, GAMMA)
        singles = kernel.pack_pooled(pooled, np.ones(len(pooled), int))
        return kernel.gram(kernel.pack([support], [weights]), singles)

    def centred(values: np.ndarray) -> np.ndarray:
        values = np.reshape(values, (n, -1))
        return values - values.mean(axis=1, keepdims=True)

    for call, argument in [(model.witness, pooled), (model.explain, arrays)]:
        row = Row(f"every point of {describe(arrays)}", part=call.__name__)
        ours = centred(row.ours(call, argument))
        for library in row.installed(NUMPY, MIXED):
            row.check(
                "values", entry_error(ours, centred(row.peer(library, witness, library))), 1e-3
            )
        yield row


WORKLOADS = [
    Workload("features.kernel-rows", kernel_rows, 400),
    Workload("features.nystroem", embedding, 3000, method="nystroem"),
    Workload("features.fourier", embedding, 3000, method="fourier"),
    Workload("features.shrinkage", shrinkage, 50_000),
    Workload("features.points", explanations, 500),
]
