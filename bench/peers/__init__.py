"""What a skilled user would run instead, tuned for speed. Some need optional packages."""

import importlib
from functools import cache

PYTORCH = "PyTorch"
NUMPY = "NumPy"
MIXED = "NumPy + PyTorch"
NUMBA = "Numba"
SKLEARN = "scikit-learn"
INTELEX = "intelex"
DASK = "Dask"
FLOWIO = "FlowIO"

MODULES = {
    PYTORCH: "torch",
    NUMPY: "numpy",
    MIXED: "torch",
    NUMBA: "numba",
    SKLEARN: "sklearn.svm",
    INTELEX: "sklearnex.svm",
    DASK: "distributed",
    FLOWIO: "flowio",
}


class MissingTool(Exception):
    """A package, a compiler or CMake is missing, so whatever needs it is reported as skipped."""


@cache
def is_installed(peer: str) -> bool:
    """Import what a peer needs, and say whether that worked."""
    try:
        importlib.import_module(MODULES[peer])
    except ImportError:
        return False
    return True


def installed(*peers: str) -> list[str]:
    """Return those of the peers that can run, and name the others."""
    if missing := [peer for peer in peers if not is_installed(peer)]:
        print(f"not installed: {', '.join(missing)}", flush=True)
    return [peer for peer in peers if peer not in missing]


def require(peer: str) -> None:
    """Skip the workload unless the peer can run."""
    if not is_installed(peer):
        raise MissingTool(f"{peer} is not installed")
