"""The learned kernel: what it finds, and what must not change it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import supportmeasure as smm


def shifted(rng, sizes, y, shift=0.15, d=10):
    return [
        rng.normal(shift * c, 1, (n, d)) for n, c in zip(np.resize(sizes, len(y)), y, strict=True)
    ]


def auc(model, X, y):
    return roc_auc_score(y, model.decision_function(X))


def two(n):
    return np.arange(n) % 2


def with_rare_cells(rng, counts, kinds, size=2000, d=12):
    """Six populations in varying shares; some cells of each bag come from a new one."""
    centres = np.random.default_rng(1).normal(0, 2, (6, d))
    bags = []
    for count, kind in zip(counts, kinds, strict=True):
        bag = centres[rng.choice(6, size, p=rng.dirichlet(np.full(6, 5.0)))]
        bag[:count] = centres[kind] + 4 * (np.arange(d) // 3 == kind)
        bags.append(bag + rng.normal(size=(size, d)))
    return bags


@pytest.mark.parametrize(
    ("make", "arguments", "chosen"),
    [
        (lambda X: X, {}, "learned"),
        (lambda X: X, {"C": 3.0, "probability": True}, "learned"),
        (lambda X: smm.gaussians(X[:, 0], std=0.1), {}, "learned"),
        (lambda X: smm.mixtures(list(X), std=0.1), {}, "learned"),
        (lambda X: smm.bags(X[:, :1], covariates=X[:, 1]), {}, "learned"),
        (lambda X: X[:, 0], {"kernel": "learned"}, "learned"),
        (lambda X: X[:, 0], {}, "rbf"),
        (lambda X: smm.bags(X, pool="sum"), {}, "rbf"),
        (lambda X: X, {"gamma": 0.5}, "rbf"),
        (lambda X: X, {"level2": "linear"}, "rbf"),
        (lambda X: X, {"standardize": False}, "rbf"),
    ],
)
def test_what_auto_chooses(rng, make, arguments, chosen):
    assert smm.SMM(**arguments).fit(make(rng.normal(size=(20, 5, 2))), two(20)).kernel_ == chosen


def test_arguments_that_would_be_ignored_are_refused(rng):
    X = rng.normal(size=(20, 5, 2))
    with pytest.raises(ValueError, match="sets its own scaling"):
        smm.SMM(kernel="learned", gamma=1.0).fit(X, two(20))
    with pytest.raises(ValueError, match="only kernel='learned' reads"):
        smm.SMM(kernel="rbf").fit(smm.bags(X, covariates=X[:, 0]), two(20))
    with pytest.raises(ValueError, match="needs labels"):
        smm.gram(X, kernel="learned")


@pytest.mark.parametrize("kernel", ["auto", "rbf"])
def test_one_bag_is_not_taken_for_points(rng, kernel):
    X = rng.normal(size=(20, 5, 2))
    model = smm.SMM(kernel=kernel).fit(X, two(20))
    with pytest.raises(ValueError, match=r"\[bag\].*smm.points"):
        model.predict(X[0])
    assert len(model.predict(smm.points(X[0]))) == 5
    assert len(smm.SMM(level2="linear").fit(X, two(20)).predict(X[0])) == 5


def test_a_rare_population_among_many_classes(rng):
    y = np.arange(120) % 4
    X = with_rare_cells(rng, 10 * (y > 0), y)
    assert smm.SMM().fit(X[:80], y[:80]).score(X[80:], y[80:]) >= 0.95


@pytest.mark.parametrize("single", [False, True])
def test_regression_keeps_its_side_beyond_its_range(rng, single):
    def at(levels):
        bags = rng.normal(levels[:, None, None], 0.3, (len(levels), 50, 2))
        return smm.gaussians(bags.mean(axis=1), std=bags.std(axis=1) / 7) if single else bags

    y = rng.uniform(0, 1, 100)
    found = smm.SMMRegressor().fit(at(y), y).predict(at(np.array([-2, -0.5, 1.5, 3])))
    assert found[:2].max() < 0.4
    assert found[2:].min() > 0.6


def test_a_rare_population_in_regression(rng):
    y = rng.integers(0, 21, 120)
    X = with_rare_cells(rng, y, [0] * 120)
    assert smm.SMMRegressor().fit(X[:80], y[:80]).score(X[80:], y[80:]) >= 0.8


def test_needles_in_correlated_noise(rng):
    y, mixing = two(120), rng.normal(0, 0.5, (6, 200))
    X = rng.normal(size=(120, 200, 200)) + rng.normal(size=(120, 200, 6)) @ mixing
    X[y == 1, :2, :25] += 2
    assert auc(smm.SMM().fit(X[:80], y[:80]), X[80:], y[80:]) >= 0.95


def test_small_new_bags_are_judged_like_large_ones(rng):
    model = smm.SMM().fit(shifted(rng, 200, two(200)), two(200))
    assert model.score(shifted(rng, 20, two(1000)), two(1000)) >= 0.8


@pytest.mark.parametrize("as_histograms", [False, True])
def test_size_alone_tells_nothing(rng, as_histograms):
    bins, shares = rng.normal(size=(40, 3)), rng.dirichlet(np.full(40, 5.0))

    def equal(n):
        if as_histograms:
            return smm.histograms(rng.multinomial(200 + 200 * two(n), shares), bins)
        return shifted(rng, [200, 400], two(n), shift=0)

    assert abs(auc(smm.SMM().fit(equal(200), two(200)), equal(600), two(600)) - 0.5) <= 0.1


def test_the_classes_sizes_may_swap(rng):
    model = smm.SMM().fit(shifted(rng, [60, 200], two(200)), two(200))
    assert model.score(shifted(rng, [200, 60], two(400)), two(400)) >= 0.95


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_constant_feature_may_change(rng, dtype):
    X = np.array(shifted(rng, 30, two(60), 0.5, d=4), dtype)
    X[..., 0] = np.where(
        rng.random((60, 30)) < 0.5, dtype(2023), np.nextafter(dtype(2023), dtype(0))
    )
    model, later = smm.SMM().fit(X, two(60)), X.copy()
    later[..., 0] = 2024
    assert_array_equal(model.decision_function(later), model.decision_function(X))


def test_rare_flags_do_not_swamp_good_features(rng):
    X = np.array(shifted(rng, 30, two(400), 0.5, d=3))
    X = np.concatenate([X, rng.random((400, 30, 100)) < 0.005], axis=2)
    assert smm.SMM().fit(X[:100], two(100)).score(X[100:], two(300)) >= 0.95


def test_wild_errors_do_not_erase_a_feature(rng):
    values, errors = rng.normal(size=(1000, 4)), np.full((1000, 4), 0.1)
    values[:, 0] += 4.5 * two(1000)
    errors[rng.random(1000) < 0.02, 0] = 9999
    X = smm.gaussians(values, std=errors)
    assert smm.SMM().fit(X[:500], two(500)).score(X[500:], two(500)) >= 0.96


def test_gaussians_may_differ_in_their_errors_alone(rng):
    X = smm.gaussians(np.zeros((100, 2)), std=rng.uniform(1, 1.5, (100, 2)) + two(100)[:, None])
    assert smm.SMM().fit(X[:50], two(50)).score(X[50:], two(50)) == 1


@pytest.mark.parametrize("probability", [False, True])
def test_class_weights_move_the_decision(rng, probability):
    y = np.arange(300) % 20 == 0
    X, positives = shifted(rng, 30, y, 0.14), shifted(rng, 30, np.ones(300), 0.14)
    plain, balanced = (
        smm.SMM(class_weight=w, probability=probability).fit(X, y) for w in (None, "balanced")
    )
    assert balanced.predict(positives).mean() >= max(0.7, plain.predict(positives).mean() + 0.25)
    assert balanced.predict(shifted(rng, 30, np.zeros(300))).mean() <= 0.3


def test_groups_keep_probabilities_unsure_of_noise(rng):
    def patients(n):
        return rng.normal(size=(n, 3, 40, 5)) + rng.normal(size=(n, 1, 1, 5))

    def certainty():
        X = smm.bags(patients(30).reshape(90, 40, 5), groups=np.arange(90) // 3)
        model = smm.SMM(probability=True).fit(X, two(30).repeat(3))
        return model.predict_proba(patients(100)[:, 0]).max(axis=1).mean()

    assert np.mean([certainty() for _ in range(6)]) < 0.62


def test_covariates_with_gaps_and_categories(rng):
    age, site = rng.uniform(20, 80, 400), rng.choice(["north", "south", "east"], 400).astype(object)
    y = (age > 60) | (site == "east")
    age[::29], site[::31] = np.nan, None
    arrays = rng.normal(size=(400, 10, 3))
    model = smm.SMM().fit(
        smm.bags(arrays[:200], covariates={"age": age[:200], "site": site[:200]}), y[:200]
    )
    site[-1] = "west"
    assert (
        model.score(
            smm.bags(arrays[200:], covariates={"site": site[200:], "age": age[200:]}), y[200:]
        )
        >= 0.93
    )
    with pytest.raises(ValueError, match="lacks the covariate 'age'"):
        model.predict(arrays)


@pytest.mark.parametrize(
    "model", [smm.SMM(), smm.SMM(probability=True), smm.SMMRegressor(), smm.SMMRanker()], ids=repr
)
@pytest.mark.parametrize("size", [1, 8, 80])
def test_a_weight_is_that_many_copies_in_any_order(rng, model, size):
    y = np.arange(45) % 3
    arrays = shifted(rng, [size, size + size // 2], y, 0.3, d=4)
    X = smm.mixtures(arrays, std=0.1).annotated(covariates=rng.normal(size=(45, 1)))
    weights = rng.integers(0, 4, 45)
    copies = rng.permutation(np.repeat(np.arange(45), weights))
    answer = "predict_proba" if getattr(model, "probability", False) else "decision_function"
    answer = answer if hasattr(model, answer) else "predict"
    weighted = getattr(model.fit(X, y, sample_weight=weights), answer)(X)
    assert_array_equal(getattr(model.fit(X[copies], y[copies]), answer)(X), weighted)


def test_a_points_weight_is_that_many_points(rng):
    X = shifted(rng, 20, two(40), 0.5, d=3)
    model, counts = smm.SMM().fit(X, two(40)), rng.integers(0, 4, (40, 20))
    repeated = [rng.permutation(bag.repeat(n, axis=0)) for bag, n in zip(X, counts, strict=True)]
    assert_allclose(
        model.decision_function(smm.bags(X, weights=counts)),
        model.decision_function(repeated),
        atol=1e-3,
    )


def test_units_do_not_matter(rng):
    X = np.array(shifted(rng, 20, two(60), 0.3, d=3))
    other = X * [1e-6, 1, 1e9] + [0, 1e6, 0]
    decisions = [
        smm.SMM().fit(data[:40], two(40)).decision_function(data[40:]) for data in (X, other)
    ]
    assert_allclose(*decisions, atol=0.02)


def test_the_same_bits_on_any_threads_and_in_any_batch(rng):
    X = with_rare_cells(rng, 8 * two(24), [0] * 24, size=5000)
    one, three = (smm.SMM(n_jobs=n).fit(X, two(24)) for n in (1, 3))
    assert_array_equal(one.decision_function(X), [three.decision_function([bag])[0] for bag in X])


def test_the_file_does_not_grow_with_the_bags(rng, tmp_path):
    sizes = []
    for size in 1000, 10_000:
        smm.SMM().fit(shifted(rng, size, two(20)), two(20)).save(tmp_path / "model.smm")
        sizes.append((tmp_path / "model.smm").stat().st_size)
    assert sizes[1] < 1.2 * sizes[0]
