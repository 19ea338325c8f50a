"""witness, explain and risk_deviation_bound."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import reference
import supportmeasure as smm
from makers import EXACT, labels, make, output, spread_bags

MACHINES = [smm.SMM(), smm.SMMRegressor(), smm.OneClassSMM(calibrate=False), smm.SMMRanker()]


def fit(model, kind, rng, classes=2, **settings):
    X, P = make(kind, rng, n=24)
    return (
        clone(model)
        .set_params(**{"kernel": "rbf", "kernel_tol": 0, **settings})
        .fit(X, labels(P, rng, classes))
    )


def finite_differences(model, p, pool):
    """The slope of the output as each component of p gains weight."""
    steps = 1e-5 * np.eye(len(p.weights))
    weights, n = [*(p.weights + steps), *(p.weights - steps)], 2 * len(steps)
    if p.covariances is None:
        nudged = smm.bags([p.means] * n, weights=weights, pool=pool)
    else:
        nudged = smm.mixtures([p.means] * n, weights=weights, cov=[p.covariances] * n)
    above, below = np.split(output(model, nudged), 2)
    return (above - below) / 2e-5


def assert_explains(model, kind, rng):
    X, P = make(kind, rng)
    for slopes, p in zip(model.explain(X), P, strict=True):
        assert_allclose(slopes, finite_differences(model, p, X.pool), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("level2", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("kind", ["weighted", "summed", "mixtures"])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_explain_matches_finite_differences(level2, normalize, kind, kernel, rng):
    model = fit(smm.SMM(), kind, rng, kernel=kernel, level2=level2, normalize=normalize)
    assert_explains(model, kind, rng)


@pytest.mark.parametrize("model", MACHINES, ids=repr)
def test_every_machine_explains(model, rng):
    assert_explains(fit(model, "diagonal", rng), "bags", rng)


def test_explain_with_many_classes(rng):
    assert_explains(fit(smm.SMM(decision_function_shape="ovo"), "bags", rng, 3), "bags", rng)


def test_explain_points_at_the_telling_points(rng):
    X, y = spread_bags(rng, classes=1)[0], np.arange(40) % 2
    for bag in X[1::2]:
        bag[:3] += 5
    for slopes in smm.SMM(level2="linear").fit(X, y).explain(X[1:10:2]):
        assert set(np.argsort(slopes)[-3:]) == {0, 1, 2}


@pytest.mark.parametrize("model", MACHINES, ids=repr)
def test_decision_is_the_mean_of_the_witness(model, rng):
    model = fit(model, "mixtures", rng, level2="linear")
    X, P = make("weighted", rng)
    assert_allclose([p.weights @ model.witness(p.means) for p in P], output(model, X), atol=1e-9)


@pytest.mark.parametrize(("kernel", "slope"), [("rbf", np.sqrt(2 * 0.4)), ("linear", 1.0)])
@pytest.mark.parametrize("kind", ["points", "weighted", "full", "mixtures"])
def test_risk_bound_is_the_formula(kernel, slope, kind, rng):
    (X, P), settings = make(kind, rng, n=20), {"kernel": kernel, "gamma": 0.4, "level2": "linear"}
    model = smm.SMM(C=5.0, **settings, **EXACT).fit(X, labels(P, rng))
    beta = reference.coefficients(model, 20)
    norm = np.sqrt(beta @ reference.gram(P, **settings) @ beta)
    sigma = np.sqrt([reference.moments([p])[1].sum() for p in P])
    assert_allclose(model.risk_deviation_bound(X), 2 * slope * norm * sigma, atol=1e-6)


@pytest.mark.parametrize("units", [1e-3, 1e3])
def test_risk_bound_holds_in_any_units(units, rng):
    X, y = spread_bags(rng)
    bounds = smm.SMM(level2="linear", tol=1e-8).fit(X, y).risk_deviation_bound(X)
    X = [bag * units for bag in X]
    model = smm.SMM(level2="linear", tol=1e-8).fit(X, y)
    assert_allclose(model.risk_deviation_bound(X), bounds, rtol=1e-3)
    for bag, sign, bound in zip(X, 2 * y - 1, bounds, strict=True):
        margins = sign * model.witness(bag)
        assert abs(np.maximum(0, 1 - margins).mean() - max(0, 1 - margins.mean())) <= bound


@pytest.mark.parametrize("method", ["witness", "risk_deviation_bound"])
def test_nonlinear_level2_has_no_witness(method, rng):
    with pytest.raises(ValueError, match="linear"):
        getattr(fit(smm.SMM(), "bags", rng), method)(np.ones((2, 3)))


def test_polynomial_kernel_has_no_risk_bound(rng):
    model = fit(smm.SMM(), "bags", rng, kernel="poly", level2="linear")
    with pytest.raises(ValueError, match=r"(?i)rbf"):
        model.risk_deviation_bound(make("bags", rng)[0])
