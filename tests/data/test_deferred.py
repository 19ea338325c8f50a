"""Every public function gives the same on bags that are read when needed as on those in memory."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import supportmeasure as smm
from makers import both_kernels, output
from supportmeasure._data.constructors import deferred_bags
from supportmeasure._estimators.steps import log_scaled

Y, GROUPS = np.arange(24) % 2, np.arange(24) // 6
BAGS = [np.random.default_rng(i).normal(size=(4 + i % 3, 2)) * (1 + i % 2) for i in range(24)]
POINTS = [bag[:1] for bag in BAGS]
FIXED = {"gamma": 0.5, "level2": "linear", "standardize": False}


def trained(X, **settings):
    return smm.SMM(**settings).fit(X, Y)


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


ON_BAGS = {
    "means": lambda X: X[::-2].means(),
    "components": lambda X: X.components(-1).means,
    "iteration": lambda X: [part.means() for part in X],
    "repr": lambda X: repr(X).count("24"),
    "pickle": lambda X: reloaded(X[3:]).means(),
    "concatenate": lambda X: smm.concatenate([X[5:], BAGS, X[:0]]).means(),
    "covariates": lambda X: X.annotated(covariates={"age": Y}, groups=GROUPS)[::5].means(),
    "gram": lambda X: smm.gram(X[:5], X),
    "empty gram": lambda X: smm.gram(X[:0], X),
    "mmd": lambda X: smm.mmd(X, X[:3], unbiased=True),
    "two samples": lambda X: smm.two_sample_test(X[0], X[1]).statistic,
    "log scale": lambda X: log_scaled(X, {"a": 1.0}).means(),
    "kernel rows": lambda X: smm.MeasureKernel().fit(X).transform(X[:4]),
    "training rows": lambda X: smm.MeasureKernel().fit_transform(X),
    "nystroem": lambda X: smm.MeanEmbedding(5).fit_transform(X),
    "fourier": lambda X: smm.MeanEmbedding(5, "fourier").fit_transform(X),
    "finished gram": lambda X: output(smm.SMM(**FIXED).fit(X, Y, gram=smm.gram(X)), X),
    "risk bound": lambda X: trained(X, **FIXED).risk_deviation_bound(X),
    "support": lambda X: trained(X, **FIXED).support_vectors_,
}
ON_POINTS = {
    "flexible": lambda X: output(smm.FlexSVM().fit(X, Y), X),
    "transfer": lambda X: smm.TransferSVR().fit(X, Y, GROUPS).predict(X, GROUPS),
    "shrinkage": lambda X: output(make_pipeline(smm.Shrinkage(), smm.SMM()).fit(X, Y), X),
    "squash": lambda X: smm.squash(X, Y, 4)[0].means(),
    "machine": lambda X: output(trained(X), X),
}
WITH_A_KERNEL = {
    "classifier": lambda X, k: reloaded(trained(X, probability=True, **k)).predict_proba(X),
    "weights": lambda X, k: output(smm.SMMRegressor(**k).fit(X, Y, np.arange(24) % 3), X),
    "one class": lambda X, k: smm.OneClassSMM(**k).fit(X).p_values(X),
    "ranker": lambda X, k: output(smm.SMMRanker(**k).fit(X, Y), X),
    "explain": lambda X, k: np.concatenate(trained(X, **k).explain(X[:3])),
    "search": lambda X, k: output(smm.SearchCV(smm.SMM(**k), cv=2).fit(X, Y), X),
    "evaluate": lambda X, k: smm.evaluate(smm.SMM(**k), X, Y, cv=2).predictions,
}


def assert_alike(call, arrays, *arguments):
    deferred = deferred_bags(arrays.__getitem__, [len(bag) for bag in arrays], "ab")
    in_memory = smm.Measures(smm.bags(arrays)._core, ("a", "b"))
    assert_allclose(call(deferred, *arguments), call(in_memory, *arguments), atol=1e-12)


@pytest.mark.parametrize("name", ON_BAGS)
def test_on_bags(name):
    assert_alike(ON_BAGS[name], BAGS)


@pytest.mark.parametrize("name", ON_POINTS)
def test_on_bags_of_one_point(name):
    assert_alike(ON_POINTS[name], POINTS)


@both_kernels
@pytest.mark.parametrize("name", WITH_A_KERNEL)
def test_machines(name, kernel):
    assert_alike(WITH_A_KERNEL[name], BAGS, kernel)


@both_kernels
def test_a_bag_that_cannot_be_read_raises_its_own_error(kernel):
    def load(i):
        if i == 17:
            raise FileNotFoundError("17.fcs")
        return BAGS[i]

    X = deferred_bags(load, [len(bag) for bag in BAGS], "ab")
    for call in lambda: trained(X, **kernel), lambda: trained(BAGS, **kernel).predict(X):
        with pytest.raises(FileNotFoundError, match=r"17\.fcs"):
            call()
