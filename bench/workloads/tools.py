"""What surrounds a fit: reading, evidence, Dask and the C++ interface."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.model_selection import cross_val_predict

import supportmeasure as smm
from bench import inputs, native
from bench.agreement import entry_error
from bench.machine import THREAD_VARIABLES, threads
from bench.peers import DASK, FLOWIO, require
from bench.peers.summaries import shares_and_quantiles
from bench.row import Row


@contextmanager
def _fcs_folder(n_cells: int) -> Iterator[tuple[Path, pd.DataFrame]]:
    """Write a cohort of 100 samples, and give its folder and its sample sheet."""
    require(FLOWIO)
    from flowio import create_fcs

    samples, y = inputs.cohort(100, n_cells)
    sheet = pd.DataFrame({"file": [f"sample{i:03}.fcs" for i in range(100)], "label": y})
    with tempfile.TemporaryDirectory() as folder:
        for name, cells in zip(sheet["file"], samples, strict=True):
            with Path(folder, name).open("wb") as file:
                create_fcs(file, cells.ravel().tolist(), [f"CD{j}" for j in range(25)])
        yield Path(folder), sheet


def reading(n_cells: int) -> Iterator[Row]:
    """Read a folder of cytometer files."""
    row = Row(f"`read` 100 FCS files of {n_cells:,} cells, 25 markers", watches_memory=True)
    with _fcs_folder(n_cells) as (folder, sheet):
        from flowio import FlowData

        X, _ = row.ours(smm.read, folder, sheet=sheet, label="label")
        paths = [str(folder / name) for name in sheet["file"]]
        arrays = row.peer("a FlowIO loop", lambda: [FlowData(path).as_array() for path in paths])
        row.check("error", entry_error(X.means(), np.mean(arrays, axis=1)), 1e-5)
    yield row


def grouping(n: int) -> Iterator[Row]:
    """Turn a long table into bags."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
    table["bag"] = rng.permutation(n) // 100
    row = Row(f"`from_frame` on {n:,} shuffled rows in bags of 100, d = 5")
    measures, _ = row.ours(smm.from_frame, table, by="bag")
    means = row.peer("pandas group mean", lambda: table.groupby("bag", sort=False).mean())
    row.check("error", entry_error(measures.means(), means.to_numpy()), 1e-9)
    yield row


def evaluation(n_cells: int) -> Iterator[Row]:
    """Cross-validate, and write the report. Only our time includes baselines."""
    samples, y = inputs.cohort(100, n_cells)
    scores = Row(f"`evaluate` 100 samples of {n_cells:,} cells in 5 folds, with its baselines")
    result = scores.ours(smm.evaluate, smm.SMM(), samples, y)
    peer = "cluster shares, quantiles and trees"
    theirs = scores.peer(peer, cross_val_predict, shares_and_quantiles(), samples, y)
    scores.accuracy(y, result.predictions, theirs)
    report = Row("`to_html` of that evaluation")
    with tempfile.TemporaryDirectory() as folder:
        report.ours(result.to_html, Path(folder, "report.html"))
    yield from (scores, report)


def explanation(n_cells: int) -> Iterator[Row]:
    """Score every cell of some patients."""
    model = smm.SMM().fit(*inputs.cohort(60, min(n_cells, 5000)))
    row = Row(f"`explain` 10 samples of {n_cells:,} cells, 25 markers", watches_memory=True)
    row.ours(model.explain, inputs.cohort(10, n_cells, seed=1)[0])
    yield row


def two_samples(n: int) -> Iterator[Row]:
    """Test two samples, of which one has a new population of one point in 2,000."""
    a, b = np.random.default_rng(0).normal(size=(2, n, 10))
    b[: n // 2000, :3] += 4
    row = Row(f"`two_sample_test` on twice {n:,} points, d = 10, 0.05% new", watches_memory=True)
    ours = row.ours(smm.two_sample_test, a, b).p_value
    theirs = row.peer("SciPy's KS test of each feature", ks_2samp, a, b).pvalue
    row.notes.insert(0, f"p = {ours:.2g}, peer {min(10 * theirs.min(), 1):.2g}")
    yield row


def on_dask(n_cells: int) -> Iterator[Row]:
    """Read and fit a folder on a running local cluster, with one core a worker."""
    require(DASK)
    from distributed import Client

    def cluster(n_workers: int) -> Any:
        # Dask gives a worker one BLAS thread, unless it inherits the bench's own setting.
        with patch.dict("os.environ", dict.fromkeys(THREAD_VARIABLES, "1")):
            return Client(
                host="127.0.0.1", dashboard_address=None, n_workers=n_workers, threads_per_worker=1
            )

    # The workers read from disk. So that one process does too, the folder passes for a large one.
    too_large = patch("supportmeasure._readers.folders.fits_easily", return_value=False)
    with _fcs_folder(n_cells) as (folder, sheet), too_large:

        def fit(n_jobs: int) -> smm.SMM:
            return smm.SMM(n_jobs=n_jobs).fit(*smm.read(folder, sheet=sheet, label="label"))

        scaling = Row(f"fit 100 FCS files of {n_cells:,} cells from disk, {threads()} Dask workers")
        with cluster(threads()):
            fit(1)  # the workers' imports belong to starting the cluster
            model = scaling.ours(fit, 1)
        with cluster(1):
            fit(1)
            scaling.peer("one worker", fit, 1)
        overhead = Row("the same", seconds=scaling.seconds)
        local = overhead.peer("one process on all cores", fit, threads())
        X, _ = smm.read(folder, sheet=sheet, label="label")
        overhead.check(
            "error", entry_error(*(m.decision_function(X) for m in (model, local))), 1e-6
        )
    yield from (scaling, overhead)


def from_cpp(n: int) -> Iterator[Row]:
    """Run ``bench/cpp/interface.cpp``, then the same steps on the same bags from Python."""
    arrays, y = inputs.bags(n, 30, 8)
    with tempfile.TemporaryDirectory() as folder:
        np.stack(arrays).tofile(Path(folder, "bags.bin"))
        printed = native.run("interface", Path(folder, "bags.bin"), n, 30, 8)
    fit = Row(f"C++: fit {inputs.describe(arrays)}", seconds=printed["fit"])
    model = fit.peer("our Python", smm.SMM().fit, arrays, y)
    fit.check("error", entry_error(printed["decisions"], model.decision_function(arrays)), 1e-3)
    predict = Row("C++: predict one bag", seconds=printed["predict"])
    predict.peer("our Python", model.predict, arrays[:1])
    yield from (fit, predict)
