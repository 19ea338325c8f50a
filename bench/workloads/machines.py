"""The paper's machine on bags, beside a blocked Gram matrix and scikit-learn."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import supportmeasure as smm
from bench import inputs
from bench.agreement import disagreement
from bench.peers import MIXED, NUMPY, installed
from bench.peers.blocked import BlockedKernel, level2_rbf
from bench.peers.svm import GramPipeline
from bench.row import Row

GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.03, 0.125, 0.5], "level2_gamma": [1.0, 4.0, 16.0]}


def on_bags(n: int) -> Iterator[Row]:
    """Fit, predict a quarter as many bags, and load the model."""
    (arrays, y), (new, _) = inputs.bags(n, 30, 8), inputs.bags(n // 4, 30, 8, seed=1)
    fit = Row(f'fit {inputs.describe(arrays)}, `kernel="rbf"`')
    predict, load = Row(f"predict {len(new):,} such bags"), Row("load that model")
    model = fit.ours(smm.SMM(kernel="rbf").fit, arrays, y)
    predictions = predict.ours(model.predict, new)
    for library in installed(NUMPY, MIXED):
        rival = GramPipeline(library, SVC(kernel="precomputed", C=model.C_), model.gamma_)
        fit.peer(library, rival.fit, arrays, y)
        theirs = predict.peer(library, rival.predict, new)
        predict.check("error", disagreement(predictions, theirs), 0.03)
    with tempfile.TemporaryDirectory() as folder:
        saved, pickled = Path(folder, "model.smm"), Path(folder, "model.pickle")
        model.save(saved)
        pickled.write_bytes(pickle.dumps(rival))
        load.ours(smm.load, saved)
        load.peer("pickle", lambda: pickle.loads(pickled.read_bytes()))
    yield from (fit, predict, load)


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


def grid_search(n: int) -> Iterator[Row]:
    """The peer computes one Gram for each gamma. Only our time includes a refit."""
    arrays, y = inputs.bags(n, 40, 8)
    row = Row(f"search 36 candidates in 5 folds of {inputs.describe(arrays)}")
    search = smm.SearchCV(smm.SMM(kernel="rbf", level2="rbf", standardize=False), GRID, cv=5)
    scores = row.ours(search.fit, arrays, y).cv_results_["mean_test_score"]
    for library in installed(NUMPY, MIXED):
        theirs = row.peer(library, _search_precomputed, library, arrays, y)
        row.check("error", np.abs(scores - theirs).max(), max(0.01, 2 / n))
    yield row
