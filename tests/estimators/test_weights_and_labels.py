"""Sample weights act as repetitions, class weights scale C, and labels may be of any type."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.base import clone, is_classifier
from sklearn.svm import SVC

import supportmeasure as smm
from makers import EXACT, blobs, both_kernels, labels, make, output, spread_bags, targets

MODELS = [
    smm.SMM(),
    smm.SMM(level2="linear"),
    smm.SMM(nu=0.53),
    smm.SMM(class_weight="balanced"),
    smm.SMMRegressor(),
    smm.SMMRegressor(nu=0.43),
    smm.OneClassSMM(nu=0.33, calibrate=False),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("kind", ["points", "weighted", "summed", "diagonal"])
@both_kernels
def test_weights_are_repetitions(kernel, model, kind, rng):
    X, P = make(kind, rng, n=45)
    y = labels(P, rng, 3) if is_classifier(model) else targets(P, rng)
    counts = rng.integers(0, 4, size=45)
    rows = np.repeat(np.arange(45), counts)
    weighted = (
        clone(model).set_params(tol=1e-10, kernel_tol=0, **kernel).fit(X, y, sample_weight=counts)
    )
    repeated = clone(weighted).fit(X[rows], y[rows])
    for name in "gamma_", "level2_gamma_", "C_":
        assert getattr(weighted, name, None) == approx(getattr(repeated, name, None))
    assert_allclose(output(weighted, X), output(repeated, X), atol=1e-5)
    assert np.all(counts[weighted.support_] > 0)
    if kernel:
        assert_allclose(weighted.support_vectors_, X.means()[weighted.support_], atol=1e-12)


def test_weights_are_repetitions_in_the_clipping(rng):
    X, y = rng.standard_cauchy(size=(300, 2)) ** 3, rng.standard_cauchy(size=300) ** 3
    counts = rng.integers(0, 4, size=300)
    weighted = smm.SMMRegressor(standardize=False).fit(X, y, sample_weight=counts)
    repeated = clone(weighted).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert (weighted.gamma_, weighted.C_) == approx((repeated.gamma_, repeated.C_), abs=0, rel=1e-9)


def test_weightless_rows_are_not_in_a_precomputed_model(rng):
    X, y = blobs(rng, n=30)
    K, kept = smm.gram(X), np.arange(30) >= 9
    weighted = smm.SMM(kernel="precomputed", tol=1e-9).fit(K, y, sample_weight=kept)
    removed = clone(weighted).fit(K[9:, 9:], y[9:])
    assert_array_equal(weighted.support_, removed.support_ + 9)
    assert_allclose(weighted.decision_function(K), removed.decision_function(K[:, 9:]), atol=1e-6)


@pytest.mark.parametrize("class_weight", ["balanced", {"b": 5.0}, {"a": 0.2, "b": 1, "c": 3}])
def test_class_weights_are_those_of_svc(class_weight, rng):
    X, y = rng.normal(size=(90, 2)), rng.choice(["a", "b", "c"], p=[0.6, 0.3, 0.1], size=90)
    weights = None if class_weight == "balanced" else rng.uniform(0.5, 2, size=90)
    settings = {"C": 2.0, "gamma": 1.0, "class_weight": class_weight}
    ours, peer = smm.SMM(**settings, **EXACT), SVC(**settings, tol=1e-8)
    for model in ours, peer:
        model.set_params(decision_function_shape="ovo").fit(X, y, sample_weight=weights)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-3)


def test_class_weight_for_an_unknown_class_is_refused(rng):
    with pytest.raises(ValueError, match="class"):
        smm.SMM(class_weight={"typo": 3.0}).fit(*spread_bags(rng))


@pytest.mark.parametrize(
    "names",
    [
        np.array([True, False]),
        np.array([7, -3, 100]),
        np.array([2**63 + 1, 2**63 + 2], np.uint64),
        np.array([3.0, 1.0], np.float32),
        np.array(["sick", "healthy", "größer 病"]),
        np.array(["007", "7"], object),
    ],
    ids=lambda names: names.dtype.name,
)
def test_labels_of_any_type(names, rng, tmp_path):
    X, codes = spread_bags(rng, size=100, classes=len(names))
    y = names[codes]
    model = smm.SMM().fit(X, y)
    assert_array_equal(model.classes_, np.sort(names), strict=True)
    assert_array_equal(model.predict(X), y, strict=True)
    model.save(tmp_path / "model.smm")
    assert_array_equal(smm.load(tmp_path / "model.smm").predict(X), y, strict=True)


@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_labels_in_a_series_are_taken_by_position(dtype, rng):
    X, codes = spread_bags(rng, size=100)
    y = pd.Series(np.array(["b", "a"])[codes], index=np.arange(40)[::-1], dtype=dtype)
    assert smm.SMM().fit(X, y).predict(X).tolist() == y.tolist()
