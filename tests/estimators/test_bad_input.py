"""Bad input raises ValueError, naming the cause and, where there is one, the measure."""

import numpy as np
import pytest
from scipy import sparse

import supportmeasure as smm
from makers import make, spread_bags

BAG, MEANS, EYE = np.ones((3, 2)), np.zeros((9, 2)), np.eye(2)


def spoil(good, bad):
    """Nine entries, of which number 7 is bad."""
    return [good] * 7 + [bad, good]


BAD_MEASURES = {
    "empty bag": (lambda: smm.bags(spoil(BAG, np.empty((0, 2)))), "empty|no points"),
    "NaN in a bag": (lambda: smm.bags(spoil(BAG, BAG * np.nan)), "NaN|finite"),
    "infinity in a bag": (lambda: smm.bags(spoil(BAG, BAG * np.inf)), "inf|finite"),
    "NaN point": (lambda: smm.points(spoil([0, 0], [0, np.nan])), "NaN|finite"),
    "other width": (lambda: smm.bags(spoil(BAG, np.ones((3, 4)))), "features|columns"),
    "negative weight": (lambda: smm.bags([BAG] * 9, weights=spoil([1] * 3, [1, -1, 1])), "weight"),
    "NaN weight": (lambda: smm.bags([BAG] * 9, weights=spoil([1] * 3, [np.nan] * 3)), "weight"),
    "no weight": (lambda: smm.bags([BAG] * 9, weights=spoil([1] * 3, [0] * 3)), "weight"),
    "too few weights": (lambda: smm.bags([BAG] * 9, weights=spoil([1] * 3, [1] * 2)), "weight"),
    "negative variance": (lambda: smm.gaussians(MEANS, var=spoil(1, -1)), "negative"),
    "negative deviation": (lambda: smm.gaussians(MEANS, std=spoil(1, -1)), "negative"),
    "NaN deviation": (lambda: smm.gaussians(MEANS, std=spoil(1, np.nan)), "NaN|finite"),
    "infinite variance": (lambda: smm.gaussians(MEANS, var=spoil(1, np.inf)), "inf|finite"),
    "infinite mean": (lambda: smm.gaussians(spoil([0, 0], [0, np.inf]), std=1), "inf|finite"),
    "indefinite": (lambda: smm.gaussians(MEANS, cov=spoil(EYE, [[1, 2], [2, 1]])), "definite"),
    "indefinite in small units": (
        lambda: smm.gaussians(MEANS, cov=spoil(EYE, [[1e12, 2], [2, 1e-12]])),
        "definite",
    ),
    "indefinite with a zero diagonal": (
        lambda: smm.gaussians(MEANS, cov=spoil(EYE, [[0, 1], [1, 0]])),
        "definite",
    ),
    "asymmetric": (lambda: smm.gaussians(MEANS, cov=spoil(EYE, [[1, 0.5], [0, 1]])), "symmetric"),
    "negative in a mixture": (lambda: smm.mixtures([BAG] * 9, std=spoil(BAG, -BAG)), "negative"),
    "errors of other shape": (lambda: smm.mixtures([BAG] * 9, std=spoil(BAG, BAG[:2])), "std"),
    "negative count": (lambda: smm.histograms(spoil([1, 2], [3, -1]), EYE), "negative"),
    "empty histogram": (lambda: smm.histograms(spoil([1, 2], [0, 0]), EYE), "empty|zero|weight"),
    "empty sparse histogram": (
        lambda: smm.histograms(sparse.csr_array(spoil([1, 2], [0, 0])), EYE),
        "empty|zero|weight",
    ),
    "empty bag in fit": (lambda: smm.SMM().fit(spoil(BAG, BAG[:0]), spoil(0, 1)), "empty|no point"),
}


@pytest.mark.parametrize("case", BAD_MEASURES)
def test_error_names_the_measure_and_the_cause(case):
    build, cause = BAD_MEASURES[case]
    with pytest.raises(ValueError, match=cause) as caught:
        build()
    caught.match(r"\b7\b")


BAD_CALLS = {
    "no error keyword": (lambda: smm.gaussians(MEANS), "std.*var.*cov"),
    "two error keywords": (lambda: smm.gaussians(MEANS, std=1, var=1), "std.*var"),
    "one deviation a feature": (lambda: smm.gaussians(MEANS, std=[1, 2]), r"std(?s:.*)\(1, "),
    "covariance of other width": (lambda: smm.gaussians(MEANS, cov=np.eye(3)), "cov"),
    "unknown pool": (lambda: smm.bags([BAG], pool="max"), "pool"),
    "weights of fewer bags": (lambda: smm.bags([BAG] * 2, weights=[[1] * 3]), "weights"),
    "support of other length": (lambda: smm.histograms(BAG, BAG), "support"),
    "ragged vectors": (lambda: smm.gram([np.ones(3), np.ones(4)]), "reshape|None|newaxis"),
    "no features": (lambda: smm.gram(np.ones((3, 0))), "feature"),
    "widths in gram": (lambda: smm.gram(BAG, BAG.T), "features"),
    "widths in concatenate": (
        lambda: smm.concatenate([smm.points(BAG), smm.points(BAG.T)]),
        "features",
    ),
    "overflow": (lambda: smm.gram(BAG * 1e90, kernel="poly"), "overflow|finite"),
    "past the limit": (lambda: smm.gram(BAG * 1e200), "limit"),
}


@pytest.mark.parametrize("case", BAD_CALLS)
def test_bad_call(case):
    call, cause = BAD_CALLS[case]
    with pytest.raises(ValueError, match=cause):
        call()


BAD_KERNELS = [
    ("kernel", "sigmoid"),
    ("gamma", -1.0),
    ("gamma", np.nan),
    ("gamma", np.inf),
    ("gamma", "wide"),
    ("level2", "cubic"),
    ("level2_gamma", -1.0),
    ("level2_degree", -1),
    ("degree", -1),
    ("degree", 2.5),
    ("coef0", np.nan),
    ("kernel_tol", -1e-3),
    ("kernel_tol", np.nan),
    ("n_jobs", 0),
]
BAD_SOLVERS = [
    ("C", 0),
    ("C", -1),
    ("C", np.nan),
    ("C", "large"),
    ("nu", 0),
    ("nu", 1.5),
    ("tol", 0),
    ("cache_size", -1),
    ("max_iter", -5),
    ("class_weight", "equal"),
    ("class_weight", {0: -1}),
    ("decision_function_shape", "both"),
]


@pytest.mark.parametrize(("name", "value"), BAD_KERNELS)
def test_bad_kernel_argument(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        smm.gram(BAG, **{"kernel": "poly", "level2": "poly", name: value})


@pytest.mark.parametrize(("name", "value"), BAD_KERNELS + BAD_SOLVERS)
def test_bad_estimator_argument(name, value, rng):
    model = smm.SMM(**{"kernel": "poly", "level2": "poly", name: value})
    with pytest.raises((ValueError, TypeError), match=name):
        model.fit(*spread_bags(rng))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ({"kernel": "laplacian"}, "laplacian"),
        ({"kernel": "energy"}, "energy"),
        ({"kernel": "poly", "degree": 4}, "degree"),
    ],
)
def test_point_kernels_refuse_covariances(kernel, cause, side, rng):
    pair = make("diagonal", rng)[0], make("bags", rng)[0]
    with pytest.raises(ValueError, match=cause):
        smm.gram(*(pair if side == "left" else pair[::-1]), **kernel)


@pytest.mark.parametrize(
    ("model", "change", "cause"),
    [
        (smm.SMM(), {"y": np.zeros(40)}, "class"),
        (smm.SMM(), {"y": np.arange(39) % 2}, "39"),
        (smm.SMM(), {"y": np.linspace(0, 1, 40)}, "continuous"),
        (smm.SMM(), {"sample_weight": np.linspace(-1, 9, 40)}, "(?i)negative"),
        (smm.SMM(), {"sample_weight": np.full(40, np.nan)}, "sample_weight"),
        (smm.SMM(), {"sample_weight": np.zeros(40)}, "weight"),
        (smm.SMM(), {"sample_weight": np.arange(40) % 2}, "class"),
        (smm.SMM(nu=0.3, C=1.0), {}, "nu"),
        (smm.SMM(nu=0.5), {"y": np.arange(40) < 4}, "nu"),
        (smm.SMMRegressor(), {"y": np.full(40, np.nan)}, "NaN|finite"),
        (smm.SMMRegressor(epsilon=-1), {}, "epsilon"),
        (smm.OneClassSMM(nu=0), {}, "nu"),
    ],
)
def test_bad_training_problem(model, change, cause, rng):
    X, y = spread_bags(rng)
    with pytest.raises(ValueError, match=cause):
        model.fit(X, **{"y": y, **change})


def test_prediction_checks_its_input(rng):
    model = smm.SMM(kernel="laplacian").fit(*spread_bags(rng))
    with pytest.raises(ValueError, match="features"):
        model.predict([np.ones((4, 3))])
    with pytest.raises(ValueError, match="laplacian"):
        model.predict(smm.gaussians(MEANS, std=1))


@pytest.mark.parametrize("setting", [{"normalize": True}, {"level2": "rbf"}, {"level2": "poly"}])
def test_precomputed_kernel_is_final(setting):
    with pytest.raises(ValueError, match="precomputed"):
        smm.SMM(kernel="precomputed", **setting).fit(EYE, [0, 1])


@pytest.mark.parametrize(("K", "cause"), [(BAG, "square"), (np.diag([1, np.nan, 1]), "NaN|finite")])
def test_bad_precomputed_kernel(K, cause):
    with pytest.raises(ValueError, match=cause):
        smm.SMM(kernel="precomputed").fit(K, [0, 1, 0])
