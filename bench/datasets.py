"""Public data sets, read from the folder that the environment variable ``SMM_DATA`` names."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

BANDS = ["u", "g", "r", "i", "z"]


class MissingData(Exception):
    """A data set is not available, so whatever needs it is reported as skipped."""


class Split(NamedTuple):
    """A data set that comes with its own test set."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class Quasars(NamedTuple):
    """Five magnitudes with their standard errors, and the redshift to predict."""

    magnitudes: np.ndarray
    errors: np.ndarray
    redshift: np.ndarray


def _locate(filename: str) -> Path:
    folder = os.environ.get("SMM_DATA")
    if not folder:
        raise MissingData(f"set SMM_DATA to a folder that holds {filename}")
    path = Path(folder) / filename
    if not path.exists():
        raise MissingData(f"{filename} is not in the SMM_DATA folder")
    return path


def read_table(name: str) -> pd.DataFrame:
    """Read ``NAME.csv.gz`` as it is."""
    return pd.read_csv(_locate(f"{name}.csv.gz"))


def load_bags(name: str) -> tuple[list[np.ndarray], np.ndarray]:
    """Read a table of one row a point as bags in file order, with one label a bag."""
    table = read_table(name)
    points = table.drop(columns=["bag", "label"]).to_numpy(dtype=float)
    labels = table["label"].to_numpy()
    members = list(table.groupby(pd.factorize(table["bag"])[0]).indices.values())
    return [points[rows] for rows in members], labels[[rows[0] for rows in members]]


def read_arrays(name: str) -> dict[str, np.ndarray]:
    """Read ``bags/NAME.npz``: the points ``X``, bag after bag, their ``sizes``, and more."""
    with np.load(_locate(f"bags/{name}.npz")) as arrays:
        return dict(arrays)


def cut(values: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Split one value or row a point into bags of doubles."""
    return np.split(values.astype(float), np.cumsum(sizes)[:-1])


def load_usps() -> Split:
    """Read the USPS digits: 7,291 training and 2,007 test images of 256 pixels in [-1, 1]."""
    with np.load(_locate("usps.npz")) as arrays:
        return Split(
            arrays["X_train"].astype(float),
            arrays["y_train"],
            arrays["X_test"].astype(float),
            arrays["y_test"],
        )


def load_quasars() -> Quasars:
    """Read all 77,429 SDSS quasars. A magnitude of 0 marks a missing one."""
    table = read_table("sdss_quasar_photoz")
    return Quasars(
        table[BANDS].to_numpy(),
        table[[f"{band}_err" for band in BANDS]].to_numpy(),
        table["redshift"].to_numpy(),
    )
