"""The kernels and the solver give the same answers on every instruction set of this machine."""

from pathlib import Path

import pytest

import supportmeasure as smm
from isolation import run_python

INFO = smm.build_info()
VECTORISED = [
    "kernels/test_kernels.py",
    "kernels/test_tiles.py",
    "estimators/test_machines.py::test_equals_libsvm_on_the_gram",
    "estimators/test_machines.py::test_small_cache_equals_dense_gram",
    "kernels/test_numerics.py::test_gram_stays_within_kernel_tol",
    "kernels/test_numerics.py::test_gaussians_far_apart_and_of_any_width",
    "calls/test_reproducibility.py::test_every_kind_in_any_batch",
]


def test_build_info():
    assert INFO["isa"] in INFO["available_isas"]
    assert {"baseline"} <= set(INFO["available_isas"]) <= {"baseline", "avx2", "avx512"}
    assert INFO["threads"] >= 1
    assert INFO["version"] == smm.__version__
    assert {"openmp", "eigen", "compiler"} <= set(INFO)


@pytest.mark.parametrize("isa", ["avx2", "baseline"])
@pytest.mark.slow
def test_lower_instruction_set(isa):
    if isa not in INFO["available_isas"]:
        pytest.skip(f"this processor lacks {isa}")
    files = [str(Path(__file__).parents[1] / name) for name in VECTORISED]
    code = (
        "import sys, pytest, supportmeasure as smm;"
        f"assert smm.build_info()['isa'] == {isa!r};"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    report = run_python("-c", code, "-qx", "-p", "no:cacheprovider", *files, env={"SMM_ISA": isa})
    assert "passed" in report
