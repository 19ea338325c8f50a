"""The wall time and the peak memory of one call."""

import ctypes
import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.machine import proc_field


@dataclass
class Pace:
    """How patiently calls are timed. Durations are in seconds."""

    pause: float = 0.12  # OpenBLAS's threads spin for about 90 ms after a call
    repeat_for: float = 0.25
    once_above: float = 1.5
    calls: int = 6  # in a virtual machine the first few wait for the host to back fresh pages


PACE = Pace()


def hurry() -> None:
    """Time each call once and without a pause, for a smoke run."""
    PACE.pause = PACE.repeat_for = PACE.once_above = 0.0


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """Return the shortest time of repeated calls, and the result. A slow call runs only once."""
    time.sleep(PACE.pause)
    times: list[float] = []
    while True:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        settled = len(times) >= PACE.calls and sum(times) > PACE.repeat_for
        if settled or min(times) > PACE.once_above:
            return min(times), result
        del result


def watch_memory() -> Callable[[], float]:
    """Return a function that gives the peak growth of resident memory since now, in MiB."""

    def mebibytes(field: str) -> float:
        return int(proc_field("self/status", field).split()[0]) / 1024

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or freed pages would hide new allocations
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = mebibytes("VmRSS")
    return lambda: mebibytes("VmHWM") - before
