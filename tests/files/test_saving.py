"""Model files, pickle and joblib."""

import pickle
import signal

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import supportmeasure as smm
from isolation import linux_only
from makers import KINDS, blobs, both_kernels, environments, make, spread_bags

METHODS = ["predict", "decision_function", "predict_proba", "score_samples", "transform"]
FITTED = ["classes_", "support_", "dual_coef_", "intercept_", "n_iter_", "n_features_in_"]
FITTED += ["feature_names_in_", "C_", "gamma_", "level2_", "level2_gamma_", "kernel_method_"]
FITTED += ["kernel_"]

ESTIMATORS = [
    smm.SMM(),
    smm.SMM(probability=True, class_weight={0: 2.0}, decision_function_shape="ovo"),
    smm.SMM(nu=0.4, kernel="poly", degree=2, coef0=0.3, normalize=True, level2="poly"),
    smm.SMMRegressor(),
    smm.SMMRegressor(nu=0.5, kernel="energy", standardize=False),
    smm.OneClassSMM(),
    smm.OneClassSMM(calibrate=False),
    smm.SMMRanker(),
    *(
        machine(kernel="rbf")
        for machine in (smm.SMM, smm.SMMRegressor, smm.OneClassSMM, smm.SMMRanker)
    ),
    smm.MeasureKernel(),
    smm.MeanEmbedding(16),
    smm.MeanEmbedding(16, method="fourier"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.smm"


def assert_survives(model, path, *arguments):
    """Each way of storing gives back the same parameters, attributes and bits of output."""
    smm.save(model, path)
    joblib.dump(model, path.with_suffix(".joblib"))
    twins = smm.load(path), pickle.loads(pickle.dumps(model))
    for twin in (*twins, joblib.load(path.with_suffix(".joblib"), mmap_mode="r")):
        assert type(twin) is type(model)
        assert repr(twin) == repr(model)
        for name in filter(lambda name: hasattr(model, name), FITTED):
            assert_array_equal(getattr(twin, name), getattr(model, name), err_msg=name)
        for name in filter(lambda name: hasattr(model, name), METHODS):
            assert_array_equal(getattr(twin, name)(*arguments), getattr(model, name)(*arguments))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_every_estimator(estimator, path, rng):
    new = spread_bags(rng, n=5, size=7)[0]
    assert_survives(clone(estimator).fit(*spread_bags(rng, classes=3)), path, new)


@pytest.mark.parametrize("kind", KINDS)
@both_kernels
def test_every_kind_of_measure(kernel, kind, path, rng):
    X = make(kind, rng, n=20)[0]
    model = smm.SMM(**kernel).fit(X, np.arange(20) % 2)
    assert_survives(model, path, X)
    if model.kernel_ != "learned":
        assert_array_equal(*(smm.gram(m.support_measures_) for m in (smm.load(path), model)))


def test_flex_svm_and_feature_names(path, rng):
    X, y = blobs(rng)
    frame = pd.DataFrame(X, columns=['a "b"', "größe\n", "=1+1"])
    for widths in {}, {"std": 0.3}:
        assert_survives(smm.FlexSVM().fit(frame, y, **widths), path, frame.iloc[:9, ::-1] + 0.1)


def test_precomputed(path, rng):
    X, y = blobs(rng)
    assert_survives(smm.SMM(kernel="precomputed").fit(smm.gram(X), y), path, smm.gram(X[:5], X))


@pytest.mark.parametrize("machine", [smm.TransferSVC, smm.TransferSVR])
def test_transfer(machine, path, rng):
    X, t, groups = environments(rng)
    model = machine().fit(X, np.sign(t), groups)
    assert_survives(model, path, X[:61], groups[:61])


@both_kernels
def test_pipeline_with_shrinkage(kernel, path, rng):
    X, y = blobs(rng)
    X[::7, 1] = np.nan
    X = smm.gaussians(X, std=0.5)
    assert_survives(make_pipeline(smm.Shrinkage(), smm.SMM(**kernel)).fit(X, y), path, X)


def test_search_is_saved_as_its_best_estimator(path, rng):
    X, y = spread_bags(rng)
    search = smm.SearchCV(smm.SMM(), {"C": np.logspace(0, 1, 2), "degree": np.arange(2, 3)})
    smm.save(search.fit(X, y), path)
    assert isinstance(smm.load(path), smm.SMM)
    for twin in smm.load(path), pickle.loads(pickle.dumps(search)):
        assert_array_equal(twin.decision_function(X), search.decision_function(X))


@pytest.fixture
def model(rng):
    return smm.SMM(kernel="rbf").fit(*spread_bags(rng, n=4, size=2))


def test_notes_and_text_paths(model, path):
    notes = {"columns": ["a", "ü"], "nested": {"n": 1, "none": None}}
    smm.save(model, str(path), notes=notes)
    assert smm.load(str(path)).notes_ == notes


def test_random_state_object_does_not_prevent_saving(path, rng):
    X, y = spread_bags(rng)
    model = smm.SMM(probability=True, random_state=np.random.RandomState(0)).fit(X, y)
    model.save(path)
    assert_array_equal(smm.load(path).predict_proba(X), model.predict_proba(X))


def test_parameters_set_after_the_fit_do_not_change_the_saved_model(model, path):
    X = np.ones((1, 3, 2))
    expected = model.decision_function(X)
    model.set_params(gamma=99.0, kernel="linear").save(path)
    assert_array_equal(smm.load(path).decision_function(X), expected)


def test_every_cut_and_changed_byte_is_detected(model, path):
    model.save(path)
    whole = path.read_bytes()
    cut = [whole[:i] for i in range(len(whole))]
    changed = [whole[:i] + bytes([whole[i] ^ 1 << i % 8]) + whole[i + 1 :] for i in range(len(cut))]
    for damaged in [*cut, *changed, whole + b"\0", pickle.dumps(model)]:
        path.unlink()  # rewriting in place would make the file system flush each time
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"damaged|cut|checksum|version|newer|not a"):
            smm.load(path)


def test_what_cannot_be_saved_or_found(model, path, rng):
    with pytest.raises(NotFittedError):
        smm.SMM().save(path)
    with pytest.raises((TypeError, ValueError), match="SVC"):
        smm.save(SVC().fit(*blobs(rng)), path)
    with pytest.raises(OSError, match=r"model\.smm"):
        smm.load(path)
    with pytest.raises(OSError, match="absent"):
        model.save(path.parent / "absent" / "model.smm")
    assert not list(path.parent.iterdir())


@linux_only
def test_failed_save_leaves_the_old_file_whole(model, path, rng):
    import resource

    model.save(path)
    old, larger = path.read_bytes(), smm.SMM(kernel="rbf").fit(*spread_bags(rng, size=300))
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN  # so writes fail with an error
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(old), limits[1]))
        try:
            larger.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]
