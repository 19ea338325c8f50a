"""Problems with no good answer still end, with finite output and a warning where one is due."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import reference
import supportmeasure as smm
from makers import blobs, both_kernels, output, spread_bags

MODELS = [
    smm.SMM(),
    smm.SMM(probability=True),
    smm.SMM(nu=0.5),
    smm.SMM(C=1e9),
    smm.SMM(kernel="linear", normalize=True),
    smm.SMMRegressor(),
    smm.SMMRegressor(nu=0.5),
    smm.OneClassSMM(),
    smm.OneClassSMM(calibrate=False),
    smm.SMMRanker(),
]
BAGS = np.random.default_rng(0).normal(size=(6, 9, 2))
PROBLEMS = {
    "identical bags": (BAGS[[0] * 12], [0, 1] * 6),
    "identical points": (np.zeros((12, 2)), [0, 1] * 6),
    "duplicates with opposite labels": (BAGS.repeat(2, axis=0), [0, 1] * 6),
    "two measures": (BAGS[:2], [0, 1]),
}


def fit_noting_warning(model, X, y):
    """Whether the fit warned that it did not converge."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    return any(issubclass(warning.category, ConvergenceWarning) for warning in caught)


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("model", MODELS, ids=repr)
@both_kernels
def test_ends_with_finite_output(kernel, problem, model):
    X, y = PROBLEMS[problem]
    model = clone(model).set_params(**({} if model.kernel == "linear" else kernel))
    fit_noting_warning(model, X, y)
    assert np.isfinite(output(model, X)).all()
    assert np.isfinite(output(model, BAGS)).all()


@pytest.mark.parametrize("problem", PROBLEMS)
def test_machines_of_points_end_with_finite_output(problem):
    X, y = PROBLEMS[problem]
    X, groups = X.reshape(len(X), -1), np.arange(len(X)) // 4
    assert np.isfinite(smm.FlexSVM().fit(X, y).decision_function(X + 1)).all()
    assert np.isfinite(smm.TransferSVR().fit(X, y, groups).predict(X + 1, groups)).all()


def test_two_measures_are_told_apart():
    assert_allclose(
        smm.SMM(kernel="rbf").fit(BAGS[:2], [0, 1]).decision_function(BAGS[:2]), [-1, 1], atol=1e-3
    )
    assert_array_equal(smm.SMM().fit(BAGS[:2], [0, 1]).predict(BAGS[:2]), [0, 1])


def test_class_with_one_member(rng):
    X, y = blobs(rng, gap=6)
    X[0], y[0] = 9, 2
    assert_array_equal(smm.SMM(C=10.0).fit(X, y).predict(X), y)


@pytest.mark.parametrize("by", ["sample_weight", "class_weight"])
def test_class_without_weight_is_never_predicted(by, rng):
    X, y = blobs(rng, n=90, classes=3, gap=6)
    if by == "sample_weight":
        model = smm.SMM().fit(X, y, sample_weight=y != 1)
    else:
        model = smm.SMM(class_weight={1: 0}).fit(X, y)
    assert set(model.predict(X)) == {0, 2}
    assert_array_equal(model.predict(X[y != 1]), y[y != 1])


@pytest.mark.parametrize("settings", [{}, {"nu": 0.5}, {"epsilon": 100.0}], ids=str)
@both_kernels
def test_constant_target_needs_no_support(kernel, settings, tmp_path):
    model = smm.SMMRegressor(**kernel, **settings).fit(BAGS, np.full(6, 3.7))
    model.save(tmp_path / "model.smm")
    assert_allclose(smm.load(tmp_path / "model.smm").predict(BAGS + 1), 3.7)


def test_one_measure_is_enough_without_classes():
    assert_allclose(smm.SMMRegressor().fit(BAGS[:1], [2.0]).predict(BAGS), 2)
    assert np.isfinite(smm.OneClassSMM(calibrate=False).fit(BAGS[:1]).score_samples(BAGS)).all()


@pytest.mark.parametrize("matrix", ["indefinite", "negative", "zero"])
@pytest.mark.parametrize("model", [smm.SMM(), smm.SMM(nu=0.5), smm.SMMRegressor()], ids=repr)
def test_gram_that_is_not_positive(matrix, model, rng):
    A = rng.normal(size=(60, 60))
    K = {"indefinite": A + A.T, "negative": -A @ A.T, "zero": 0 * A}[matrix]
    model = clone(model).set_params(kernel="precomputed")
    fit_noting_warning(model, K, np.arange(60) % 2)
    assert np.isfinite(output(model, K)).all()


def test_degree_seven_with_a_huge_gamma_on_iris():
    X, y = load_iris(return_X_y=True)
    model = smm.SMM(kernel="poly", degree=7, gamma=4178.386, C=0.665, standardize=False)
    warned = fit_noting_warning(model, X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert warned or model.score(X, y) > 0.95


@pytest.mark.parametrize("nu", [1e-4, 1e-12])
@pytest.mark.parametrize("machine", [smm.SMM, smm.SMMRegressor, smm.OneClassSMM])
def test_tiny_nu(machine, nu, rng):
    X, y = blobs(rng, gap=8)
    model = machine(nu=nu)
    warned = fit_noting_warning(model, X, y)
    assert np.isfinite(output(model, X)).all()
    if machine is smm.SMM:
        assert warned or model.score(X, y) == 1


@pytest.mark.parametrize("machine", [smm.SMM, smm.SMMRegressor, smm.OneClassSMM])
def test_nu_of_one(machine, rng):
    X, y = blobs(rng)
    assert np.isfinite(output(machine(nu=1.0).fit(X, y), X)).all()


@pytest.mark.parametrize("machine", [smm.SMM, smm.SMMRegressor, smm.OneClassSMM, smm.SMMRanker])
@both_kernels
def test_iteration_cap_warns(kernel, machine, rng):
    X, y = spread_bags(rng, size=3)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = machine(max_iter=1, **kernel).fit(X, y)
    assert np.all(np.asarray(model.n_iter_) <= 1)
    assert not fit_noting_warning(machine(**kernel), X, y)


def test_unreachable_tolerance_ends(rng):
    X, y = blobs(rng, n=40)
    model = smm.SMM(tol=1e-300)
    fit_noting_warning(model, X, y)
    assert_allclose(output(model, X), output(smm.SMM(tol=1e-9).fit(X, y), X), atol=1e-6)


@pytest.mark.parametrize("cache_size", [0.02, 1024])
def test_near_duplicates_converge_in_single_precision(cache_size, rng):
    """Diagonal and rows of different precision would give such pairs a false curvature."""
    X = rng.normal(size=(100, 6, 8)).repeat(2, axis=0) + 1e-7 * rng.normal(size=(200, 6, 8))
    y = rng.choice([-1, 1], size=200)
    model = smm.SMM(C=100.0, gamma=0.1, level2="linear", standardize=False, cache_size=cache_size)
    assert not fit_noting_warning(model, X, y)
    beta, box = reference.coefficients(model, 200), (np.minimum(0, 100 * y), np.maximum(0, 100 * y))
    assert reference.kkt_violation(smm.gram(X, gamma=0.1), beta, model.intercept_, y, *box) < 5e-3


def test_a_nu_too_small_for_the_overlap_ends_early(rng):
    X = rng.normal(size=(300, 2))
    with pytest.warns(ConvergenceWarning, match="raise nu"):
        model = smm.SMM(nu=0.2).fit(X, X[:, 0] + rng.normal(size=300) > 0)
    assert model.n_iter_[0] < 1_000_000


@pytest.mark.parametrize("level2", ["linear", "rbf"])
def test_total_underflow_is_refused(level2, rng):
    X = smm.gaussians(rng.normal(size=(10, 2000)), std=1.0)
    with pytest.raises(ValueError, match="normalize=True"):
        smm.SMM(gamma=1.0, level2=level2).fit(X, np.arange(10) % 2)
