"""The core's tasks on the workers of a running Dask client, which read their own bags."""

from __future__ import annotations

import sys
from collections.abc import Callable
from itertools import chain
from typing import Any

from .. import _core

Fetch = Callable[[int], _core.Measures]

_TASKS_A_THREAD = 4  # enough to even out bags of unequal size


def running_client() -> Any:
    """Dask's current client, or None. Dask is not imported for the question."""
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


def scatter_task(fetch: Fetch, task: Any, indices: list[int]) -> list[bytes]:
    """The task's result for each bag; nothing without a client, and the core then does the work."""
    client = running_client()
    if not client:
        return []
    # As a task of its own the job is sent once, and sent again if its worker dies.
    job = client.submit(tuple, [fetch, bytes(task)], pure=False)
    # A task costs the scheduler milliseconds, so each takes several bags.
    size = -(-len(indices) // (_TASKS_A_THREAD * max(sum(client.nthreads().values()), 1))) or 1
    batches = [indices[first : first + size] for first in range(0, len(indices), size)]
    return list(chain(*client.gather(client.map(_run, batches, job=job, pure=False))))


def _run(indices: list[int], job: tuple[Fetch, bytes]) -> list[bytes]:
    fetch, task = job
    return [_core.run_task(task, fetch(index), (1, None)) for index in indices]
