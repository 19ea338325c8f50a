"""TransferSVC and TransferSVR: the kernel kappa(P, Q) k(x, z) on points of changing groups."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.svm import SVC, SVR

import reference
import supportmeasure as smm
from makers import EXACT, environments

MACHINES = {
    "classifier": (smm.TransferSVC, SVC, {}, np.sign, "decision_function"),
    "regressor": (smm.TransferSVR, SVR, {"epsilon": 0.1}, np.positive, "predict"),
}
both_machines = pytest.mark.parametrize("machine", MACHINES)


def product_kernel(x, x_groups, z, z_groups, level2_gamma):
    P, Q = (
        reference.as_mixtures([points[groups == g] for g in range(groups.max() + 1)])
        for points, groups in ((x, x_groups), (z, z_groups))
    )
    kappa = reference.gram(P, Q, gamma=0.3, level2="rbf", level2_gamma=level2_gamma)
    return kappa[np.ix_(x_groups, z_groups)] * reference.point_kernel(x, z, gamma=0.3)


@both_machines
@pytest.mark.parametrize("level2_gamma", [0.0, 2.0])
@pytest.mark.parametrize("cache_size", [0.05, 1024])
def test_equals_libsvm_on_the_product_kernel(machine, level2_gamma, cache_size, rng):
    ours, peer, settings, to_target, method = MACHINES[machine]
    (X, t, groups), (new, _, new_groups) = environments(rng, 6), environments(rng, 3)
    order = rng.permutation(len(X))
    X, y, groups = X[order], to_target(t)[order], groups[order]
    model = ours(C=2.0, gamma=0.3, level2_gamma=level2_gamma, **settings, **EXACT)
    model.set_params(cache_size=cache_size).fit(X, y, groups)
    peer = peer(kernel="precomputed", C=2.0, tol=1e-8, **settings)
    peer.fit(product_kernel(X, groups, X, groups, level2_gamma), y)
    expected = getattr(peer, method)(product_kernel(new, new_groups, X, groups, level2_gamma))
    assert_allclose(getattr(model, method)(new, new_groups), expected, atol=1e-3)


@pytest.fixture(scope="module", params=MACHINES)
def fitted(request):
    """The default model, the pooling one, and the function from local position to target."""
    ours, _, _, to_target, _ = MACHINES[request.param]
    X, t, groups = environments(np.random.default_rng(1), 24, size=40)
    models = [ours(**given).fit(X, to_target(t), groups) for given in ({}, {"level2_gamma": 0.0})]
    return *models, to_target


def test_halves_pooling_s_error_on_shifted_environments(fitted, rng):
    model, pooling, to_target = fitted
    X, t, groups = environments(rng, 30, size=60, shift=2.5)
    error, baseline = (np.abs(m.predict(X, groups) - to_target(t)).mean() for m in (model, pooling))
    assert model.level2_gamma_ > 0
    assert error <= baseline / 2


def test_groups_of_one_are_predicted_by_pooling(fitted, rng):
    model, pooling, _ = fitted
    X, _, groups = environments(rng, 50, size=1)
    assert_allclose(model.predict(X, groups), pooling.predict(X, groups), atol=0.02)


def test_groups_may_have_any_names_and_order(fitted, rng):
    model = fitted[0]
    X, _, groups = environments(rng, 3)
    expected, order = model.predict(X, groups), rng.permutation(len(X))
    renamed = np.array(["z", "a", "m"])[groups]
    assert_allclose(model.predict(X[order], renamed[order]), expected[order], atol=1e-4)
    assert_array_equal(model.predict(X[:30], groups[:30]), expected[:30])


@both_machines
def test_is_no_worse_than_pooling_when_groups_tell_nothing(machine, rng):
    ours, _, _, to_target, _ = MACHINES[machine]
    (X, t, groups), (new, truth, new_groups) = (environments(rng, shift=0) for _ in range(2))
    y = to_target(t + 0.5 * rng.normal(size=len(t)))
    error, baseline = (
        np.abs(model.fit(X, y, groups).predict(new, new_groups) - to_target(truth)).mean()
        for model in (ours(), ours(level2_gamma=0.0))
    )
    assert error <= baseline + 0.03


@both_machines
def test_group_column(machine, rng):
    ours, _, _, to_target, method = MACHINES[machine]
    X, t, groups = environments(rng, 16)
    table, y = np.c_[X[:, 0], groups, X[:, 1]], to_target(t)
    inside, beside = ours(group_column=1).fit(table, y), ours().fit(X, y, groups)
    assert_allclose(getattr(inside, method)(table), getattr(beside, method)(X, groups))
    assert cross_val_score(inside, table, y, groups=groups, cv=GroupKFold(4)).mean() > 0.6


def test_many_classes_and_a_single_group(rng):
    X, t, groups = environments(rng)
    y = np.array(["low", "middle", "high"])[np.digitize(t, [-0.5, 0.5])]
    assert np.mean(smm.TransferSVC().fit(X, y, groups).predict(X, groups) == y) > 0.7
    assert smm.TransferSVC().fit(X, y, np.zeros(len(X))).level2_gamma_ == 0


@pytest.mark.parametrize("groups", [None, [0, 1], np.r_[np.nan, np.arange(359) % 4]])
def test_bad_groups(groups, rng):
    X, t, _ = environments(rng)
    with pytest.raises(ValueError, match="group"):
        smm.TransferSVR().fit(X, t, groups)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("level2_gamma", ["scale", 0.0])
def test_probabilities_hold_on_new_groups(classes, level2_gamma, rng):
    (X, t, groups), (new, truth, new_groups) = environments(rng, 30), environments(rng, 40)
    cuts = [0] if classes == 2 else [-0.5, 0.5]
    model = smm.TransferSVC(probability=True, level2_gamma=level2_gamma)
    p = model.fit(X, np.digitize(t, cuts), groups).predict_proba(new, new_groups)
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(model.predict(new, new_groups), p.argmax(axis=1))
    accuracy = np.mean(p.argmax(axis=1) == np.digitize(truth, cuts))
    assert p.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    assert not hasattr(smm.TransferSVC(), "predict_proba")


def test_a_small_group_gets_the_probabilities_of_pooling(rng):
    X, t, groups = environments(rng, 30)
    adapted, pooled = (
        smm.TransferSVC(probability=True, level2_gamma=strength).fit(X, t > 0, groups)
        for strength in ("scale", 0.0)
    )
    assert adapted.level2_gamma_ > 0 and adapted.min_group_size_ > 1
    alone = X[:20], np.arange(20)
    assert_allclose(adapted.predict_proba(*alone), pooled.predict_proba(*alone), atol=1e-3)
