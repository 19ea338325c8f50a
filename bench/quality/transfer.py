"""Prediction in environments that were not seen in training, against pooling."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import GroupKFold

import supportmeasure as smm
from bench.datasets import read_arrays, read_table

from .baselines import scaled_svc, scaled_svr
from .report import Table, mean_and_error


def compare(
    data: str, table: pd.DataFrame, target: str, *, classify: bool, folds: int
) -> dict[str, str]:
    """Cross-validate by the column ``bag``, and summarise each held-out group's loss."""
    features = table.drop(columns=["bag", target])
    X, y, groups = features.to_numpy(float), table[target].to_numpy(), table["bag"].to_numpy()
    centred = X - features.groupby(groups).transform("mean").to_numpy()
    transfer, svm = (smm.TransferSVC, scaled_svc) if classify else (smm.TransferSVR, scaled_svr)
    losses = []
    for train, test in GroupKFold(folds).split(X, y, groups):
        predicted = {
            name: model.fit(X[train], y[train], groups[train]).predict(X[test], groups[test])
            for name, model in {"transfer": transfer(), "pooling": transfer(level2_gamma=0)}.items()
        }
        for name, values in {"scikit-learn, pooled": X, "on centred groups": centred}.items():
            predicted[name] = svm().fit(values[train], y[train]).predict(values[test])
        constant = DummyClassifier() if classify else DummyRegressor(strategy="median")
        predicted["constant"] = constant.fit(X[train], y[train]).predict(X[test])
        guesses = pd.DataFrame(predicted)
        loss = 100 * guesses.ne(y[test], axis=0) if classify else guesses.sub(y[test], axis=0).abs()
        losses.append(loss.groupby(groups[test]).mean())
    by_group = pd.concat(losses)
    by_group.insert(2, "difference", by_group["transfer"] - by_group["pooling"])
    return {
        "data": f"{data}, {'error in %' if classify else 'mean absolute error'}",
        **{name: mean_and_error(column, 2) for name, column in by_group.items()},
    }


def shifted_environments(n_groups: int, size: int) -> pd.DataFrame:
    """Return one curved boundary, seen through an offset of its own in each environment."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(n_groups, size, 2))
    seen = (latent + rng.uniform(-2, 2, (n_groups, 1, 2))).reshape(-1, 2)
    label = (latent[..., 1] > np.sin(1.5 * latent[..., 0])).ravel()
    groups = np.repeat(range(n_groups), size)
    return pd.DataFrame({"bag": groups, "label": label, "x1": seen[:, 0], "x2": seen[:, 1]})


def muscle_signals() -> pd.DataFrame:
    """Return the logarithms of 16 features of each window, with its gesture and its subject."""
    data = read_arrays("myo_emg_by_subject")
    table = pd.DataFrame(np.log(data["X"].astype(float)))
    return table.assign(bag=data["groups"].repeat(data["sizes"]), gesture=data["point_y"])


def thinned(table: pd.DataFrame, size: int) -> pd.DataFrame:
    """Keep at most `size` random rows of each group."""
    return table.sample(frac=1, random_state=0).groupby("bag").head(size)


def run(smoke: bool) -> Iterator[Table]:
    """TransferSVC and TransferSVR on held-out groups, beside pooling."""
    folds, n_groups, size = (2, 10, 20) if smoke else (4, 60, 80)
    protocol = (
        f"{folds} folds by group, ± the standard error over held-out groups. Pooling is the same "
        "estimator with level2_gamma=0, and the difference is paired. Then come a standardised "
        "SVC or SVR, on the raw features and with each group's mean subtracted, and a constant."
    )
    synthetic = shifted_environments(n_groups, size)
    yield Table(
        "Transfer to shifted environments",
        f"{n_groups} environments of {size} 2-d points, each offset uniformly by up to two "
        f"deviations. {protocol}",
        [compare("synthetic", synthetic, "label", classify=True, folds=folds)],
    )
    voices, pupils, cells = (5, 2, 20) if smoke else (80, 30, 400)
    patients = thinned(read_table("parkinsons_telemonitoring"), voices).drop(columns="motor_UPDRS")
    cases = [
        ("muscle signals", thinned(muscle_signals(), cells), "gesture", True),
        ("Parkinson's", patients, "total_UPDRS", False),
        ("school", thinned(read_table("school"), pupils), "score", False),
        ("GvHD", thinned(read_table("gvhd_flowcap"), cells), "cell_label", True),
    ]
    yield Table(
        "Transfer to real groups",
        f"At most {voices} rows of each patient, {pupils} of each school and {cells} of each blood "
        f"sample or subject. {protocol}",
        [compare(*case, classify=classify, folds=folds) for *case, classify in cases],
    )
