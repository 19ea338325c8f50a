"""FlexSVM: an SVM with a kernel of its own on each point."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import reference
import supportmeasure as smm
from makers import EXACT, blobs, output, random_covariances

SCALED_SVC = make_pipeline(StandardScaler(), SVC())


def widths(keyword, rng, n):
    return random_covariances(rng, n, 3) if keyword == "cov" else rng.uniform(0.1, 1, size=(n, 3))


@pytest.mark.parametrize("keyword", ["std", "var", "cov"])
@pytest.mark.parametrize("normalize", [False, True])
def test_given_widths_follow_the_formula(keyword, normalize, rng):
    (X, y), new = blobs(rng, n=50), rng.normal(size=(9, 3))
    errors, new_errors = ({keyword: widths(keyword, rng, n)} for n in (50, 9))
    kernel = {"gamma": 0.4, "normalize": normalize}
    model = smm.FlexSVM(C=3.0, **kernel, **EXACT).fit(X, y, **errors)
    smoothed = smm.gaussians(X, **errors)
    peer = SVC(kernel="precomputed", C=3.0, tol=1e-8).fit(smm.gram(smoothed, **kernel), y)
    for given, measures in ({}, new), (new_errors, smm.gaussians(new, **new_errors)):
        rows = smm.gram(measures, smoothed, **kernel)
        assert_allclose(model.decision_function(new, **given), output(peer, rows), atol=1e-3)
        assert_allclose(model.predict(new, **given), peer.predict(rows))
    assert_allclose(smm.gram(model.support_measures_), smm.gram(smoothed[model.support_]))


def test_widths_are_in_the_data_s_units(rng):
    (X, y), std, units = blobs(rng), widths("std", rng, 100), np.array([1e-3, 1, 1e3])
    plain = smm.FlexSVM(tol=1e-8).fit(X, y, std=std)
    rescaled = smm.FlexSVM(tol=1e-8).fit(X * units, y, std=std * units)
    assert_allclose(rescaled.decision_function(X * units), plain.decision_function(X), atol=1e-3)


def test_missing_widths_come_from_the_neighbours(rng):
    (X, y), new = blobs(rng, n=120), rng.normal(size=(20, 3))
    model = smm.FlexSVM(**EXACT).fit(X, y)
    var = reference.neighbour_variances(X, X)
    r = var * 3 / 4
    usual = 1 / (X.var(axis=0).sum())
    assert model.gamma_ == pytest.approx(max(usual, 1 / (16 * np.quantile(r, 0.1))), rel=0.3)
    assert pytest.approx(10) == model.C_

    stated = smm.FlexSVM(gamma=model.gamma_, C=10.0, **EXACT).fit(X, y, var=var)
    expected = stated.decision_function(new, var=reference.neighbour_variances(X, new))
    assert_allclose(model.decision_function(new), expected, atol=1e-5)


def test_learns_structure_at_two_scales(rng):
    coarse, fine = rng.uniform(-1, 1, size=(2, 400, 2))
    X = np.vstack([coarse * 10, fine * 0.2 + [15, 0]])
    y = np.r_[coarse.prod(axis=1) > 0, fine.prod(axis=1) > 0]
    ours, baseline = (cross_val_score(m, X, y, cv=3).mean() for m in (smm.FlexSVM(), SCALED_SVC))
    assert ours >= baseline + 0.1


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_stays_near_svc_on_ordinary_data(load):
    X, y = load(return_X_y=True)
    ours, baseline = (cross_val_score(m, X, y).mean() for m in (smm.FlexSVM(), SCALED_SVC))
    assert ours >= baseline - 0.03


def test_two_kinds_of_width_are_refused(rng):
    with pytest.raises(ValueError, match=r"std.*var"):
        smm.FlexSVM().fit(*blobs(rng), std=1.0, var=1.0)


def test_points_get_their_widths_in_any_company(rng):
    X, new = rng.normal(size=(2, 100, 2))
    model = smm.FlexSVM(level2="linear").fit(X, (X**2).sum(axis=1) > 1.4)
    gaussian = smm.gaussians([[0.0, 0.0]], cov=[[1, 0.5], [0.5, 1]])
    expected = np.r_[model.decision_function(gaussian), model.decision_function(new)]
    together = model.decision_function(smm.concatenate([gaussian, new]))
    np.testing.assert_array_equal(together, expected)
