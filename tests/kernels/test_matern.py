"""The Matern kernel against scikit-learn's, wherever a point kernel is used."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import Matern
from sklearn.svm import SVC

import reference
import supportmeasure as smm
from makers import EXACT, blobs, random_bags, spread_bags

GAMMA = 0.4
PEER = Matern(length_scale=GAMMA**-0.5, nu=1.5)
KERNEL = {"kernel": "matern", "gamma": GAMMA}


def between(bags):
    return np.array([[PEER(p, q).mean() for q in bags] for p in bags])


def test_gram_of_bags(rng):
    bags = random_bags(rng, [1, 3, 17, 40])
    assert_allclose(smm.gram(bags, **KERNEL), between(bags), atol=1e-12)


def test_machine_on_points(rng):
    X, y = blobs(rng)
    ours, peer = smm.SMM(C=2.0, **KERNEL, **EXACT), SVC(C=2.0, kernel=PEER, tol=1e-8)
    assert_allclose(*(m.fit(X, y).decision_function(X + 0.2) for m in (ours, peer)), atol=1e-4)


@pytest.mark.parametrize("d", [1, 6])
def test_fourier_features(d, rng):
    bags = random_bags(rng, [1, 1, 1, 3, 9], d=d)
    features = smm.MeanEmbedding(40000, "fourier", standardize=False, **KERNEL).fit_transform(bags)
    assert_allclose(features @ features.T, between(bags), atol=0.02)


def test_risk_bound_uses_the_slope_of_the_embedding(rng):
    bags, y = spread_bags(rng, n=20)
    model = smm.SMM(level2="linear", **KERNEL, **EXACT).fit(bags, y)
    beta, step = reference.coefficients(model, 20), 1e-4
    slope = np.sqrt(2 - 2 * PEER([[0.0]], [[step]])[0, 0]) / step
    sigma = np.sqrt([bag.var(axis=0).sum() for bag in bags])
    expected = 2 * slope * np.sqrt(beta @ between(bags) @ beta) * sigma
    assert_allclose(model.risk_deviation_bound(bags), expected, rtol=1e-3)
