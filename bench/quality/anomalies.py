"""Group anomalies: groups of normal points in abnormal proportions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import supportmeasure as smm
from bench.datasets import read_table

from .baselines import RBF, bag_means, bag_statistics
from .report import Table, summarise

NU = 0.1
SIZE = 100
# Shares of four populations. Each group's own shares are Dirichlet around one of these.
NORMAL = np.array([0.55, 0.25, 0.15, 0.05])
ABNORMAL = {"flatter": np.full(4, 0.25), "purer": np.array([0.85, 0.07, 0.05, 0.03])}
CONCENTRATION = 100

Bags = list[np.ndarray]


def draw_groups(
    populations: Sequence[np.ndarray],
    rng: np.random.Generator,
    shares: np.ndarray,
    n_groups: int,
    size: int = SIZE,
) -> Bags:
    """Draw groups that mix the populations in about the given shares."""
    counts = rng.multinomial(size, rng.dirichlet(CONCENTRATION * shares, n_groups))
    return [
        np.vstack([rng.choice(cells, n) for cells, n in zip(populations, row, strict=True)])
        for row in counts
    ]


def detectors(training: Bags, seed: int) -> dict[str, tuple[object, Callable[[Bags], object]]]:
    """Fit each detector, and return it with the function that makes its input."""
    methods = {
        "OneClassSMM()": (smm.OneClassSMM(nu=NU, random_state=seed), smm.bags),
        RBF: (smm.OneClassSMM(nu=NU, kernel="rbf", random_state=seed), smm.bags),
        "calibrate=False": (smm.OneClassSMM(nu=NU, calibrate=False), smm.bags),
    }
    for name, summary in [("means", bag_means), ("means and deviations", bag_statistics)]:
        model = make_pipeline(StandardScaler(), OneClassSVM(nu=NU))
        methods[f"OneClassSVM on {name}"] = (model, summary)
    return {name: (model.fit(read(training)), read) for name, (model, read) in methods.items()}


def evaluate(data: str, populations: Sequence[np.ndarray], smoke: bool) -> Table:
    """Measure the false alarms and the ranking of anomalies on mixtures of these populations."""
    n_train, n_test, draws = (30, 10, 1) if smoke else (100, 200, 10)
    trials: dict[str, list[dict[str, float]]] = {}
    for seed in range(draws):
        draw = partial(draw_groups, populations, np.random.default_rng(seed))
        fitted = detectors(draw(NORMAL, n_train), seed).items()
        for size in (SIZE, SIZE // 5):
            new = draw(NORMAL, n_test, size)
            flagged = {name: 100 * np.mean(m.predict(read(new)) < 0) for name, (m, read) in fitted}
            trials.setdefault(f"normal groups of {size} flagged, %", []).append(flagged)
        is_normal = np.repeat([True, False], n_test)
        for kind, shares in ABNORMAL.items():
            new = draw(NORMAL, n_test) + draw(shares, n_test)
            auc = {
                n: roc_auc_score(is_normal, m.score_samples(read(new))) for n, (m, read) in fitted
            }
            trials.setdefault(f"AUC, {kind} groups", []).append(auc)
    return Table(
        f"Group anomalies in {data}",
        f"nu = {NU}. {n_train} training groups of {SIZE} points mix four populations in shares "
        f"that are Dirichlet (concentration {CONCENTRATION}) around {NORMAL.tolist()}; flatter "
        f"groups around equal shares, purer ones around {ABNORMAL['purer'].tolist()}. {n_test} new "
        f"groups of each kind; {draws} draws, ± the standard error over draws.",
        [
            {"figure": figure, **summarise(scores, 3 if "AUC" in figure else 1)}
            for figure, scores in trials.items()
        ],
    )


def run(smoke: bool) -> Iterator[Table]:
    """False alarms and AUC of OneClassSMM, beside a OneClassSVM on bag statistics."""
    rng = np.random.default_rng(0)
    corners = [(-2, -2), (2, 2), (-2, 2), (2, -2)]
    yield evaluate("four 2-d blobs", [rng.normal(c, 1, (20_000, 2)) for c in corners], smoke)
    cells = read_table("gvhd_flowcap").drop(columns="bag")
    by_type = cells.groupby("cell_label")
    largest = by_type.size().nlargest(4).index
    populations = [by_type.get_group(k).drop(columns="cell_label").to_numpy() for k in largest]
    yield evaluate("the four largest GvHD cell populations", populations, smoke)
