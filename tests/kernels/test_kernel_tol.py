"""Whatever method kernel_tol selects, no entry errs by more than it allows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import reference
import supportmeasure as smm
from makers import KINDS, make, output, random_bags
from supportmeasure._kernels import gram_with_method

ON_TOP = [
    {},
    {"normalize": True},
    {"level2": "rbf", "level2_gamma": 30.0},
    {"level2": "poly", "level2_gamma": 3.0, "level2_degree": 4},
    {"level2": "rbf", "level2_gamma": 5.0, "normalize": True},
]


def checked_method(X, Y=None, *, kernel_tol, low_rank=True, **kernel):
    """The method that gram takes, once its result has been held against double precision."""
    K, method = gram_with_method(X, Y, kernel_tol=kernel_tol, low_rank=low_rank, **kernel)
    exact = smm.gram(X, Y, **kernel)
    own = [smm.gram(X[i : i + 1], **kernel) for i in range(len(X))]
    assert_allclose(K, exact, rtol=0, atol=kernel_tol * np.mean(own))
    return method


@pytest.fixture(scope="module")
def large_bags():
    rng = np.random.default_rng(1)
    return random_bags(rng, rng.integers(300, 700, size=48), d=2)


@pytest.fixture(scope="module")
def strays():
    """Bags that the landmarks of `large_bags` cover badly or not at all."""
    p, q, r, s = random_bags(np.random.default_rng(2), [400, 400, 400, 1], d=2)
    return [p + 7, q * 6, np.vstack([r, r[:4] + 12]), r + 1000, s]


def test_zero_allows_only_doubles(large_bags):
    assert gram_with_method(large_bags[:10], kernel_tol=0.0)[1] == "double"


@pytest.mark.parametrize("on_top", ON_TOP[:2], ids=str)
def test_ordinary_bags_take_single_precision(on_top, rng):
    assert checked_method(random_bags(rng, [60] * 60, d=30), kernel_tol=1e-5, **on_top) == "single"


@pytest.mark.parametrize("on_top", ON_TOP, ids=str)
@pytest.mark.parametrize("gamma", [0.01, 0.3, 30.0])
def test_tiles_meet_every_tolerance(on_top, gamma, rng):
    bags = random_bags(rng, rng.integers(1, 90, size=40))
    methods = [
        checked_method(bags, kernel_tol=kernel_tol, low_rank=False, gamma=gamma, **on_top)
        for kernel_tol in (1e-3, 1e-5, 1e-6, 1e-7, 1e-9)
    ]
    singles = methods.count("single")
    assert 1 <= singles <= 3
    assert methods == ["single"] * singles + ["double"] * (5 - singles)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_every_kind_meets_the_tolerance(kind, kernel, rng):
    X, Y = make(kind, rng, n=80)[0], make("weighted", rng, n=30)[0]
    # Level 2 magnifies the error of a level 1 above 1, and histograms have their own exact method.
    small = kernel == "rbf" and kind not in ("summed", "histograms")
    method = checked_method(X, kernel=kernel, kernel_tol=1e-5, level2="rbf", level2_gamma=3.0)
    assert method == ("single" if small else "double")
    assert checked_method(X, Y, kernel=kernel, kernel_tol=1e-5, normalize=True) == "single"


@pytest.mark.parametrize("on_top", ON_TOP, ids=str)
@pytest.mark.parametrize("kernel_tol", [1e-2, 1e-5])
def test_large_bags_take_low_rank(large_bags, on_top, kernel_tol):
    assert checked_method(large_bags, kernel_tol=kernel_tol, gamma=0.25, **on_top) == "low-rank"


def test_low_rank_gives_up_in_high_dimensions(rng):
    assert checked_method(random_bags(rng, [200] * 20, d=100), kernel_tol=1e-5) == "single"


@pytest.mark.parametrize("on_top", ON_TOP[:3], ids=str)
def test_low_rank_with_stray_measures(large_bags, strays, on_top):
    settings = {"kernel_tol": 1e-5, "gamma": 0.25, **on_top}
    assert checked_method(large_bags + strays + strays[:1], **settings) == "low-rank"
    assert checked_method(large_bags, large_bags[::-1] + strays, **settings) == "low-rank"


@pytest.mark.parametrize(
    ("kernel", "method"),
    [("laplacian", "single"), ("energy", "single"), ("matern", "low-rank"), ("poly", "low-rank")],
)
def test_only_smooth_kernels_have_a_low_rank(large_bags, kernel, method):
    assert checked_method(large_bags[:24], kernel=kernel, kernel_tol=1e-3) == method


def test_large_weighted_summed_and_noisy_bags(large_bags, rng):
    bags = large_bags[:30]
    weights = [rng.pareto(1.0, size=len(bag)) for bag in bags]
    std = [rng.uniform(0, 0.5, size=bag.shape) for bag in bags]
    for X in (
        smm.bags(bags, weights=weights),
        smm.bags(bags, pool="sum"),
        smm.mixtures(bags[:16], std=std[:16]),
    ):
        assert checked_method(X, kernel_tol=1e-5, gamma=0.25) == "low-rank"


def test_very_large_bags_with_rare_far_points(rng):
    bags = random_bags(rng, [9000] * 4, d=1)
    for bag in bags[:2]:
        bag[rng.integers(9000, size=60)] += 40
    assert checked_method(bags, kernel_tol=1e-5, gamma=0.5) == "low-rank"


@pytest.mark.parametrize("machine", [smm.SMM, smm.SMMRegressor])
@pytest.mark.parametrize("strays_in_training", [False, True])
def test_low_rank_model(machine, strays_in_training, large_bags, strays, tmp_path):
    training = large_bags + strays[:3] * strays_in_training
    y = np.array([bag[:, 0].mean() > 0 for bag in training], float)
    model = machine(gamma=0.25, standardize=False, tol=1e-6).fit(training, y)
    assert model.kernel_method_ == "low-rank"

    queries = large_bags[:5] + strays
    kernel = {"gamma": 0.25, "level2": "rbf", "level2_gamma": model.level2_gamma_}
    beta = reference.coefficients(model, len(training))
    expected = smm.gram(queries, training, **kernel) @ beta + model.intercept_
    assert_allclose(output(model, queries), expected, rtol=0, atol=1e-5 * np.abs(beta).sum())

    exact = machine(**{**model.get_params(), "kernel_tol": 0.0}).fit(training, y)
    assert_allclose(output(model, queries), output(exact, queries), atol=5e-3)

    alone = [output(model, [query])[0] for query in queries]
    np.testing.assert_array_equal(alone, output(model, queries))
    model.save(tmp_path / "model.smm")
    np.testing.assert_array_equal(output(smm.load(tmp_path / "model.smm"), queries), alone)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.slow
def test_large_new_bags_beyond_the_landmarks(normalize, rng):
    training = random_bags(rng, [3000] * 12, d=2)
    queries = [training[0] + 2.5, training[1] * 2, training[2] + 100, training[3] * 30]
    kernel = {"gamma": 0.25, "normalize": normalize, "level2": "rbf", "level2_gamma": 5.0}
    rows = smm.MeasureKernel(standardize=False, **kernel).fit(training)
    assert gram_with_method(training, kernel_tol=1e-5, **kernel)[1] == "low-rank"
    assert_allclose(rows.transform(queries), smm.gram(queries, training, **kernel), atol=1e-5)
    np.testing.assert_array_equal(rows.transform(queries[1:2]), rows.transform(queries)[1:2])
    assert checked_method(training * 4 + queries[:2], kernel_tol=1e-5, **kernel) == "low-rank"


def test_search_on_large_bags(large_bags):
    y = np.array([bag[:, 0].mean() > 0 for bag in large_bags])
    grid = {"gamma": [0.25], "level2_gamma": [3.0, 300.0], "C": [1.0, 10.0]}
    fast, exact = (
        smm.SearchCV(smm.SMMRegressor(kernel_tol=kernel_tol, tol=1e-6), grid, cv=3).fit(
            large_bags, y.astype(float)
        )
        for kernel_tol in (1e-5, 0.0)
    )
    scores = [search.cv_results_["mean_test_score"] for search in (fast, exact)]
    assert_allclose(*scores, atol=1e-3)
    assert [search.best_estimator_.kernel_method_ for search in (fast, exact)] == [
        "low-rank",
        "double",
    ]


@pytest.mark.parametrize("kernel_tol", [1e-5, 1e-4, 1e-3])
def test_default_fit_on_large_similar_bags_takes_low_rank(kernel_tol, rng):
    """Similar bags make level2_gamma large, and so the allowed error small."""
    y = np.arange(100) % 2
    X = rng.normal(size=(100, 3000, 3)) * (1 + 0.1 * y)[:, None, None]
    assert smm.SMM(kernel="rbf", kernel_tol=kernel_tol).fit(X, y).kernel_method_ == "low-rank"
