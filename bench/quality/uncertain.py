"""Points with error bars: injected noise, Kepler candidates and quasars."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import supportmeasure as smm
from bench.datasets import load_quasars, read_table

from .baselines import RBF, absolute_error, error_percent, random_split, scaled_svc, scaled_svr
from .report import Table, summarise

TREES = "boosted trees on values and errors"
KEPLER_LOGGED = ["period", "duration", "depth", "prad", "insol", "steff", "srad"]
KEPLER_PLAIN = ["impact", "slogg"]


def injected_noise(smoke: bool) -> Iterator[Table]:
    """Add known noise, whose size differs from value to value, to the breast cancer data."""
    clean, y = load_breast_cancer(return_X_y=True)
    clean = scale(clean[:, :6] if smoke else clean)
    folds, draws = (2, 1) if smoke else (5, 3)
    rows = []
    for median, tail in [(2, 1.5)] if smoke else [(1, 0), (1, 1), (1, 1.5), (2, 1), (2, 1.5)]:
        trials = []
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            errors = median * rng.lognormal(0, tail, clean.shape)
            values = clean + errors * rng.normal(size=clean.shape)
            splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(values, y)
            trials += [_noisy_fold(values, errors, y, *split) for split in splits]
        rows.append({"median error": median, "tail": tail, **summarise(trials)})
    yield Table(
        "Breast cancer data with known noise: error in %",
        "Each standardised value gets Gaussian noise of deviation median · exp(tail · N(0, 1)). "
        f"{draws} draws of the noise, each with {folds}-fold cross-validation, ± the standard "
        "error over folds.",
        rows,
    )


def _noisy_fold(
    values: np.ndarray, errors: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> dict[str, float]:
    noisy = smm.gaussians(values, std=errors)
    posterior = smm.Shrinkage().fit(noisy[train]).transform(noisy)
    methods: dict[str, tuple[Any, Any]] = {
        "Shrinkage, SMM": (smm.SMM(), posterior),
        "Shrinkage, SVC": (scaled_svc(), posterior.means()),
        "SMM": (smm.SMM(), noisy),
        "SVC": (scaled_svc(), values),
        TREES: (HistGradientBoostingClassifier(random_state=0), np.hstack([values, errors])),
    }
    return {name: error_percent(*method, y, train, test) for name, method in methods.items()}


def kepler(smoke: bool) -> Iterator[Table]:
    """Tell confirmed planets from false positives."""
    table = read_table("kepler_koi").dropna().query("label != 'CANDIDATE'")
    table = table[(table[KEPLER_LOGGED] > 0).all(axis=1)].iloc[:: 30 if smoke else 1]
    names = KEPLER_LOGGED + KEPLER_PLAIN
    values = table[names].to_numpy(copy=True)
    errors = np.column_stack([(table[f"{n}_err1"] - table[f"{n}_err2"]) / 2 for n in names])
    logged = np.isin(names, KEPLER_LOGGED)
    inputs = {
        "raw": (values, errors),
        # d log x = dx / x
        "seven as logarithms": (
            np.log(values, values.copy(), where=logged),
            errors / np.where(logged, values, 1),
        ),
    }
    y = table["label"].to_numpy(dtype=str)
    folds = list(GroupKFold(2 if smoke else 5).split(values, y, table["star"]))
    rows = []
    for form, (values, errors) in inputs.items():
        measures = smm.gaussians(values, std=errors)
        methods = {
            "SMM()": (smm.SMM(), measures),
            "Shrinkage, SMM": (make_pipeline(smm.Shrinkage(), smm.SMM()), measures),
            RBF: (smm.SMM(kernel="rbf"), measures),
            "SVC on values": (scaled_svc(C=10), values),
            TREES: (HistGradientBoostingClassifier(random_state=0), np.hstack([values, errors])),
        }
        trials = [
            {name: error_percent(*method, y, *fold) for name, method in methods.items()}
            for fold in folds
        ]
        rows.append({"values": form, **summarise(trials)})
    yield Table(
        "Kepler objects of interest: error in %",
        f"Confirmed planets against false positives: the {len(y):,} objects without gaps, nine "
        "values, each with the mean of its upper and lower error. "
        f"{len(folds)} folds by star, ± the standard error over folds. The SVC has C = 10.",
        rows,
    )


def quasars(smoke: bool) -> Iterator[Table]:
    """Predict redshift from colours."""
    data = load_quasars()
    complete = (data.magnitudes > 0).all(axis=1)
    magnitudes, errors, redshift = (column[complete] for column in data)
    # Neighbouring colours share a band, and so an error.
    mixing = np.vstack([-np.diff(np.eye(5), axis=0), np.eye(5)[3]])
    colours, cov = magnitudes @ mixing.T, (mixing * errors[:, None, :] ** 2) @ mixing.T
    inputs = {
        "raw magnitudes": (magnitudes, smm.gaussians(magnitudes, std=errors)),
        "colours": (colours, smm.gaussians(colours, cov=cov)),
    }
    trees = HistGradientBoostingRegressor(loss="absolute_error", max_iter=300, random_state=0)
    n = 100 if smoke else 8000
    splits = [random_split(len(redshift), n, n, seed) for seed in range(1 if smoke else 3)]
    rows = []
    for form, (values, measures) in inputs.items():
        methods = {
            "SMMRegressor()": (smm.SMMRegressor(), measures),
            RBF: (smm.SMMRegressor(kernel="rbf"), measures),
            "SVR on values": (scaled_svr(C=10), values),
            TREES: (trees, np.hstack([values, errors])),
        }
        trials = [
            {name: absolute_error(*method, redshift, *split) for name, method in methods.items()}
            for split in splits
        ]
        rows.append({"values": form, **summarise(trials, 3)})
    yield Table(
        "Quasar redshifts: mean absolute error",
        "Five magnitudes with errors, or four colours and the i magnitude with the covariance "
        f"that those errors imply. {len(splits)} draws of {n:,} training and {n:,} test quasars, "
        "± the standard error over draws. The SVR has C = 10.",
        rows,
    )
