"""Running workloads, each in a process of its own, so that none leaves threads or heap behind."""

import multiprocessing
import signal
import traceback
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import supportmeasure as smm
from bench import native
from bench.datasets import MissingData
from bench.row import Row
from bench.workloads import Workload, select

SMOKE_SIZE = 100
TIME_LIMIT = 180  # seconds for one workload


def _rows(name: str, smoke: bool) -> list[Row]:
    [workload] = select([name])
    signal.alarm(TIME_LIMIT)  # ends this process
    try:
        return list(workload.run(min(workload.n, SMOKE_SIZE) if smoke else workload.n))
    except (MissingData, native.MissingTool) as reason:
        return [Row("", None, skipped=str(reason))]
    except Exception as error:
        traceback.print_exc()
        return [Row("", None, failed=f"{type(error).__name__}: {error}".splitlines()[0])]


def run(workload: Workload, smoke: bool) -> Iterator[Row]:
    """Yield a workload's rows. A smoke run checks agreement alone, so it drops the targets."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        try:
            rows = process.submit(_rows, workload.name, smoke).result()
        except BrokenProcessPool:
            rows = [Row("", None, failed=f"crashed, or ran for over {TIME_LIMIT} s")]
    peaks = native.PEAKS.get(smm.build_info()["isa"], {})
    for row in rows:
        row.name = f"{workload.name}.{row.part}" if row.part else workload.name
        if row.flops and row.path in peaks:
            row.peak_share = row.flops / row.seconds / (1e9 * peaks[row.path][1])
        if smoke:
            row.target = row.memory = None
        yield row
