"""The folds inside a fit keep a patient's samples together."""

import numpy as np
import pytest

import supportmeasure as smm
from makers import both_kernels


def patients(rng, n, samples=4):
    """Samples that show whose they are and nothing else, and each one's patient."""
    groups = np.tile(np.arange(n), samples)
    centres = 2 * rng.normal(size=(n, 1, 6))
    return centres[groups] + 0.5 * rng.normal(size=(len(groups), 10, 6)), groups


def fit(model, X, y, groups, given):
    if given == "in X":
        return model.fit(smm.bags(X, groups=groups), y)
    return model.fit(X, y, groups=groups.astype(str))


every_way = pytest.mark.parametrize("given", ["in X", "in fit"])


@both_kernels
@every_way
def test_probabilities_are_unsure_of_noise(given, kernel, rng):
    X, groups = patients(rng, 40)
    model = fit(smm.SMM(probability=True, **kernel), X, groups % 2, groups, given)
    assert model.predict_proba(X).max(axis=1).mean() < 0.8


def test_without_groups_the_same_noise_misleads(rng):
    X, groups = patients(rng, 40)
    model = smm.SMM(kernel="rbf", probability=True).fit(X, groups % 2)
    assert model.predict_proba(X).max(axis=1).mean() > 0.9


@both_kernels
def test_copies_stay_together_unasked(kernel, rng):
    X, groups = patients(rng, 40)
    model = smm.SMM(probability=True, **kernel).fit(X[groups], groups % 2)
    assert model.predict_proba(X).max(axis=1).mean() < 0.8


@both_kernels
@every_way
def test_new_patients_are_no_anomalies(given, kernel, rng):
    X, groups = patients(rng, 60)
    model = fit(smm.OneClassSMM(**kernel), X, None, groups, given)
    assert 0.02 < np.mean(model.predict(patients(rng, 400, samples=1)[0]) == -1) < 0.22


@pytest.mark.parametrize("groups", [np.zeros(24), np.arange(24) % 2], ids=["one", "one a class"])
def test_too_few_groups_still_calibrate(groups, rng):
    X, y = rng.normal(size=(24, 5, 2)), np.arange(24) % 2
    p = smm.SMM(probability=True).fit(X, y, groups=groups).predict_proba(X)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert np.mean(smm.OneClassSMM().fit(X, groups=groups).predict(X) == -1) < 0.5
