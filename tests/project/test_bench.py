"""The speed benchmarks run, report and judge correctly, with no optional peer, data or compiler."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from bench.agreement import gram_expansion, kkt_gap
from bench.peers import NUMPY
from bench.peers.blocked import BlockedKernel
from bench.row import Row, Target

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")

WITHOUT_PEERS = """
import runpy, sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "numba", "sklearnex", "libsvm"):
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


def test_smoke_run_agrees_and_shows_what_it_skipped(tmp_path):
    names = ["*.tiny", "bags.corel.double", "scale.gaussians.tenth", "tools.frame.tenth"]
    done = run_bench("--smoke", "--out", tmp_path, *names)
    assert done.returncode == 0, done.stdout + done.stderr

    rows = {row["name"]: row for row in json.loads((tmp_path / "speed.json").read_text())["rows"]}
    assert rows["bags.tiny.double"]["checks"]["entries"][0] < 1e-9
    assert list(rows["bags.tiny.double"]["peers"]) == [NUMPY]
    assert "KKT gap" in rows["solver.tiny"]["checks"]
    table = (tmp_path / "speed.md").read_text()
    for reason in ["not installed: PyTorch", "set SMM_DATA", "no-such-compiler is not on the PATH"]:
        assert reason in table
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"target": Target(2)}, "missed"),
        ({"target": Target(2, ("slow",))}, "met"),
        ({"target": Target(2, ("absent",))}, "no peer"),
        ({"target": Target(2, peak_share=0.8), "peak_share": 0.85}, "met"),
        ({"target": Target(1), "memory": 120, "memory_limit": 100}, "missed"),
        ({"target": Target(1), "checks": {"entries": (1e-3, 1e-9)}}, "FAILED"),
    ],
)
def test_verdict(fields, verdict):
    assert Row("", seconds=1.0, peers={"fast": 1.5, "slow": 3.0}, **fields).verdict == verdict


def test_a_nan_is_a_disagreement():
    row = Row("")
    for error in (0.0, np.nan, 0.0):
        row.check("entries", error, 1e-9)
    assert not row.agrees


def test_blocked_peer_matches_brute_force_when_strips_cut_bags(rng):
    bags = [rng.normal(size=(size, 3)) for size in (1, 450, 7, 900, 2)]
    expected = [[rbf_kernel(a, b, gamma=0.3).mean() for b in bags] for a in bags]
    np.testing.assert_allclose(BlockedKernel(NUMPY, np.float64, 0.3)(bags), expected, rtol=1e-12)


@pytest.mark.parametrize("tol", [1e-1, 1e-3])
@pytest.mark.parametrize(("machine", "epsilon"), [(SVC, None), (SVR, 0.1)])
def test_kkt_gap_recovers_the_tolerance_of_libsvm(rng, machine, epsilon, tol):
    X = rng.normal(size=(300, 4))
    K, y = rbf_kernel(X), np.digitize(X[:, 0] + rng.normal(size=300), [-0.5, 0.5])
    model = machine(kernel="precomputed", C=3, tol=tol).fit(K, y)
    assert tol / 2 < kkt_gap(model, y, gram_expansion(K), 3, epsilon) < 1.02 * tol
