"""One file gives one answer on raw values, whether Python's classes or the core alone open it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import supportmeasure as smm
from makers import blobs, environments, output
from supportmeasure import _core
from supportmeasure._calls.options import quietly
from supportmeasure._estimators.steps import LogScale, behind_log_scale, log_scaled
from supportmeasure.cli import main

# Trained by the command of 0.1.0 with a log scale. Each has a table and what 0.1.0 made of it.
COMMAND = Path(__file__).parents[1] / "models" / "v1" / "command"
old_files = pytest.mark.parametrize("path", sorted(COMMAND.glob("*.smm")), ids=lambda p: p.stem)
FEATURES = ['größe "µm"', "plain", "流量, total"]
RUN = quietly(None)


def in_core(path, kind=_core.Model):
    """What the C++ library opens, and the same after it has saved that itself."""
    opened = kind.from_archive(_core.Archive.load(bytes(path)))
    return opened, kind.from_archive(_core.Archive.from_bytes(opened.to_archive().to_bytes()))


def raw_measures(path):
    table = pd.read_csv(path.with_suffix(".csv"))
    std = table.filter(like="_err").to_numpy() if "errors" in path.stem else 0.0
    values = table[FEATURES].to_numpy()
    if "bag" not in table:
        return smm.gaussians(values, std=std)
    by_bag = lambda rows: np.split(np.broadcast_to(rows, values.shape), len(table) // 3)  # noqa: E731
    return smm.mixtures(by_bag(values), std=by_bag(std))


def old_scores(table):
    return table["score" if "score" in table else "prediction"]


@old_files
def test_old_log_scale_is_a_step_everywhere(path, tmp_path):
    expected, X = old_scores(pd.read_csv(path.with_suffix(".predictions.csv"))), raw_measures(path)
    smm.save(smm.load(path), tmp_path / "again.smm")
    for file in path, tmp_path / "again.smm":
        model = smm.load(file)
        assert model.notes_["layout"]["log_scales"] == {}
        assert list(model.feature_names_in_) == FEATURES
        assert_allclose(output(model, X), expected, atol=1e-4)
        for core in in_core(file):
            assert core.feature_names == FEATURES
            assert_allclose(core.decision_function(X._core, RUN)[:, 0], expected, atol=1e-4)


@old_files
def test_the_command_repeats_its_old_predictions(path, tmp_path):
    main(["predict", str(path), str(path.with_suffix(".csv")), "--output", str(tmp_path / "p.csv")])
    old = pd.read_csv(path.with_suffix(".predictions.csv"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "p.csv")[old.columns], old, atol=1e-4)


PIPELINES = {
    "shrinkage": [smm.Shrinkage(), smm.SMM()],
    "diagonal": [smm.Shrinkage(covariance="diagonal"), smm.SMM(kernel="rbf", probability=True)],
    "full": [smm.Shrinkage(covariance="full"), smm.SMMRegressor(kernel="rbf")],
    "nystroem": [smm.MeanEmbedding(8), smm.SMM(kernel="linear")],
    "fourier": [smm.MeanEmbedding(8, "fourier"), smm.FlexSVM()],
    "kernel rows": [smm.MeasureKernel(), smm.SMM(kernel="precomputed")],
    "one class of rows": [smm.MeasureKernel(), smm.OneClassSMM(kernel="precomputed")],
    "one class of vectors": [smm.MeanEmbedding(8), smm.OneClassSMM()],
    "ranker": [smm.Shrinkage(), smm.SMMRanker()],
    "search": [smm.Shrinkage(), smm.SearchCV(smm.SMM(), {"C": [1.0, 5.0]}, cv=2)],
    "log scale": [LogScale({"b": 0.5}), smm.Shrinkage(), smm.SMM()],
    "nested": [
        make_pipeline(make_pipeline(smm.Shrinkage()), smm.MeanEmbedding(8)),
        make_pipeline(smm.MeasureKernel(), smm.SMM(kernel="precomputed")),
    ],
}


def named_gaussians(rng, n=45):
    X, y = blobs(rng, n=n, classes=3)
    return smm.gaussians(pd.DataFrame(X, columns=[*"abc"]), std=rng.uniform(0.1, 1, X.shape)), y


@pytest.mark.parametrize("name", PIPELINES)
def test_every_pipeline_predicts_alike_in_the_core(name, rng, tmp_path):
    pipeline = clone(make_pipeline(*PIPELINES[name])).fit(*named_gaussians(rng))
    new = named_gaussians(rng, 100)[0]
    smm.save(pipeline, tmp_path / "model.smm")
    assert_array_equal(output(smm.load(tmp_path / "model.smm"), new), output(pipeline, new))
    for core in in_core(tmp_path / "model.smm"):
        assert core.n_features == 3
        decisions = core.decision_function(new._core, RUN)
        assert_array_equal(core.predictions_from(decisions), pipeline.predict(new))
        values = core.class_scores_from(decisions) if decisions.shape[1] > 1 else decisions[:, 0]
        assert_allclose(values, output(pipeline, new), atol=1e-12)


def test_a_pipeline_of_transformers_is_a_feature_map(rng, tmp_path):
    X = named_gaussians(rng)[0]
    pipeline = make_pipeline(smm.Shrinkage(), smm.MeanEmbedding(8)).fit(X)
    smm.save(pipeline, tmp_path / "model.smm")
    for core in in_core(tmp_path / "model.smm", _core.FeatureMap):
        assert_array_equal(core.transform(X._core, RUN), pipeline.transform(X))
    for core in in_core(tmp_path / "model.smm", _core.Steps):
        assert_array_equal(core.transform(X._core, RUN).means(), pipeline.transform(X))


@pytest.mark.parametrize("first", [[], [smm.MeanEmbedding(8)]], ids=["alone", "behind a step"])
def test_transfer_predicts_alike_in_the_core(first, rng, tmp_path):
    X, t, groups = environments(rng, 6)
    machine = smm.TransferSVC(level2_gamma=1.0, probability=True)
    pipeline = clone(make_pipeline(*first, machine)).fit(X, t > 0, transfersvc__groups=groups)
    smm.save(pipeline, tmp_path / "model.smm")
    expected = pipeline.predict_proba(X + 0.1, groups=groups)
    for core in in_core(tmp_path / "model.smm", _core.TransferModel):
        assert_array_equal(core.predict_proba(smm.points(X + 0.1)._core, groups, RUN), expected)


def test_ties_are_broken_alike_in_the_core(rng, tmp_path):
    X, new = rng.normal(size=(60, 2)), smm.points(rng.normal(size=(500, 2)))
    model, answers = smm.SMM().fit(X, np.arange(60) % 6), []
    for break_ties in False, True:
        model.set_params(break_ties=break_ties).save(tmp_path / "model.smm")
        answers.append(model.predict(new))
        for core in in_core(tmp_path / "model.smm"):
            decisions = core.decision_function(new._core, RUN)
            assert_array_equal(core.predictions_from(decisions), answers[-1])
    assert np.any(answers[0] != answers[1])


@pytest.mark.parametrize("machine", [smm.SMM(), smm.FlexSVM(), smm.OneClassSMM()], ids=repr)
def test_a_machine_behind_the_log_scale_takes_raw_values(machine, rng, tmp_path):
    X, y = blobs(rng, n=40)
    raw, scales = smm.points(pd.DataFrame(np.exp(X), columns=[*"abc"])), {"c": 0.1, "a": 2.0}
    by_hand = np.where([1, 0, 1], np.arcsinh(np.exp(X) / [2.0, 1, 0.1]), np.exp(X))
    fitted = clone(machine).fit(log_scaled(raw, scales), y)
    behind_log_scale(fitted, scales).save(tmp_path / "model.smm")
    expected = output(fitted, log_scaled(raw, scales))
    assert_allclose(log_scaled(raw, scales).means(), by_hand)
    assert_array_equal(output(smm.load(tmp_path / "model.smm"), raw), expected)
    for core in in_core(tmp_path / "model.smm"):
        assert_array_equal(core.decision_function(raw._core, RUN)[:, 0], expected)
