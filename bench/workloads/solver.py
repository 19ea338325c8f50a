"""The solver alone, on a finished Gram matrix."""

from collections.abc import Callable, Iterator
from typing import Any

from sklearn.metrics.pairwise import rbf_kernel

import supportmeasure as smm
from bench import inputs
from bench.agreement import disagreement, gram_expansion, kkt_gap
from bench.peers import SKLEARN
from bench.peers.svm import point_machine
from bench.row import TWICE, Row, Target
from bench.workloads import Workload


def fit_to_equal_gap(
    row: Row, fit: Callable[[float], Any], rival: Any, gap: Callable[[Any], float]
) -> Any:
    """Time ``fit(tol)`` with the KKT gap that the fastest peer truly reached as ``tol``."""
    theirs = gap(rival)
    tol = max(theirs, 1e-4)  # a tiny problem can be solved exactly by chance
    model = row.ours(fit, tol)
    # Kernel values kept in single precision leave the true gap a little above what a solver sees.
    row.check("KKT gap", gap(model), 1.5 * tol)
    row.notes.append(f"peer's KKT gap {theirs:.1e}")
    return model


def precomputed(n: int, C: float, target: Target = TWICE) -> Iterator[Row]:
    """Fit two overlapping classes."""
    X, y = inputs.points(n, 10)
    K = rbf_kernel(X, X.copy())
    row = Row(f"fit on a {n:,} x {n:,} Gram, C = {C:g}", target)
    rival = row.peer(SKLEARN, point_machine(SKLEARN, "SVC", kernel="precomputed", C=C).fit, K, y)
    model = fit_to_equal_gap(
        row,
        lambda tol: smm.SMM(kernel="precomputed", C=C, tol=tol).fit(K, y),
        rival,
        lambda fitted: kkt_gap(fitted, y, gram_expansion(K), C, None),
    )
    row.check("predictions", disagreement(model.predict(K[:1000]), rival.predict(K[:1000])), 0.01)
    yield row


WORKLOADS = [
    *(Workload(f"solver.C{C}", precomputed, 5000, C=C, target=Target(6)) for C in (1, 100, 10_000)),
    Workload("solver.tiny", precomputed, 200, C=10),
    Workload("solver.large", precomputed, 16_000, C=1, target=Target(6)),
]
