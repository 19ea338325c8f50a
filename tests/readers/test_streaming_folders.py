"""Folders that are larger than memory, in one process and on Dask's workers."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import supportmeasure as smm
from fcs_files import spillover, write_fcs
from isolation import isolated, linux_only, memory_mib

pytestmark = pytest.mark.slow

ROOM = 200  # MiB


def write_folder(folder, n_files, n_cells):
    """Odd files have 5% of their cells in a population of their own."""
    rng, names = np.random.default_rng(0), [f"FL{j}" for j in range(25)]
    own = spillover(names[:2], [[1, 0.1], [0.2, 1]])
    for i in range(n_files):
        cells = rng.standard_normal((n_cells, 25), np.float32)
        cells[: i % 2 * n_cells // 20, :3] += 4
        write_fcs(folder / f"{i:03}.fcs", cells, names, SPILLOVER=own)
    return np.arange(n_files) % 2


def accuracy_under_a_cap():
    import resource

    y = np.arange(20) % 2
    smm.SMM().fit(np.random.default_rng(0).normal(size=(20, 3000, 25)), y)  # starts the threads
    smm.read(next(Path(os.environ["FOLDER"]).iterdir()))
    cap = int(memory_mib("VmSize") + ROOM) << 20
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    X, _ = smm.read(os.environ["FOLDER"])
    y = np.arange(len(X)) % 2
    return smm.SMM().fit(X[20:], y[20:]).score(X[:20], y[:20])


@linux_only
def test_a_folder_of_three_times_the_memory_allowed(tmp_path):
    write_folder(tmp_path, 130, 50_000)
    try:
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) > 3 * ROOM << 20
        assert (
            isolated(
                accuracy_under_a_cap,
                env={"FOLDER": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)},
            )
            == 1
        )
    finally:
        for path in tmp_path.iterdir():
            path.unlink()


def test_workers_read_their_own_files_and_give_the_local_model(tmp_path):
    distributed = pytest.importorskip("distributed")
    y = write_folder(tmp_path, 12, 400)
    X, _ = smm.read(tmp_path)
    expected = smm.SMM().fit(X, y).decision_function(X)
    place = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **place):
        X, _ = smm.read(tmp_path)
        assert X._core.is_deferred
        assert_array_equal(smm.SMM().fit(X, y).decision_function(X), expected)
