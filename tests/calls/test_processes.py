"""Ctrl-C, fork, worker processes, Python threads and thread limits."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

import supportmeasure as smm
from isolation import isolated, linux_only, run_python
from makers import blobs, spread_bags

THREADS = 2


def long_jobs(model):
    """Calls that would each run for minutes."""
    rng = np.random.default_rng(0)
    huge = smm.bags(rng.normal(size=(2, 400_000, 8)))
    noise, coins = rng.normal(size=(1500, 2)), rng.integers(2, size=1500)
    wide = smm.gaussians(
        rng.normal(size=(1500, 60)), cov=rng.uniform(1, 2, size=(1500, 1, 1)) * (np.eye(60) + 1)
    )
    many = rng.normal(size=(200_000, 12)), rng.integers(2, size=200_000)
    hard = {"C": 1e12, "gamma": 1.0, "tol": 1e-12, "max_iter": 10**12, "n_jobs": THREADS}
    return {
        "one pair of bags": lambda: smm.gram(huge[0], huge[1], n_jobs=THREADS),
        "low rank": lambda: smm.gram(huge, kernel_tol=1e-6, n_jobs=THREADS),
        "full covariances": lambda: smm.gram(wide, wide, n_jobs=THREADS),
        "solver": lambda: smm.SMM(**hard).fit(noise, coins),
        "class pairs": lambda: smm.SMM(**hard).fit(noise, np.arange(1500) % 3),
        "cached solver": lambda: smm.SMM(cache_size=50, n_jobs=THREADS).fit(*many),
        "search": lambda: smm.SearchCV(smm.SMM(**hard), {"C": [1e11, 1e12]}).fit(noise, coins),
        "prediction": lambda: model.predict(huge),
        "refit": lambda: model.fit(huge, [0, 1]),
    }


def interrupt_long_jobs():
    """For each job: processor seconds a thread from the signal on, and whether a model survived."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X, y = spread_bags(np.random.default_rng(0), d=8)
    model = smm.SMM(kernel="rbf", n_jobs=THREADS).fit(X, y)
    expected, outcomes, sent = model.decision_function(X), {}, []

    def press_ctrl_c():
        sent.append(time.process_time())
        os.kill(os.getpid(), signal.SIGINT)

    for name, job in long_jobs(model).items():
        timer = threading.Timer(0.4, press_ctrl_c)
        timer.start()
        try:
            job()
            timer.cancel()
        except KeyboardInterrupt:
            delay = (time.process_time() - sent[-1]) / THREADS
            outcomes[name] = delay, np.array_equal(model.decision_function(X), expected)
        else:
            outcomes[name] = float("inf"), False
    return outcomes


@linux_only
@pytest.mark.slow
def test_ctrl_c_stops_every_job_and_spares_the_earlier_fit():
    """The signal comes from a Python thread, so this also shows that the GIL is released."""
    outcomes = isolated(interrupt_long_jobs, timeout=60)
    assert len(outcomes) == 9
    assert not {name: (delay, ok) for name, (delay, ok) in outcomes.items() if delay > 1 or not ok}


def threaded_fit(_=None):
    X, y = spread_bags(np.random.default_rng(0), n=100, size=40, d=8)
    return smm.SMM(n_jobs=THREADS).fit(X, y).decision_function(X)


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fit_after_fork():
    expected = threaded_fit()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        results = pool.map_async(threaded_fit, range(2)).get(timeout=60)
    assert_array_equal([*results, threaded_fit()], [expected] * 3)


@pytest.mark.slow
def test_joblib_workers(rng):
    X, y = spread_bags(rng, size=5)
    scores = [
        cross_val_score(smm.SMM(), smm.bags(X), y, scoring="roc_auc", n_jobs=n) for n in (1, 2)
    ]
    assert_array_equal(*scores)


def test_many_threads_share_a_model(rng):
    X, y = spread_bags(rng, n=90, classes=3)
    model = smm.SMM(probability=True).fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda i: model.predict_proba(X[i : i + 10]), list(range(80)) * 3))
        fits = list(pool.map(threaded_fit, range(4)))
    expected = model.predict_proba(X)
    assert_array_equal(rows, [expected[i : i + 10] for i in range(80)] * 3)
    assert_array_equal(fits, [threaded_fit()] * 4)


def test_default_threads_follow_threadpoolctl(rng):
    before = smm.build_info()["threads"]
    with threadpool_limits(1):
        assert smm.build_info()["threads"] == 1
    smm.SMM(n_jobs=before + 3).fit(*blobs(rng))
    assert smm.build_info()["threads"] == before


@linux_only
def test_default_threads_follow_affinity():
    code = (
        "import os, supportmeasure as smm;"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "print(smm.build_info()['threads'])"
    )
    assert run_python("-c", code).strip() == "1"
