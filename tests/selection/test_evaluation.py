"""`evaluate` against scikit-learn's cross-validation, and on data that would fool it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, PredefinedSplit, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import supportmeasure as smm
from makers import EXACT, KINDS, blobs, environments, labels, make, spread_bags, targets
from supportmeasure._data.constructors import deferred_bags

FIXED = {"gamma": 0.5, "level2_gamma": 1.0, "C": 2.0, **EXACT}


def same_folds(result, model, X, y, method="predict"):
    return cross_val_predict(model, X, y, cv=PredefinedSplit(result.folds), method=method)


def patients(rng, n=20, each=3):
    """Bags that are alike within a patient, with labels that mean nothing."""
    groups = np.repeat(np.arange(n), each)
    centres = 2 * rng.normal(size=(n, 1, 6))
    return centres[groups] + rng.normal(size=(len(groups), 10, 6)), groups % 2, groups


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("probability", [False, True])
def test_classification_equals_scikit_learns(classes, probability, rng):
    X, P = make("bags", rng, n=60)
    y = np.array(["c", "a", "b"])[labels(P, rng, classes)]
    model = smm.SMM(probability=probability, **FIXED)
    result = smm.evaluate(model, X, y)
    predicted = same_folds(result, model, X, y)
    decisions = same_folds(result, model, X, y, "decision_function").reshape(60, -1)
    judged = np.unique(y)[-decisions.shape[1] :]
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "auc": np.mean([*map(metrics.roc_auc_score, y == judged[:, None], decisions.T)]),
        "log_loss": metrics.log_loss(y, result.probabilities),
    }
    assert_array_equal(result.predictions, predicted)
    assert result.scores["model"] == pytest.approx(expected, abs=1e-6)
    if probability:
        own = same_folds(result, model, X, y, "predict_proba")
        assert_allclose(result.probabilities, own, atol=1e-5)
    assert list(result.scores) == ["model", "means", "trees", "size alone", "constant"]
    assert result.scores["constant"]["auc"] == 0.5
    assert result.p_value is None
    assert not hasattr(model, "classes_")


def test_regression_and_ranking_equal_their_oracles(rng):
    X, P = make("diagonal", rng, n=60)
    y, model = targets(P, rng), smm.SMMRegressor(epsilon=0.1, **FIXED)
    result = smm.evaluate(model, X, y)
    predicted = same_folds(result, model, X, y)
    expected = {
        "mae": metrics.mean_absolute_error(y, predicted),
        "r2": metrics.r2_score(y, predicted),
    }
    assert result.scores["model"] == pytest.approx(expected, abs=1e-6)
    result = smm.evaluate(smm.SMMRanker(), X, y)
    correlation = spearmanr(y, result.predictions)[0]
    assert result.scores["model"]["rank_correlation"] == pytest.approx(correlation)
    assert correlation > 0.4


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gets_its_baselines_and_intervals(kind, rng):
    X, P = make(kind, rng, n=24)
    result = smm.evaluate(smm.SMM(), X, labels(P, rng), cv=2)
    assert result.notes == []
    assert ("means" in result.scores) == (kind != "points")
    for name, scores in result.scores.items():
        assert f"{scores['accuracy']:.1%}" in str(result)
        for key, value in scores.items():
            low, high = result.intervals[name][key]
            assert type(value) is float
            assert low <= value <= high


@pytest.mark.slow
def test_a_patients_samples_share_a_fold(rng):
    bags, y, groups = patients(rng)
    assert smm.evaluate(smm.SMM(), bags, y).scores["model"]["accuracy"] > 0.9
    given = smm.evaluate(smm.SMM(), bags, y, groups=groups)
    assert given.scores["model"]["accuracy"] < 0.75
    assert (given.folds.reshape(-1, 3) == given.folds[::3, None]).all()
    assert_array_equal(smm.evaluate(smm.SMM(), smm.bags(bags, groups=groups), y).folds, given.folds)
    split = smm.evaluate(
        smm.SMM(), bags, y, groups=groups, cv=PredefinedSplit(np.arange(60) % 3).split()
    )
    assert "too good" in str(split)


def test_copies_share_a_fold_and_count_once(rng):
    bags, y, _ = patients(rng, n=40, each=1)
    model = smm.SMM(**FIXED)
    once = smm.evaluate(model, bags, y)
    twice = smm.evaluate(model, [*bags, *bags[:, ::-1]], [*y, *y])
    assert_array_equal(twice.folds, np.tile(once.folds, 2))
    widths = [np.ptp(result.intervals["model"]["accuracy"]) for result in (once, twice)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_a_tables_few_patterns_are_not_copies(rng):
    X = rng.integers(2, size=(200, 2)).astype(float)
    assert smm.evaluate(smm.SMM(), X, X[:, 0] == X[:, 1]).scores["model"]["accuracy"] == 1


def test_negligible_errors_gain_nothing(rng):
    X, y = blobs(rng, n=200, gap=1.0)
    result = smm.evaluate(smm.SMM(), smm.gaussians(X, std=1e-9), y)
    assert result.scores["means"] == pytest.approx(result.scores["model"], abs=2e-3)


def test_each_baseline_sees_only_its_own_part(rng):
    bags, y = spread_bags(rng, n=60, size=40)
    plain = smm.evaluate(smm.SMM(), smm.bags(bags, covariates=rng.normal(size=(60, 1))), y).scores
    assert min(plain[name]["auc"] for name in ("model", "trees")) > 0.95
    assert max(plain[name]["auc"] for name in ("size alone", "covariates alone")) < 0.7
    noise = [rng.normal(size=(20 + 5 * label, 2)) for label in y]
    known = pd.DataFrame({"site": np.array(["x", "y"])[y], "age": [np.nan, *range(59)]})
    confounded = smm.evaluate(smm.SMM(), smm.bags(noise, covariates=known), y).scores
    assert min(confounded[name]["auc"] for name in ("size alone", "covariates alone")) > 0.95
    assert confounded["means"]["auc"] < 0.7


@pytest.mark.parametrize("estimator", [smm.SMM, smm.SMMRegressor])
def test_permutations_equal_those_of_plain_refitting(estimator, rng):
    bags, y = spread_bags(rng)
    model = estimator(**FIXED)
    shared = smm.evaluate(model, bags, y, permutations=9)
    plain = smm.evaluate(make_pipeline(FunctionTransformer(), model), bags, y, permutations=9)
    assert_allclose(shared.permutation_scores, plain.permutation_scores, atol=1e-5)
    assert shared.p_value == plain.p_value == 0.1


@pytest.mark.slow
def test_noise_is_seldom_significant():
    data = [patients(np.random.default_rng(seed), n=12) for seed in range(12)]
    results = [smm.evaluate(smm.SMM(), X, y, groups=g, cv=3, permutations=19) for X, y, g in data]
    assert 0.3 < np.mean([result.p_value for result in results]) < 0.75
    assert np.mean([result.scores["model"]["log_loss"] for result in results]) > 0.65


@pytest.mark.slow
def test_anomalies_are_never_trained_on(rng):
    bags = [rng.normal(size=(40, 2)) * (4 if i < 10 else 1) for i in range(70)]
    y = np.where(np.arange(70) < 10, -1, 1)
    result = smm.evaluate(smm.OneClassSMM(), bags, y)
    for f in range(5):
        test, train = np.flatnonzero(result.folds == f), (result.folds != f) & (y == 1)
        model = smm.OneClassSMM().fit(smm.bags(bags)[train])
        assert_array_equal(result.predictions[test], model.predict(smm.bags(bags)[test]))
    assert result.scores["model"]["caught"] == 1
    assert result.scores["model"]["flagged"] == np.mean(result.predictions[10:] == -1)
    assert smm.evaluate(smm.OneClassSMM(), bags, y == -1).scores == result.scores
    assert list(smm.evaluate(smm.OneClassSMM(), bags).scores["model"]) == ["flagged"]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_of_one_is_counted_as_missed(classes, rng):
    X, y = blobs(rng, n=21, classes=classes - 1)
    y[0] = 7
    result = smm.evaluate(smm.SMM(decision_function_shape="ovo"), X, y)
    assert result.predictions[0] != 7
    assert "1 of the measures must count as wrong" in str(result)
    assert_allclose(result.probabilities.sum(axis=1), 1)


def test_other_estimators_are_cloned_and_fitted(rng):
    X, y = blobs(rng, n=60)
    gaps = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    for model, data in [
        (make_pipeline(smm.Shrinkage(), smm.SMM()), gaps),
        (make_pipeline(smm.Shrinkage(), smm.SMM()), smm.gaussians(gaps, std=0.2)),
        (smm.SearchCV(smm.SMM(), {"C": [1.0, 5.0]}, cv=2), X),
        (smm.SMM(kernel="precomputed"), smm.gram(X)),
        (smm.FlexSVM(), X),
        (LogisticRegression(), pd.DataFrame(X)),
    ]:
        result = smm.evaluate(model, data, y, cv=2)
        assert_array_equal(result.predictions, same_folds(result, model, data, y))
        assert result.notes == []


def test_transfer_gets_its_groups(rng):
    X, y, groups = environments(rng, n_groups=6)
    model = smm.TransferSVR(level2_gamma=1.0)
    result = smm.evaluate(model, X, y, groups=groups, cv=2)
    test = result.folds == 0
    fitted = clone(model).fit(X[~test], y[~test], groups[~test])
    assert_allclose(result.predictions[test], fitted.predict(X[test], groups[test]))
    column = clone(model).set_params(group_column=2)
    by_column = smm.evaluate(column, np.column_stack([X, groups]), y, cv=2)
    assert_allclose(by_column.predictions, result.predictions)


def test_deferred_bags_give_the_same_scores(rng):
    bags, y = spread_bags(rng, n=20)
    deferred = deferred_bags(bags.__getitem__, [20] * 20, ["a", "b"])
    ours, held = (smm.evaluate(smm.SMM(), X, y, cv=2).scores for X in (deferred, bags))
    for name, scores in held.items():
        assert ours[name] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(terminal, rng, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    smm.evaluate(smm.SMM(), *spread_bags(rng, n=10), cv=2)
    printed = capsys.readouterr()
    assert ("trees on summaries" in printed.err, printed.out) == (terminal, "")
    assert terminal or not printed.err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": None}, "y is None"),
        ({"y": [0, 1]}, "2 values for 40"),
        ({"y": [1] * 40}, "only one value"),
        ({"groups": [0] * 40}, "at least 2 groups"),
        ({"groups": [0, 1]}, "groups has 2 values"),
        ({"cv": 1}, "n_splits=2 or more"),
        ({"cv": ShuffleSplit(2)}, "exactly once"),
        ({"permutations": -1}, "permutations"),
        ({"model": smm.Shrinkage()}, "predicts nothing"),
        ({"model": smm.OneClassSMM()}, "-1 for anomalies"),
        ({"model": smm.SMMRegressor(), "y": [0.0] * 39 + [np.nan]}, "measure 39"),
        ({"model": smm.OneClassSMM(), "y": None, "permutations": 5}, "need labels"),
    ],
)
def test_bad_input_is_named(change, message, rng):
    X, y = blobs(rng, n=40)
    with pytest.raises(ValueError, match=message):
        smm.evaluate(**{"model": smm.SMM(), "X": X, "y": y, **change})


def test_a_bad_measure_is_named_by_its_place_in_the_whole(rng):
    X, y = blobs(rng, n=40)
    X[33, 0] = np.nan
    with pytest.raises(ValueError, match="measure 33"):
        smm.evaluate(make_pipeline(smm.SMM()), X, y, cv=KFold(2))
