"""Shrinkage: a Gaussian prior by maximum likelihood, and each row's posterior under it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

import supportmeasure as smm
from makers import both_kernels, random_covariances, spread_bags

MEAN = np.array([1.0, -2.0, 0.5])
COVARIANCE = np.array([[1.0, 0.8, 0.0], [0.8, 2.0, -0.6], [0.0, -0.6, 1.5]])


def observations(rng, n, missing=0.0):
    std = rng.uniform(0, 1.5, size=(n, 3))
    values = rng.multivariate_normal(MEAN, COVARIANCE, size=n) + std * rng.normal(size=(n, 3))
    return np.where(rng.random((n, 3)) < missing, np.nan, values), std


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_recovers_the_prior(missing, rng):
    values, std = observations(rng, 8000, missing)
    model = smm.Shrinkage().fit(smm.gaussians(values, std=std))
    assert_allclose(model.mean_, MEAN, atol=0.07)
    assert_allclose(model.covariance_, COVARIANCE, atol=0.15)


@pytest.mark.parametrize("errors", ["spherical", "diagonal", "full"])
def test_returns_the_posterior(errors, rng):
    values, std = observations(rng, 200, missing=0.2)
    values[0] = np.nan
    if errors == "full":
        noise = random_covariances(rng, 200, 3)
        X = smm.gaussians(values, cov=noise)
    else:
        std = std[:, 0] if errors == "spherical" else std
        X, noise = smm.gaussians(values, std=std), std.reshape(200, -1, 1) ** 2 * np.eye(3)
    model = smm.Shrinkage()
    posterior, mean, prior = model.fit_transform(X), model.mean_, model.covariance_
    for i in range(30):
        seen = ~np.isnan(values[i])
        gain = prior[:, seen] @ np.linalg.inv((prior + noise[i])[np.ix_(seen, seen)])
        _, means, covariances = posterior.components(i)
        assert_allclose(means[0], mean + gain @ (values[i] - mean)[seen], atol=1e-6)
        assert_allclose(covariances[0], prior - gain @ prior[seen], atol=1e-6)


def test_exact_values_stay_where_they_are(rng):
    values = observations(rng, 100)[0]
    values = np.c_[values, np.full(100, 3.0), values[:, 0]]  # a singular prior
    posterior = smm.Shrinkage().fit_transform(smm.gaussians(values, std=0))
    assert_allclose(posterior.means(), values, atol=1e-5)


def test_units_and_offsets_do_not_matter(rng):
    values, std = observations(rng, 300, missing=0.1)
    units, offset = np.array([1e-12, 1.0, 1e12]), np.array([0, 1e8, 0])
    plain = smm.Shrinkage().fit_transform(smm.gaussians(values, std=std))
    moved = smm.Shrinkage().fit_transform(smm.gaussians(values * units + offset, std=std * units))
    assert_allclose((moved.means() - offset) / units, plain.means(), atol=1e-3)


def test_one_useless_observation_does_not_move_the_prior(rng):
    values, std = observations(rng, 500)
    clean = smm.Shrinkage().fit(smm.gaussians(values, std=std))
    values[0, 0], std[0, 0] = 1e9, 1e9
    spoiled = smm.Shrinkage().fit(smm.gaussians(values, std=std))
    assert_allclose(spoiled.covariance_, clean.covariance_, atol=0.05)


def test_missing_values_elsewhere_point_to_shrinkage(rng):
    values, std = observations(rng, 40, missing=0.2)
    X, y = smm.gaussians(values, std=std), np.arange(40) % 2
    fitted = make_pipeline(smm.Shrinkage(), smm.SMM()).fit(X, y)
    for call in (
        lambda: smm.gram(X),
        lambda: smm.SMM().fit(X, y),
        lambda: smm.MeanEmbedding().fit(X),
        lambda: fitted[-1].predict(X),
    ):
        with pytest.raises(ValueError, match="Shrinkage"):
            call()
    assert np.isfinite(fitted.decision_function(X)).all()


def test_refuses_bags_and_features_never_seen(rng):
    with pytest.raises(ValueError, match=r"(?i)gaussian"):
        smm.Shrinkage().fit(spread_bags(rng)[0])
    with pytest.raises(ValueError, match=r"\b1\b"):
        smm.Shrinkage().fit(smm.gaussians([[0, np.nan], [2, np.nan], [3, np.nan]], std=1))


@both_kernels
def test_halves_the_error_under_heavy_tailed_noise(kernel, rng):
    X, y = load_breast_cancer(return_X_y=True)
    std = rng.lognormal(1.0, 1.5, size=X.shape)
    noisy = scale(X) + std * rng.normal(size=X.shape)
    ours = make_pipeline(smm.Shrinkage(), smm.SMM(**kernel))
    error = 1 - cross_val_score(ours, smm.gaussians(noisy, std=std), y, cv=3).mean()
    baseline = 1 - cross_val_score(make_pipeline(StandardScaler(), SVC()), noisy, y, cv=3).mean()
    assert error <= baseline / 2


@pytest.mark.parametrize("std", [0.0, 0.01])
def test_precise_values_of_a_rare_indicator_survive(std, rng):
    values = np.c_[rng.normal(size=2000), np.arange(2000) < 8]
    posterior = smm.Shrinkage().fit_transform(smm.gaussians(values, std=std))
    assert_allclose(posterior.means(), values, atol=0.1)
