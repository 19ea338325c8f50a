"""USPS digits as bags of their scaled, shifted or rotated copies."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.ndimage import map_coordinates
from sklearn.svm import SVC

import supportmeasure as smm
from bench.datasets import load_usps
from bench.quality.report import Table

PAIRS = [(1, 8), (3, 4), (3, 8), (6, 9)]
SIDE = 16
METHODS = ["SMM", "linear SMM", "SVM on originals", "SVM on all copies"]


def distort(images: np.ndarray, kind: str, copies: int, rng: np.random.Generator) -> np.ndarray:
    """Return randomly transformed copies of each image, of shape (images, copies, pixels)."""
    middle = (SIDE - 1) / 2
    # Pixel positions as complex numbers: each transformation is one product or one sum.
    row, column = np.indices((SIDE, SIDE)).reshape(2, -1) - middle
    pixels = column + 1j * row
    first, second = rng.normal(size=(2, len(images), copies, 1))
    if kind == "scaled":
        source = column * np.exp(0.2 * first) + 1j * row * np.exp(0.2 * second)
    elif kind == "shifted":
        source = pixels + 1.5 * (first + 1j * second)
    else:
        source = pixels * np.exp(1j * np.radians(30) * first)
    return np.array(
        [
            map_coordinates(
                image, [at.imag + middle, at.real + middle], order=1, cval=-1, mode="grid-constant"
            )
            for image, at in zip(images.reshape(-1, SIDE, SIDE), source, strict=True)
        ]
    )


def compare(images: np.ndarray, y: np.ndarray, bags: np.ndarray, n_train: int) -> dict[str, float]:
    """Train on the first `n_train` images and their copies, and score on the rest."""
    train, test = slice(n_train), slice(n_train, None)
    _, copies, pixels = bags.shape

    def on_measures(level2: str) -> np.ndarray:
        model = smm.SMM(kernel="rbf", level2=level2, standardize=False, n_jobs=1)
        return model.fit(bags[train], y[train]).decision_function(bags[test])

    def on_originals() -> np.ndarray:
        return SVC(C=10).fit(images[train], y[train]).decision_function(images[test])

    def on_copies() -> np.ndarray:
        model = SVC(C=10).fit(bags[train].reshape(-1, pixels), y[train].repeat(copies))
        votes = model.decision_function(bags[test].reshape(-1, pixels))
        return votes.reshape(-1, copies).mean(axis=1)

    smms = [partial(on_measures, level2) for level2 in ("rbf", "linear")]
    scores = {}
    for name, method in zip(METHODS, [*smms, on_originals, on_copies], strict=True):
        start = time.thread_time()
        decisions = method()
        scores[f"{name}, ms"] = 1000 * (time.thread_time() - start)
        scores[f"{name}, %"] = 100 * np.mean((decisions > 0) == y[test])
    return scores


def run(smoke: bool) -> Iterator[Table]:
    """USPS digit pairs with transformed copies: accuracy and time against two SVMs."""
    usps = load_usps()
    n_train, n_test, counts = (10, 10, [3]) if smoke else (100, 200, [10, 20, 30])
    records = []
    for pair, kind in product(PAIRS, ["scaled", "shifted", "rotated"]):
        rng = np.random.default_rng(pair)
        parts = [(usps.X_train, usps.y_train, n_train), (usps.X_test, usps.y_test, n_test)]
        known, new = (
            np.vstack([rng.choice(X[y == digit], n // 2, replace=False) for digit in pair])
            for X, y, n in parts
        )
        labels = np.repeat([False, True] * 2, [n_train // 2] * 2 + [n_test // 2] * 2)
        images = np.vstack([known, distort(new, kind, 1, rng)[:, 0]])
        all_copies = distort(images, kind, max(counts), rng)
        for copies in counts:
            scores = compare(images, labels, all_copies[:, :copies].copy(), n_train)
            records.append({"transformation": kind, "copies": copies} | scores)

    columns = [f"{name}, {unit}" for unit in ("%", "ms") for name in METHODS]
    results = pd.DataFrame(records)

    means = results.groupby(["transformation", "copies"], sort=False)[columns].mean()
    yield Table(
        "USPS with transformed copies: mean of four digit pairs",
        f"{n_train} training images, and {n_test} test images that are each transformed once at "
        "random. Copies are scaled by exp(0.2 N(0, 1)) along each axis, shifted by N(0, 1.5²) "
        "pixels or rotated by N(0, 30²) degrees. The SMMs and the SVM on copies see a test "
        "image as its copies; that SVM averages its decisions. All have the default gamma on raw "
        "pixels; the SVMs have C = 10, the SMMs their default. Times are the CPU time of one run "
        "of training and prediction, on one thread.",
        means.round(1).reset_index().to_dict("records"),
    )
