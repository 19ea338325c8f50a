"""A feature that is constant in training, even only up to rounding, may be anything later."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import supportmeasure as smm
from makers import blobs, environments, output

TIGHT = {"tol": 1e-9, "kernel_tol": 0.0}
COLUMNS = {
    "year": lambda rng, n: np.full(n, 2023.0),
    "zero": lambda rng, n: np.zeros(n),
    "sum of shares": lambda rng, n: rng.dirichlet(np.ones(30), n).sum(axis=1),
    "in float32": lambda rng, n: rng.dirichlet(np.ones(30), n).astype(np.float32).sum(axis=1),
    "seldom rounded": lambda rng, n: np.r_[0.1 + 0.2, np.full(n - 1, 0.3)],
}
FORMS = {
    "points": lambda X: X,
    "float32 bags": lambda X: smm.bags(X.astype(np.float32).reshape(-1, 1, X.shape[1])),
    "one error": lambda X: smm.gaussians(X, std=0.2),
    "an error a row": lambda X: smm.gaussians(X, std=np.linspace(0.1, 0.3, len(X))),
    "full": lambda X: smm.gaussians(X, cov=np.tile(0.1 * np.eye(X.shape[1]), (len(X), 1, 1))),
}


def assert_ignored(model, rng, column="year", form="points", result=output):
    X, y = blobs(rng, n=40)
    make = FORMS[form]
    plain = clone(model).fit(make(X), y)
    padded = clone(model).fit(make(np.c_[X, COLUMNS[column](rng, 40)]), y)
    later = np.c_[X + 0.1, np.full(40, 2024)]
    assert_allclose(result(padded, make(later)), result(plain, make(X + 0.1)), atol=1e-5)


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("form", FORMS)
def test_every_constant_in_every_form(column, form, rng):
    assert_ignored(smm.SMM(kernel="rbf", **TIGHT), rng, column, form)


@pytest.mark.parametrize("kernel", ["linear", "poly", "laplacian", "energy", "matern"])
def test_every_kernel(kernel, rng):
    assert_ignored(smm.SMM(kernel=kernel, **TIGHT), rng, "sum of shares")


@pytest.mark.parametrize("column", ["year", "sum of shares"])
@pytest.mark.parametrize("machine", [smm.FlexSVM, smm.SMMRegressor, smm.SMMRanker, smm.OneClassSMM])
def test_every_machine(machine, column, rng):
    assert_ignored(machine(**TIGHT), rng, column)


@pytest.mark.parametrize("column", ["year", "sum of shares"])
def test_transformers(column, rng):
    assert_ignored(smm.MeasureKernel(), rng, column, result=lambda model, X: model.transform(X))
    pipeline = make_pipeline(smm.Shrinkage(tol=1e-9), smm.SMM(kernel="rbf", **TIGHT))
    assert_ignored(pipeline, rng, column, "one error")


def test_transfer(rng):
    X, t, groups = environments(rng)
    model = smm.TransferSVR(level2_gamma=1.0, **TIGHT)
    padded = clone(model).fit(np.c_[X, np.full(len(X), 2023)], t, groups)
    later = padded.predict(np.c_[X, np.full(len(X), 2024)], groups)
    assert_allclose(later, model.fit(X, t, groups).predict(X, groups), atol=1e-5)


def test_squash_does_not_cluster_by_rounding(rng):
    X, y = blobs(rng, n=400)
    padded = smm.squash(np.c_[X, COLUMNS["sum of shares"](rng, 400)], y, 10, random_state=0)[0]
    assert_allclose(padded.means()[:, :3], smm.squash(X, y, 10, random_state=0)[0].means())


def test_fitted_attributes_and_the_file(rng, tmp_path):
    X, y = blobs(rng)
    X[:, 2] = 2023
    smm.SMM(kernel="linear").fit(X, y).save(tmp_path / "model.smm")
    model = smm.load(tmp_path / "model.smm")
    assert_array_equal(model.decision_function(X + np.eye(3)[2]), model.decision_function(X))
    assert (model.scale_[2], model.coef_[0, 2]) == (1, 0)
    assert_allclose(model.coef_[:, :2], smm.SMM(kernel="linear").fit(X[:, :2], y).coef_, rtol=1e-2)


def test_rows_without_weight_do_not_make_a_feature_vary(rng):
    X, y = blobs(rng)
    X[:, 2] = np.arange(100) < 10
    model = smm.SMM().fit(X, y, sample_weight=X[:, 2] == 0)
    assert_array_equal(model.decision_function(X + np.eye(3)[2]), model.decision_function(X))


@pytest.mark.parametrize(("origin", "dtype"), [(1e12, np.float64), (1e5, np.float32)])
def test_a_feature_far_from_the_origin_still_counts(origin, dtype, rng):
    X = (rng.normal(size=(100, 2)) + np.array([origin, 0])).astype(dtype)
    assert smm.SMM().fit(X, X[:, 0] > origin).score(X, X[:, 0] > origin) > 0.9


def test_a_constant_value_still_counts_by_its_errors(rng):
    y = np.arange(60) % 2
    X = smm.gaussians(np.c_[np.zeros(60), rng.normal(size=60)], std=np.c_[1.0 + 2 * y, np.ones(60)])
    assert smm.SMM(kernel="rbf").fit(X, y).score(X, y) == 1
