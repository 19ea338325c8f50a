"""gram and mmd in double precision, against formulas, quadrature and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import energy_distance
from sklearn.metrics.pairwise import pairwise_kernels

import reference
import supportmeasure as smm
from makers import GAUSSIAN_KINDS, KINDS, POINT_KINDS, make, random_bags

CLOSED_FORMS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": 0.8},
    {"kernel": "poly", "degree": 1, "gamma": 0.7, "coef0": 0.4},
    {"kernel": "poly", "degree": 2, "gamma": 0.7, "coef0": 0.0},
    {"kernel": "poly", "degree": 3, "gamma": 0.7, "coef0": 0.4},
]
POINTS_ONLY = [
    {"kernel": "laplacian", "gamma": 0.6},
    {"kernel": "matern", "gamma": 0.6},
    {"kernel": "energy"},
    {"kernel": "poly", "degree": 5},
]
LEVEL2 = [
    {"level2": "linear"},
    {"level2": "poly"},
    {"level2": "poly", "level2_gamma": 0.3, "level2_degree": 3, "level2_coef0": 0.5},
    {"level2": "rbf"},
    {"level2": "rbf", "level2_gamma": 0.3},
]


def assert_close(actual, expected, case=""):
    assert_allclose(actual, expected, rtol=1e-10, atol=1e-11, err_msg=str(case))


def kernels_for(*kinds):
    return CLOSED_FORMS + (POINTS_ONLY if set(kinds) <= set(POINT_KINDS) else [])


@pytest.mark.parametrize("left", KINDS)
@pytest.mark.parametrize("right", KINDS)
def test_every_pair_of_kinds(left, right, rng):
    (X, P), (Y, Q) = make(left, rng, n=4), make(right, rng, n=3)
    for kernel in kernels_for(left, right):
        assert_close(smm.gram(X, Y, **kernel), reference.gram(P, Q, **kernel), kernel)


@pytest.mark.parametrize("left", GAUSSIAN_KINDS)
@pytest.mark.parametrize("right", ["weighted", "diagonal", "full"])
def test_closed_forms_match_quadrature(left, right, rng):
    (X, P), (Y, Q) = make(left, rng, n=1, d=2), make(right, rng, n=2, d=2)
    for kernel in [{"kernel": "rbf", "gamma": 0.3}, CLOSED_FORMS[0], *CLOSED_FORMS[3:]]:
        order = 16 if kernel["kernel"] == "rbf" else 3
        p, q0, q1 = (reference.quadrature(measure, order) for measure in P + Q)
        expected = [[reference.embedding_kernel(p, q, **kernel) for q in (q0, q1)]]
        assert_allclose(smm.gram(X, Y, **kernel), expected, atol=1e-9, rtol=0, err_msg=str(kernel))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("normalize", [False, True])
def test_symmetric_gram(kind, normalize, rng):
    X, P = make(kind, rng)
    for kernel in kernels_for(kind):
        K = smm.gram(X, normalize=normalize, **kernel)
        assert K.dtype == np.float64
        assert_array_equal(K, K.T)
        assert_close(K, reference.gram(P, normalize=normalize, **kernel), kernel)


@pytest.mark.parametrize("n", [300, 1501])
def test_large_symmetric_gram_of_rows_with_different_formulas(n, rng):
    means = rng.normal(size=(n, 2))
    means[rng.random(n) < 0.05] += 1e4
    expected = np.exp(-0.5 * cdist(means, means, "sqeuclidean"))
    for kernel_tol in (0, 1e-5):
        K = smm.gram(means, gamma=0.5, kernel_tol=kernel_tol)
        assert_array_equal(K, K.T)
        assert np.abs(K - expected).max() < kernel_tol + 1e-11


@pytest.mark.parametrize("level2", LEVEL2, ids=str)
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("kinds", [("summed", "histograms"), ("diagonal", "mixtures")], ids=str)
def test_level2(level2, normalize, kinds, rng):
    (X, P), (Y, Q) = make(kinds[0], rng, n=3), make(kinds[1], rng, n=2)
    for kernel in kernels_for(*kinds):
        settings = {**kernel, **level2, "normalize": normalize}
        assert_close(smm.gram(X, **settings), reference.gram(P, **settings), settings)
        assert_close(smm.gram(X, Y, **settings), reference.gram(P, Q, **settings), settings)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
def test_points_give_scikit_learns_kernels(kernel, rng):
    x, z = rng.normal(size=(9, 4)), rng.normal(size=(5, 4))
    assert_close(smm.gram(x, z, kernel=kernel), pairwise_kernels(x, z, metric=kernel))


def test_diagonal_uses_two_independent_draws():
    assert_close(smm.gram(smm.gaussians([[3.0, 4.0]], var=7), kernel="linear"), [[25]])


@pytest.mark.parametrize("kernel", CLOSED_FORMS, ids=str)
def test_zero_and_singular_covariances(kernel, rng):
    means, axes = rng.normal(size=(5, 3)), rng.normal(size=(5, 3, 1))
    for errors in {"std": 0}, {"var": np.zeros((5, 3))}, {"cov": np.zeros((3, 3))}:
        assert_close(smm.gram(smm.gaussians(means, **errors), **kernel), smm.gram(means, **kernel))
    cov = axes @ axes.transpose(0, 2, 1)
    P = [reference.Mixture(np.ones(1), means[[i]], cov[[i]]) for i in range(5)]
    assert_close(smm.gram(smm.gaussians(means, cov=cov), **kernel), reference.gram(P, **kernel))


@pytest.mark.parametrize("kind", KINDS)
def test_mmd(kind, rng):
    (X, P), (Y, Q) = make(kind, rng), make("bags", rng, n=3)
    expected = reference.squared_mmd(P, Q, gamma=0.4)
    assert_close(smm.mmd(X, Y, gamma=0.4, squared=True), expected)
    assert_close(smm.mmd(X, Y, gamma=0.4), np.sqrt(expected))
    assert_array_equal(smm.mmd(X).diagonal(), 0)
    assert_allclose(smm.mmd(X, X).diagonal(), 0, atol=1e-6)


def test_energy_mmd_is_the_energy_distance(rng):
    p, q = random_bags(rng, [30, 40], d=1)
    expected = energy_distance(p[:, 0], q[:, 0]) ** 2 / 2
    assert_close(smm.mmd([p], [q], kernel="energy", squared=True), [[expected]])


@pytest.mark.parametrize("kernel", CLOSED_FORMS + POINTS_ONLY, ids=str)
def test_unbiased_mmd_leaves_out_each_points_own_pair(kernel, rng):
    bags, kernel = random_bags(rng, [2, 5, 9, 30]), {"gamma": 1 / 3, **kernel}
    own = np.array([reference.unbiased_self_kernel(bag, **kernel) for bag in bags])
    expected = own[:, None] + own - 2 * reference.gram(reference.as_mixtures(bags), **kernel)
    options = {"squared": True, "unbiased": True, **kernel}
    assert_close(smm.mmd(bags[:2], bags[2:], **options), expected[:2, 2:])
    assert_close(smm.mmd(bags, **options)[:2, 2:], expected[:2, 2:])


def test_unbiased_mmd_needs_two_points(rng):
    with pytest.raises(ValueError, match=r"\b1\b"):
        smm.mmd(random_bags(rng, [3, 1]), squared=True, unbiased=True)


def test_unbiased_mmd_of_counts_is_that_of_their_samples_or_is_refused(rng):
    counts, support = np.array([[5, 2, 0], [1, 4, 3]]), rng.normal(size=(3, 2))
    expected = smm.mmd([support.repeat(c, axis=0) for c in counts], squared=True, unbiased=True)
    try:
        D = smm.mmd(smm.histograms(counts, support), squared=True, unbiased=True)
    except ValueError as error:
        assert "histogram" in str(error)
    else:
        assert_close(D, expected)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "matern"])
def test_default_width_of_mmd_comes_from_the_data(kernel, rng):
    bags = rng.normal(size=(3, 60, 2)) + np.array([0, 0, 3])[:, None, None]
    raw = bags * [1e4, 1e-3] + 50
    standard = (bags - bags.mean(axis=(0, 1))) / bags.std(axis=(0, 1))
    expected = smm.mmd(standard, kernel=kernel, gamma=1 / 2)
    assert expected[0, 2] > 3 * expected[0, 1]
    assert_allclose(smm.mmd(raw, kernel=kernel), expected, atol=1e-9)
    assert_allclose(smm.mmd(raw[:1], raw[1:], kernel=kernel), expected[:1, 1:], atol=1e-9)
