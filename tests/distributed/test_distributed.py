import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import supportmeasure as smm

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.slow

FIXED = {"gamma": 0.3, "level2": "rbf", "level2_gamma": 2.0, "standardize": False}


def local_cluster():
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves its health pages even without a dashboard.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster() as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def make_part(seed):
    """Ragged bags whose spread alternates with their position."""
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(rng.integers(5, 40), 3)) * (1 + i % 2) for i in range(10 + 2 * seed)]


@pytest.fixture(scope="module")
def bags():
    return smm.bags([bag for seed in range(4) for bag in make_part(seed)])


@pytest.fixture(scope="module")
def labels(bags):
    return np.array(["tight", "wide"])[np.arange(len(bags)) % 2]


@pytest.fixture(scope="module")
def partitions(client):
    return smm.distributed.Partitions(make_part, range(4), client=client)


@pytest.mark.parametrize(
    "kernel",
    [
        {},
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2, "level2": "poly"},
        {"kernel": "energy", "normalize": True},
        {"gamma": 0.2, "level2": "rbf", "level2_gamma": 3.0},
    ],
    ids=str,
)
def test_gram_equals_the_local_one(client, partitions, bags, kernel):
    K = smm.distributed.gram(partitions, **kernel)
    assert_allclose(K, smm.gram(bags, **kernel), rtol=1e-12, atol=1e-13)
    assert_array_equal(K, K.T)
    cross = smm.distributed.gram(bags[:7], partitions, client=client, n_jobs=2, **kernel)
    assert_allclose(cross, smm.gram(bags[:7], bags, **kernel), rtol=1e-12, atol=1e-13)


def test_the_same_object_twice_is_symmetric_and_progress_counts_blocks(partitions, capsys):
    K = smm.distributed.gram(partitions, partitions, verbose=True)
    assert_array_equal(K, K.T)
    assert "10/10" in capsys.readouterr().err


def test_gram_of_other_kinds_and_of_one_measure(client, bags, rng):
    gaussians = smm.gaussians(rng.normal(size=(9, 3)), std=rng.random((9, 3)))
    for X, Y in [(gaussians, bags), (rng.normal(size=(6, 3)), gaussians), (bags[0], None)]:
        assert_allclose(smm.distributed.gram(X, Y, client=client), smm.gram(X, Y), atol=1e-13)


@pytest.mark.parametrize("kernel", [{"level2": "rbf"}, {"normalize": True}], ids=str)
def test_unit_diagonal_and_symmetry_are_exact_at_a_loose_tolerance(partitions, bags, kernel):
    K = smm.distributed.gram(partitions, kernel_tol=1e-3, **kernel)
    assert_array_equal(K.diagonal(), 1.0)
    assert_array_equal(K, K.T)
    assert_allclose(K, smm.gram(bags, **kernel), atol=1e-3)


def uneven_part(seed):
    """Partition 0 is two heavy bags, whose K(P, P) is 10,000 times the others'."""
    rng = np.random.default_rng(seed)
    n_bags, weight = (2, 100.0) if seed == 0 else (100, 1.0)
    arrays = list(rng.normal(size=(n_bags, 150, 2)))
    return smm.bags(arrays, weights=[np.full(150, weight)] * n_bags, pool="sum")


def test_tolerance_is_relative_to_the_whole_input(client):
    uneven = smm.distributed.Partitions(uneven_part, range(3), client=client)
    exact = smm.gram(uneven[:])
    scale = exact.diagonal().mean()
    for tolerance in (1e-2, 1e-4, 1e-6):
        K = smm.distributed.gram(uneven, kernel_tol=tolerance)
        assert np.abs(K - exact).max() <= tolerance * scale

    allowed = smm.distributed._gram._block_tolerances(uneven, uneven, {"kernel_tol": 1e-4})
    assert_allclose(allowed[0] * exact.diagonal()[:2].mean(), 1e-4 * scale, rtol=1e-3)
    assert_allclose(allowed[1:, 1:], 1e-4)


@pytest.mark.parametrize(
    "index", [3, -1, slice(5, 40, 3), [51, 0, 20, 0, 11], np.arange(52) % 5 == 0, slice(0)], ids=str
)
def test_indexing_fetches_the_right_measures(partitions, bags, index):
    assert len(partitions) == len(bags)
    assert_array_equal(partitions[index].sizes, bags[index].sizes)
    assert_array_equal(partitions[index].means(), bags[index].means())


@pytest.mark.parametrize(
    "estimator",
    [
        smm.SMM(**FIXED),
        smm.SMM(gamma=0.3, level2="linear", standardize=False),
        smm.SMMRegressor(**FIXED),
        smm.OneClassSMM(calibrate=False, **FIXED),
    ],
    ids=["classifier", "linear", "regressor", "one-class"],
)
def test_fit_gives_the_local_model(partitions, bags, estimator, tmp_path):
    y = np.arange(len(bags)) % 2
    estimator = clone(estimator).set_params(tol=1e-8, kernel_tol=0)
    method = "decision_function" if hasattr(estimator, "decision_function") else "predict"
    expected = getattr(clone(estimator).fit(bags, y), method)(make_part(9))
    smm.distributed.fit(estimator, partitions, y).save(tmp_path / "model.smm")
    for model in (estimator, smm.load(tmp_path / "model.smm")):
        assert_allclose(getattr(model, method)(make_part(9)), expected, atol=1e-6)


def test_fit_fetches_only_support_measures(partitions, labels, monkeypatch):
    fetched = []
    fetch = smm.distributed.Partitions.__getitem__

    def record(self, index):
        fetched.extend(np.arange(len(self))[index])
        return fetch(self, index)

    monkeypatch.setattr(smm.distributed.Partitions, "__getitem__", record)
    model = smm.distributed.fit(smm.SMM(**FIXED), partitions, labels)
    assert sorted(fetched) == sorted(model.support_)
    assert len(fetched) < len(partitions)


def test_fit_names_every_argument_that_it_needs_fixed(partitions, labels):
    with pytest.raises(ValueError, match=r"number for gamma.*level2=.*standardize=False"):
        smm.distributed.fit(smm.SMM(kernel="rbf"), partitions, labels)
    with pytest.raises(ValueError, match="calibrate=False"):
        smm.distributed.fit(smm.OneClassSMM(**FIXED), partitions)
    with pytest.raises(ValueError, match="SMMRanker cannot"):
        smm.distributed.fit(smm.SMMRanker(kernel="rbf"), partitions, labels)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        smm.distributed.fit(smm.SMM(**FIXED), partitions, labels[1:])


@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_predictions_equal_the_local_ones(partitions, bags, labels, method):
    model = smm.SMM(probability=True, random_state=0).fit(bags, labels)
    remote = smm.distributed.predict(model, partitions, method=method)
    assert_array_equal(remote, getattr(model, method)(bags))
    assert model.n_jobs is None


def test_searches_pipelines_and_flexible_svms_predict(client, rng):
    X = rng.normal(size=(60, 2))
    y = X[:, 0] > 0
    noisy = smm.gaussians(X, std=rng.random(60))
    for model, data in [
        (smm.SearchCV(smm.SMM(), {"C": [1, 10]}, cv=2), noisy),
        (make_pipeline(smm.Shrinkage(), smm.SMM()), noisy),
        (smm.FlexSVM(), X),
    ]:
        model.fit(data, y)
        remote = smm.distributed.predict(model, data, method="decision_function", client=client)
        assert_allclose(remote, model.decision_function(data), atol=1e-12)


def test_predict_refuses_unfitted_and_transfer_models(client, rng):
    X = rng.normal(size=(40, 2))
    with pytest.raises(NotFittedError):
        smm.distributed.predict(smm.SMM(), X, client=client)
    model = smm.TransferSVC(level2_gamma=1.0).fit(X, X[:, 0] > 0, np.arange(40) % 2)
    with pytest.raises(ValueError, match="each group whole"):
        smm.distributed.predict(model, X, client=client)


@pytest.mark.parametrize("method", ["nystroem", "fourier"])
def test_embeddings_equal_the_local_ones(partitions, bags, method):
    embedding = smm.MeanEmbedding(32, method=method, random_state=0).fit(partitions[::3])
    remote = smm.distributed.embed(embedding, partitions)
    assert_allclose(remote, embedding.transform(bags), atol=1e-12)


def test_bad_input_is_reported_and_leaves_the_cluster_usable(client, partitions, bags):
    def load(i):
        return [np.ones((2, 3)), np.full((2, 3), np.nan if i == 2 else 0.0)]

    with pytest.raises(ValueError, match=r"partition 2: .*\b1\b"):
        smm.distributed.Partitions(load, range(3), client=client)
    with pytest.raises(ValueError, match="sources is empty"):
        smm.distributed.Partitions(load, [], client=client)
    with pytest.raises(ValueError, match="features"):
        smm.distributed.gram(partitions, np.ones((4, 5)))
    with pytest.raises(ValueError, match="kernel_tol"):
        smm.distributed.gram(partitions, kernel_tol=-1)
    with pytest.raises(ValueError, match="no Dask client"):
        smm.distributed.gram(bags)
    assert_allclose(smm.distributed.gram(partitions), smm.gram(bags), atol=1e-13)


class HoldOneBlock(distributed.WorkerPlugin):
    """Stops the first worker that starts its third Gram block, after noting its process id."""

    def __init__(self, marker):
        self.marker = marker
        self.blocks = 0

    def transition(self, key, start, finish, **kwargs):
        if finish != "executing" or not str(key).startswith("gram"):
            return
        self.blocks += 1
        if self.blocks == 3:
            try:
                self.marker.symlink_to(str(os.getpid()))  # atomic, so only one worker stops
            except FileExistsError:
                return
            time.sleep(60)


@pytest.mark.parametrize("loaded_by_workers", [True, False])
def test_a_worker_killed_midway_changes_nothing(bags, tmp_path, loaded_by_workers):
    marker = tmp_path / "held"
    with (
        ThreadPoolExecutor(1) as background,
        local_cluster() as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        workers = client.run(os.getpid).values()
        client.register_plugin(HoldOneBlock(marker))
        X = bags
        if loaded_by_workers:
            X = smm.distributed.Partitions(make_part, range(4), client=client)
        running = background.submit(smm.distributed.gram, X, client=client, level2="rbf")
        deadline = time.monotonic() + 60
        while not marker.is_symlink() and time.monotonic() < deadline:
            time.sleep(0.02)
        victim = int(os.readlink(marker))
        assert victim in workers
        assert not running.done()
        os.kill(victim, signal.SIGKILL)
        assert_allclose(running.result(timeout=120), smm.gram(bags, level2="rbf"), atol=1e-13)


def test_without_dask_the_error_names_the_extra():
    code = "import sys; sys.modules['distributed'] = None; import supportmeasure.distributed"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "supportmeasure[dask]" in run.stderr
