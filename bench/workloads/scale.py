"""Large bags and many measures, with peak memory. Each also runs on a tenth of the measures."""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

import supportmeasure as smm
from bench import inputs
from bench.agreement import entry_error
from bench.machine import threads
from bench.peers import MIXED, NUMPY, PYTORCH
from bench.peers.blocked import BlockedKernel
from bench.peers.svm import CACHE_MIB
from bench.row import LEVEL, Row, Target
from bench.workloads import Workload
from bench.workloads.bags import describe
from supportmeasure._kernels import gram_with_method

SUBSET = 12  # bags on which the peers are timed and the true error is found


def large_bags(
    n: int,
    data: Callable[[int], inputs.Bags],
    tolerances: tuple[float, ...] = (1e-5,),
    target: Target | None = None,
) -> Iterator[Row]:
    """Compute the Gram within each tolerance, by whichever path the library takes."""
    arrays, _ = data(n)
    gamma = 1 / arrays[0].shape[1]
    chosen = np.linspace(0, len(arrays) - 1, min(SUBSET, len(arrays))).astype(int)
    subset = [arrays[i] for i in chosen]
    exact = BlockedKernel(NUMPY, np.float64, gamma)(subset)
    sample = Row("", notes=[f"peers' times scaled from {len(subset)} bags"])
    for library in sample.installed(PYTORCH, NUMPY, MIXED):
        sample.peer(library, BlockedKernel(library, np.float32, gamma), subset)
    peers = {name: time * (len(arrays) / len(subset)) ** 2 for name, time in sample.peers.items()}
    for tol in tolerances:
        row = Row(describe(arrays), target, f"tol{tol:.0e}", inf, peers=peers, notes=sample.notes)
        K, row.path = row.ours(gram_with_method, arrays, kernel_tol=tol)
        error = np.abs(K[np.ix_(chosen, chosen)] - exact).max() / K.diagonal().mean()
        row.check("true error", error, tol)
        yield row


def train_large_bags(n: int, target: Target | None = None) -> Iterator[Row]:
    """Train with default arguments, beside the time of a Gram of 100,000 times fewer pairs."""
    arrays, y = inputs.bags(n, 10_000, 3)
    input_mib = sum(array.nbytes for array in arrays) / 2**20
    # The input counts towards the limit of three times its size.
    row = Row(f"SMM() on {describe(arrays)}", target, memory_limit=2 * input_mib if target else inf)
    model = row.ours(smm.SMM().fit, arrays, y)
    row.path = model.kernel_method_
    new, labels = inputs.bags(20, 10_000, 3, seed=1)
    row.check("test error", 1 - model.score(new, labels), 0.2)
    if target:
        row.notes.append("the peer is 100 single-precision Grams of 300 bags of 100, scaled from 1")
        for library in row.installed(PYTORCH):
            row.peer(
                library, BlockedKernel(library, np.float32, 1 / 3), inputs.bags(300, 100, 3)[0]
            )
            row.peers[library] *= 100
    yield row


def many_gaussians(n: int) -> Iterator[Row]:
    """Train on more Gaussians than a Gram matrix could hold."""
    X, y = inputs.points(n + 2000, 5, noise=0.1)
    measures = smm.gaussians(X, var=inputs.variances(X.shape))
    row = Row(f"SMM() on {n:,} diagonal Gaussians, d = 5", None, memory_limit=CACHE_MIB + 300)
    model = row.ours(smm.SMM().fit, measures[:n], y[:n])
    row.check("test error", 1 - model.score(measures[n:], y[n:]), 0.05 + 2 / n**0.5)
    yield _with_model(row, model)


def quasars(n: int) -> Iterator[Row]:
    """Regress the redshift on five magnitudes with their error bars."""
    magnitudes, errors, redshift = inputs.quasars(n)
    measures = smm.gaussians(magnitudes, std=errors)
    row = Row(f"SMMRegressor() on {n:,} quasars", None, memory_limit=CACHE_MIB + 300)
    model = row.ours(smm.SMMRegressor().fit, measures, redshift)
    row.check("training 1 - R2", 1 - r2_score(redshift[:2000], model.predict(measures[:2000])), 0.9)
    yield _with_model(row, model)


def squashed(n: int) -> Iterator[Row]:
    """Squash many points to a few Gaussians, and train on those."""
    (X, y), (new, labels) = inputs.points(n, 5, noise=0.1), inputs.points(2000, 5, 0.1, seed=1)

    def train() -> smm.SMM:
        measures, classes, weights = smm.squash(X, y, min(200, n // 2))
        return smm.SMM(level2="linear").fit(measures, classes, sample_weight=weights)

    row = Row(f"squash {n:,} points, d = 5, to 200 Gaussians and train", None, memory_limit=inf)
    row.check("test error", 1 - row.ours(train).score(new, labels), 0.1 + 2 / n**0.5)
    yield row


def futile_low_rank(n: int) -> Iterator[Row]:
    """Measure what trying the low-rank path costs where it cannot win."""
    arrays, _ = inputs.real_bags(n, "musk2")
    gram = partial(gram_with_method, smm.bags(arrays), kernel_tol=1e-5)
    row = Row(f"Musk2, {describe(arrays)}", LEVEL)
    K, row.path = row.ours(gram)
    row.check("entries", entry_error(K, row.peer("tiles only", gram, low_rank=False)[0]), 2e-5)
    yield row


def on_dask(n: int) -> Iterator[Row]:
    """Compute a Gram on a running local cluster with one single-threaded process a core."""
    arrays, _ = inputs.bags(n, 100, 16)
    row = Row(describe(arrays), None)
    for _ in row.installed("Dask"):
        from distributed import Client

        workers = {"n_workers": threads(), "threads_per_worker": 1}
        with Client(host="127.0.0.1", dashboard_address=None, **workers) as client:
            client.run(smm.build_info)  # the workers import the package
            K = row.ours(smm.distributed.gram, arrays, client=client)
        row.check("entries", entry_error(K, row.peer("one process", smm.gram, arrays)), 1e-12)
    yield row


def _with_model(row: Row, model: Any) -> Row:
    row.path = model.kernel_method_
    row.notes.append(f"{len(model.support_):,} support measures")
    return row


def _with_tenth(name: str, run: Any, n: int, **params: Any) -> list[Workload]:
    untargeted = {key: value for key, value in params.items() if key != "target"}
    return [
        Workload(f"scale.{name}.tenth", run, n // 10, **untargeted),
        Workload(f"scale.{name}.full", run, n, **params),
    ]


_NORMAL = partial(inputs.bags, size=2000, d=3)
_TOLERANCES = (1e-5, 1e-4, 1e-3, 1e-2)
WORKLOADS = [
    *_with_tenth("gram", large_bags, 300, data=_NORMAL, target=Target(100, (PYTORCH,))),
    *(
        Workload(f"scale.cells.d{d}", large_bags, 100, data=partial(inputs.cells, d=d),
                 tolerances=_TOLERANCES)
        for d in (4, 6)
    ),
    *_with_tenth("train", train_large_bags, 1000, target=Target(1)),
    *_with_tenth("gaussians", many_gaussians, 200_000),
    *_with_tenth("quasars", quasars, 77_429),
    *_with_tenth("squash", squashed, 5_000_000),
    Workload("scale.futile-low-rank", futile_low_rank, 102),
    Workload("scale.dask", on_dask, 400),
]  # fmt: skip
