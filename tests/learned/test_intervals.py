"""Prediction intervals: their coverage on new measures, and their life in a file."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import supportmeasure as smm
from supportmeasure import _core


def task(kind, n, seed, noise=0.3):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (n, 2))
    y = np.sin(x[:, 0]) + x[:, 1] + noise * rng.normal(size=n)
    if kind == "points":
        return smm.points(x), y
    if kind == "catalogue":
        return smm.gaussians(x, std=0.1), y
    if kind == "histograms":
        bins = np.linspace(-4, 4, 12)[:, None]
        return smm.histograms(rng.poisson(30 * np.exp(-((y[:, None] - bins.T) ** 2) / 2)), bins), y
    return smm.bags(x[:, None] + 0.3 * rng.normal(size=(n, 5, 2))), y


def covered(model, X, y, coverage):
    low, high = model.predict_interval(X, coverage).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize(
    ("kind", "kernel", "n"),
    [
        ("points", "rbf", 800),
        ("catalogue", "learned", 800),
        ("bags", "learned", 800),
        ("bags", "learned", 1200),
        ("bags", "rbf", 800),
        ("histograms", "rbf", 800),
    ],
)
def test_intervals_cover_at_their_level(kind, kernel, n):
    model = smm.SMMRegressor(kernel=kernel).fit(*task(kind, n, 0))
    X, y = task(kind, 2000, 1)
    for coverage, slack in ((0.8, 0.05), (0.9, 0.035)):  # Three standard errors.
        assert covered(model, X, y, coverage) == pytest.approx(coverage, abs=slack)
    assert_allclose(model.predict_interval(X).mean(axis=1), model.predict(X), atol=1e-12)


def test_errors_inside_the_tube_count():
    model = smm.SMMRegressor(epsilon=0.2).fit(*task("points", 4000, 0, noise=0.1))
    assert len(model.support_) < 400
    assert covered(model, *task("points", 4000, 1, noise=0.1), 0.8) == pytest.approx(0.8, abs=0.035)


def test_few_measures_are_left_out_one_at_a_time():
    X, y = task("points", 10, 0)
    params = {"C": 2.0, "epsilon": 0.1, "gamma": 0.3, "standardize": False, "tol": 1e-8}
    errors = []
    for i in range(10):
        rest = np.delete(np.arange(10), i)
        errors.append(
            abs(smm.SMMRegressor(**params).fit(X[rest], y[rest]).predict(X[[i]])[0] - y[i])
        )
    model = smm.SMMRegressor(**params).fit(X, y)
    for coverage, rank in ((0.5, 6), (0.8, 9), (0.9, 10)):
        low, high = model.predict_interval(X[:1], coverage)[0]
        assert (high - low) / 2 == pytest.approx(np.sort(errors)[rank - 1], rel=1e-3)
    assert_array_equal(model.predict_interval(X[:1], 0.95), [[-np.inf, np.inf]])


@pytest.mark.parametrize("kernel", ["rbf", "learned"])
def test_groups_are_held_out_whole(kernel):
    def patients(n, seed):
        rng = np.random.default_rng(seed)
        groups = np.repeat(np.arange(n), 3)
        bags = rng.normal(size=(n, 1, 6))[groups] + 0.02 * rng.normal(size=(3 * n, 4, 6))
        return smm.bags(bags, groups=groups), rng.normal(size=n)[groups]

    model = smm.SMMRegressor(kernel=kernel).fit(*patients(200, 0))
    assert covered(model, *patients(700, 1), 0.9) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("kernel", ["rbf", "learned"])
def test_weights_are_copies(kernel):
    X, y = task("bags", 80, 0)
    weights = np.arange(80) % 3
    rows = np.repeat(np.arange(80), weights)
    weighted = smm.SMMRegressor(kernel=kernel, tol=1e-6).fit(X, y, weights)
    copied = smm.SMMRegressor(kernel=kernel, tol=1e-6).fit(X[rows], y[rows])
    assert_allclose(weighted.predict_interval(X), copied.predict_interval(X), atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "kernel"), [("bags", "rbf"), ("bags", "auto"), ("catalogue", "auto")]
)
def test_intervals_are_saved_before_and_after_their_first_use(kind, kernel, tmp_path):
    X, y = task(kind, 60, 0)
    model = smm.SMMRegressor(kernel=kernel).fit(X, y)
    model.save(tmp_path / "before.smm")
    expected = model.predict_interval(X)
    model.save(tmp_path / "after.smm")
    for path in tmp_path.iterdir():
        assert_allclose(smm.load(path).predict_interval(X), expected, atol=1e-4)
        core = _core.Model.from_archive(_core.Archive.load(str(path)))
        radius = _core.interval_radius(core, 0.9, (1, None))
        assert 2 * radius == pytest.approx(np.ptp(expected[0]), abs=1e-4)


def test_a_constant_target_has_no_width():
    X, y = task("points", 30, 0)
    assert_allclose(smm.SMMRegressor().fit(X, 0 * y + 3).predict_interval(X), 3)


def test_refusals_name_the_remedy():
    X, y = task("points", 30, 0)
    model = smm.SMMRegressor().fit(X, y)
    for coverage in (0, 1, 90, np.nan):
        with pytest.raises(ValueError, match="coverage"):
            model.predict_interval(X, coverage)
    old = smm.load(Path(__file__).parents[1] / "models" / "v1" / "regressor.smm")
    with pytest.raises(ValueError, match=r"saved by supportmeasure 0\.1.*fit a regressor"):
        old.predict_interval(X)
