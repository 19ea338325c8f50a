"""SearchCV against GridSearchCV."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning, UnsetMetadataPassedError
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

import supportmeasure as smm
from makers import (
    EXACT,
    blobs,
    both_kernels,
    environments,
    labels,
    make,
    output,
    spread_bags,
    targets,
)

SEARCHES = (smm.SearchCV, GridSearchCV)
KERNELS = {"gamma": [0.1, 1.0], "level2_gamma": [0.5, 4.0]}
GRID = {**KERNELS, "C": [10.0, 0.5, 2.0]}
CLASSIFIER = smm.SMM(C=1.0, gamma=0.5, level2_gamma=1.0, **EXACT)
REGRESSOR = smm.SMMRegressor(C=1.0, epsilon=0.1, gamma=0.5, level2_gamma=1.0, **EXACT)


def assert_same_search(estimator, grid, X, y, fit_params=None, **options):
    ours, peer = (
        search(estimator, grid, **{"cv": 3, **options}).fit(X, y, **(fit_params or {}))
        for search in (smm.SearchCV, GridSearchCV)
    )
    assert ours.cv_results_["params"] == peer.cv_results_["params"]
    assert set(peer.cv_results_) <= set(ours.cv_results_)
    assert ours.n_splits_ == peer.n_splits_
    for key in peer.cv_results_:
        if key.endswith("_score") and not key.startswith("rank"):
            assert_allclose(ours.cv_results_[key], peer.cv_results_[key], atol=1e-5, err_msg=key)
    assert ours.best_score_ == pytest.approx(peer.best_score_, abs=1e-5)
    assert ours.best_params_ == ours.cv_results_["params"][ours.best_index_]
    assert ours.cv_results_["rank_test_score"][ours.best_index_] == 1
    refitted = clone(estimator).set_params(**ours.best_params_)
    refitted.fit(X, y, **{k: v for k, v in (fit_params or {}).items() if k != "groups"})
    assert_allclose(output(ours, X), output(refitted, X), atol=1e-5)
    assert ours.score(X, y) == pytest.approx(peer.scorer_(refitted, X, y), abs=1e-5)


@pytest.mark.parametrize("kind", ["bags", "diagonal", "points"])
@pytest.mark.parametrize("classes", [2, 3])
def test_classification_scores(kind, classes, rng):
    X, P = make(kind, rng, n=50)
    assert_same_search(CLASSIFIER, GRID, X, labels(P, rng, classes))


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (REGRESSOR, {**GRID, "epsilon": [0.05, 0.3]}),
        (REGRESSOR, {"nu": [0.33, 0.61], "C": [0.5, 4.0]}),
        (REGRESSOR, {"level2": ["linear", "poly", "rbf"], "normalize": [False, True]}),
        (REGRESSOR, [{"kernel": ["poly"], "degree": [2, 3]}, {"kernel": ["laplacian", "energy"]}]),
        (clone(REGRESSOR).set_params(cache_size=0.005), {"C": [0.5, 4.0]}),
        (clone(CLASSIFIER).set_params(C="scale"), {**KERNELS, "nu": [0.43, 0.61]}),
        (CLASSIFIER, {"class_weight": [None, "balanced", {0: 4}], "C": [0.5, 4.0]}),
    ],
)
def test_any_parameter_can_be_searched(estimator, grid, rng):
    X, P = make("weighted", rng, n=50)
    y = (labels(P, rng, 5) > 1).astype(int) if is_classifier(estimator) else targets(P, rng)
    assert_same_search(estimator, grid, X, y)


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "roc_auc"},
        {"scoring": make_scorer(f1_score, pos_label="no")},
        {"scoring": lambda model, X, y: -np.abs(model.decision_function(X)).mean()},
        {"cv": KFold(4, shuffle=True, random_state=0)},
        {"cv": ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0)},
        {"cv": TimeSeriesSplit(2)},
        {"cv": [(np.arange(30) % 25, np.arange(30, 50))]},
    ],
    ids=["auc", "label", "callable", "shuffled", "partial", "time", "repeated rows"],
)
def test_any_scorer_and_splitter(options, rng):
    X, P = make("bags", rng, n=50)
    y = np.array(["yes", "no"])[labels(P, rng)]
    assert_same_search(CLASSIFIER, {"C": [0.5, 4.0], "gamma": [0.1, 1.0]}, X, y, **options)


def test_groups_and_weights(rng):
    X, P = make("bags", rng, n=50)
    y, grid = targets(P, rng), {"C": [0.5, 4.0]}
    assert_same_search(REGRESSOR, grid, X, y, {"groups": np.arange(50) % 7}, cv=GroupKFold(3))
    weights = {"sample_weight": rng.integers(0, 4, size=50)}
    unweighted_score = lambda model, X, y: model.score(X, y)  # noqa: E731
    with pytest.warns(UserWarning, match="sample_weight"):
        assert_same_search(REGRESSOR, grid, X, y, weights, scoring=unweighted_score)
    assert_same_search(REGRESSOR, grid, X, y, weights)


@pytest.mark.parametrize("widths", [{}, {"std": np.linspace(0, 2, 100)}], ids=["none", "given"])
def test_flex_svm(widths, rng):
    model, (X, y) = smm.FlexSVM(gamma=1.0, **EXACT), blobs(rng)
    assert_same_search(model, {"C": [0.1, 5.0]}, X, y, widths, scoring="roc_auc")


def test_ranker_and_one_class(rng):
    (X, P), kernel = make("bags", rng, n=50), {"gamma": 0.5, "level2_gamma": 1.0, **EXACT}
    assert_same_search(smm.SMMRanker(**kernel), {"C": [0.1, 5.0]}, X, targets(P, rng))
    model = smm.OneClassSMM(**kernel)
    assert_same_search(model, {"nu": [0.13, 0.53]}, X, labels(P, rng), scoring="roc_auc")


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_infeasible_candidate_scores_nan(rng):
    with pytest.warns(FitFailedWarning):
        search = smm.SearchCV(smm.SMM(), {"nu": [0.9, 0.1]}).fit(blobs(rng)[0], np.arange(100) < 20)
    assert np.isnan(search.cv_results_["mean_test_score"][0])
    assert search.best_params_ == {"nu": 0.1}


def test_precomputed_gram(rng):
    X, y = blobs(rng, n=50)
    assert_same_search(smm.SMM(kernel="precomputed", tol=1e-8), {"C": [0.5, 4.0]}, smm.gram(X), y)


def test_probability_scorer(rng):
    X, y = spread_bags(rng, n=60, size=8)
    model = smm.SMM(probability=True, random_state=0)
    search = smm.SearchCV(model, {"C": [1.0, 10.0]}, scoring="neg_log_loss").fit(X, y)
    assert -0.5 < search.best_score_ < 0
    assert_array_equal(search.predict_proba(X), search.best_estimator_.predict_proba(X))
    assert_array_equal(search.classes_, [0, 1])


@both_kernels
def test_default_grid_keeps_the_defaults_on_noise(
    kernel,
):
    kept = 0
    for seed in range(8):
        X, y = spread_bags(np.random.default_rng(seed), n=60, size=5, classes=1)[0], [0, 1] * 30
        search, default = smm.SearchCV(smm.SMM(**kernel)).fit(X, y), smm.SMM(**kernel).fit(X, y)
        assert len(search.cv_results_["params"]) > 8
        kept += np.allclose(output(search, X), output(default, X), atol=0.02)
    assert kept >= 6


def test_default_grid_leaves_the_defaults_when_they_clearly_lose(rng):
    X = rng.uniform(-1, 1, size=(600, 2))
    y = np.sin(6 * X[:, 0]) * np.sin(6 * X[:, 1]) > 0
    search, default = smm.SearchCV(smm.SMM()).fit(X[:400], y[:400]), smm.SMM().fit(X[:400], y[:400])
    assert search.score(X[400:], y[400:]) > default.score(X[400:], y[400:]) + 0.1


@pytest.mark.parametrize(
    ("kernel", "varied"),
    [
        ("auto", {"C", "kernel", "level2_gamma"}),
        ("rbf", {"C", "gamma", "level2_gamma"}),
        ("matern", {"C", "gamma", "level2_gamma"}),
        ("energy", {"C", "level2_gamma"}),
    ],
)
def test_default_grid_varies_what_the_kernel_has(kernel, varied, rng):
    search = smm.SearchCV(smm.SMM(kernel=kernel), cv=2).fit(*spread_bags(rng, n=12, size=4))
    assert search.best_params_.keys() == varied
    assert search.best_estimator_.kernel_ == kernel.replace("auto", "learned")


def test_nested_cross_validation(rng):
    X, y = spread_bags(rng)
    search = smm.SearchCV(smm.SMM(), {"C": [1.0, 10.0]}, cv=3)
    assert is_classifier(search)
    assert cross_val_score(search, X, y, cv=2, scoring="roc_auc").mean() > 0.95


def test_unknown_parameter_is_refused(rng):
    with pytest.raises(ValueError, match="gama"):
        smm.SearchCV(smm.SMM(), {"gama": [1.0]}).fit(*spread_bags(rng))


def test_calibrated_machines(rng):
    (X, P), kernel = make("bags", rng, n=60), {"gamma": 0.5, "level2_gamma": 1.0, **EXACT}
    y = labels(P, rng)
    model = smm.SMM(probability=True, **kernel)
    assert_same_search(model, {"C": [0.1, 5.0]}, X, y, scoring="neg_log_loss")
    assert_same_search(smm.OneClassSMM(**kernel), {"nu": [0.13, 0.53]}, X, y, scoring="roc_auc")


def test_scorer_sees_the_callers_data(rng):
    def scoring(model, X, y):
        return np.mean(model.decision_function(X) * X[:, 0])

    assert_same_search(smm.SMM(gamma=1.0, **EXACT), {"C": [0.1, 5.0]}, *blobs(rng), scoring=scoring)


def test_a_kernel_that_cannot_apply_fails_alone(rng):
    X, y = blobs(rng)
    X, search = smm.gaussians(X, std=0.1), smm.SearchCV(smm.SMM(), {"kernel": ["laplacian", "rbf"]})
    with pytest.warns(FitFailedWarning, match="closed form"):
        search.set_params(error_score=-1).fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == -1
    assert search.best_params_ == {"kernel": "rbf"}
    with pytest.raises(ValueError, match="closed form"):
        search.set_params(error_score="raise").fit(X, y)


def assert_same_scores(ours, peer):
    for key in peer.cv_results_:
        if key.startswith("split"):
            assert_allclose(ours.cv_results_[key], peer.cv_results_[key], atol=1e-5, err_msg=key)


@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize("fitted", [False, True, "other"])
def test_metadata_is_routed_as_requested(scored, fitted, rng):
    X, P = make("bags", rng, n=50)
    y, given = targets(P, rng), {"groups": np.arange(50) % 7}
    given |= {"sample_weight": rng.uniform(0.1, 3, 50)} if scored or fitted is True else {}
    given |= {"other": rng.uniform(0.1, 3, 50)} if fitted == "other" else {}
    with config_context(enable_metadata_routing=True):
        model = clone(REGRESSOR).set_fit_request(sample_weight=fitted)
        model.set_score_request(sample_weight=scored)
        searches = [kind(model, {"C": [0.5, 4.0]}, cv=GroupKFold(3)) for kind in SEARCHES]
        assert_same_scores(*(search.fit(X, y, **given) for search in searches))
        nested = [cross_val_score(s, X, y, cv=GroupKFold(2), params=given) for s in searches]
        assert_allclose(*nested, atol=1e-5)


def test_unrequested_metadata_is_refused(rng):
    with config_context(enable_metadata_routing=True), pytest.raises(UnsetMetadataPassedError):
        smm.SearchCV(smm.SMM(), {"C": [1.0]}).fit(*blobs(rng), sample_weight=np.ones(100))


@pytest.mark.parametrize("routing", [False, True])
def test_a_number_of_folds_keeps_groups_and_copies_together(routing, rng):
    groups = np.tile(np.arange(20), 3)
    copies = 3 * rng.normal(size=(20, 8, 5))[groups]
    alike, y = copies + 0.1 * rng.normal(size=copies.shape), groups % 2
    search = smm.SearchCV(smm.SMM(), {"C": [10.0]})
    with config_context(enable_metadata_routing=routing):
        assert search.fit(alike, y).best_score_ > 0.95
        assert search.fit(alike, y, groups=groups).best_score_ < 0.75
        assert search.fit(smm.bags(alike, groups=groups), y).best_score_ < 0.75
        assert search.fit(copies, y).best_score_ < 0.75


def test_groups_reach_an_estimator_that_takes_them(rng):
    X, y, groups = environments(rng, n_groups=6)
    model, grid, cv = smm.TransferSVR(), {"level2_gamma": [0.0, 1.0]}, GroupKFold(2)
    ours = smm.SearchCV(model, grid, cv=cv, return_train_score=True).fit(X, y, groups=groups)
    peer = GridSearchCV(smm.TransferSVR(group_column=2), grid, cv=cv, return_train_score=True)
    assert_same_scores(ours, peer.fit(np.column_stack([X, groups]), y, groups=groups))


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize("pipeline", [False, True])
@pytest.mark.parametrize("name", ["C", "gamma", "level2_gamma", "tol", "class_weight"])
@pytest.mark.parametrize("bad", [-1.0, "text"])
def test_a_bad_value_fails_alone(pipeline, name, bad, rng):
    X, y = spread_bags(rng, n=20, size=5)
    model = make_pipeline(CLASSIFIER) if pipeline else CLASSIFIER
    grid = [{"smm__" * pipeline + name: [bad]}, {"smm__" * pipeline + "C": [1.0, 2.0]}]
    searches = []
    for kind in SEARCHES:
        with pytest.warns(FitFailedWarning):
            searches.append(kind(model, grid, cv=2).fit(X, y))
    assert_same_scores(*searches)
    assert searches[0].best_index_ > 0


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize("error_score", [np.nan, -1])
def test_a_failing_scorer_fails_alone(error_score, rng):
    def fussy(model, X, y):
        return model.score(X, y) / int(model.C)

    X, y = spread_bags(rng, n=20, size=5)
    options = {"scoring": {"fussy": fussy, "auc": "roc_auc"}, "refit": "auc", "cv": 2}
    searches = [
        k(CLASSIFIER, {"C": [0.5, 2]}, error_score=error_score, **options) for k in SEARCHES
    ]
    for search in searches:
        with pytest.warns(UserWarning, match="Scoring failed"):
            search.fit(X, y)
    assert_same_scores(*searches)
    assert searches[0].scorer_.keys() == {"fussy", "auc"}
    with pytest.raises(ZeroDivisionError):
        searches[0].set_params(error_score="raise").fit(X, y)


def test_pipelines_and_scorers_of_dicts(rng):
    def scoring(model, X, y):
        return {"right": model.score(X, y), "margin": np.abs(model.decision_function(X)).mean()}

    X, y = blobs(rng, n=40)
    model, options = make_pipeline(smm.Shrinkage(), CLASSIFIER), {"refit": "margin", "cv": 2}
    ours, peer = (
        kind(model, {"smm__C": [0.5, 4]}, scoring=scoring, **options).fit(X, y) for kind in SEARCHES
    )
    assert_same_scores(ours, peer)
    assert ours.score(X, y) == peer.score(X, y)
