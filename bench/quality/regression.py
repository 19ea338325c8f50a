"""Regression on bags with the default `SMMRegressor`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit

import supportmeasure as smm
from bench.datasets import BANDS, cut, read_arrays, read_table
from bench.peers.summaries import summaries, weighted_summaries

from .baselines import RBF, absolute_error, bag_means, bag_statistics, random_split, scaled_svr
from .report import Table, summarise

ELEMENTS = np.array([1, 6, 7, 8, 16])
TREES = "extra trees on summaries"
PUBLISHED = {
    "steels": "CrabNet 91.8, random forest 103.9",
    "expt_gap": "CrabNet 0.338, Roost 0.373, random forest 0.447",
}


def _trees(smoke: bool) -> ExtraTreesRegressor:
    return ExtraTreesRegressor(10 if smoke else 100, n_jobs=-1, random_state=0)


def rr_lyrae(smoke: bool) -> Iterator[Table]:
    """Predict a variable star's period from its brightness at unordered epochs."""
    stars = read_table("rrlyrae").dropna(subset=BANDS).groupby("bag")
    curves = [star[BANDS].to_numpy() for _, star in stars][: 40 if smoke else None]
    period = stars["period"].first().to_numpy()[: len(curves)]
    grid = {"regressor__svr__C": [0.3, 1, 3, 10], "regressor__svr__gamma": [0.01, 0.03, 0.1, 0.3]}
    tuned = GridSearchCV(scaled_svr(), grid, cv=3, scoring="neg_mean_absolute_error")
    # Either centring removes the star's distance; only the second keeps its colour.
    centrings = {
        "each band centred": [curve - curve.mean(axis=0) for curve in curves],
        "mean magnitude removed": [curve - curve.mean() for curve in curves],
    }
    folds = list(KFold(2 if smoke else 10, shuffle=True, random_state=0).split(period))
    rows = []
    for centring, bags in centrings.items():
        # Rounded, or standardising would turn the 1e-16 left of a centred mean into a feature.
        statistics = bag_statistics(bags).round(9)
        methods = {
            "SMMRegressor()": (smm.SMMRegressor(), smm.bags(bags)),
            RBF: (smm.SMMRegressor(kernel="rbf"), smm.bags(bags)),
            TREES: (_trees(smoke), summaries(bags).round(9)),
            "tuned SVR on means and deviations": (tuned, statistics),
        }
        trials = [
            {name: absolute_error(*method, period, *fold) for name, method in methods.items()}
            for fold in folds
        ]
        rows.append({"light curves": centring, **summarise(trials, 4)})
    yield Table(
        "RR Lyrae periods: mean absolute error in days",
        f"{len(curves)} stars, each a bag of epochs in five bands, without times or epochs with a "
        f"gap. {len(folds)}-fold cross-validation, ± the standard error over folds.",
        rows,
    )


def describe_atoms(molecule: pd.DataFrame) -> np.ndarray:
    """Describe each atom, unchanged by rotation: its element, and its neighbours of each."""
    element = (molecule["atomic_number"].to_numpy()[:, None] == ELEMENTS).astype(float)
    positions = molecule[["x", "y", "z"]].to_numpy()
    closeness = np.exp(-cdist(positions, positions, "sqeuclidean") / 2) - np.eye(len(positions))
    return np.hstack([element, closeness @ element])


def qm7(smoke: bool) -> Iterator[Table]:
    """Predict an energy that grows with the number of atoms."""
    molecules = read_table("qm7_atoms").head(1500 if smoke else None).groupby("bag")
    bags = [describe_atoms(molecule) for _, molecule in molecules]
    energy = molecules["label"].first().to_numpy()
    sums = bag_means(bags) * [[len(bag)] for bag in bags]
    methods = {
        'SMMRegressor(), pool="sum"': (smm.SMMRegressor(), smm.bags(bags, pool="sum")),
        'pool="mean"': (smm.SMMRegressor(), smm.bags(bags)),
        "SVR on sums": (scaled_svr(C=10), sums),
        "linear on sums": (LinearRegression(), sums),
    }
    n = 40 if smoke else 3000
    splits = [random_split(len(bags), n, n, seed) for seed in range(1 if smoke else 3)]
    trials = [
        {name: absolute_error(*method, energy, *split) for name, method in methods.items()}
        for split in splits
    ]
    yield Table(
        "QM7 atomisation energies: mean absolute error in kcal/mol",
        "A molecule is a bag of atoms; an atom is its element and, for each element, the sum of "
        f"exp(-r²/2) over the other atoms. {len(splits)} draws of {n} training and {n} test "
        "molecules, ± the standard error over draws.",
        [summarise(trials)],
    )


def materials(smoke: bool) -> Iterator[Table]:
    """Predict a property of an alloy or compound from its elements, weighted by their shares."""
    rows = []
    for name, published in PUBLISHED.items():
        data = read_arrays(name)
        kept = slice(60 if smoke else None)
        bags, weights = (cut(data[key], data["sizes"])[kept] for key in ("X", "weights"))
        measures = smm.bags(bags, weights=weights)
        methods = {
            "SMMRegressor()": (smm.SMMRegressor(), measures),
            RBF: (smm.SMMRegressor(kernel="rbf"), measures),
            TREES: (_trees(smoke), weighted_summaries(bags, weights)),
        }
        trials = [
            {key: absolute_error(*how, data["y"][kept], *fold) for key, how in methods.items()}
            for fold in PredefinedSplit(np.arange(60) % 2 if smoke else data["fold"]).split()
        ]
        cells = summarise(trials, 1 if name == "steels" else 3)
        rows.append({"data": name, **cells, "published": published})
    yield Table(
        "Materials: mean absolute error",
        "Yield strengths of 312 steels in MPa, and 4,599 measured band gaps in eV. A material is "
        "a bag of elements with 22 properties, weighted by their shares. The five folds of the "
        "published figures, ± the standard error over folds.",
        rows,
    )
