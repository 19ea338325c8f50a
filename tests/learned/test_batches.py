"""OneClassSMM under the learned kernel: which batch is off, and why."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import supportmeasure as smm
from supportmeasure._data.constructors import deferred_bags

UNITS = np.geomspace(0.01, 100, 20)
FAULTS = {
    "stuck": (lambda x: 0 * x, "is stuck"),
    "wider": (lambda x: 1.5 * x, "varies more"),
    "spikes": (lambda x: x + 6 * (np.arange(len(x)) % 50 == 0), "spikes"),
    "shift": (lambda x: x + 0.6, "is higher"),
    "uncorrelated": (lambda x: x[::-1].copy(), "correlation"),
}


def batches(rng, n, size=200, d=20, fault=None, shared=1.0, drift=0.0):
    """Sensors in raw units. Batch i has the fault in sensor i % d."""
    made = []
    for i, rows in enumerate(np.broadcast_to(size, n)):
        x = (rng.normal(size=(rows, d)) + shared * rng.normal(size=(rows, 1))) / np.hypot(1, shared)
        if fault:
            x[:, i % d] = fault(x[:, i % d])
        made.append((x + drift * rng.normal(size=d) + 10) * UNITS[:d])
    return made


def flagged(model, X):
    return np.mean(model.predict(X) < 0)


@pytest.fixture(scope="module")
def good():
    return batches(np.random.default_rng(1), 40)


@pytest.fixture(scope="module")
def model(good):
    return smm.OneClassSMM().fit(good)


def test_the_default_is_learned_and_libsvms_machine_stays(model, good):
    assert model.kernel_ == "learned"
    assert model.dual_coef_.shape == (1, len(model.support_))
    assert smm.OneClassSMM(calibrate=False).fit(good[:5]).kernel_ == "rbf"
    with pytest.raises(ValueError, match="calibrate=True"):
        smm.OneClassSMM(kernel="learned", calibrate=False).fit(good[:5])
    with pytest.raises(ValueError, match="learned"):
        smm.OneClassSMM(kernel="rbf").fit(good[:5]).reasons(good[:1])
    with pytest.raises(ValueError, match="reasons"):
        model.explain(good[:1])


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_sensor_is_caught_and_named(model, name, rng):
    fault, words = FAULTS[name]
    X = batches(rng, 60, fault=fault)
    assert flagged(model, X) >= 0.95
    named = [
        why.feature == i % 20 and why.text.startswith(f"feature {i % 20} ") and words in why.text
        for i, why in enumerate(model.reasons(X))
    ]
    assert np.mean(named) >= 0.85


def test_a_reason_is_in_the_datas_units(rng):
    names = ["flow", "heat", "load"]
    training = batches(rng, 30, d=3)
    model = smm.OneClassSMM().fit([pd.DataFrame(x, columns=names) for x in training])
    off = batches(rng, 2, d=3, fault=lambda x: 3 * x)[1]
    (why,) = model.reasons([pd.DataFrame(off, columns=names)])
    assert (why.feature, why.text.split()[0]) == (1, "heat")
    usual = np.array(training)[:, :, 1]
    expected = [off[:, 1].mean(), usual.mean(), off[:, 1].std(), usual.std(axis=1).mean()]
    assert_allclose([float(v) for v in re.findall(r"\d[\d.]*", why.text)], expected, rtol=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize("drift", [0, 0.3])
@pytest.mark.parametrize("sizes", ["equal", "mixed"])
def test_false_alarms_stay_near_nu(drift, sizes, rng):
    size = 200 if sizes == "equal" else rng.integers(20, 400, 300)
    models = [smm.OneClassSMM().fit(batches(rng, 300, size, d=5, drift=drift)) for _ in range(4)]

    def rate(n, rows):
        return np.mean([flagged(m, batches(rng, n, rows, d=5, drift=drift)) for m in models])

    for rows in (5, 20, 200):
        assert 0.05 < rate(300, rows) < 0.15
    assert rate(50, 2000) < 0.17


@pytest.mark.slow
def test_a_group_does_not_vouch_for_its_own_batches(rng):
    def lots(n):
        offsets = np.repeat(rng.normal(size=(n, 20)) * UNITS, 5, axis=0)
        return [x + offset for x, offset in zip(batches(rng, 5 * n, 50), offsets, strict=True)]

    X, new = lots(20), lots(100)
    grouped = smm.OneClassSMM().fit(X, groups=np.arange(100) // 5)
    assert flagged(grouped, new) < 0.2
    assert grouped.p_values(new).mean() > smm.OneClassSMM().fit(X).p_values(new).mean() + 0.05


def mixtures(rng, shares, size=100):
    return [rng.normal(size=(size, 2)) + 4 * (rng.random((size, 1)) < share) for share in shares]


def test_a_mixture_between_two_normal_kinds_is_found(rng):
    model = smm.OneClassSMM().fit(mixtures(rng, [0.1, 0.9] * 50))
    scores = model.score_samples(mixtures(rng, [0.1, 0.9] * 25 + [0.5] * 50))
    assert roc_auc_score([1] * 50 + [0] * 50, scores) > 0.95


def test_a_population_is_named_by_its_place(rng):
    """The middle one of three grows, at the cost of points beside it."""

    def draw(share):
        spots = rng.choice([-1, 1], 500) * np.where(rng.random(500) < 0.5, 1, 8)
        spots = np.where(rng.random(500) < share, 0, spots)
        return (500 + 10 * spots + rng.normal(size=500))[:, None]

    model = smm.OneClassSMM().fit([draw(0.02) for _ in range(40)])
    (why,) = model.reasons([draw(0.2)])
    place, share, usual = map(float, re.findall(r"(?:= |holds |usually )([\d.]+)", why.text))
    assert why.text.startswith("the population near feature 0")
    assert abs(place - 500) < 5
    assert share > 2 * usual


@pytest.mark.parametrize("nu", [0.05, 0.1, 0.25])
@pytest.mark.parametrize("alike", [True, False])
def test_fit_predict_finds_three_gross_outliers_among_twelve(nu, alike, rng):
    X = batches(rng, 12, d=5)
    for i in range(3):
        X[i][:, 0 if alike else i] += 5 * UNITS[0 if alike else i]
    model = smm.OneClassSMM(nu=nu)
    found = model.fit_predict(X) < 0
    assert found[:3].all()
    assert found[3:].sum() <= 10 * nu
    assert model.score_samples(X)[:3].max() < model.score_samples(X)[3:].min()


def test_training_batches_are_judged_as_if_held_out(model, good):
    assert flagged(model, good) == pytest.approx(0.1, abs=0.03)


def test_extreme_batches_keep_their_order(model, rng):
    (x,) = batches(rng, 1)
    shifts = [1, 2, 4, 8, 16, 100, 1e3, 1e6]
    scores = model.score_samples([x + shift * UNITS * (np.arange(20) == 3) for shift in shifts])
    assert (np.diff(scores) < 0).all()


def test_a_constant_may_change_but_not_start_to_move(rng):
    def with_year(X, year):
        return [np.c_[x, np.broadcast_to(year, len(x))] for x in X]

    model = smm.OneClassSMM().fit(with_year(batches(rng, 40, d=3), 2023))
    new = batches(rng, 10, d=3)
    assert_array_equal(*(model.score_samples(with_year(new, year)) for year in (2023, 2024)))
    moving = with_year(new, 2023 + rng.normal(size=200))
    assert flagged(model, moving) == 1
    assert {why.feature for why in model.reasons(moving)} == {3}


def test_covariates_count(rng):
    X = smm.bags(batches(rng, 60, 50, d=3), covariates={"speed": rng.normal(size=60)})
    model = smm.OneClassSMM().fit(X)
    new = smm.bags(batches(rng, 10, 50, d=3), covariates={"speed": np.full(10, 30.0)})
    assert flagged(model, new) == 1
    assert {(why.feature, "speed" in why.text) for why in model.reasons(new)} == {(3, True)}


def test_weights_are_copies_in_any_order(rng):
    X, new = batches(rng, 30, 60, d=3), batches(rng, 10, 40, d=3)
    weights = rng.integers(0, 4, 30)
    copies = [X[i] for i in rng.permutation(np.repeat(np.arange(30), weights))]
    weighted = smm.OneClassSMM().fit(X, sample_weight=weights)
    assert_allclose(weighted.score_samples(new), smm.OneClassSMM().fit(copies).score_samples(new))
    assert (weights[weighted.support_] > 0).all()


def test_one_answer_however_it_is_asked(model, good, rng, tmp_path):
    new = good[:3] + batches(rng, 5, [1, 2, 30, 200, 900])
    expected = model.score_samples(new)
    model.save(tmp_path / "model.smm")
    deferred = deferred_bags(good.__getitem__, [200] * 40, [f"s{k}" for k in range(20)])
    for other in (
        smm.load(tmp_path / "model.smm"),
        pickle.loads(pickle.dumps(model)),
        smm.OneClassSMM(n_jobs=1).fit(good),
        smm.OneClassSMM(n_jobs=3).fit(deferred),
    ):
        assert_array_equal(other.score_samples(new), expected)
        assert [r.feature for r in other.reasons(new)] == [r.feature for r in model.reasons(new)]
    assert_array_equal([model.score_samples([x])[0] for x in new], expected)
    assert_array_equal(model.score_samples(deferred[:3]), expected[:3])


def test_the_file_does_not_grow_with_the_points(rng):
    small, large = (
        len(pickle.dumps(smm.OneClassSMM().fit(batches(rng, 20, size, d=3))))
        for size in (600, 6000)
    )
    assert large < 1.5 * small


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("bag", [np.ones((5, 2)), np.eye(2)])
def test_few_and_flat_batches_give_finite_scores(n, bag):
    X = [bag * (i + 1) for i in range(n)]
    model = smm.OneClassSMM().fit(X)
    assert np.isfinite(model.score_samples([*X, np.arange(8.0).reshape(4, 2)])).all()
    assert all("nan" not in why.text for why in model.reasons(X))
