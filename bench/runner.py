"""Running workloads, each in a process of its own, so that none leaves threads or heap behind."""

import multiprocessing
import signal
import traceback
from concurrent.futures import ProcessPoolExecutor

from bench.datasets import MissingData
from bench.peers import MissingTool
from bench.workloads.catalogue import WORKLOADS

SMOKE_SIZE = 100
TIME_LIMIT = 300  # seconds for one workload
SKIPPED = (MissingData, MissingTool)


class Failure(Exception):
    """A workload raised, crashed, ran out of time or disagreed with a peer."""


def _cells(name: str, smoke: bool) -> list[dict[str, str]]:
    signal.alarm(TIME_LIMIT)  # ends this process
    workload = WORKLOADS[name]
    rows = workload.run(min(workload.n, SMOKE_SIZE) if smoke else workload.n)
    return [row.cells(label) for row, label in zip(rows, workload.labels(name), strict=True)]


def run(name: str, smoke: bool) -> list[dict[str, str]]:
    """Return the cells of a workload's rows."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        try:
            return process.submit(_cells, name, smoke).result()
        except SKIPPED:
            raise
        except Exception as error:
            traceback.print_exc()
            raise Failure(f"{type(error).__name__}: {error}".splitlines()[0]) from error
