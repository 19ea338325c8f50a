"""Model selection beside one blocked Gram for each gamma, then ``GridSearchCV``."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import supportmeasure as smm
from bench import inputs
from bench.peers import MIXED, NUMPY, PYTORCH
from bench.peers.blocked import BlockedKernel, level2_rbf
from bench.row import TWICE, Row, Target
from bench.workloads import Workload
from bench.workloads.bags import describe

GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.03, 0.125, 0.5], "level2_gamma": [1.0, 4.0, 16.0]}


def _search_precomputed(library: str, arrays: list[np.ndarray], y: np.ndarray) -> np.ndarray:
    """Return the mean scores, in the order that ``GridSearchCV`` gives to ``GRID``."""
    search = GridSearchCV(SVC(kernel="precomputed"), {"C": GRID["C"]}, refit=False)
    scores = []
    for gamma in GRID["gamma"]:
        K = BlockedKernel(library, np.float32, gamma)(arrays)
        for level2_gamma in GRID["level2_gamma"]:
            search.fit(level2_rbf(K, K.diagonal(), K.diagonal(), level2_gamma), y)
            scores.append(search.cv_results_["mean_test_score"])
    return np.transpose(scores).ravel()


def grid_search(n: int, size: int, peers: tuple[str, ...], target: Target = TWICE) -> Iterator[Row]:
    """Search 36 candidates on five folds. Only our time includes a refit."""
    arrays, y = inputs.bags(n, size, 8)
    row = Row(f"3 x 3 x 4 candidates x 5 folds on {describe(arrays)}", target)
    search = smm.SearchCV(smm.SMM(level2="rbf", standardize=False), GRID, cv=5)
    scores = row.ours(search.fit, arrays, y).cv_results_["mean_test_score"]
    row.path = search.best_estimator_.kernel_method_
    for library in row.installed(*peers):
        theirs = row.peer(library, _search_precomputed, library, arrays, y)
        row.check("scores", np.abs(scores - theirs).max(), max(0.01, 2 / n))
    yield row


WORKLOADS = [
    Workload("search.tiny", grid_search, 60, size=10, peers=(NUMPY,)),
    Workload(
        "search.usual",
        grid_search,
        500,
        size=40,
        peers=(PYTORCH, MIXED),
        target=Target(5, (PYTORCH,)),
    ),
]
