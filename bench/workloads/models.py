"""Whole models on measures, from arrays to predictions, beside a Gram matrix and scikit-learn."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import supportmeasure as smm
from bench import inputs
from bench.agreement import disagreement, entry_error
from bench.peers import MIXED, NUMBA, NUMPY, SKLEARN
from bench.peers.blocked import BlockedKernel, level2_rbf
from bench.peers.svm import GramPipeline, point_machine
from bench.row import TWICE, Row, Target
from bench.workloads import Workload
from bench.workloads.bags import describe
from bench.workloads.points import OUR_MACHINES

_precomputed = partial(point_machine, SKLEARN, kernel="precomputed")


def pipeline_like(model: Any, library: str, machine: str = "SVC") -> GramPipeline:
    """Return the peer with the parameters that a fitted model derived."""
    params = {"nu": model.nu} if machine == "OneClassSVM" else {"C": model.C_}
    if machine == "SVR":
        params["epsilon"] = model.epsilon
    return GramPipeline(library, _precomputed(machine, **params), model.gamma_)


def on_bags(
    n: int,
    data: Callable[[int], inputs.Bags],
    machine: str = "SVC",
    target: Target = TWICE,
    **params: Any,
) -> Iterator[Row]:
    """Fit with default arguments on ``n`` bags, then predict a quarter as many."""
    arrays, y = data(n + n // 4)
    arrays, y, new = arrays[:n], y[:n].astype(float if machine == "SVR" else int), arrays[n:]
    classes = f", {len(set(y))} classes" if machine == "SVC" else ""
    fit = Row(f"{machine} on {describe(arrays)}{classes}", target, "fit")
    predict = Row(f"{len(new):,} new bags", part="predict")
    model = fit.ours(OUR_MACHINES[machine](**params).fit, arrays, y)
    fit.path = predict.path = model.kernel_method_
    predictions = predict.ours(model.predict, new)
    for library in fit.installed(NUMPY, MIXED):
        rival = fit.peer(library, pipeline_like(model, library, machine).fit, arrays, y)
        # Our scales ignore wild values and the peer's do not, which moves some labels on real data.
        error = disagreement(predictions, predict.peer(library, rival.predict, new))
        for row in (fit, predict):
            row.check("predictions", error, 0.03)
    yield from (fit, predict)


def serving(n: int) -> Iterator[Row]:
    """Load a saved model, and predict one bag with it."""
    arrays, y = inputs.bags(n, 10, 5)
    model = smm.SMM().fit(arrays, y)
    load = Row(f"a model of {describe(arrays)}", part="load")
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "model.smm"), Path(folder, "model.pickle")
        model.save(ours)
        theirs.write_bytes(pickle.dumps(pipeline_like(model, NUMPY).fit(arrays, y)))
        model = load.ours(smm.load, ours)
        rival = load.peer("pickle", lambda: pickle.loads(theirs.read_bytes()))
    one = Row("one bag", Target(3), "predict-one")
    one.ours(model.predict, arrays[:1])
    one.peer(NUMPY, rival.predict, arrays[:1])
    for row in (load, one):
        row.check("predictions", disagreement(model.predict(arrays), rival.predict(arrays)), 0.02)
        yield row


def flexible(n: int, d: int) -> Iterator[Row]:
    """Fit ``FlexSVM`` on points with given widths."""
    (X, y), variances = inputs.points(n, d), inputs.variances((n, d))
    row = Row(f"FlexSVM on {n:,} points, d = {d}")
    model = smm.FlexSVM(C=1, gamma=1 / d, standardize=False, normalize=False)
    decisions = row.ours(model.fit, X, y, var=variances).decision_function(X, var=variances)
    for peer in row.installed(NUMBA):
        from bench.peers.loops import gaussian_gram

        gram = partial(gaussian_gram, X[:, None], variances[:, None], 1 / d)
        K = gram()
        rival = row.peer(peer, lambda gram=gram: _precomputed("SVC", C=1).fit(gram(), y))
        row.check("decisions", entry_error(decisions, rival.decision_function(K)), 0.01)
    yield row


def ranking(n: int) -> Iterator[Row]:
    """Learn a utility from 4 n preferences; the peer's ``SVC`` sees every other one reversed."""
    arrays, _ = inputs.bags(n, 20, 5)
    utility = np.array([bag[:, 0].mean() for bag in arrays])
    pairs = np.random.default_rng(0).permuted(np.tile(np.arange(n), (8, 1)), axis=1).reshape(-1, 2)
    pairs = np.take_along_axis(pairs, np.argsort(-utility[pairs]), axis=1)
    signs = np.resize([1, -1], len(pairs))
    first, second = np.where(signs > 0, pairs.T, pairs.T[::-1])

    def on_differences() -> np.ndarray:
        K = BlockedKernel(NUMPY, np.float32, 0.2)(arrays)
        rows = K[first] - K[second]
        svc = _precomputed("SVC", C=10).fit(rows.take(first, 1) - rows.take(second, 1), signs)
        return svc.dual_coef_[0] @ rows[svc.support_]

    row = Row(f"SMMRanker on {len(pairs):,} pairs of {describe(arrays)}")
    ranker = smm.SMMRanker(C=10, gamma=0.2, level2="linear", standardize=False)
    ours = row.ours(ranker.fit, arrays, pairs).decision_function(arrays)
    row.check("1 - correlation", 1 - np.corrcoef(ours, row.peer(NUMPY, on_differences))[0, 1], 0.01)
    yield row


def transfer(n: int, n_groups: int) -> Iterator[Row]:
    """Fit ``TransferSVC``, whose kernel is a product over groups and points."""
    X, y = inputs.points(n, 5)
    groups = np.arange(n) % n_groups
    X += np.random.default_rng(1).normal(scale=0.5, size=(n_groups, 5))[groups]

    def product_kernel() -> np.ndarray:
        G = BlockedKernel(NUMPY, np.float32, 0.2)([X[groups == g] for g in range(n_groups)])
        K = rbf_kernel(X, gamma=0.2)
        K *= level2_rbf(G, G.diagonal(), G.diagonal(), 1.0).take(groups, 1)[groups]
        return K

    row = Row(f"TransferSVC on {n:,} points in {n_groups} groups, d = 5")
    model = smm.TransferSVC(C=1, gamma=0.2, level2_gamma=1.0, standardize=False)
    ours = row.ours(model.fit, X, y, groups).predict(X, groups)
    rival = row.peer(NUMPY, lambda: _precomputed("SVC", C=1).fit(product_kernel(), y))
    row.check("predictions", disagreement(ours, rival.predict(product_kernel())), 0.02)
    yield row


_SMALL, _USUAL = partial(inputs.bags, size=10, d=5), partial(inputs.bags, size=30, d=8)
WORKLOADS = [
    Workload("models.tiny", on_bags, 100, data=_SMALL, target=Target(3, (NUMPY,))),
    Workload("models.usual", on_bags, 1000, data=_USUAL),
    Workload("models.large", on_bags, 8000, data=_SMALL),
    Workload("models.corel", on_bags, 1600, data=partial(inputs.real_bags, name="corel20")),
    Workload("models.regressor", on_bags, 600, data=_USUAL, machine="SVR", epsilon=0.05),
    Workload("models.one-class", on_bags, 600, data=_USUAL, machine="OneClassSVM"),
    Workload("models.serving", serving, 100),
    Workload("models.flex", flexible, 4000, d=5),
    Workload("models.ranker", ranking, 600),
    Workload("models.transfer", transfer, 4000, n_groups=20),
]
