"""Every workload, in the order of the page. The first part of a name is its table."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from bench import inputs
from bench.row import Row

from . import grams, jobs, machines, points, tools


class Workload(NamedTuple):
    """``run(n)`` yields one row, or one for each part. A smoke run lowers ``n``."""

    run: Callable[[int], Iterator[Row]]
    n: int
    parts: tuple[str, ...] = ()

    def labels(self, name: str) -> list[str]:
        """Return the names of the rows."""
        return [f"{name}.{part}" for part in self.parts] or [name]


_BOTH = ("fit", "predict")
WORKLOADS = {
    "jobs.cohort": Workload(jobs.cohort, 50_000, _BOTH),
    "jobs.slides": Workload(jobs.slides, 2000),
    "jobs.catalogue": Workload(jobs.catalogue, 300_000),
    "jobs.million": Workload(jobs.catalogue, 1_000_000),
    "jobs.few-bags": Workload(jobs.small_bags, 100),
    "jobs.many-bags": Workload(jobs.small_bags, 2000),
    "jobs.command": Workload(jobs.command_line, 200, ("train", "predict")),
    "tools.read": Workload(tools.reading, 50_000),
    "tools.frame": Workload(tools.grouping, 10_000_000),
    "tools.evaluate": Workload(tools.evaluation, 5000, ("scores", "report")),
    "tools.explain": Workload(tools.explanation, 50_000),
    "tools.two-sample": Workload(tools.two_samples, 500_000),
    "tools.dask": Workload(tools.on_dask, 20_000, ("scaling", "overhead")),
    "tools.cpp": Workload(tools.from_cpp, 600, _BOTH),
    "paper.gram-narrow": Workload(partial(grams.of_bags, d=3), 300),
    "paper.gram-usual": Workload(partial(grams.of_bags, d=16), 300),
    "paper.gram-wide": Workload(partial(grams.of_bags, d=1000, single=True), 40),
    "paper.gram-large": Workload(grams.of_large_bags, 2000),
    "paper.gram-diagonal": Workload(partial(grams.of_gaussians, d=8, full=False), 4000),
    "paper.gram-full": Workload(partial(grams.of_gaussians, d=10, full=True), 4000),
    "paper.bags": Workload(machines.on_bags, 1000, (*_BOTH, "load")),
    "paper.search": Workload(machines.grid_search, 500),
    "paper.points": Workload(partial(points.svm, data=partial(inputs.points, d=20)), 20_000, _BOTH),
    "paper.svr": Workload(partial(points.svm, data=inputs.quasar_colours), 10_000, _BOTH),
}
ROW_NAMES = [label for name, workload in WORKLOADS.items() for label in workload.labels(name)]
