"""Preferences between bags, where the utility is each bag's spread."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import kendalltau

import supportmeasure as smm

from .baselines import bag_means, bag_statistics
from .report import Table, summarise


def run(smoke: bool) -> Iterator[Table]:
    """SMMRanker on bags, beside the same ranker on bag statistics."""
    n, n_pairs, draws = (20, 40, 1) if smoke else (200, 600, 10)
    readers = {
        "SMMRanker()": smm.bags,
        "on means": bag_means,
        "on means and deviations": bag_statistics,
    }
    rows = []
    for size in (50, 10):
        trials = []
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            spread = rng.uniform(0.5, 2, 2 * n)
            bags = [rng.normal(rng.normal(size=2), s, (size, 2)) for s in spread]
            pairs = np.array([rng.choice(n, 2, replace=False) for _ in range(n_pairs)])
            pairs = np.take_along_axis(pairs, np.argsort(-spread[pairs]), axis=1)
            utilities = {
                name: smm.SMMRanker().fit(read(bags[:n]), pairs).decision_function(read(bags[n:]))
                for name, read in readers.items()
            }
            trials.append({name: kendalltau(u, spread[n:])[0] for name, u in utilities.items()})
        rows.append({"points in a bag": size, **summarise(trials, 3)})
    yield Table(
        "Ranking by spread: Kendall's tau on new bags",
        "2-d Gaussian bags with centres from N(0, I) and a deviation, which is the utility, "
        f"uniform on [0.5, 2]. {n_pairs} random pairs among {n} training bags; {n} new bags; "
        f"{draws} draws, ± the standard error over draws.",
        rows,
    )
