"""MeasureKernel, MeanEmbedding and squash."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import reference
import supportmeasure as smm
from makers import KINDS, blobs, make, random_bags, spread_bags

both_methods = pytest.mark.parametrize("method", ["nystroem", "fourier"])


@pytest.mark.parametrize("kind", ["bags", "summed", "mixtures"])
@pytest.mark.parametrize("level2", ["linear", "poly", "rbf"])
def test_measure_kernel_gives_kernel_rows(kind, level2, rng):
    (X, P), (Y, Q) = make(kind, rng, n=8), make("diagonal", rng)
    kernel = {"gamma": 0.4, "level2": level2, "level2_gamma": 0.7}
    transformer = smm.MeasureKernel(standardize=False, kernel_tol=0, **kernel)
    assert_allclose(transformer.fit_transform(X), reference.gram(P, **kernel))
    assert_allclose(transformer.transform(Y), reference.gram(Q, P, **kernel))


def test_measure_kernel_has_the_defaults_of_smm(rng):
    (X, y), (new, _) = spread_bags(rng), spread_bags(rng)
    pipeline = make_pipeline(smm.MeasureKernel(), SVC(kernel="precomputed", C=10, tol=1e-7))
    expected = smm.SMM(kernel="rbf", tol=1e-7).fit(X, y).decision_function(new)
    assert_allclose(pipeline.fit(X, y).decision_function(new), expected, atol=1e-3)


def test_kernel_ridge_and_pca_work_on_measures(rng):
    X, y = spread_bags(rng, size=100)
    ridge = make_pipeline(smm.MeasureKernel(), KernelRidge(kernel="precomputed", alpha=0.1))
    assert cross_val_score(ridge, X, y).mean() > 0.9
    pca = make_pipeline(smm.MeasureKernel(), KernelPCA(1, kernel="precomputed"))
    assert abs(np.corrcoef(pca.fit_transform(X)[:, 0], y)[0, 1]) > 0.95


def embedding(n_components, method, **settings):
    settings = {"gamma": 0.3, "standardize": False, "random_state": 0, **settings}
    return smm.MeanEmbedding(n_components, method=method, **settings)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("method", "n_components", "error"), [("nystroem", 150, 1e-3), ("fourier", 20001, 0.03)]
)
def test_inner_products_approximate_the_kernel(kind, method, n_components, error, rng):
    X, P = make(kind, rng, n=8, d=2)
    transformer = embedding(n_components, method).fit(2 * rng.normal(size=(1000, 2)))
    features, K = transformer.transform(X), reference.gram(P, gamma=0.3)
    assert features.shape == (8, n_components)
    assert_allclose(features @ features.T, K, atol=error * K.max())


@both_methods
@pytest.mark.parametrize("kind", ["weighted", "spherical", "diagonal", "full", "mixtures"])
def test_embedding_is_the_mean_of_its_points_features(method, kind, rng):
    X, P = make(kind, rng, n=12, d=2)
    transformer = embedding(10, method).fit(X)
    nodes = [reference.quadrature(p, 24) for p in P]
    expected = [bag.weights @ transformer.transform(bag.means) for bag in nodes]
    assert_allclose(transformer.transform(X), expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "poly", "laplacian", "energy", "matern"])
def test_nystroem_with_every_point_as_a_landmark_is_exact(kernel, rng):
    bags = random_bags(rng, [4, 7, 9])
    features = embedding(20, "nystroem", kernel=kernel).fit_transform(bags)
    assert_allclose(features @ features.T, smm.gram(bags, kernel=kernel, gamma=0.3), atol=1e-6)


@both_methods
def test_embedding_streams_into_a_linear_model(method, rng):
    transformer = smm.MeanEmbedding(64, method=method, random_state=0).fit(spread_bags(rng)[0])
    model = SGDClassifier(random_state=0, average=True)
    for _ in range(20):
        X, y = spread_bags(rng, size=40)
        model.partial_fit(transformer.transform(X), y, classes=[0, 1])
    X, y = spread_bags(rng, size=40)
    assert model.score(transformer.transform(X), y) > 0.9
    assert_allclose(transformer.transform(X[7:9]), transformer.transform(X)[7:9], atol=1e-12)
    assert len(transformer.get_feature_names_out()) == 64


@both_methods
def test_embedding_is_seeded_and_free_of_units(method, rng):
    X = np.array(spread_bags(rng)[0])
    first, other = (smm.MeanEmbedding(16, method=method, random_state=seed) for seed in (0, 1))
    features = first.fit_transform(X)
    assert_array_equal(first.fit_transform(X), features)
    assert not np.allclose(other.fit_transform(X), features)
    rescaled = first.fit_transform(X * [1e-6, 1e6] + [1, 0])
    assert_allclose(rescaled @ rescaled.T, features @ features.T, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "sketch"}, "method"),
        ({"n_components": 0}, "n_components"),
        ({"method": "fourier", "kernel": "poly"}, "(?i)fourier"),
    ],
)
def test_bad_embedding(settings, cause, rng):
    with pytest.raises(ValueError, match=cause):
        smm.MeanEmbedding(**settings).fit(spread_bags(rng)[0])


def test_squash_keeps_each_class_s_mass_and_moments(rng):
    X, y = rng.normal(size=(3000, 2)) * [1, 50], rng.choice(["a", "b"], p=[0.8, 0.2], size=3000)
    measures, labels, weights = smm.squash(X, y, 40)
    assert 36 <= len(measures) == len(labels) == len(weights) <= 40
    for name in "a", "b":
        shares = weights[labels == name]
        assert shares.sum() / weights.sum() == pytest.approx(np.mean(y == name))
        clusters = [measures.components(i) for i in np.flatnonzero(labels == name)]
        P = [reference.Mixture(w * c[0], *c[1:]) for w, c in zip(shares, clusters, strict=True)]
        assert_allclose(reference.moments(P), [X[y == name].mean(0), X[y == name].var(0)])


def test_squashed_model_predicts_points_like_the_full_one(rng):
    X = rng.normal(size=(8000, 2))
    y = np.hypot(*X.T) + 0.2 * rng.normal(size=8000) > 1.2
    measures, labels, weights = smm.squash(X[:4000], y[:4000], 80)
    squashed = smm.SMM(level2="linear").fit(measures, labels, sample_weight=weights)
    full = smm.SMM().fit(X[:4000], y[:4000])
    assert squashed.score(X[4000:], y[4000:]) > full.score(X[4000:], y[4000:]) - 0.015


def test_squash_keeps_rare_classes_and_survives_duplicates(rng):
    X, y = blobs(rng, n=1000)
    y[0], X[y == 1] = 2, 1.0
    _, labels, weights = smm.squash(X, y, 10)
    assert set(labels) == {0, 1, 2} and len(labels) <= 10 and weights.min() > 0
    assert len(smm.squash(X[:6], y[:6], 100)[0]) <= 6
    with pytest.raises(ValueError, match="n_measures"):
        smm.squash(X, y, 2)
