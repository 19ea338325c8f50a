"""The default classifier on real sets of bags and on planted causes, one row a set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

import supportmeasure as smm
from bench.datasets import cut, load_bags, read_arrays
from bench.page import Rows
from bench.peers.summaries import cluster_forest, summary_trees

from .bags import CLASSIC
from .baselines import RBF
from .planted import TASKS, Task
from .report import Table

_TABLES = [*CLASSIC, "mutagenesis_atoms", "mutagenesis_bonds", "corel20"]
REAL = [
    *_TABLES, "winter_wren", "newsgroups1", "hiv_flow", "covid_cd8", "crohn_flow", "ball_relapse",
    "kidney", "bisque_resnet", "enzymes_nodes", "fsdd_mfcc", "myo_emg",
]  # fmt: skip
METHODS = {
    "SMM()": smm.SMM,
    RBF: lambda: smm.SMM(kernel="rbf"),
    "trees": summary_trees,
    "clusters": cluster_forest,
}


def load(name: str) -> Task:
    """Read a real set."""
    if name in _TABLES:
        return *load_bags(name), None
    data = read_arrays(name)
    return cut(data["X"], data["sizes"]), data["y"], data.get("groups")


def folds_of(y: np.ndarray, groups: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield five stratified folds, and repeat them more often the fewer bags there are."""
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    for seed in range(4 if len(y) <= 60 else 2 if len(y) <= 200 else 1):
        yield from splitter(5, shuffle=True, random_state=seed).split(y, y, groups)


def _accuracy(model: Any, bags: list[np.ndarray], y: np.ndarray) -> float:
    return np.mean(model.predict(bags) == y)


def _auc(model: Any, bags: list[np.ndarray], y: np.ndarray) -> float:
    if hasattr(model, "decision_function"):
        return roc_auc_score(y, model.decision_function(bags))
    return roc_auc_score(y, model.predict_proba(bags)[:, 1])


def _scores(task: Task, metric: Any, smoke: bool) -> dict[str, str]:
    bags, labels, groups = task
    y = np.unique(labels, return_inverse=True)[1]
    folds = list(folds_of(y, groups))
    if smoke:
        bags, folds = [bag[:3, :5] for bag in bags], folds[:1]
    cells = {}
    for name, make in METHODS.items():
        scores = []
        for train, test in folds:
            model = make().fit([bags[i] for i in train], y[train])
            scores.append(metric(model, [bags[i] for i in test], y[test]))
        cells[name] = f"{100 * np.mean(scores):.1f}"
    return cells


def means(rows: Rows) -> Rows:
    """Return a row for each mean whose sets have all been measured."""
    totals = []
    for label, names in {"mean, Musk1 to Tiger": CLASSIC, f"mean of all {len(REAL)}": REAL}.items():
        chosen = [row for row in rows if row["data"] in names]
        if len(chosen) == len(names):
            cells = {m: f"**{np.mean([float(row[m]) for row in chosen]):.1f}**" for m in METHODS}
            totals.append({"data": f"**{label}**", **cells})
    return totals


def real(name: str, smoke: bool) -> Iterator[Table]:
    """Accuracy on one real set."""
    task = load(name)
    bags = task[0]
    shape = f"{len(bags):,} x {np.median([len(bag) for bag in bags]):,.0f} x {bags[0].shape[1]}"
    yield Table(
        "Real sets: accuracy in %",
        "Five stratified folds, by subject where there are subjects; twice for up to 200 bags and "
        "four times for up to 60. *Trees* is 300 extra trees on each feature's mean, deviation and "
        "seven quantiles. *Clusters* is a random forest on the shares of 100 k-means clusters.",
        [{"data": name, "bags x points x features": shape, **_scores(task, _accuracy, smoke)}],
        order=REAL,
        totals=means,
    )


def planted(name: str, smoke: bool) -> Iterator[Table]:
    """AUC on one planted cause."""
    scores = _scores(TASKS[name](np.random.default_rng(0)), _auc, smoke)
    yield Table(
        "Planted causes: AUC in %",
        "The same folds and methods. Every other bag holds the cause, and no point is used twice.",
        [{"task": name, "cause": TASKS[name].__doc__, **scores}],
        order=list(TASKS),
    )
