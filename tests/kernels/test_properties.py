"""Properties that hold for any data, on seeded random problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import reference
import supportmeasure as smm
from makers import KINDS, POINT_KINDS, make, random_bags


def random_kernel(rng, kind):
    names = ["linear", "poly", "rbf"] + ["laplacian", "energy", "matern"] * (kind in POINT_KINDS)
    return {
        "kernel": str(rng.choice(names)),
        "gamma": 10 ** rng.uniform(-1.5, 0.3),
        "degree": int(rng.integers(1, 4)),
        "coef0": rng.uniform(0, 2),
        "normalize": bool(rng.integers(2)),
        "level2": str(rng.choice(["linear", "poly", "rbf"])),
        "level2_gamma": 10 ** rng.uniform(-1, 0.5),
    }


@pytest.mark.parametrize("kind", KINDS)
def test_grams_are_symmetric_and_positive(kind, rng):
    for _ in range(20):
        X = make(kind, rng, n=rng.integers(1, 40), d=rng.integers(1, 7))[0]
        kernel, kernel_tol = random_kernel(rng, kind), rng.choice([0, 1e-5])
        K = smm.gram(X, kernel_tol=kernel_tol, **kernel)
        assert_array_equal(K, K.T)
        assert np.linalg.eigvalsh(K)[0] >= -max(kernel_tol, 1e-11) * K.trace(), kernel


@pytest.mark.parametrize("pool", ["mean", "sum"])
def test_order_is_irrelevant_and_a_weight_equals_copies(pool, rng):
    for _ in range(40):
        bags = random_bags(rng, rng.integers(1, 50, size=5), d=rng.integers(2, 7))
        counts = [np.r_[1, rng.integers(0, 4, size=len(bag) - 1)] for bag in bags]
        copies = [rng.permutation(b.repeat(c, axis=0)) for b, c in zip(bags, counts, strict=True)]
        kernel = random_kernel(rng, "bags")
        weighted = smm.gram(smm.bags(bags, weights=counts, pool=pool), **kernel)
        repeated = smm.gram(smm.bags(copies, pool=pool), **kernel)
        assert_allclose(weighted, repeated, atol=1e-9 * weighted.max(), err_msg=str(kernel))


def random_problem(rng):
    """A Gram with mean diagonal 1, signs, targets, sample weights and C."""
    n, kind = rng.integers(6, 70), rng.choice(KINDS)
    K = smm.gram(make(kind, rng, n=n, d=rng.integers(2, 6))[0], **random_kernel(rng, kind))
    signs = np.r_[-1, 1, rng.choice([-1, 1], size=n - 2)]
    weights = rng.uniform(0.2, 3, size=n) if rng.integers(2) else np.ones(n)
    return K / K.diagonal().mean(), signs, rng.normal(size=n), weights, 10 ** rng.uniform(-2, 1.5)


def solve_both(ours, peer, K, y, weights):
    """Each model's coefficients, after fitting it."""
    for model in ours, peer:
        model.set_params(kernel="precomputed", tol=1e-7).fit(K, y, sample_weight=weights)
    return reference.coefficients(ours, len(K)), reference.coefficients(peer, len(K))


def assert_optimal(K, beta, rival, intercept, targets, lower, upper, epsilon=0.0):
    assert reference.kkt_violation(K, beta, intercept, targets, lower, upper, epsilon) < 1e-6
    assert beta.sum() == pytest.approx(rival.sum(), abs=1e-8)
    ours, theirs = (reference.dual_objective(K, b, targets, epsilon) for b in (beta, rival))
    assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-5)


# 200 + 100 + 100 + 50 + 50 problems.


@pytest.mark.slow
def test_classification_agrees_with_libsvm(rng):
    for _ in range(200):
        K, y, _, w, C = random_problem(rng)
        model = smm.SMM(C=C)
        beta, rival = solve_both(model, SVC(C=C), K, y, w)
        box = np.minimum(0, C * w * y), np.maximum(0, C * w * y)
        assert_optimal(K, beta, rival, model.intercept_, y, *box)


def test_regression_agrees_with_libsvm(rng):
    for _ in range(100):
        (K, _, y, w, C), epsilon = random_problem(rng), rng.uniform(0, 1)
        model = smm.SMMRegressor(C=C, epsilon=epsilon)
        beta, rival = solve_both(model, SVR(C=C, epsilon=epsilon), K, y, w)
        assert_optimal(K, beta, rival, model.intercept_, y, -C * w, C * w, epsilon)


@pytest.mark.slow
def test_one_class_agrees_with_libsvm(rng):
    for _ in range(100):
        (K, _, _, w, _), nu = random_problem(rng), rng.uniform(0.05, 0.95)
        model = smm.OneClassSMM(nu=nu, calibrate=False)
        beta, rival = solve_both(model, OneClassSVM(nu=nu), K, None, w)
        assert_optimal(K, beta, rival, model.intercept_, 0, 0 * w, w)


def test_nu_regression_agrees_with_libsvm(rng):
    for _ in range(50):
        (K, _, y, _, C), nu = random_problem(rng), rng.uniform(0.1, 0.9)
        beta, rival = solve_both(smm.SMMRegressor(C=C, nu=nu), NuSVR(C=C, nu=nu), K, y, None)
        assert np.abs(beta).sum() <= C * nu * len(K) * (1 + 1e-9)
        ours, theirs = (reference.dual_objective(K, b, y) for b in (beta, rival))
        assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-5)


def test_nu_classification_agrees_with_libsvm(rng):
    for _ in range(50):
        K, y, *_ = random_problem(rng)
        K = K + 0.05 * np.eye(len(K))  # keeps the margin positive, where the solution is defined
        nu = rng.uniform(0.2, 0.95) * 2 * min(np.mean(y > 0), np.mean(y < 0))
        beta, rival = solve_both(smm.SMM(nu=nu), NuSVC(nu=nu), K, y, None)
        assert beta @ K @ beta == pytest.approx(rival @ K @ rival, rel=1e-3)
        assert_allclose(K @ beta, K @ rival, atol=1e-3)
