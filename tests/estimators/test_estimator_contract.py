"""scikit-learn's contract, and its tools working on measures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import supportmeasure as smm
from makers import blobs, make, spread_bags

TIGHT = {"tol": 1e-12, "kernel_tol": 0.0}
METHODS = {
    smm.SMM: "predict",
    smm.FlexSVM: "predict",
    smm.SMMRegressor: "predict",
    smm.OneClassSMM: "score_samples",
    smm.SMMRanker: "decision_function",
    smm.MeasureKernel: "transform",
    smm.MeanEmbedding: "transform",
    smm.Shrinkage: "transform",
}
MACHINES = [
    smm.SMM(),
    smm.FlexSVM(),
    smm.SMMRegressor(),
    smm.OneClassSMM(),
    smm.OneClassSMM(calibrate=False),
]
FAILS_AT_THE_DEFAULTS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "it asks for 1e-7, and tol is 1e-3 as in SVC"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(MACHINES, expected_failed_checks=lambda _: FAILS_AT_THE_DEFAULTS)
def test_scikit_learns_checks_at_the_defaults(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", MACHINES, ids=repr)
def test_what_fails_at_the_defaults_passes_when_solved_tightly(estimator):
    tight = clone(estimator).set_params(**TIGHT)
    for name in FAILS_AT_THE_DEFAULTS:
        getattr(estimator_checks, name)(type(tight).__name__, tight)


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_weights_are_in_the_datas_units(classes, rng):
    X, y = blobs(rng, classes=classes)
    X = X * [1e-6, 1, 1e4] + [1, -50, 1e9]
    model, scaler = smm.SMM(kernel="linear", C=1.0, **TIGHT).fit(X, y), StandardScaler()
    peer = SVC(kernel="linear", tol=1e-10).fit(scaler.fit_transform(X), y)
    assert_allclose(model.coef_ * scaler.scale_, peer.coef_, atol=1e-4)
    assert not hasattr(smm.SMM().fit(X, y), "coef_")


def test_features_are_eliminated_by_their_weights(rng):
    X = rng.normal(size=(200, 6))
    chosen = RFE(smm.SMM(kernel="linear"), n_features_to_select=2).fit(X, X[:, 1] > X[:, 4])
    assert_array_equal(chosen.get_support(indices=True), [1, 4])


def test_output_container_passes_shrinkage_and_is_saved(rng, tmp_path):
    X = blobs(rng)[0]
    pipeline = make_pipeline(smm.Shrinkage(), smm.MeanEmbedding(4)).set_output(transform="pandas")
    frame = pipeline.fit_transform(X)
    smm.save(pipeline, tmp_path / "model.smm")
    pd.testing.assert_frame_equal(smm.load(tmp_path / "model.smm").transform(X), frame)


def test_transfer_has_no_explanation_of_rows_alone(rng):
    X, y = blobs(rng)
    model = smm.TransferSVC(level2_gamma=1.0).fit(X, y, np.arange(len(X)) % 5)
    with pytest.raises(AttributeError, match="by its group"):
        model.explain(X)


@pytest.mark.parametrize("estimator", [*METHODS, smm.TransferSVC, smm.TransferSVR])
def test_clones_with_its_arguments(estimator):
    changed = {name: f"new {name}" for name in estimator().get_params()}
    assert clone(estimator(**changed)).get_params() == changed
    assert repr(estimator()) == f"{estimator.__name__}()"


@pytest.mark.parametrize("estimator", METHODS)
def test_unfitted_use_is_refused(estimator):
    with pytest.raises(NotFittedError):
        getattr(estimator(), METHODS[estimator])(np.ones((2, 2)))


@pytest.mark.parametrize("form", [list, np.array, smm.bags])
def test_model_selection_tools_take_bags(form, rng):
    bags, y = spread_bags(rng, n=60)
    X = form(bags)
    assert cross_val_score(smm.SMM(), X, y, scoring="roc_auc").mean() > 0.95
    search = GridSearchCV(make_pipeline(FunctionTransformer(), smm.SMM()), {"smm__C": [0.1, 10]})
    train, test, y_train, y_test = train_test_split(X, y, random_state=0)
    assert search.fit(train, y_train).score(test, y_test) > 0.85


def test_precomputed_gram_is_split_both_ways(rng):
    bags, y = spread_bags(rng, classes=3, n=60)
    settings = {"C": 5.0, "gamma": 0.1, "level2": "linear", "standardize": False, **TIGHT}
    direct = cross_val_score(smm.SMM(**settings), bags, y)
    precomputed, K = smm.SMM(kernel="precomputed", C=5.0, **TIGHT), smm.gram(bags, gamma=0.1)
    assert_allclose(cross_val_score(precomputed, K, y), direct)
    assert OneVsRestClassifier(precomputed).fit(K, y).score(K, y) > 0.8


@pytest.mark.parametrize("estimator", METHODS)
def test_named_features_are_matched_by_name(estimator, rng):
    X, y = blobs(rng, n=40)
    frame = pd.DataFrame(X * [1, 10, 100], columns=["a", "b", "c"])
    model = estimator().fit(frame, y)
    assert model.n_features_in_ == 3
    assert_array_equal(model.feature_names_in_, ["a", "b", "c"])
    method = getattr(model, METHODS[estimator])
    straight, shuffled = method(frame), method(frame[["c", "a", "b"]])
    if estimator is smm.Shrinkage:
        straight, shuffled = straight.means(), shuffled.means()
    assert_array_equal(shuffled, straight)
    with pytest.raises(ValueError, match=r"\bb\b"):
        method(frame.rename(columns={"b": "other"}))


def test_bags_given_as_frames_are_matched_by_name(rng):
    bags, y = spread_bags(rng)
    frames = [pd.DataFrame(bag * [1, 50], columns=["a", "b"]) for bag in bags]
    model = smm.SMM().fit(frames, y)
    swapped = [frame[["b", "a"]] for frame in frames]
    assert_array_equal(model.decision_function(swapped), model.decision_function(frames))


def test_refit_forgets_the_earlier_fit(rng):
    X, y = blobs(rng, classes=3)
    model = smm.SMM(probability=True).fit(pd.DataFrame(X, columns=["a", "b", "c"]), y)
    bags, y = spread_bags(rng)
    model.set_params(probability=False).fit(bags, y)
    assert not hasattr(model, "feature_names_in_")
    assert_array_equal(
        model.decision_function(bags), smm.SMM().fit(bags, y).decision_function(bags)
    )


@pytest.mark.parametrize("kind", ["weighted", "histograms", "full", "noisy_bags"])
def test_support_measures_are_the_callers(kind, rng):
    X = make(kind, rng, n=30)[0]
    model = smm.SMM(kernel="rbf").fit(X, np.arange(30) % 3)
    assert_allclose(smm.gram(model.support_measures_, X), smm.gram(X[model.support_], X))


@pytest.mark.parametrize("estimator", [smm.SMMRegressor, smm.MeasureKernel, smm.MeanEmbedding])
def test_pooling_cannot_change_in_silence(estimator, rng):
    bags, y = spread_bags(rng)
    summed = smm.bags(bags, pool="sum")
    on_sums = getattr(estimator().fit(summed, y), METHODS[estimator])
    assert_array_equal(on_sums(bags), on_sums(summed))
    with pytest.raises(ValueError, match="pool"):
        on_sums(smm.bags(bags))


@pytest.mark.parametrize("columns", [["c", "c", "a"], ["c", 0, "a"]])
def test_odd_column_names_are_not_read_by_position(columns, rng):
    X, y = blobs(rng)
    model = smm.SMM().fit(pd.DataFrame(X, columns=["a", "b", "c"]), y)
    with pytest.raises((ValueError, TypeError), match=r"names|columns"):
        model.predict(pd.DataFrame(X, columns=columns))
