"""Sizes on both sides of every vector, register-block and tile border, in both precisions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import reference
import supportmeasure as smm
from makers import make, random_bags

BORDERS = [n + step for n in (2, 8, 16, 32, 64, 128, 256, 512) for step in (-1, 0, 1)]
both_precisions = pytest.mark.parametrize("kernel_tol", [0.0, 1e-5])


def assert_within(actual, expected, kernel_tol, diagonal=None):
    diagonal = expected.diagonal() if diagonal is None else diagonal
    assert_allclose(actual, expected, rtol=0, atol=max(kernel_tol, 1e-10) * diagonal.mean())


@pytest.mark.parametrize(
    "kind", ["points", "weighted", "histograms", "spherical", "diagonal", "full", "mixtures"]
)
def test_every_count_of_measures(kind, rng):
    X, P = make(kind, rng, n=70)
    K = reference.gram(P)
    for kernel_tol in 0.0, 1e-5:
        for n in range(1, 71):
            assert_within(smm.gram(X[:n], kernel_tol=kernel_tol), K[:n, :n], kernel_tol)
            crossed = smm.gram(X[:n], X[n - 1 :], kernel_tol=kernel_tol)
            assert_within(crossed, K[:n, n - 1 :], kernel_tol, K.diagonal())


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "laplacian", "energy", "matern"])
def test_bag_sizes_around_borders(kernel, rng):
    bags = random_bags(rng, rng.permutation([*BORDERS, 4, 5, 6, 23, 24, 25, 47, 48, 49]))
    weights = [rng.dirichlet(np.ones(len(bag))) for bag in bags]
    X = smm.bags(bags, weights=weights)
    K = reference.gram(list(map(reference.Mixture, weights, bags)), kernel=kernel)
    for kernel_tol in 0.0, 1e-5:
        assert_within(smm.gram(X, kernel=kernel, kernel_tol=kernel_tol), K, kernel_tol)
        crossed = smm.gram(X[:20], X[11:], kernel=kernel, kernel_tol=kernel_tol)
        assert_within(crossed, K[:20, 11:], kernel_tol, K.diagonal())


@pytest.mark.slow
def test_large_bags_among_tiny_ones(rng):
    bags = random_bags(rng, [1, 5000, 2, 1, 1025, 3], d=2)
    K = reference.gram(reference.as_mixtures(bags), level2="rbf")
    for kernel_tol in 0.0, 1e-5:
        settings = {"level2": "rbf", "kernel_tol": kernel_tol}
        assert_within(smm.gram(bags, **settings), K, kernel_tol)
        assert_within(smm.gram(bags[:2], bags, **settings), K[:2], kernel_tol)


@both_precisions
@pytest.mark.parametrize("size", [1, 3])
def test_many_tiny_bags(size, kernel_tol, rng):
    cube = rng.normal(size=(2100 // size, size, 3))
    flat, n = cube.reshape(-1, 3), len(cube)
    K = reference.point_kernel(flat, flat).reshape(n, size, n, size).mean(axis=(1, 3))
    assert_within(smm.gram(cube, kernel_tol=kernel_tol), K, kernel_tol)


@both_precisions
@pytest.mark.parametrize("d", [1, 2, 4, 7, 8, 9, 15, 16, 17, 33, 166, 600])
def test_widths_of_bags(d, kernel_tol, rng):
    bags = random_bags(rng, [1, 40, 7, 70], d=d)
    for kernel in "rbf", "poly", "laplacian", "energy", "matern":
        K = reference.gram(reference.as_mixtures(bags), kernel=kernel)
        assert_within(smm.gram(bags, kernel=kernel, kernel_tol=kernel_tol), K, kernel_tol)


@pytest.mark.parametrize("kind", ["spherical", "diagonal", "full", "shared", "noisy_bags"])
@pytest.mark.parametrize("d", [1, 2, 8, 9, 17, 40])
def test_widths_of_gaussians(kind, d, rng):
    X, P = make(kind, rng, n=4, d=d)
    for kernel in "rbf", "poly":
        assert_within(smm.gram(X, kernel=kernel), reference.gram(P, kernel=kernel), 0)


@both_precisions
def test_long_mixtures(kernel_tol, rng):
    means = random_bags(rng, [1, 300, 17, 65], d=2)
    var = [rng.uniform(0, 0.5, size=m.shape) for m in means]
    P = [
        p._replace(covariances=v[..., None] * np.eye(2))
        for p, v in zip(reference.as_mixtures(means), var, strict=True)
    ]
    K = smm.gram(smm.mixtures(means, var=var), kernel_tol=kernel_tol)
    assert_within(K, reference.gram(P), kernel_tol)


def test_exponential_over_its_whole_range():
    x = np.sqrt(np.linspace(0, 800, 4001))[:, None]
    for kernel, exponent in ("rbf", x**2), ("laplacian", x):
        K = smm.gram(x, [[0.0]], kernel=kernel, gamma=1.0)
        assert_allclose(K, np.exp(-exponent), rtol=1e-10, atol=1e-290)
