"""Data on which the expanded distance, single precision or a determinant would go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.base import clone

import reference
import supportmeasure as smm
from makers import blobs, both_kernels, environments, output, random_bags, spread_bags


def with_wild_value(bags):
    bags[2][0, 1] = 1e9
    return bags


# name: (change to ordinary bags, gamma)
HARD = {
    "offset by 1e8": (lambda bags: [bag + 1e8 for bag in bags], 0.3),
    "one value at 1e9": (with_wild_value, 0.3),
    "clusters 1e6 apart": (lambda bags: [bag + 1e6 * (i % 3) for i, bag in enumerate(bags)], 0.3),
    "clusters inside each bag": (lambda bags: [np.vstack([bag, bag + 1e6]) for bag in bags], 0.3),
    "clusters 300 apart": (lambda bags: [bag + 300 * (i % 2) for i, bag in enumerate(bags)], 0.3),
    "two far bags": (lambda bags: [*bags[:-2], bags[-2] + 1e3, bags[-1] + 1e3], 0.3),
    "large gamma": (lambda bags: [bags[0] + 1e-4 * np.resize(b, bags[0].shape) for b in bags], 1e7),
    "equal to 1e-2": (lambda bags: [bags[0] + 1e-2 * bag.mean(axis=0) for bag in bags], 0.3),
    "equal to 1e-4": (lambda bags: [bags[0] + 1e-4 * bag.mean(axis=0) for bag in bags], 0.3),
    "tiny gamma": (lambda bags: bags, 1e-7),
}
MACHINES = [smm.SMM(), smm.SMMRegressor(), smm.OneClassSMM(calibrate=False), smm.SMMRanker()]


def exact_gram(X, Y=None, **kernel):
    P, Q = reference.as_mixtures(X), None if Y is None else reference.as_mixtures(Y)
    return reference.gram(P, Q, pair=reference.extended_rbf, **kernel)


@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize("size", [1, 18])
def test_gram_stays_within_kernel_tol(case, size, rng):
    change, gamma = HARD[case]
    X = change(random_bags(rng, [size] * 16))
    level2_gamma = 2 / reference.squared_mmd(reference.as_mixtures(X), gamma=gamma).mean()
    for on_top in {}, {"normalize": True}, {"level2": "rbf", "level2_gamma": level2_gamma}:
        K = exact_gram(X, gamma=gamma, **on_top)
        rounding = 1e-10 + 1e-14 * on_top.get("level2_gamma", 0)
        for kernel_tol in 0.0, 1e-5:
            settings = {"gamma": gamma, "kernel_tol": kernel_tol, **on_top}
            allowed = max(kernel_tol, rounding) * K.diagonal().mean()
            assert_allclose(smm.gram(X, **settings), K, rtol=0, atol=allowed)
            assert_allclose(smm.gram(X[-3:], X, **settings), K[-3:], rtol=0, atol=allowed)


@pytest.mark.parametrize("case", HARD)
def test_estimators_stay_within_kernel_tol(case, rng):
    change, gamma = HARD[case]
    X, y = change(random_bags(rng, [18] * 16)), np.arange(16) // 2 % 2
    queries = [*X, X[0] + 1000, X[1] * (1 + 1e-9)]
    settings = {"gamma": gamma, "standardize": False}
    transformer = smm.MeasureKernel(**settings).fit(X)
    level2 = {"level2": "rbf", "level2_gamma": transformer.level2_gamma_}
    K = exact_gram(queries, X, gamma=gamma, **level2)
    assert_allclose(transformer.transform(queries), K, rtol=0, atol=1e-5)
    for machine in MACHINES:
        model = clone(machine).set_params(**settings, **level2).fit(X, y)
        beta = reference.coefficients(model, 16)
        expected = K @ beta + getattr(model, "intercept_", 0)
        assert_allclose(output(model, queries), expected, rtol=0, atol=1e-5 * np.abs(beta).sum())


@pytest.mark.parametrize("case", HARD)
def test_large_bags_stay_within_kernel_tol(case, rng):
    """Large enough for a low-rank expansion to be tried."""
    change, gamma = HARD[case]
    X = change(random_bags(rng, [300] * 30, d=2))
    rows = [0, 2, 3, 28, 29]
    K = reference.gram(reference.as_mixtures([X[i] for i in rows]), gamma=gamma)
    fast = smm.gram(X, gamma=gamma, kernel_tol=1e-5)
    assert_allclose(fast[np.ix_(rows, rows)], K, rtol=0, atol=1e-5 * fast.diagonal().mean())


@pytest.mark.parametrize("kernel", ["laplacian", "energy", "matern"])
@pytest.mark.parametrize("case", ["offset by 1e8", "clusters 1e6 apart", "equal to 1e-4"])
def test_distance_kernels(kernel, case, rng):
    X = HARD[case][0](random_bags(rng, [18] * 8))
    K = reference.gram(reference.as_mixtures(X), kernel=kernel)
    for kernel_tol in 0.0, 1e-5:
        allowed = max(kernel_tol, 1e-10) * K.diagonal().mean()
        assert_allclose(smm.gram(X, kernel=kernel, kernel_tol=kernel_tol), K, rtol=0, atol=allowed)


@pytest.mark.parametrize("kernel", ["linear", "energy"])
def test_distances_between_offset_bags_do_not_cancel(kernel, rng):
    X = [bag + 1e8 for bag in random_bags(rng, [18] * 8)]
    P = reference.as_mixtures([bag - 1e8 for bag in X])
    K = reference.gram(P, kernel=kernel, level2="rbf")
    assert_allclose(smm.gram(X, kernel=kernel, level2="rbf", kernel_tol=1e-5), K, atol=1e-5)
    D = reference.squared_mmd(P, kernel=kernel)
    assert_allclose(smm.mmd(X, kernel=kernel, squared=True), D, atol=1e-6)


@pytest.mark.parametrize("keyword", ["var", "cov", "shared"])
@pytest.mark.parametrize("kernel_tol", [0.0, 1e-5])
def test_gaussians_far_apart_and_of_any_width(keyword, kernel_tol, rng):
    means = rng.normal(size=(20, 12)) + 1e8 + 1e6 * (np.arange(20) % 2)[:, None]
    var = 10.0 ** rng.uniform(-30, 30 if keyword == "var" else 3, size=(20, 12))
    var[:10] = rng.uniform(size=(10, 12))
    if keyword == "shared":
        var[:] = var[0]
    cov = var[..., None] * np.eye(12)
    errors = {"var": {"var": var}, "cov": {"cov": cov}, "shared": {"cov": cov[0]}}[keyword]
    P = [reference.Mixture(np.ones(1), means[[i]], cov[[i]]) for i in range(20)]
    K = smm.gram(smm.gaussians(means, **errors), normalize=True, kernel_tol=kernel_tol)
    assert_allclose(K, reference.gram(P, normalize=True), rtol=0, atol=max(kernel_tol, 1e-10))


@pytest.mark.parametrize("shape", [(12,), (12, 2000)], ids=["spherical", "diagonal"])
def test_normalize_is_exact_where_the_determinant_underflows(shape, rng):
    means, var = 0.03 * rng.normal(size=(12, 2000)), rng.uniform(0.95, 1.05, size=shape)
    A = 1 + 2 * (var.reshape(12, 1, -1) + var.reshape(12, -1)) + np.zeros(2000)
    log_K = -(np.log(A) / 2 + (means[:, None] - means) ** 2 / A).sum(axis=-1)
    assert log_K.max() < -1000
    expected = np.exp(log_K - (log_K.diagonal()[:, None] + log_K.diagonal()) / 2)
    X = smm.gaussians(means, var=var)
    assert_allclose(smm.gram(X, gamma=1.0, normalize=True), expected, rtol=1e-9)
    assert_allclose(smm.gram(X[:5], X, gamma=1.0, normalize=True), expected[:5], rtol=1e-9)


def test_normalize_is_exact_for_wide_mixtures(rng):
    """With one variance v everywhere, the determinant cancels and gamma becomes g / (1 + 4gv)."""
    means = [0.03 * rng.normal(size=(k, 2000)) for k in (1, 2, 3)]
    K = smm.gram(smm.mixtures(means, var=[1.0] * 3), gamma=1.0, normalize=True)
    assert_allclose(K, exact_gram(means, gamma=0.2, normalize=True), rtol=1e-9)


@pytest.mark.parametrize("machine", ["SMM", "SMM with RBF", "FlexSVM", "FlexSVM from neighbours"])
def test_defaults_learn_in_2000_dimensions(machine, rng):
    y = np.arange(120) % 2
    X, std = rng.normal(size=(120, 2000)) + 0.3 * y[:, None], rng.uniform(0.5, 1.5, (120, 2000))
    if machine.startswith("SMM"):
        X, widths = smm.gaussians(X, std=std), {}
        model = smm.SMM() if machine == "SMM" else smm.SMM(kernel="rbf")
    else:
        model, widths = smm.FlexSVM(), {"std": std[:60]} if machine == "FlexSVM" else {}
    assert model.fit(X[:60], y[:60], **widths).score(X[60:], y[60:]) > 0.9


def test_huge_values_do_not_overflow_the_rbf_kernel(rng):
    x = np.r_[rng.normal(size=(20, 2)), [[1e99, 0], [-1e99, 1e25]]]
    for kernel_tol in 0.0, 1e-5:
        K = smm.gram(x, gamma=1.0, kernel_tol=kernel_tol)
        assert_allclose(K, np.exp(-cdist(x, x, "sqeuclidean")), atol=1e-5)


RECODINGS = {
    "units of 1e-12": lambda x: x * 1e-12,
    "units of 1e12": lambda x: x * 1e12,
    "mixed units": lambda x: x * [1e12, 1e-12],
    "offset by 1e8": lambda x: x + 1e8,
    "constant columns": lambda x: np.concatenate([x, 0 * x + [0.1, 1e9]], axis=-1),
}


@pytest.mark.parametrize("recoding", RECODINGS)
@pytest.mark.parametrize("model", MACHINES, ids=repr)
@both_kernels
def test_units_offsets_and_constants_do_not_matter(kernel, recoding, model, rng):
    X, y = spread_bags(rng)
    X, model = np.array(X), clone(model).set_params(tol=1e-7, **kernel)
    expected, recoded = output(model.fit(X, y), X), RECODINGS[recoding](X)
    assert_allclose(output(model.fit(recoded, y), recoded), expected, atol=5e-3)


@pytest.mark.parametrize("recoding", RECODINGS)
@both_kernels
def test_units_change_p_values_only_as_other_folds_would(kernel, recoding, rng):
    X = np.array(spread_bags(rng, n=300, classes=1)[0])
    plain, recoded = (
        smm.OneClassSMM(**kernel).fit(bags[:200]).p_values(bags[200:])
        for bags in (X, RECODINGS[recoding](X))
    )
    assert np.abs(recoded - plain).mean() < 0.05


@pytest.mark.parametrize("recoding", RECODINGS)
def test_units_do_not_matter_to_the_machines_of_points(recoding, rng):
    X, t, groups = environments(rng, 8)
    recoded = RECODINGS[recoding](X)
    for model, extra in (smm.FlexSVM(), ()), (smm.TransferSVC(), (groups,)):
        expected = model.fit(X, t > 0, *extra).predict(X, *extra)
        assert (
            np.mean(model.fit(recoded, t > 0, *extra).predict(recoded, *extra) == expected) > 0.97
        )


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e8)])
@pytest.mark.parametrize("nu", [None, 0.53])
@both_kernels
def test_units_of_the_target_do_not_matter(kernel, unit, offset, nu, rng):
    X = spread_bags(rng)[0]
    y = np.array([bag.std() for bag in X])
    plain, recoded = (smm.SMMRegressor(nu=nu, **kernel).fit(X, t) for t in (y, y * unit + offset))
    assert_allclose((recoded.predict(X) - offset) / unit, plain.predict(X), atol=5e-3)


@pytest.mark.parametrize("wild", ["row", "error bar", "target"])
@pytest.mark.parametrize("model", [smm.SMM(), smm.SMMRegressor()], ids=repr)
@both_kernels
def test_one_wild_entry_changes_accuracy_no_more_than_noise(kernel, wild, model, rng):
    (X, y), (new, truth) = blobs(rng, n=200, gap=3), blobs(rng, n=400, gap=3)
    std, new = np.full(X.shape, 0.3), smm.gaussians(new, std=0.3)
    clean = clone(model).set_params(**kernel).fit(smm.gaussians(X, std=std), y).score(new, truth)
    {"row": X, "error bar": std, "target": y}[wild][0] = 10**8
    assert (
        clone(model).set_params(**kernel).fit(smm.gaussians(X, std=std), y).score(new, truth)
        > clean - 0.04
    )


def test_one_wild_row_does_not_harm_the_machines_of_points(rng):
    (X, t, groups), (new, truth, new_groups) = (environments(rng, shift=0.5) for _ in range(2))
    spoiled = np.r_[[[1e8, 1e8]], X[1:]]
    for model, old, fresh in (smm.FlexSVM(), (), ()), (smm.TransferSVC(), [groups], [new_groups]):
        clean, wild = (
            np.mean(model.fit(points, t > 0, *old).predict(new, *fresh) == (truth > 0))
            for points in (X, spoiled)
        )
        assert wild > clean - 0.04


@pytest.mark.parametrize("size", [1, 20])
@both_kernels
def test_one_wild_bag_among_few_does_not_wreck_the_scale(kernel, size, rng):
    (X, y), new = spread_bags(rng, n=40), spread_bags(rng, n=200)
    X[0] = X[0][:size] + 1e8
    assert smm.SMM(**kernel).fit(X, y).score(*new) > 0.9


@pytest.mark.parametrize("offset", [1e3, 1e4, 1e6])
def test_linear_machine_keeps_its_precision_far_from_the_origin(offset, rng):
    X, y = blobs(rng)
    model = smm.SMM(kernel="linear", C=1.0, standardize=False)
    expected = output(model.fit(X, y), X)
    assert_allclose(output(model.fit(X + offset, y), X + offset), expected, atol=0.1)
