"""What a skilled user would run instead, tuned for speed. Some need optional packages."""

import importlib
from functools import cache

PYTORCH = "PyTorch"
NUMPY = "NumPy"
MIXED = "NumPy + PyTorch"
NUMBA = "Numba"
SKLEARN = "scikit-learn"
INTELEX = "intelex"
LIBSVM = "LIBSVM"

OPTIONAL_MODULES = {
    PYTORCH: "torch",
    MIXED: "torch",
    NUMBA: "numba",
    INTELEX: "sklearnex.svm",
    LIBSVM: "libsvm.svmutil",
    "Dask": "distributed",
    "Polars": "polars",
}


@cache
def is_installed(peer: str) -> bool:
    """Import what a peer needs, and say whether that worked."""
    try:
        importlib.import_module(OPTIONAL_MODULES.get(peer, "numpy"))
    except ImportError:
        return False
    return True
