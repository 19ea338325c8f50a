"""Plain points, where a support measure machine is an SVM."""

import importlib
from collections.abc import Callable, Iterator

import numpy as np

import supportmeasure as smm
from bench import inputs
from bench.agreement import disagreement, kkt_gap
from bench.peers import INTELEX, MODULES, SKLEARN, installed
from bench.row import Row


def svm(n: int, data: Callable[[int], inputs.Table]) -> Iterator[Row]:
    """Fit to the KKT gap that the peer truly reached, and predict a quarter as many points."""
    X, y = data(n + n // 4)
    X, y, new = X[:n], y[:n], X[n:]
    regression = y.dtype.kind == "f"
    machine, ours = ("SVR", smm.SMMRegressor) if regression else ("SVC", smm.SMM)
    params = {"kernel": "rbf", "C": 1, "gamma": 1 / X.shape[1], "cache_size": 1024}
    params |= {"epsilon": 0.1} if regression else {}
    fit = Row(f"fit an {machine} on {n:,} plain points, d = {X.shape[1]}")
    predict = Row(f"predict {len(new):,} such points")

    peer = installed(INTELEX, SKLEARN)[0]
    dtype = np.float32 if peer == INTELEX else np.float64  # each one's fastest
    rival = getattr(importlib.import_module(MODULES[peer]), machine)(**params)
    fit.peer(peer, rival.fit, X.astype(dtype), y)
    tol = max(kkt_gap(rival, X, y), 1e-4)  # a tiny problem can be solved exactly by chance
    model = fit.ours(ours(standardize=False, tol=tol, **params).fit, X, y)
    # Kernel values kept in single precision leave the true gap a little above what a solver sees.
    fit.check("KKT gap", kkt_gap(model, X, y), 1.5 * tol)
    theirs = predict.peer(peer, rival.predict, new.astype(dtype))
    predict.check("error", disagreement(predict.ours(model.predict, new), theirs), 0.02)
    yield from (fit, predict)
