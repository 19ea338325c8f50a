"""Every machine on plain points, where a support measure machine is an SVM."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV

import supportmeasure as smm
from bench import inputs
from bench.agreement import disagreement, kkt_gap, rbf_expansion
from bench.peers import INTELEX, LIBSVM, SKLEARN
from bench.peers.svm import point_machine
from bench.row import TWICE, Row, Target
from bench.workloads import Workload
from bench.workloads.solver import fit_to_equal_gap

OUR_MACHINES = {
    "SVC": smm.SMM,
    "NuSVC": smm.SMM,
    "SVR": smm.SMMRegressor,
    "NuSVR": smm.SMMRegressor,
    "OneClassSVM": partial(smm.OneClassSMM, calibrate=False),
}


def _for(peer: str, X: np.ndarray) -> np.ndarray:
    return X.astype(np.float32) if peer == INTELEX else X  # single precision is its fastest


def fit_and_predict(
    n: int,
    data: Callable[[int], inputs.Table],
    machine: str = "SVC",
    peers: tuple[str, ...] = (INTELEX, SKLEARN),
    targets: tuple[Target, Target] = (TWICE, TWICE),
    **params: Any,
) -> Iterator[Row]:
    """Fit on ``n`` points, and predict a quarter as many new ones."""
    X, y = data(n + n // 4)
    X, y, new = X[:n], y[:n], X[n:]
    settings = ", ".join(f"{key} = {value:g}" for key, value in params.items())
    fit = Row(f"{machine} on {n:,} points, d = {X.shape[1]}, {settings}", targets[0], "fit")
    predict = Row(f"{len(new):,} new points", targets[1], "predict")
    params["gamma"] = 1 / X.shape[1]
    rivals = {
        peer: fit.peer(peer, point_machine(peer, machine, **params).fit, _for(peer, X), y)
        for peer in fit.installed(*peers)
    }

    def train(tol: float) -> Any:
        return OUR_MACHINES[machine](standardize=False, tol=tol, **params).fit(X, y)

    if rivals and "nu" not in params:
        expand = rbf_expansion(X, params["gamma"])
        gap = partial(kkt_gap, y=y, expand=expand, C=params["C"], epsilon=params.get("epsilon"))
        model = fit_to_equal_gap(fit, train, rivals[fit.fastest()], gap)
    else:
        model = fit.ours(train, 1e-3)
        fit.notes.append("tol = 1e-3 for all")
    fit.path = predict.path = model.kernel_method_
    predictions = predict.ours(model.predict, new)
    for peer in predict.installed(*peers):
        theirs = predict.peer(peer, rivals[peer].predict, _for(peer, new))
        for row in (fit, predict):
            row.check("predictions", disagreement(predictions, theirs), 0.02)
    yield from (fit, predict)


def probabilities(n: int, d: int) -> Iterator[Row]:
    """Fit with a sigmoid calibrated on five held-out folds."""
    X, y = inputs.points(n, d)
    row = Row(f"calibrated SVC on {n:,} points, d = {d}")
    ours = smm.SMM(C=1, gamma=1 / d, standardize=False, probability=True, random_state=0)
    expected = row.ours(ours.fit, X, y).predict_proba(X)
    for peer in row.installed(INTELEX, SKLEARN):
        machine = point_machine(peer, "SVC", C=1, gamma=1 / d)
        rival = row.peer(
            peer, CalibratedClassifierCV(machine, ensemble=False).fit, _for(peer, X), y
        )
        # The folds differ, so the sigmoids agree only as two estimates do.
        error = np.abs(expected - rival.predict_proba(_for(peer, X))).mean()
        row.check("mean probability", error, 2 / n**0.5)
    yield row


_D20, _D256 = partial(inputs.points, d=20), partial(inputs.points, d=256)
_ALL = (INTELEX, SKLEARN, LIBSVM)
_TARGETS = (Target(4, (INTELEX,)), Target(3, (INTELEX,)))
# At these sizes the other peers take several times as long as intelex, and minutes in all.
_LARGE = {"peers": (INTELEX,), "targets": _TARGETS}
_QUASARS = {"data": inputs.quasar_colours, "C": 1}
WORKLOADS = [
    Workload("points.tiny", fit_and_predict, 200, data=_D20, peers=_ALL, C=1),
    Workload("points.usual", fit_and_predict, 2000, data=_D20, peers=_ALL, C=1),
    Workload("points.C1", fit_and_predict, 20_000, data=_D20, C=1, **_LARGE),
    Workload("points.C100", fit_and_predict, 20_000, data=_D20, C=100, **_LARGE),
    Workload("points.d256", fit_and_predict, 10_000, data=_D256, C=1, **_LARGE),
    Workload("points.usps", fit_and_predict, 7291, data=inputs.usps, C=10, targets=_TARGETS),
    Workload("points.svr", fit_and_predict, 20_000, machine="SVR", epsilon=0.1, **_QUASARS,
             **_LARGE),
    Workload("points.nu-svc", fit_and_predict, 4000, data=_D20, machine="NuSVC", nu=0.5),
    Workload("points.nu-svr", fit_and_predict, 4000, machine="NuSVR", nu=0.5, **_QUASARS),
    Workload("points.one-class", fit_and_predict, 6000, data=_D20, machine="OneClassSVM",
             peers=(SKLEARN,), nu=0.1),
    Workload("points.probability", probabilities, 3000, d=20),
]  # fmt: skip
