"""A fit either meets its tolerance or warns, also where rounding swamps the gradient."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import supportmeasure as smm

C = 100
CUBIC = {"C": C, "kernel": "poly", "gamma": 1.0, "standardize": False, "max_iter": 10**6}


def far_from_zero(seed, offset):
    return offset + 1e-3 * np.random.default_rng(seed).normal(size=(12, 1))


def warns(fit, *data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit(*data)
    return any(warning.category is ConvergenceWarning for warning in caught)


@pytest.mark.parametrize("offset", [1, 10, 30, 100, 300, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_classifier_meets_the_optimality_conditions_or_warns(seed, offset):
    X, signs = far_from_zero(seed, offset), np.resize([-1, 1], 12)
    model = smm.SMM(**CUBIC)
    if warns(model.fit, X, signs):
        assert offset > 10
        return
    beta = np.zeros(12)
    beta[model.support_] = model.dual_coef_[0]
    gradient = signs - model.decision_function(X)
    rising, falling = beta < np.maximum(C * signs, 0), beta > np.minimum(C * signs, 0)
    assert gradient[rising].max() - gradient[falling].min() < 0.01


def test_ranker_warns_when_its_differences_cancel():
    pairs = np.column_stack([np.arange(12), np.roll(np.arange(12), 1)])[:-1]
    assert warns(smm.SMMRanker(**CUBIC).fit, far_from_zero(0, 300), pairs)
    assert not warns(smm.SMMRanker(**CUBIC).fit, far_from_zero(0, 1), pairs)
