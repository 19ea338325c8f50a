"""The workloads. Each module is a group, and ends with its list of declarations."""

import importlib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np

from bench.row import Row

GROUPS = [
    "bags", "kernels", "gaussians", "solver", "points", "models", "search", "features", "scale",
    "tools", "cpp",
]  # fmt: skip

# precision -> (our kernel_tol, the peers' type, the difference allowed between the two)
PRECISIONS = {"double": (0.0, np.float64, 1e-9), "single": (1e-5, np.float32, 2e-5)}


class Workload:
    """A named call of ``run(n, **params)``, which yields rows. A smoke run lowers ``n``."""

    def __init__(self, name: str, run: Callable[..., Iterator[Row]], n: int, **params: Any) -> None:
        self.name, self.run, self.n = name, partial(run, **params), n


def in_both_precisions(name: str, *args: Any, **params: Any) -> list[Workload]:
    """Declare a workload once for each precision."""
    return [Workload(f"{name}.{key}", *args, precision=key, **params) for key in PRECISIONS]


def select(patterns: list[str]) -> list[Workload]:
    """Return the workloads whose dotted names start with one of the patterns, or all of them."""
    declared = [
        workload
        for group in GROUPS
        for workload in importlib.import_module(f"bench.workloads.{group}").WORKLOADS
    ]

    def matches(workload: Workload, pattern: str) -> bool:
        return fnmatchcase(f"{workload.name}.", f"{pattern}.*")

    for pattern in patterns:
        if not any(matches(workload, pattern) for workload in declared):
            raise LookupError(f"no workload matches {pattern!r}; --list shows their names")
    return [w for w in declared if not patterns or any(matches(w, p) for p in patterns)]
