"""Whole jobs with the default model, beside cheap methods. Accuracy is measured on new data."""

import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import supportmeasure as smm
from bench import inputs
from bench.native import output_of
from bench.peers import PYTORCH, require
from bench.peers.summaries import shares_and_quantiles, summary_trees
from bench.row import Row


def _fit_beside(row: Row, peer: str, rival: Any, known: inputs.Bags, new: inputs.Bags) -> smm.SMM:
    model = row.ours(smm.SMM().fit, *known)
    row.peer(peer, rival.fit, *known)
    row.accuracy(new[1], model.predict(new[0]), rival.predict(new[0]))
    _note_file(row, model)
    return model


def _note_file(row: Row, model: smm.SMM) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.smm"))
        row.notes.append(f"file {Path(folder, 'model.smm').stat().st_size / 1e6:.1f} MB")


def cohort(n_cells: int) -> Iterator[Row]:
    """Cytometry samples, in which 0.5% of a patient's cells are diseased."""
    known, new = inputs.cohort(100, n_cells), inputs.cohort(40, n_cells, seed=1)
    peer, rival = "cluster shares, quantiles and trees", shares_and_quantiles()
    fit = Row(f"fit 100 samples of {n_cells:,} cells, 25 markers, float32", watches_memory=True)
    model = _fit_beside(fit, peer, rival, known, new)
    predict = Row("predict one such sample")
    predict.ours(model.predict, new[0][:1])
    predict.peer(peer, rival.set_params(trees__n_jobs=1).predict, new[0][:1])
    yield from (fit, predict)


def slides(n_patches: int) -> Iterator[Row]:
    """Slides as bags of patch embeddings, of which a few decide."""
    require(PYTORCH)
    from bench.peers.attention import GatedAttention

    n = min(300, n_patches // 5)
    known, new = inputs.slides(n, n_patches), inputs.slides(n // 3, n_patches, seed=1)
    row = Row(f"fit {n} slides of {n_patches:,} patches, 768 features", watches_memory=True)
    _fit_beside(row, "gated attention", GatedAttention(), known, new)
    yield row


def small_bags(n: int) -> Iterator[Row]:
    """Bags of a few points, as in multiple-instance learning."""
    known, new = inputs.bags(n, 20, 10), inputs.bags(2000, 20, 10, seed=1)
    row = Row(f"fit {inputs.describe(known[0])}")
    _fit_beside(row, "summaries and extra trees", summary_trees(100), known, new)
    yield row


def catalogue(n: int) -> Iterator[Row]:
    """Rows with error bars. The trees get the errors as further features."""
    values, errors, y = inputs.catalogue(n)
    new_values, new_errors, new_y = inputs.catalogue(min(n, 100_000), seed=1)
    row = Row(f"fit {n:,} noisy Gaussians, d = 7", watches_memory=True)
    model = row.ours(lambda: smm.SMM().fit(smm.gaussians(values, std=errors), y))
    trees = HistGradientBoostingClassifier(random_state=0)
    row.peer("histogram boosting", trees.fit, np.hstack([values, errors]), y)
    ours = model.predict(smm.gaussians(new_values, std=new_errors))
    row.accuracy(new_y, ours, trees.predict(np.hstack([new_values, new_errors])))
    _note_file(row, model)
    yield row


def _write_table(path: Path, n: int, seed: int) -> np.ndarray:
    arrays, y = inputs.bags(n, 50, 8, seed)
    table = pd.DataFrame(np.vstack(arrays).round(5), columns=list("abcdefgh"))
    table.assign(bag=np.arange(n).repeat(50), label=y.repeat(50)).to_csv(path, index=False)
    return y


def command_line(n: int) -> Iterator[Row]:
    """Train from a CSV file and predict another, each in a new process."""
    command = (output_of, sys.executable, "-m", "supportmeasure")
    script = ("pandas and extra trees", output_of, sys.executable, "-m", "bench.peers.script")
    train = Row(f"`supportmeasure train` on a CSV file of {n} bags of 50, d = 8")
    predict = Row("`supportmeasure predict` on another")
    with tempfile.TemporaryDirectory() as folder:
        known, new, ours, theirs = (Path(folder, f) for f in ("a.csv", "b.csv", "m.smm", "m.pkl"))
        _write_table(known, n, seed=0)
        y = _write_table(new, n, seed=1)
        train.ours(*command, "train", known, "--bag", "bag", "--label", "label", "--model", ours)
        train.peer(*script, "train", known, theirs)
        outputs = [
            predict.ours(*command, "predict", ours, new),
            predict.peer(*script, "predict", new, theirs),
        ]
    predict.accuracy(y, *(pd.read_csv(io.StringIO(text)).iloc[:, 1] for text in outputs))
    yield from (train, predict)
