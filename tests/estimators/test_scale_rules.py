"""The defaults: standardize, level2="auto", and each meaning of "scale"."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import reference
import supportmeasure as smm
from makers import KINDS, blobs, both_kernels, labels, make, spread_bags, targets

SPREAD_KINDS = sorted(set(KINDS) - {"points", "summed"})


def test_documented_defaults():
    expected = {
        "C": "scale",
        "nu": None,
        "kernel": "auto",
        "gamma": "scale",
        "level2": "auto",
        "level2_gamma": "scale",
        "standardize": True,
        "class_weight": None,
        "probability": False,
        "tol": 1e-3,
        "max_iter": None,
        "cache_size": 1024,
        "kernel_tol": 1e-5,
        "n_jobs": None,
        "verbose": False,
        "random_state": None,
    }
    assert expected.items() <= smm.SMM().get_params().items()
    assert (smm.OneClassSMM().nu, smm.OneClassSMM().calibrate) == (0.1, True)
    assert smm.FlexSVM().normalize is True
    assert smm.SMMRegressor().epsilon == "scale"


@pytest.mark.parametrize("kind", SPREAD_KINDS)
@pytest.mark.parametrize("standardize", [False, True])
def test_default_model_follows_the_rules(kind, standardize, rng):
    (X, P), (Y, Q) = make(kind, rng, n=24), make("mixtures", rng)
    y = labels(P, rng)
    model = smm.SMM(kernel="rbf", standardize=standardize, tol=1e-8, kernel_tol=0).fit(X, y)
    if standardize:
        P, Q = reference.standardized(P, P), reference.standardized(Q, P)
    gamma, level2_gamma, C = reference.scale_parameters(P)
    assert model.level2_ == "rbf"
    assert (model.gamma_, model.level2_gamma_, model.C_) == approx((gamma, level2_gamma, C))

    kernel = {"gamma": gamma, "level2": "rbf", "level2_gamma": level2_gamma}
    peer = SVC(kernel="precomputed", C=C, tol=1e-8).fit(reference.gram(P, **kernel), y)
    expected = peer.decision_function(reference.gram(Q, P, **kernel))
    assert_allclose(model.decision_function(Y), expected, atol=1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "energy"])
@pytest.mark.parametrize("level2", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("normalize", [False, True])
def test_rules_follow_the_kernel(kernel, level2, normalize, rng):
    X, P = make("weighted", rng, n=16)
    settings = {"kernel": kernel, "level2": level2, "normalize": normalize}
    model = smm.SMM(kernel_tol=0, **settings).fit(X, labels(P, rng))
    _, level2_gamma, C = reference.scale_parameters(reference.standardized(P, P), **settings)
    assert approx(C) == model.C_
    if level2 != "linear":
        assert model.level2_gamma_ == approx(level2_gamma)


def test_rules_hold_roughly_without_a_whole_gram(rng):
    X = smm.gaussians(rng.normal(size=(4000, 2)), std=rng.uniform(0, 1, size=4000))
    model = smm.SMM(standardize=False, cache_size=8).fit(X, X.means()[:, 0] > 0)
    distances = smm.mmd(X[::4], gamma=model.gamma_, squared=True)
    assert model.level2_gamma_ == approx(2 / distances.mean(), rel=0.1)


def test_auto_level2(rng):
    y = np.arange(10) % 2
    for kind, expected in ("points", "linear"), ("summed", "linear"), ("bags", "rbf"):
        assert smm.SMM(kernel="rbf").fit(make(kind, rng, n=10)[0], y).level2_ == expected
    model = smm.SMM(kernel="precomputed").fit(4 * np.eye(10), y)
    assert (model.level2_, model.kernel_method_, model.C_) == ("linear", "precomputed", 2.5)


def test_summed_bags_scale_c_by_their_diagonal(rng):
    X, P = make("summed", rng, n=20)
    model = smm.SMM(gamma=0.3, standardize=False, kernel_tol=0).fit(X, labels(P, rng))
    assert approx(10 / reference.gram(P, gamma=0.3).diagonal().mean()) == model.C_


@pytest.mark.parametrize("classes", [2, 3])
def test_plain_array_gives_a_standardised_svc(classes, rng):
    X, y = blobs(rng, classes=classes)
    X = X * [1, 100, 0.01] + [5, -300, 0]
    model, peer = smm.SMM(tol=1e-7).fit(X, y), make_pipeline(StandardScaler(), SVC(tol=1e-7))
    assert (model.C_, model.gamma_) == approx((1, 1 / 3))
    assert_allclose(model.decision_function(X), peer.fit(X, y).decision_function(X), atol=1e-3)


@pytest.mark.parametrize(("kind", "factor"), [("points", 1), ("bags", 10)])
def test_regression_scales_with_the_spread_of_y(kind, factor, rng):
    X, P = make(kind, rng, n=30)
    y = 50 * targets(P, rng) + 7
    default = smm.SMMRegressor(kernel="rbf", tol=1e-8).fit(X, y)
    stated = smm.SMMRegressor(kernel="rbf", C=factor * y.std(), epsilon=y.std() / 10, tol=1e-8).fit(
        X, y
    )
    assert approx(factor * y.std()) == default.C_
    assert_allclose(default.predict(X), stated.predict(X), atol=1e-3)


@pytest.mark.parametrize("wild", [1e8, -1e8, 60.0])
def test_wild_values_are_clipped_for_the_scales(wild, rng):
    X, std, y = rng.normal(size=(250, 2)), rng.uniform(0, 1, size=(250, 2)), rng.normal(size=250)
    X[3, 0], std[5, 1], y[7] = wild, abs(wild), wild
    on_points = smm.SMMRegressor(standardize=False).fit(X, y)
    assert on_points.gamma_ == approx(1 / reference.clipped_variance(X).sum())
    assert approx(np.sqrt(reference.clipped_variance(y))) == on_points.C_
    on_gaussians = smm.SMMRegressor(standardize=False).fit(smm.gaussians(X, std=std), y)
    assert on_gaussians.gamma_ == approx(1 / reference.clipped_variance(X, std).sum())


def test_the_data_itself_is_never_clipped(rng):
    X, y = blobs(rng, n=250)
    X[0, 0] = 1e4
    model = smm.SMM(kernel="linear").fit(X, y)
    steps = np.diff(model.decision_function(np.outer([0, 1e3, 2e3], [1, 1, 1])))
    assert steps[0] == approx(steps[1])
    assert_allclose(model.support_measures_.means(), X[model.support_], atol=1e-9)


def test_a_rare_indicator_is_not_clipped_away():
    X = np.zeros((300, 1))
    X[:2] = 1
    assert smm.SMM(standardize=False).fit(X, X[:, 0]).gamma_ == approx(1 / X.var())


@pytest.mark.parametrize("share", [0.02, 0.1, 0.4])
@pytest.mark.parametrize("value", [None, 99.0])
def test_useless_errors_leave_a_features_scale(share, value, rng):
    X, std = rng.normal(size=(600, 2)), rng.uniform(0.05, 0.2, size=(600, 2))
    y, good = X[:, 0] > 0, np.arange(600) % 100 >= 100 * share
    std[~good, 0], X[~good, 0] = 9999, value or X[~good, 0]
    measures = smm.gaussians(X, std=std)
    model = smm.SMM(kernel="rbf").fit(measures[:400], y[:400])
    seen = good[:400]
    variance = reference.clipped_variance(X[:400][seen, 0], std[:400][seen, 0])
    assert model.scale_[0] == approx(np.sqrt(variance))
    assert model.score(measures[400:][good[400:]], y[400:][good[400:]]) > 0.95


def test_level2_gamma_of_equal_measures_is_one(rng):
    bag = rng.normal(size=(30, 2))
    assert (
        smm.SMM(kernel="rbf")
        .fit([rng.permutation(bag) for _ in range(8)], [0, 1] * 4)
        .level2_gamma_
        == 1
    )


@both_kernels
def test_defaults_learn_what_the_means_cannot(kernel, rng):
    assert smm.SMM(**kernel).fit(*spread_bags(rng)).score(*spread_bags(rng, n=200)) > 0.95
