"""Many points squashed to few Gaussians, against as many sampled points."""

from collections.abc import Iterator

import numpy as np

import supportmeasure as smm
from bench.datasets import read_table

from .baselines import error_percent, random_split, scaled_svc
from .report import Table, summarise


def run(smoke: bool) -> Iterator[Table]:
    """GvHD cells: 200 Gaussians beside 200 sampled points, and all the points."""
    cells = read_table("gvhd_flowcap")
    X, y = cells.drop(columns=["bag", "cell_label"]).to_numpy(), cells["cell_label"].to_numpy()
    n_train, n_test, n_kept, draws = (600, 300, 40, 1) if smoke else (30_000, 10_000, 200, 5)
    trials = []
    for seed in range(draws):
        train, test = random_split(len(y), n_train, n_test, seed)
        gaussians, labels, weights = smm.squash(X[train], y[train], n_kept, random_state=seed)
        squashed = smm.SMM(level2="linear").fit(gaussians, labels, sample_weight=weights)
        on_centres = scaled_svc().fit(
            gaussians.means(), labels, svc__sample_weight=10 * weights / weights.mean()
        )
        sampled = [error_percent(scaled_svc(C), X, y, train[:n_kept], test) for C in (1, 10, 100)]
        trials.append(
            {
                f"SMM on {n_kept} Gaussians": 100 * np.mean(squashed.predict(X[test]) != y[test]),
                "SVC on their centres": 100 * np.mean(on_centres.predict(X[test]) != y[test]),
                f"SVC on {n_kept} sampled points": min(sampled),
                "SVC on all points": error_percent(scaled_svc(), X, y, train, test),
            }
        )
    yield Table(
        "Squashing GvHD cells: error in %",
        f"{draws} draws of {n_train:,} training and {n_test:,} test cells in six populations, "
        "± the standard error over draws. The SVC on sampled points gets the best of C = 1, 10 "
        "and 100 on the test cells; the one on centres is weighted as the Gaussians are; "
        "the one on all points has C = 1.",
        [summarise(trials)],
    )
