"""The container and its constructors."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.mixture import GaussianMixture

import reference
import supportmeasure as smm
from makers import KINDS, make, random_bags, random_covariances


def assert_same_measures(X, P):
    assert len(X) == len(P)
    assert_allclose(smm.gram(X), reference.gram(P), rtol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
def test_describes_itself(kind, rng):
    X, P = make(kind, rng, n=17, d=4)
    assert isinstance(X, smm.Measures)
    assert (len(X), X.shape, X.n_features) == (17, (17,), 4)
    assert X.pool == ("sum" if kind == "summed" else "mean")
    assert "17" in repr(X) and "4" in repr(X) and len(repr(X)) < 200
    if kind != "summed":
        assert_allclose(X.means(), [p.weights @ p.means for p in P], atol=1e-14)


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"histograms"}))
def test_gives_back_its_components(kind, rng):
    X, P = make(kind, rng)
    assert_array_equal(X.sizes, [len(p.weights) for p in P])
    for i, p in enumerate(P):
        assert_allclose(X.components(i).weights, p.weights)
        assert_array_equal(X.components(i).means, p.means)
        assert_allclose(X.components(i).covariances, p.dense_covariances(), atol=1e-15)


@pytest.mark.parametrize("kind", KINDS)
def test_indexing(kind, rng):
    X, P = make(kind, rng, n=6)
    mask = np.array([True, False, True, True, False, False])
    arrays = [[4, 0, 4], np.array([-1, 2]), np.array([1, 3], np.uint8), mask, list(mask)]
    for index in [2, -1, np.int32(3), slice(1, 4), slice(None, None, -2), *arrays]:
        expected = [P[i] for i in np.atleast_1d(np.arange(6)[index])]
        assert_same_measures(X[index], expected)
        assert_same_measures(X[index, ...], expected)
    assert len(X[:0]) == len(X[[]]) == len(X[np.zeros(6, bool)]) == 0
    assert [len(one) for one in X] == [1] * 6


@pytest.mark.parametrize("index", [5, -6, [0, 5], np.ones(4, bool), 1.5, np.array([0.5]), (0, 1)])
def test_bad_index_is_refused(index, rng):
    with pytest.raises((IndexError, TypeError)):
        make("bags", rng)[0][index]


@pytest.mark.parametrize("kind", KINDS)
def test_pickles_and_copies(kind, rng):
    X, P = make(kind, rng)
    for twin in pickle.loads(pickle.dumps(X)), copy.deepcopy(X):
        assert_same_measures(twin, P)
        assert repr(twin) == repr(X)


def test_is_immutable(rng):
    values, std = rng.normal(size=(4, 2)), np.ones((4, 2))
    everything = [smm.points(values), smm.bags([values]), smm.gaussians(values, std=std)]
    before = [smm.gram(X) for X in everything]
    values *= 2
    std *= 2
    for X, K in zip(everything, before, strict=True):
        for view in (X.means(), X.sizes, *X.components(0)):
            if view.flags.writeable:
                view += 1
        assert_array_equal(smm.gram(X), K)
        with pytest.raises(TypeError):
            X[0] = X[0]


@pytest.mark.parametrize("first", sorted(set(KINDS) - {"summed"}))
@pytest.mark.parametrize("second", ["points", "weighted", "histograms", "spherical", "mixtures"])
def test_concatenates_any_kinds(first, second, rng):
    (X, P), (Y, Q) = make(first, rng, n=3), make(second, rng, n=2)
    assert_same_measures(smm.concatenate([X, Y, X[:1]]), P + Q + P[:1])


def test_bag_weights(rng):
    bags = random_bags(rng, [2, 3])
    assert_allclose(smm.bags(bags, weights=[[1, 3], [2, 0, 2]]).components(0).weights, [0.25, 0.75])
    assert_allclose(smm.bags(bags, pool="sum").components(1).weights, [1, 1, 1])
    assert_allclose(smm.gram(smm.bags(bags, pool="sum")), smm.gram(bags) * np.outer([2, 3], [2, 3]))


@pytest.mark.parametrize("shape", [(), (3,), (3, 3), (1, 3)])
@pytest.mark.parametrize("keyword", ["std", "var"])
def test_shapes_of_errors(shape, keyword, rng):
    """With n == d, a vector is still one value a measure."""
    errors = rng.uniform(0.2, 1, size=shape)
    X = smm.gaussians(rng.normal(size=(3, 3)), **{keyword: errors})
    table = np.broadcast_to(errors[:, None] if errors.ndim == 1 else errors, (3, 3))
    for i, row in enumerate(table):
        assert_allclose(X.components(i).covariances[0], np.diag(row ** (1 + (keyword == "std"))))


@pytest.mark.parametrize("shape", [(3, 3), (1, 3, 3), (3, 3, 3)])
def test_shapes_of_covariances(shape, rng):
    cov = random_covariances(rng, 1, 3)[0]
    X = smm.gaussians(rng.normal(size=(3, 3)), cov=np.broadcast_to(cov, shape))
    assert_allclose([X.components(i).covariances[0] for i in range(3)], [cov] * 3)


def test_mixtures_take_every_form_of_error(rng):
    means = random_bags(rng, [2, 3], d=2)
    expected = [
        p._replace(covariances=np.tile(v * np.eye(2), (len(p.means), 1, 1)))
        for p, v in zip(reference.as_mixtures(means), [0.25, 4], strict=True)
    ]
    for errors in (
        {"std": [0.5, 2]},
        {"std": [np.full(2, 0.5), np.full(3, 2)]},
        {"var": [np.full((2, 2), 0.25), np.full((3, 2), 4)]},
        {"var": [0.25, np.full((3, 2), 4)]},
        {"cov": [p.covariances for p in expected]},
    ):
        assert_same_measures(smm.mixtures(means, **errors), expected)


def test_mixtures_from_scikit_learn(rng):
    forms = {
        "full": lambda c: c,
        "tied": lambda c: np.array([c, c]),
        "diag": lambda c: c[..., None] * np.eye(2),
        "spherical": lambda c: c[:, None, None] * np.eye(2),
    }
    sample = rng.normal(size=(60, 2)) @ [[1, 0.5], [0, 1]]
    fits = [GaussianMixture(2, covariance_type=form, random_state=0).fit(sample) for form in forms]
    P = [
        reference.Mixture(fit.weights_, fit.means_, forms[fit.covariance_type](fit.covariances_))
        for fit in fits
    ]
    assert_same_measures(smm.mixtures(fits), P)
    for fit, p in zip(fits, P, strict=True):
        assert_same_measures(smm.mixtures([fit]), [p])


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_histograms_are_h_g_h(form, rng):
    counts, support = rng.poisson(0.6, size=(9, 40)), rng.normal(size=(40, 2))
    H = counts / counts.sum(axis=1, keepdims=True)
    expected = H @ reference.point_kernel(support, support) @ H.T
    assert_allclose(smm.gram(smm.histograms(form(counts), support)), expected, rtol=1e-11)


def test_plain_input_is_read_as_points_or_bags(rng):
    table, cube = rng.normal(size=(4, 3)), rng.normal(size=(4, 5, 3))
    ragged = random_bags(rng, [1, 4, 2])
    boxed = np.empty(3, object)
    boxed[:] = ragged
    for plain in table, list(table), table.tolist():
        assert_same_measures(plain, reference.as_mixtures(table))
    for plain in cube, list(cube), tuple(cube), cube.tolist():
        assert_same_measures(plain, reference.as_mixtures(cube))
    for plain in ragged, boxed, [bag.tolist() for bag in ragged]:
        assert_same_measures(plain, reference.as_mixtures(ragged))


def test_named_errors_stay_with_their_features():
    ab, ba = pd.DataFrame({"a": [1.0], "b": [2.0]}), pd.DataFrame({"b": [2.0], "a": [1.0]})
    for X in smm.gaussians(ab, std=ba), smm.mixtures([ab, ba], std=[ab, ba]):
        assert_array_equal(X.components(-1).means, [[1, 2]])
        assert_array_equal(X.components(-1).covariances, [np.diag([1, 4])])
