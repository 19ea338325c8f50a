"""Memory stays bounded, and what cannot fit is refused at once."""

import re
from pathlib import Path

import numpy as np
import pytest

import supportmeasure as smm
from isolation import isolated, linux_only, memory_mib
from makers import blobs, spread_bags

pytestmark = linux_only


def peak_growth(job):
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    before = memory_mib("VmRSS")
    job()
    return memory_mib("VmHWM") - before


def measure_peaks():
    rng = np.random.default_rng(0)
    bags, pair = smm.bags(rng.normal(size=(1000, 100, 3))), rng.normal(size=(2, 20_000, 3))
    X, y = blobs(rng, n=30_000, d=5, gap=4)
    X, model = smm.gaussians(X, std=rng.uniform(0, 0.5, size=X.shape)), smm.SMM(cache_size=30)
    classes = smm.SMM().fit(X[:300], np.arange(300) % 100)
    return {
        "many classes": peak_growth(lambda: classes.predict(X[:8000])),
        "many bags": peak_growth(lambda: smm.gram(bags)),
        "large bags": peak_growth(lambda: smm.gram(pair)),
        "fit": peak_growth(lambda: model.fit(X, y)) - model.cache_size,
        "prediction": peak_growth(lambda: model.predict(X)),
    }


@pytest.mark.slow
def test_no_job_holds_a_matrix_of_all_pairs():
    peaks = isolated(measure_peaks)
    assert max(peaks.values()) < 100, peaks


def peak_with_a_thousand_classes():
    bags = np.random.default_rng(0).normal(size=(3000, 3, 2))
    return peak_growth(lambda: smm.SMM().fit(bags, np.arange(3000) % 1000).predict(bags[:5]))


@pytest.mark.slow
def test_a_thousand_classes_stay_within_bounds():
    assert isolated(peak_with_a_thousand_classes) < 300


def measure_leak():
    X, y = spread_bags(np.random.default_rng(0), n=12, size=10)
    X, resident = smm.bags(X), []
    for repeats in 200, 2000:
        for _ in range(repeats):
            smm.SMM().fit(X, y).predict(X)
        resident.append(memory_mib("VmRSS"))
    return resident[1] - resident[0]


@pytest.mark.slow
def test_many_small_fits_leave_memory_flat():
    assert isolated(measure_leak) < 2


def refusals_under_a_cap():
    import resource

    rng = np.random.default_rng(0)
    X, (small, y) = rng.normal(size=(100_000, 2)), blobs(rng, n=20_000, gap=6)
    smm.gram(X[:2000])  # starts the threads, whose stacks count against the cap
    cap = int(memory_mib("VmSize") + 1024) << 20
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    messages = {}
    for name, job in {
        "gram": lambda: smm.gram(X),
        "gram just over the cap": lambda: smm.gram(X[:16_000]),
        "mmd": lambda: smm.mmd(X),
        "kernel rows": lambda: smm.MeasureKernel().fit(X).transform(X),
        "embedding": lambda: smm.MeanEmbedding(50_000, method="fourier").fit_transform(X),
        "covariances": lambda: smm.concatenate(
            [smm.points(np.zeros((5000, 300))), smm.gaussians(np.eye(300)[:1], cov=np.eye(300) + 1)]
        ),
    }.items():
        with pytest.raises(MemoryError) as caught:
            job()
        messages[name] = str(caught.value)
    return messages, smm.SMM(cache_size=100).fit(small, y).score(small, y)


@pytest.mark.slow
def test_what_cannot_fit_is_refused_with_its_size():
    messages, later_score = isolated(refusals_under_a_cap)
    for name, message in messages.items():
        assert re.search(r"\d ?[GT]i?B", message), (name, message)
    assert re.search(r"block|cache_size|MeanEmbedding|distributed", messages["gram"])
    assert later_score > 0.99


@pytest.mark.parametrize("n_components", [2**40, 2**62, 2**70])
def test_sizes_do_not_wrap_around(n_components):
    with pytest.raises((MemoryError, ValueError, OverflowError)):
        smm.MeanEmbedding(n_components, method="fourier").fit_transform(np.eye(4))
