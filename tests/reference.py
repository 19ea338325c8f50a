"""Slow, plain NumPy formulas that the tests hold the library against. Nothing here imports it."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist


class Mixture(NamedTuple):
    """One measure: weights (k,), means (k, d), and covariances (k, d, d) or None for points."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray | None = None

    def dense_covariances(self):
        k, d = self.means.shape
        return np.zeros((k, d, d)) if self.covariances is None else self.covariances


def as_mixtures(arrays):
    """Bags with equal weights, or point masses for the rows of a matrix."""
    return [Mixture(np.full(len(a), 1 / len(a)), a) for a in map(np.atleast_2d, arrays)]


def point_kernel(x, z, kernel="rbf", gamma=None, degree=3, coef0=1.0):
    g = 1 / x.shape[1] if gamma is None else gamma
    if kernel == "linear":
        return x @ z.T
    if kernel == "poly":
        return (g * x @ z.T + coef0) ** degree
    if kernel == "rbf":
        return np.exp(-g * cdist(x, z, "sqeuclidean"))
    if kernel == "laplacian":
        return np.exp(-g * cdist(x, z, "cityblock"))
    if kernel == "matern":
        s = np.sqrt(3 * g) * cdist(x, z)
        return (1 + s) * np.exp(-s)
    assert kernel == "energy"
    return (np.linalg.norm(x, axis=1)[:, None] + np.linalg.norm(z, axis=1) - cdist(x, z)) / 2


def gaussian_kernel(p, q, kernel="rbf", gamma=None, degree=3, coef0=1.0):
    """E k(x, z) for each pair of components N(a, S) of p and N(b, T) of q."""
    a, S, b, T = p.means, p.dense_covariances(), q.means, q.dense_covariances()
    g = 1 / a.shape[1] if gamma is None else gamma
    if kernel == "linear":
        return a @ b.T
    if kernel == "rbf":
        A = np.eye(a.shape[1]) + 2 * g * (S[:, None] + T)
        gap = a[:, None] - b
        distance = (gap * np.linalg.solve(A, gap[..., None])[..., 0]).sum(axis=-1)
        return np.exp(-np.linalg.slogdet(A)[1] / 2 - g * distance)
    assert kernel == "poly"
    u = g * a @ b.T + coef0
    v = g**2 * (
        np.einsum("imn,jnm->ij", S, T)
        + np.einsum("im,jmn,in->ij", a, T, a)
        + np.einsum("jm,imn,jn->ij", b, S, b)
    )
    skew = g**3 * np.einsum("im,jmn,ink,jk->ij", a, T, S, b)
    return {1: u, 2: u**2 + v, 3: u**3 + 3 * u * v + 6 * skew}[degree]


def embedding_kernel(p, q, **kernel):
    if p.covariances is None and q.covariances is None:
        return p.weights @ point_kernel(p.means, q.means, **kernel) @ q.weights
    return p.weights @ gaussian_kernel(p, q, **kernel) @ q.weights


def extended_rbf(p, q, gamma):
    """The RBF embedding kernel of two bags, by direct differences in extended precision."""
    gaps = p.means.astype(np.longdouble)[:, None] - q.means
    return p.weights @ np.exp(-gamma * (gaps**2).sum(axis=-1)) @ q.weights


def quadrature(p, order):
    """The bag of Gauss-Hermite nodes that integrates smooth functions as p does."""
    if p.covariances is None:
        return p
    nodes, masses = np.polynomial.hermite_e.hermegauss(order)
    grid = np.array(list(product(range(order), repeat=p.means.shape[1])))
    values, vectors = np.linalg.eigh(p.covariances)
    roots = vectors * np.sqrt(values.clip(0))[:, None]
    points = p.means[:, None] + np.einsum("kij,nj->kni", roots, nodes[grid])
    weights = np.outer(p.weights, (masses / masses.sum())[grid].prod(axis=1))
    return Mixture(weights.ravel(), points.reshape(weights.size, -1))


def level1(P, Q=None, *, normalize=False, pair=embedding_kernel, **kernel):
    """The embedding Gram, with K(p, p) as a column and K(q, q) as a row."""
    if Q is None:
        lower = [[pair(p, q, **kernel) for q in P[: i + 1]] for i, p in enumerate(P)]
        K = np.array([[lower[max(i, j)][min(i, j)] for j in range(len(P))] for i in range(len(P))])
        left, right = K.diagonal()[:, None], K.diagonal()[None]
    else:
        K = np.array([[pair(p, q, **kernel) for q in Q] for p in P])
        left = np.array([[pair(p, p, **kernel)] for p in P])
        right = np.array([[pair(q, q, **kernel) for q in Q]])
    if normalize:
        return K / np.sqrt(left * right), np.ones_like(left), np.ones_like(right)
    return K, left, right


def squared_mmd(P, Q=None, **kernel):
    K, left, right = level1(P, Q, **kernel)
    return left + right - 2 * K


def gram(
    P, Q=None, *, level2="linear", level2_gamma=1.0, level2_degree=2, level2_coef0=1.0, **kernel
):
    K, left, right = level1(P, Q, **kernel)
    if level2 == "poly":
        K = (level2_gamma * K + level2_coef0) ** level2_degree
    elif level2 == "rbf":
        K = np.exp(-level2_gamma * (left + right - 2 * K))
    return K.astype(float)


def unbiased_self_kernel(bag, **kernel):
    """K(P, P) of a sample, without each point's pair with itself."""
    K = point_kernel(bag, bag, **kernel)
    return (K.sum() - K.trace()) / (len(bag) * (len(bag) - 1))


def moments(P):
    """Mean and variance of each feature under the average measure."""
    weights = np.concatenate([p.weights for p in P])
    means = np.concatenate([p.means for p in P])
    errors = np.concatenate([np.einsum("kii->ki", p.dense_covariances()) for p in P])
    centre = np.average(means, axis=0, weights=weights)
    return centre, np.average((means - centre) ** 2 + errors, axis=0, weights=weights)


def standardized(P, training):
    centre, variances = moments(training)
    scale = np.sqrt(variances)
    covariances = [p.covariances if p.covariances is None else p.covariances / scale for p in P]
    return [
        Mixture(p.weights, (p.means - centre) / scale, S if S is None else S / scale[:, None])
        for p, S in zip(P, covariances, strict=True)
    ]


def clipped_variance(values, errors=0.0):
    """Variance along axis 0 with values clipped to [lo - 3w, hi + 3w] and errors to 3w."""
    errors = np.broadcast_to(errors, values.shape)
    lo = np.quantile(values, 0.01, axis=0, method="higher")
    hi = np.quantile(values, 0.99, axis=0, method="lower")
    w = hi - lo + np.quantile(errors, 0.99, axis=0, method="lower")
    reach = np.where(w > 0, 3 * w, np.inf)
    clipped = values.clip(lo - reach, hi + reach)
    return clipped.var(axis=0) + (np.minimum(errors, reach) ** 2).mean(axis=0)


def scale_parameters(P, level2="rbf", **kernel):
    """The "scale" values of gamma, level2_gamma and C, for measures without wild values."""
    gamma = 1 / moments(P)[1].sum()
    level2_gamma = 2 / squared_mmd(P, gamma=gamma, **kernel).mean()
    K = gram(P, gamma=gamma, level2=level2, level2_gamma=level2_gamma, **kernel)
    return gamma, level2_gamma, 10 / K.diagonal().mean()


def neighbour_variances(training, queries):
    """FlexSVM's 4 r / d, for r the mean squared distance to the 7 nearest distinct points."""
    distances = cdist(queries, np.unique(training, axis=0), "sqeuclidean")
    distances[distances == 0] = np.inf
    return 4 * np.sort(distances, axis=1)[:, :7].mean(axis=1) / training.shape[1]


# Every machine with an intercept minimises
#     beta' K beta / 2 - targets . beta + epsilon |beta|_1
# over lower <= beta <= upper, with sum(beta) fixed.


def coefficients(model, n):
    """beta of a model with one decision function, for all n training rows."""
    beta = np.zeros(n)
    beta[model.support_] = np.ravel(model.dual_coef_)
    return beta


def dual_objective(K, beta, targets, epsilon=0.0):
    return beta @ K @ beta / 2 - np.sum(targets * beta) + epsilon * np.abs(beta).sum()


def kkt_violation(K, beta, intercept, targets, lower, upper, epsilon=0.0):
    """The steepest descent that any coefficient still has room for; 0 at the optimum."""
    slack = 1e-12 * np.max(upper - lower)
    assert np.all((lower - slack <= beta) & (beta <= upper + slack))
    residuals = targets - K @ beta - intercept
    rising = (residuals - np.where(beta >= 0, epsilon, -epsilon))[beta < upper - slack]
    falling = (np.where(beta > 0, epsilon, -epsilon) - residuals)[beta > lower + slack]
    return max(rising.max(initial=0), falling.max(initial=0))


def ranking_coefficients(K, pairs, C):
    """beta of the SVM without intercept on the differences of the preferred pairs."""
    identity = np.eye(len(K))
    differences = identity[pairs[:, 0]] - identity[pairs[:, 1]]
    H = differences @ K @ differences.T
    solution = minimize(
        lambda alpha: (alpha @ H @ alpha / 2 - alpha.sum(), H @ alpha - 1),
        np.zeros(len(pairs)),
        jac=True,
        bounds=[(0, C)] * len(pairs),
        options={"ftol": 0, "gtol": 1e-10},
    )
    return differences.T @ solution.x
