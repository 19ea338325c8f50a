"""The same bits for any number of threads, and for any company in the batch."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import supportmeasure as smm
from makers import KINDS, blobs, environments, labels, make, output, random_bags, spread_bags

MODELS = [
    smm.SMM(),
    smm.SMM(cache_size=0.05),
    smm.SMM(probability=True, random_state=0),
    smm.SMM(kernel_tol=0, kernel="poly", normalize=True),
    smm.SMMRegressor(),
    smm.OneClassSMM(random_state=0),
    smm.SMMRanker(),
    smm.MeasureKernel(),
    smm.MeanEmbedding(32, random_state=0),
    smm.MeanEmbedding(32, method="fourier", random_state=0),
]


def finest_output(model, X):
    for name in "transform", "predict_proba":
        if hasattr(model, name):
            return getattr(model, name)(X)
    return output(model, X)


def assert_same_for_any_threads(compute):
    expected = compute(1)
    for n_jobs in 2, 5:
        assert_array_equal(compute(n_jobs), expected)


@pytest.mark.parametrize("kernel_tol", [0.0, 1e-5])
@pytest.mark.parametrize("kind", [*KINDS, "ragged", "large"])
def test_gram_for_any_threads(kind, kernel_tol, rng):
    sizes = {"ragged": [1, 3000, 7, 400, 2] * 2, "large": [500] * 30}
    X = random_bags(rng, sizes[kind], d=2) if kind in sizes else make(kind, rng, n=300)[0]
    settings = {"level2": "rbf", "kernel_tol": kernel_tol}
    assert_same_for_any_threads(lambda n_jobs: smm.gram(X, n_jobs=n_jobs, **settings))
    assert_same_for_any_threads(lambda n_jobs: smm.gram(X[:4], X, n_jobs=n_jobs, **settings))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_models_for_any_threads(model, rng):
    X, y = spread_bags(rng, n=120, size=12, classes=3)
    assert_same_for_any_threads(
        lambda n_jobs: finest_output(clone(model).set_params(n_jobs=n_jobs).fit(X, y), X)
    )


@pytest.mark.parametrize("machine", [smm.SMM, smm.FlexSVM, smm.SMMRegressor])
def test_many_points_for_any_threads(machine, rng):
    X, y = blobs(rng, n=3000)
    assert_same_for_any_threads(
        lambda n_jobs: output(machine(n_jobs=n_jobs, cache_size=8).fit(X, y), X)
    )


def test_search_and_transfer_for_any_threads(rng):
    X, t, groups = environments(rng, 8)
    assert_same_for_any_threads(
        lambda n_jobs: smm.TransferSVR(n_jobs=n_jobs).fit(X, t, groups).predict(X, groups)
    )
    assert_same_for_any_threads(
        lambda n_jobs: (
            smm.SearchCV(smm.SMMRegressor(n_jobs=n_jobs), {"C": [1.0, 5.0]})
            .fit(X, t)
            .cv_results_["mean_test_score"]
        )
    )


def assert_same_in_any_batch(model, X, rng):
    together, order = finest_output(model, X), rng.permutation(len(X))
    assert_array_equal(finest_output(model, X[order]), together[order])
    for i in range(len(X)):
        assert_array_equal(finest_output(model, X[i : i + 1]), together[i : i + 1])


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_bags_in_any_batch(model, rng):
    model = clone(model).fit(*spread_bags(rng, classes=3))
    new = random_bags(rng, [1, 2, 7, 16, 33, 100, 700, 5, 5, 2500], d=2)
    new[7] += 1000
    new[8][0, 0] = 1e9
    assert_same_in_any_batch(model, smm.bags(new), rng)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_in_any_batch(kind, rng):
    X, P = make(kind, rng, n=70)
    assert_same_in_any_batch(smm.SMM().fit(X[:50], labels(P[:50], rng)), X[50:], rng)


@pytest.mark.parametrize("machine", [smm.SMM, smm.FlexSVM])
def test_points_in_any_batch(machine, rng):
    new = rng.normal(size=(40, 3))
    new[:2] *= 1e6
    assert_same_in_any_batch(machine().fit(*blobs(rng, n=300)), new, rng)


def test_long_batch_is_its_parts(rng):
    model, new = smm.SMM().fit(*blobs(rng, n=300)), rng.normal(size=(30011, 3))
    parts = [output(model, part) for part in np.array_split(new, 7)]
    assert_array_equal(np.concatenate(parts), output(model, new))
