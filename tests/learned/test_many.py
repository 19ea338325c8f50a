"""The learned kernel on more measures than the exact solver takes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import supportmeasure as smm

pytestmark = pytest.mark.slow
N = 14_000


@pytest.fixture(scope="module")
def catalogue():
    """The target depends on a product of two features and on a third, of six."""
    rng = np.random.default_rng(0)
    true = rng.normal(size=(N + 4000, 6))
    X = smm.gaussians(
        true + rng.normal(0, 0.1, true.shape), std=rng.uniform(0.05, 0.15, true.shape)
    )
    return X, true[:, 0] * true[:, 1] + true[:, 2]


@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1]])
def test_is_at_least_as_good_as_the_exact_solver_on_fewer(catalogue, cuts):
    X, y = catalogue[0], np.digitize(catalogue[1], cuts)
    model, exact = smm.SMM(probability=True).fit(X[:N], y[:N]), smm.SMM().fit(X[:4000], y[:4000])
    assert len(model.support_) <= 2100
    assert_array_equal(np.bincount(y[model.support_]), model.n_support_)
    assert model.score(X[N:], y[N:]) >= exact.score(X[N:], y[N:])
    assert_allclose(
        model.predict_proba(X[N:]).max(axis=1).mean(), model.score(X[N:], y[N:]), atol=0.03
    )


def test_regression_with_intervals_and_a_file(catalogue, tmp_path):
    X, y = catalogue[0], catalogue[1] + 1e6
    smm.SMMRegressor().fit(X[:N], y[:N]).save(tmp_path / "model.smm")
    model = smm.load(tmp_path / "model.smm")
    assert np.abs(model.predict(X[N:]) - y[N:]).mean() < 0.15  # the noise alone gives 0.135
    low, high = model.predict_interval(X[N:]).T
    assert_allclose(np.mean((low <= y[N:]) & (y[N:] <= high)), 0.9, atol=0.03)


def test_threads_and_copies(catalogue):
    X, y = catalogue[0], catalogue[1] > 0
    weights = 1 + (np.arange(N) % 10 == 0)
    one, three = (
        smm.SMM(n_jobs=n).fit(X[:N], y[:N], weights).decision_function(X[N:]) for n in (1, 3)
    )
    assert_array_equal(one, three)
    copies = np.repeat(np.arange(N), weights)[::-1]
    assert_array_equal(smm.SMM().fit(X[copies], y[copies]).decision_function(X[N:]), one)


def test_groups_keep_probabilities_unsure_of_noise(rng):
    def rows(n):
        means = rng.normal(0, 3, (n, 1, 6)) + rng.normal(size=(n, N // n, 6))
        return smm.gaussians(means.reshape(-1, 6), std=0.1)

    groups = np.arange(N) // (N // 100)
    model = smm.SMM(probability=True).fit(rows(100), groups % 2, groups=groups)
    assert model.predict_proba(rows(1000)).max(axis=1).mean() < 0.7


def test_a_rare_class_with_weights(catalogue):
    X, y = catalogue[0], catalogue[1] > 3.5
    assert smm.SMM(class_weight="balanced").fit(X[:N], y[:N]).predict(X[N:][y[N:]]).mean() >= 0.85


def test_bags_in_a_search(rng):
    y = np.arange(N) % 2
    X = rng.normal(size=(N, 6, 2)) * (1 + y)[:, None, None]
    assert smm.SearchCV(smm.SMM(), {"C": [1.0]}, cv=2, refit=False).fit(X, y).best_score_ > 0.92
    assert smm.SMM().fit(X, y).score(X, y) > 0.92
