"""The speed benchmarks run and write their page, with no optional peer, data or compiler."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from bench import page
from bench.agreement import kkt_gap
from bench.peers import NUMPY
from bench.peers.blocked import BlockedKernel
from bench.peers.summaries import summaries, weighted_summaries
from bench.row import Row

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")

WITHOUT_PEERS = """
import runpy, sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "numba", "sklearnex"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
runpy.run_module("bench", run_name="__main__")
"""


def run_bench(*arguments):
    return subprocess.run(
        [sys.executable, "-c", WITHOUT_PEERS, *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "SMM_DATA": "", "CXX": "no-such-compiler"},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_smoke_run_writes_its_rows_and_shows_what_it_skipped(tmp_path):
    copy = Path(shutil.copy(page.DOCS / "benchmarks.md", tmp_path))
    page.write(copy, "paper", page.markdown([{"name": "paper.svr.fit", "work": "earlier"}]))
    done = run_bench("--smoke", "--write", copy)
    assert done.returncode == 0, done.stdout + done.stderr

    for reason in ["not installed: PyTorch", "set SMM_DATA", "no-such-compiler is not on the PATH"]:
        assert reason in done.stdout
    text = copy.read_text()
    assert re.search(r"jobs.cohort.fit \| fit 100 samples of 100 cells.*x \| accuracy \d", text)
    assert "| paper.svr.fit | earlier |" in text


def test_new_rows_replace_their_own_and_leave_the_rest(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("above\n<!-- t -->\n<!-- end -->\nbelow\n")
    for rows in ([("c", 1), ("a", 2)], [("b", 3), ("a", 4), ("unlisted", 5)]):
        new = [{"name": name, "value": value} for name, value in rows]
        page.write(path, "t", page.markdown(page.merged(path, "t", new, "abc")))
    table = "| name | value |\n| --- | --- |\n| a | 4 |\n| b | 3 |\n| c | 1 |\n"
    assert path.read_text() == f"above\n<!-- t -->\n\n{table}\n<!-- end -->\nbelow\n"
    with pytest.raises(LookupError, match="absent"):
        page.write(path, "absent", table)


def test_a_row_shows_its_fastest_peer_even_when_that_wins():
    cells = Row("work", seconds=2.0, peers={"slow": 9.0, "fast": 0.5}).cells("name")
    assert (cells["peer"], cells["speed-up"]) == ("fast, 500 ms", "0.25x")


def test_a_nan_is_a_disagreement():
    with pytest.raises(AssertionError):
        Row("").check("error", np.nan, 1e-9)


def test_summaries_match_numpy(rng):
    bag = rng.normal(size=(101, 3))
    quantiles = np.quantile(bag, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1], axis=0)
    expected = np.sort(np.vstack([bag.mean(axis=0), bag.std(axis=0), quantiles]), axis=None)
    for [row] in (summaries([bag]), weighted_summaries([bag], [np.ones(101)])):
        np.testing.assert_allclose(np.sort(row), expected)


def test_blocked_peer_matches_brute_force_when_strips_cut_bags(rng):
    bags = [rng.normal(size=(size, 3)) for size in (1, 450, 7, 900, 2)]
    expected = [[rbf_kernel(a, b, gamma=0.3).mean() for b in bags] for a in bags]
    np.testing.assert_allclose(BlockedKernel(NUMPY, np.float64, 0.3)(bags), expected, rtol=1e-12)


@pytest.mark.parametrize("tol", [1e-1, 1e-3])
@pytest.mark.parametrize("machine", [SVC, SVR])
def test_kkt_gap_recovers_the_tolerance_of_libsvm(rng, machine, tol):
    X = rng.normal(size=(300, 4))
    y = (X[:, 0] + rng.normal(size=300) > 0).astype(int)
    assert tol / 2 < kkt_gap(machine(C=3, gamma=0.25, tol=tol).fit(X, y), X, y) < 1.02 * tol
