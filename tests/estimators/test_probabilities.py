"""probability=True: calibrated, monotone, and in agreement with predict."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV

import supportmeasure as smm
from makers import blobs, spread_bags


def fit(X, y, sample_weight=None, **settings):
    return smm.SMM(probability=True, random_state=0, **settings).fit(X, y, sample_weight)


def assert_coherent(model, X):
    p = model.predict_proba(X)
    assert p.shape == (len(X), len(model.classes_))
    assert p.min() >= 0
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(model.predict(X), model.classes_[p.argmax(axis=1)])
    return p


def test_probabilities_must_be_asked_for(rng):
    assert not hasattr(smm.SMM().fit(*blobs(rng)), "predict_proba")


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("settings", [{}, {"nu": 0.6}, {"cache_size": 0.05}], ids=str)
def test_probabilities_approach_the_posterior(classes, settings, rng):
    X, y = blobs(rng, n=600, d=5, classes=classes, gap=1.5)
    names = np.array(["e", "b", "d", "a", "c"])[:classes]
    model, new = fit(X, names[y], **settings), blobs(rng, n=500, d=5, classes=classes, gap=1.5)[0]
    p = assert_coherent(model, new)
    posterior = softmax(1.5 * new[:, :classes], axis=1)[:, np.argsort(names)]
    assert np.abs(p - posterior).mean() < 0.08
    assert_allclose(np.exp(model.predict_log_proba(new)), p)


@pytest.mark.parametrize("seed", range(12))
def test_probability_never_falls_as_the_score_rises(seed):
    """On few random labels, held-out scores often point the wrong way."""
    rng = np.random.default_rng(seed)
    model = fit(rng.normal(size=(14, 2)), np.arange(14) < 4 + seed % 4)
    new = rng.normal(size=(200, 2))
    p = assert_coherent(model, new)[:, 1]
    assert np.all(np.diff(p[np.argsort(model.decision_function(new))]) >= 0)


def test_memorised_labels_give_no_confidence(rng):
    X, y = rng.normal(size=(200, 10)), np.arange(200) % 2
    assert np.abs(fit(X, y, C=100.0).predict_proba(rng.normal(size=(200, 10))) - 0.5).mean() < 0.12


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2], [0] * 9 + [1], [0] * 6 + [1] + [2] * 6])
def test_columns_match_classes_however_small(y, rng):
    X = rng.normal(size=(len(y), 2))
    assert assert_coherent(fit(X, y), X).shape[1] == len(set(y))


def test_columns_match_classes_when_one_has_no_weight(rng):
    X, y = blobs(rng, n=90, classes=3, gap=6)
    model = fit(X, y, sample_weight=y != 1)
    assert_coherent(model, X)
    assert_array_equal(model.predict(X[y != 1]), y[y != 1])


def test_sample_weights_shift_the_prior(rng):
    X, y = rng.normal(size=(400, 2)), np.arange(400) % 2
    assert 0.7 < fit(X, y, sample_weight=1 + 3 * y).predict_proba(X)[:, 1].mean() < 0.9


def test_precomputed_gram_gives_like_probabilities(rng):
    """Only the calibration folds differ."""
    X, y = spread_bags(rng, size=6, classes=3, n=60)
    settings = {"C": 5.0, "tol": 1e-9}
    direct = fit(X, y, gamma=0.1, level2="linear", standardize=False, kernel_tol=0, **settings)
    K = smm.gram(X, gamma=0.1)
    precomputed = fit(K, y, kernel="precomputed", **settings)
    assert_allclose(precomputed.predict_proba(K), direct.predict_proba(X), atol=0.1)


@pytest.mark.parametrize("form", [list, smm.bags])
def test_calibrated_classifier_cv(form, rng):
    (X, y), (new, truth) = spread_bags(rng), spread_bags(rng)
    model = CalibratedClassifierCV(smm.SMM(), cv=3).fit(form(X), y)
    assert np.mean(model.predict_proba(form(new)).argmax(axis=1) == truth) > 0.9


def test_classes_of_one_member_are_still_predicted(rng):
    centres, y = 3 * rng.normal(size=(20, 8)), np.r_[np.arange(20), np.zeros(30, int)]
    model = fit(centres[y] + 0.3 * rng.normal(size=(50, 8)), y, C=10.0)
    assert model.score(centres, np.arange(20)) > 0.9
