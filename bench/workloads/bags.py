"""The exact RBF Gram of bags, on tiles."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import supportmeasure as smm
from bench import inputs
from bench.agreement import entry_error
from bench.machine import threads
from bench.native import peak_scaling
from bench.peers import NUMPY, PYTORCH
from bench.peers.blocked import LIBRARIES, BlockedKernel
from bench.row import LEVEL, TWICE, Row, Target
from bench.workloads import PRECISIONS, Workload, in_both_precisions
from supportmeasure._kernels import gram_with_method


def describe(arrays: list[np.ndarray]) -> str:
    """Say how many bags there are, of which sizes and width."""
    sizes = sorted({min(map(len, arrays)), max(map(len, arrays))})
    span = " to ".join(f"{size:,}" for size in sizes)
    return f"{len(arrays):,} bags of {span}, d = {arrays[0].shape[1]:,}"


def product_flops(arrays: list[np.ndarray]) -> float:
    """Count only the inner products of the upper triangle: 2 d operations a pair of points."""
    return sum(map(len, arrays)) ** 2 * arrays[0].shape[1]


def rbf_gram(
    n: int,
    data: Callable[[int], inputs.Bags],
    precision: str,
    target: Target = TWICE,
    memory_limit: float | None = None,
) -> Iterator[Row]:
    """Time everything from a list of arrays to the finished matrix."""
    arrays, _ = data(n)
    kernel_tol, dtype, limit = PRECISIONS[precision]
    row = Row(describe(arrays), target, memory_limit=memory_limit, flops=product_flops(arrays))
    K, row.path = row.ours(gram_with_method, arrays, low_rank=False, kernel_tol=kernel_tol)
    for library in row.installed(*LIBRARIES):
        theirs = row.peer(library, BlockedKernel(library, dtype, 1 / arrays[0].shape[1]), arrays)
        row.check("entries", entry_error(K, theirs), limit)
    yield row


def thread_scaling(n: int) -> Iterator[Row]:
    """Compare all threads with one. The target is 95% of the FMA peak's own speed-up."""
    arrays, _ = inputs.bags(n, 100, 16)
    scaling = peak_scaling(smm.build_info()["isa"])
    row = Row(f"{describe(arrays)}, {threads()} threads", scaling and Target(0.95 * scaling))
    K = row.ours(smm.gram, arrays, n_jobs=threads())
    row.check("entries", entry_error(K, row.peer("one thread", smm.gram, arrays, n_jobs=1)), 0)
    yield row


def _normal(size: int, d: int) -> Callable[[int], inputs.Bags]:
    return partial(inputs.bags, size=size, d=d)


_EITHER = (PYTORCH, NUMPY)
_IN_BOTH_PRECISIONS = [
    ("d1", 200, _normal(100, 1), TWICE),
    ("d3", 300, _normal(100, 3), Target(6, (PYTORCH,))),
    ("d16", 300, _normal(100, 16), Target(4, (PYTORCH,))),
    ("d166", 150, _normal(100, 166), Target(1.4, (PYTORCH,), peak_share=0.8)),
    ("d1000", 40, _normal(100, 1000), LEVEL),
    ("corel", 2000, partial(inputs.real_bags, name="corel20"), Target(4, _EITHER)),
    ("musk2", 102, partial(inputs.real_bags, name="musk2"), Target(1.3, _EITHER)),
    ("tiny", 30, _normal(10, 3), TWICE),
    ("of3", 3000, _normal(3, 8), TWICE),
    ("of30000", 30_000, lambda size: inputs.bags(2, size, 3), TWICE),
]
WORKLOADS = [
    *(
        workload
        for name, n, data, target in _IN_BOTH_PRECISIONS
        for workload in in_both_precisions(f"bags.{name}", rbf_gram, n, data=data, target=target)
    ),
    Workload(
        "bags.large", rbf_gram, 1000, data=_normal(100, 3), precision="single", memory_limit=100
    ),
    Workload("bags.threads", thread_scaling, 300),
]
