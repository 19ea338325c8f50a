"""Each machine against its scikit-learn counterpart, from every source of kernel rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import reference
import supportmeasure as smm
from makers import EXACT, blobs, labels, make, output, targets

MACHINES = {
    "C": (smm.SMM(C=3.0), SVC(C=3.0), 2),
    "C, four classes": (smm.SMM(C=3.0), SVC(C=3.0), 4),
    "C, one against one": (
        smm.SMM(C=3.0, decision_function_shape="ovo"),
        SVC(C=3.0, decision_function_shape="ovo"),
        4,
    ),
    "nu": (smm.SMM(nu=0.55), NuSVC(nu=0.55), 2),
    "nu, three classes": (smm.SMM(nu=0.55), NuSVC(nu=0.55), 3),
    "epsilon regression": (smm.SMMRegressor(C=2.0, epsilon=0.15), SVR(C=2.0, epsilon=0.15), 0),
    "nu regression": (smm.SMMRegressor(C=2.0, nu=0.43), NuSVR(C=2.0, nu=0.43), 0),
    "one class": (smm.OneClassSMM(nu=0.23, calibrate=False), OneClassSVM(nu=0.23), 0),
}
KERNEL = {"gamma": 0.5, "level2": "rbf", "level2_gamma": 1.5}
every_machine = pytest.mark.parametrize("machine", MACHINES)


def set_up(machine, rng, kind, n=62):
    """Our machine, its counterpart, training measures, their targets, and new measures."""
    ours, peer, classes = MACHINES[machine]
    X, P = make(kind, rng, n=n)
    y = labels(P, rng, classes) if classes else targets(P, rng)
    ours, peer = clone(ours).set_params(**EXACT), clone(peer).set_params(tol=1e-8)
    return ours, peer, X, y, make(kind, rng, n=15)[0]


@every_machine
@pytest.mark.parametrize("kind", ["weighted", "histograms", "full"])
def test_equals_libsvm_on_the_gram(machine, kind, rng):
    ours, peer, X, y, new = set_up(machine, rng, kind)
    ours.set_params(**KERNEL).fit(X, y)
    peer.set_params(kernel="precomputed").fit(smm.gram(X, **KERNEL), y)
    rows = smm.gram(new, X, **KERNEL)
    assert_allclose(output(ours, new), output(peer, rows), atol=1e-3)
    assert_allclose(ours.predict(new), peer.predict(rows), atol=1e-3)


@every_machine
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_point_masses_give_back_the_svm(machine, kernel, rng):
    ours, peer, X, y, new = set_up(machine, rng, "points")
    X, new = X.means() + 1, new.means() + 1
    for model in ours, peer:
        model.set_params(kernel=kernel, gamma=0.4, degree=2, coef0=0.5)
        if isinstance(peer, NuSVC) and kernel != "rbf":
            model.set_params(nu=0.85)  # below the training error, the margin is zero
        model.fit(X, y)
    assert_allclose(output(ours, new), output(peer, new), atol=1e-3)


@every_machine
def test_precomputed_fit_is_laid_out_as_in_scikit_learn(machine, rng):
    ours, peer, X, y, new = set_up(machine, rng, "bags")
    for model in ours, peer:
        model.set_params(kernel="precomputed").fit(smm.gram(X, **KERNEL), y)
    rows = smm.gram(new, X, **KERNEL)
    assert_allclose(output(ours, rows), output(peer, rows), atol=1e-3)
    assert_array_equal(ours.support_, peer.support_)
    assert_allclose(ours.dual_coef_, peer.dual_coef_, atol=1e-3, rtol=1e-3, strict=True)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-3, strict=True)
    assert np.shape(ours.n_iter_) == np.shape(peer.n_iter_)
    if hasattr(peer, "classes_"):
        assert_array_equal(ours.n_support_, peer.n_support_)
    if hasattr(peer, "score_samples"):
        assert_allclose(ours.score_samples(rows), peer.score_samples(rows), atol=1e-3)


@every_machine
@pytest.mark.parametrize("kind", ["points", "bags", "diagonal"])
def test_small_cache_equals_dense_gram(machine, kind, rng):
    ours, _, X, y, new = set_up(machine, rng, kind, n=310)
    dense = clone(ours).set_params(**KERNEL).fit(X, y)
    cached = clone(dense).set_params(cache_size=0.05).fit(X, y)
    assert_allclose(output(cached, new), output(dense, new), atol=1e-4)


@every_machine
def test_finished_gram_trains_a_model_of_measures(machine, rng):
    ours, _, X, y, new = set_up(machine, rng, "bags")
    fetched = []

    class Stored:
        def __len__(self):
            return len(X)

        def __getitem__(self, rows):
            fetched.extend(rows)
            return X[rows]

    direct = clone(ours).set_params(**KERNEL).fit(X, y)
    for source in X, Stored():
        model = clone(direct).fit(source, y, gram=smm.gram(X, **KERNEL))
        assert_allclose(output(model, new), output(direct, new), atol=1e-5)
    assert set(fetched) == set(model.support_)


@pytest.mark.parametrize("C", [0.1, 100.0])
@pytest.mark.parametrize("cache_size", [2, 1024])
@pytest.mark.parametrize("model", [smm.SMM(), smm.SMMRegressor(epsilon=0.2)], ids=["SVC", "SVR"])
def test_larger_problem_is_solved_to_its_tolerance(model, cache_size, C, rng):
    """Large enough for shrinking and working sets to take part."""
    X, y = blobs(rng, n=2100, d=6)
    y = 2.0 * y - 1
    model = clone(model).set_params(C=C, gamma=0.3, standardize=False, kernel_tol=0)
    model.set_params(cache_size=cache_size).fit(X, y)
    K, beta = reference.point_kernel(X, X, gamma=0.3), reference.coefficients(model, len(X))
    box = (-C, C, 0.2) if is_regressor(model) else (np.minimum(0, C * y), np.maximum(0, C * y))
    assert reference.kkt_violation(K, beta, model.intercept_, y, *box) <= 1.001e-3
    assert abs(beta.sum()) < 1e-9 * C


def test_many_classes_are_predicted_in_blocks(rng):
    X, y = rng.normal(size=(3000, 2)), np.arange(300) % 100
    model = smm.SMM(kernel="laplacian").fit(X[:300], y)
    parts = [model.decision_function(part) for part in np.split(X, 10)]
    np.testing.assert_array_equal(model.decision_function(X), np.vstack(parts))
    with pytest.raises(smm.MeasureError, match="measure 2999"):
        model.predict(smm.gaussians(X, var=np.arange(3000) == 2999))
