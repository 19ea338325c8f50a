"""The machine that runs the benchmarks: holding it to one setting, and describing it."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

# Each library reads its own variable when it is loaded.
THREAD_VARIABLES = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
_AVX2 = {
    "SMM_ISA": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
_PACKAGES = "supportmeasure numpy scipy scikit-learn pandas torch numba scikit-learn-intelex flowio"


def configure(thread_count: int | None, isa: str | None) -> None:
    """Give all contestants the same cores and instruction set. Call before importing NumPy."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:thread_count])
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads())))
    for override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would slow the peers
        os.environ.pop(override, None)
    if isa == "avx2":
        os.environ.update(_AVX2)


def threads() -> int:
    """Return the number of cores that every contestant may use."""
    return len(os.sched_getaffinity(0))


def proc_field(file: str, field: str) -> str:
    """Return a field of a file under ``/proc``, or "" if it has none."""
    match = re.search(rf"^{field}\s*:\s*(.*)$", Path("/proc", file).read_text(), re.MULTILINE)
    return match[1] if match else ""


def describe() -> dict[str, str]:
    """Return the hardware, and the versions and code paths of the contestants."""
    import threadpoolctl

    import supportmeasure as smm

    build = smm.build_info()
    name, family, model = (proc_field("cpuinfo", f) for f in ("model name", "cpu family", "model"))
    installed = {dist.name.lower(): dist.version for dist in metadata.distributions()}
    installed["supportmeasure"] = build["version"]
    blas = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')} kernels)"
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    }
    return {
        "Processor": f"{name or platform.machine()} (family {family}, model {model})",
        "Threads": str(threads()),
        "Memory": f"{int(proc_field('meminfo', 'MemTotal').split()[0]) / 2**20:.0f} GiB",
        "Instruction set": build["isa"],
        "Compiler": build["compiler"],
        "BLAS": ", ".join(sorted(blas)),
        "Python": platform.python_version(),
        "Packages": ", ".join(
            f"{package} {installed.get(package, 'not installed')}" for package in _PACKAGES.split()
        ),
    }
