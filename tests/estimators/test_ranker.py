"""SMMRanker: an SVM without intercept on differences of embeddings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kendalltau
from sklearn.model_selection import cross_val_score

import reference
import supportmeasure as smm
from makers import EXACT, both_kernels, make, targets

KERNEL = {"gamma": 0.5, "level2": "rbf", "level2_gamma": 1.5}


def preferences(grades, same_query=True):
    return np.argwhere((grades[:, None] > grades) & same_query)


def bags_by_spread(rng, n):
    spreads = rng.uniform(0.5, 2.5, size=n)
    return [spread * rng.normal(size=(60, 2)) for spread in spreads], spreads


@pytest.mark.parametrize("kind", ["points", "bags", "full"])
@pytest.mark.parametrize("settings", [{"C": 0.2}, {"C": 20.0}, {"C": 2.0, "cache_size": 0.001}])
def test_solves_its_dual(kind, settings, rng):
    (X, P), (Y, Q) = make(kind, rng, n=20), make(kind, rng)
    pairs = rng.permutation(preferences(targets(P, rng)))[:50]
    model = smm.SMMRanker(**settings, **KERNEL, **EXACT).fit(X, pairs)
    beta = reference.ranking_coefficients(reference.gram(P, **KERNEL), pairs, settings["C"])
    assert_allclose(model.decision_function(Y), reference.gram(Q, P, **KERNEL) @ beta, atol=1e-3)


@pytest.mark.parametrize("qid", [None, np.array(["x", "y", "z"] * 8)], ids=["all", "by query"])
def test_grades_stand_for_their_pairs(qid, rng):
    X, grades = make("bags", rng, n=24)[0], rng.integers(0, 4, size=24)
    pairs = preferences(grades, True if qid is None else qid[:, None] == qid)
    graded = smm.SMMRanker(C=1.0, **KERNEL, **EXACT).fit(X, grades, qid=qid)
    paired = smm.SMMRanker(C=1.0, **KERNEL, **EXACT).fit(X, pairs)
    assert_allclose(graded.decision_function(X), paired.decision_function(X), atol=1e-4)


@both_kernels
def test_recovers_a_utility_of_the_spread(kernel, rng):
    (X, spreads), (new, truth) = bags_by_spread(rng, 60), bags_by_spread(rng, 100)
    for y in spreads, rng.permutation(preferences(spreads))[:200]:
        utility = smm.SMMRanker(**kernel).fit(X, y).decision_function(new)
        assert kendalltau(utility, truth).statistic >= 0.75


def test_grades_cross_validate(rng):
    assert cross_val_score(smm.SMMRanker(), *bags_by_spread(rng, 60), cv=3).min() > 0.7


@both_kernels
def test_contradictions_cancel(kernel, rng):
    X = make("bags", rng)[0]
    model = smm.SMMRanker(tol=1e-8, **kernel).fit(X, [[0, 1], [1, 0]])
    assert_allclose(model.decision_function(X), 0, atol=1e-6)


@pytest.mark.parametrize(
    "y",
    [[[0, 5]], [[-1, 2]], [[0.5, 1]], [[2, 2]], np.empty((0, 2), int), [1] * 5, [1, 2]],
    ids=str,
)
def test_bad_preferences(y, rng):
    with pytest.raises(ValueError, match=r"pair|grade|2 values for 5"):
        smm.SMMRanker().fit(make("bags", rng)[0], y)


@both_kernels
def test_a_weight_is_a_repetition_in_the_default_c(kernel, rng):
    X, grades, weights = rng.normal(size=(20, 5, 2)), rng.normal(size=20), rng.integers(1, 4, 20)
    weighted = smm.SMMRanker(tol=1e-8, **kernel).fit(X, grades, sample_weight=weights)
    repeated = smm.SMMRanker(tol=1e-8, **kernel).fit(
        X.repeat(weights, axis=0), grades.repeat(weights)
    )
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-3)
