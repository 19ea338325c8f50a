"""Explanations, importances and populations of learned models, on causes that were planted."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.pipeline import make_pipeline

import supportmeasure as smm
from supportmeasure._data.constructors import deferred_bags, from_columns
from supportmeasure._estimators.steps import behind_log_scale, log_scaled

PLACE = np.array([0, 5.0, 0, -5.0, 0])


def rare_points(seed=0, n=40, size=300, planted=6):
    """The first few points of each bag of class 1 lie at PLACE."""
    rng = np.random.default_rng(seed)
    bags, y = rng.normal(size=(n, size, 5)), np.arange(n) % 2
    bags[y == 1, :planted] = rng.normal(PLACE, 0.3, (n // 2, planted, 5))
    return bags, y


def correlated(rng, n, size, d=6):
    """Features 0 and 1 go together in class 1."""
    bags, y = rng.normal(size=(n, size, d)), np.arange(n) % 2
    bags[y == 1, :, 1] = 0.7 * (bags[y == 1, :, 0] + bags[y == 1, :, 1])
    return bags, y


@pytest.fixture(scope="module")
def rare():
    bags, y = rare_points()
    return smm.SMM().fit(bags, y), bags, y


@pytest.mark.parametrize(("size", "planted"), [(300, 6), (20, 2)])
def test_the_planted_points_are_the_top(size, planted):
    model = smm.SMM().fit(*rare_points(0, size=size, planted=planted))
    for effect in model.explain(rare_points(1, size=size, planted=planted)[0][1::2]):
        assert set(np.argsort(-effect)[:planted]) == set(range(planted))
        assert abs(effect.mean()) < 1e-6 * effect.max()


def test_a_bag_beyond_all_training_bags_keeps_its_sign(rare):
    effect = rare[0].explain(rare_points(1, planted=40)[0][1:2])[0]
    assert effect[:40].min() > max(np.quantile(effect[40:], 0.98), 0)


@pytest.mark.parametrize("cause", ["mean", "deviation", "correlation", "share", "errors"])
def test_explain_follows_finite_changes_of_the_weights(cause):
    rng = np.random.default_rng(0)
    y = rng.uniform(-1, 1, 150)
    bags, std = rng.normal(size=(150, 120, 3)), np.full((150, 120, 3), 0.1)
    if cause == "mean":
        bags[..., 0] += y[:, None]
    elif cause == "deviation":
        bags[..., 0] *= 1 + y[:, None] / 2
    elif cause == "correlation":
        bags[..., 0] += y[:, None] * bags[..., 1]
    elif cause == "share":
        bags[..., 0] += 6 * (rng.uniform(-2, 2, (150, 120)) < y[:, None])
    else:
        std[..., 0] *= np.exp(y[:, None] + rng.normal(size=(150, 120)))

    def measures(rows, weights=None):
        return from_columns(
            list(bags[rows].reshape(-1, 3).T),
            codes=np.repeat(np.arange(len(rows)), 120),
            std=list(std[rows].reshape(-1, 3).T) if cause == "errors" else None,
            weight=weights,
        )

    model = smm.SMMRegressor().fit(measures(np.arange(140)), y[:140])
    i = 140 + np.argmin(np.abs(y[140:]))
    # Each trial tilts the weights by some mixture of the points' properties.
    x = bags[i]
    properties = np.column_stack([x, x**2, x[:, 0] * x[:, 1], np.log(std[i, :, 0])])
    tilts = np.tanh(rng.normal(size=(100, 8)) @ zscore(properties + 1e-9 * x[:, 2:]).T / 3)
    steps = 0.4 * (tilts - tilts.mean(axis=1, keepdims=True)) / 120
    up, down = (model.predict(measures([i] * 100, (1 / 120 + s).ravel())) for s in (steps, -steps))
    finite, expected = (up - down) / 2, steps @ model.explain(measures([i]))[0]
    assert np.corrcoef(finite, expected)[0, 1] > 0.9
    assert 0.7 < np.polyfit(expected, finite, 1)[0] < 1.4


def test_weights_act_as_copies_and_points_without_weight_get_a_value(rare):
    model, bags, _ = rare
    weights = np.ones(300)
    weights[[0, 10, 11]] = 0, 0, 3
    effect = model.explain(smm.bags([bags[1]], weights=[weights]))[0]
    copied = model.explain([np.repeat(bags[1], weights.astype(int), axis=0)])[0]
    assert np.isfinite(effect).all()
    assert abs(effect @ weights) < 1e-4 * effect.max()
    assert_allclose(np.repeat(effect, weights.astype(int)), copied, atol=0.05 * effect.max())


def test_many_classes_have_a_column_for_each_pair():
    bags, y = rare_points(n=60, size=100)
    y[::4] = 2
    bags[::4, :6] -= PLACE
    model = smm.SMM().fit(bags, y)
    one, two = (model.explain(bags[i : i + 1])[0][:6].mean(axis=0) for i in (1, 0))
    assert one[0] < 0 < one[2]  # A pair's decision is positive for its first class.
    assert two[1] < 0
    assert two[2] < 0
    commonest = {max(p.shares, key=p.shares.get) for p in model.populations(bags, y)[:2]}
    assert commonest == {1, 2}


def test_what_needs_a_function_on_points_is_refused(rare):
    model, bags, _ = rare
    for method, argument in ((model.witness, bags[0]), (model.risk_deviation_bound, bags)):
        with pytest.raises(ValueError, match="use explain, or refit with kernel='rbf'"):
            method(argument)


def test_importances_name_the_planted_features(rare):
    values = rare[0].feature_importances_
    assert values.sum() == pytest.approx(1)
    assert values[[1, 3]].min() > 3 * values[[0, 2, 4]].max()
    values = smm.SMM().fit(*correlated(np.random.default_rng(0), 100, 40)).feature_importances_
    assert values[:2].sum() > 0.8


def test_a_catalogue_shows_a_product_and_has_no_points_to_explain():
    x = np.random.default_rng(0).normal(size=(600, 5))
    x[:, 2] = 7
    X = smm.gaussians(x, std=[[0.1, 0.1, 0, 0.1, 0.1]])
    model = smm.SMM().fit(X, x[:, 1] * x[:, 4] > 0)
    values = model.feature_importances_
    assert values[[1, 4]].min() > 4 * values[[0, 3]].max()
    assert values[2] == 0
    assert_array_equal(model.explain(X[:3]), np.zeros((3, 1)))
    with pytest.raises(ValueError, match="trained on single rows"):
        model.explain(smm.bags([x[:5]]))


def test_covariates_come_after_the_features():
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame({"site": rng.choice(["a", "b"], 80), "age": rng.uniform(20, 80, 80)})
    X = smm.bags(rng.normal(size=(80, 30, 2)), covariates=sheet)
    model = smm.SMMRegressor().fit(X, sheet.age)
    assert len(model.feature_importances_) == 4
    assert model.feature_importances_[3] > 0.8
    assert [len(effect) for effect in model.explain(X[:2])] == [30, 30]


def test_other_kernels_have_no_findings(rare):
    _, bags, y = rare
    model = smm.SMM(kernel="rbf").fit(bags[:, :10], y)
    assert not hasattr(model, "feature_importances_")
    assert not hasattr(model, "populations")
    assert not hasattr(smm.SMM(), "feature_importances_")


def test_the_first_population_is_the_planted_one(rare):
    model, bags, y = rare
    first, *rest = model.populations(bags, np.array(["well", "ill"])[y])
    assert_allclose(first.centre, PLACE, atol=0.3)
    assert first.shares == pytest.approx({"ill": 0.02, "well": 0}, abs=0.002)
    assert set(first.features[:2]) == {1, 3}
    assert "high feature 1" in first.text
    assert "low feature 3" in first.text
    assert all(np.linalg.norm(other.centre - PLACE) > 3 for other in rest)


def test_a_wide_population_is_one_and_values_are_cut_in_quarters():
    rng = np.random.default_rng(0)
    y = rng.uniform(0.1, 0.4, 60)
    bags = rng.normal(size=(60, 400, 2))
    moved = rng.random((60, 400)) < y[:, None]
    bags[moved, 0] += 10
    found = smm.SMMRegressor().fit(bags, y).populations(bags, y)
    (far,) = (p for p in found if p.centre[0] > 5)
    quarters = np.argsort(y).reshape(4, -1)
    assert_allclose(list(far.shares.values()), moved[quarters].mean(axis=(1, 2)), atol=0.03)


def test_in_small_data_a_population_is_not_left_in_pieces():
    bags, y = rare_points(size=12, planted=0)
    bags[y == 1, :3, 0] += 4
    first = smm.SMM().fit(bags, y).populations(bags, y)[0]
    assert first.shares == pytest.approx({0: 0, 1: 0.25}, abs=0.06)
    assert first.features[0] == 0


def test_two_odd_points_among_many_features_are_found_and_named():
    rng = np.random.default_rng(0)
    bags, y = rng.normal(size=(60, 200, 100)), np.arange(60) % 2
    bags[y == 1, :2, :10] += 3
    model = smm.SMM().fit(bags, y)
    assert np.mean([np.argsort(-e)[:2] < 2 for e in model.explain(bags[y == 1])]) > 0.9
    assert set(np.argsort(-model.feature_importances_)[:10]) == set(range(10))
    first = model.populations(bags, y)[0]
    assert first.shares == pytest.approx({0: 0, 1: 0.01}, abs=0.002)
    assert set(first.features[:10]) == set(range(10))


def test_bad_labels_are_refused(rare):
    model, bags, y = rare
    with pytest.raises(ValueError, match="y has 39 values for 40"):
        model.populations(bags, y[1:])
    with pytest.raises(ValueError, match="two distinct"):
        model.populations(bags, 0 * y)


def test_a_file_and_deferred_bags_give_the_same(rare, tmp_path):
    model, bags, y = rare
    model.save(tmp_path / "m.smm")
    loaded = smm.load(tmp_path / "m.smm").set_params(n_jobs=1)
    deferred = deferred_bags(bags.__getitem__, [300] * 40, list("abcde"))
    assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    assert_array_equal(loaded.explain(deferred), model.explain(bags))
    assert_array_equal(
        *(m.populations(X, y)[0].centre for m, X in ((loaded, deferred), (model, bags)))
    )


def test_behind_a_log_scale_a_centre_is_in_the_raw_units():
    bags, y = rare_points()
    X = smm.bags([pd.DataFrame(np.exp(bag), columns=list("abcde")) for bag in bags])
    scales = dict.fromkeys("abcde", 1e-3)
    inner = smm.SMM().fit(log_scaled(X, scales), y)
    model = behind_log_scale(inner, scales)
    assert_allclose(np.log(model.populations(X, y)[0].centre), PLACE, atol=0.5)
    assert_array_equal(model.explain(X[:2]), inner.explain(log_scaled(X, scales)[:2]))


def test_a_ranker_is_explained():
    bags, y = rare_points(size=100)
    model = smm.SMMRanker().fit(bags, y)
    assert set(np.argsort(-model.explain(bags[1:2])[0])[:6]) == set(range(6))
    assert list(model.populations(bags, y)[0].shares) == [0, 1]


def test_pictures_take_a_learned_model():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    bags, y = rare_points(size=60)
    sheet = pd.DataFrame({"site": ["a", "a", None, "b"] * 10, "age": np.arange(40.0)})
    X = smm.bags(bags[..., [1, 3]], covariates=sheet)
    model = smm.SMM().fit(X, y)
    axes = Figure().subplots(4)
    assert smm.plot.decision(model, X, y, resolution=8, ax=axes[0]).collections
    colours = smm.plot.explanation(model, X[1:2], ax=axes[1]).collections[0].get_array()
    assert_allclose(np.sort(colours), np.sort(model.explain(X[1:2])[0]))
    bars = smm.plot.importances(make_pipeline(model), ax=axes[2]).get_yticklabels()
    assert {bar.get_text() for bar in bars} == {"feature 0", "feature 1", "site", "age"}
    first = smm.plot.populations(model, X, y, top=1, ax=axes[3]).patches
    assert [bar.get_width() for bar in first] == list(model.populations(X, y)[0].shares.values())


def test_a_patients_own_level_is_no_population(rng):
    patients = np.arange(160) // 8
    y = patients % 2
    cells = rng.normal(rng.normal(0, 0.3, (20, 1, 6))[patients], 1, (160, 300, 6))
    cells[y == 1, :15, 4:] += 5
    X = smm.bags(cells, groups=patients)
    model = smm.SMM().fit(X, y)
    found = model.populations(X, y)
    assert set(found[0].features[:2]) == {4, 5}
    assert len(found) <= 2 < len(model.populations(cells, y))
